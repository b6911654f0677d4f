"""The model's `workflows`, and cards as people write them."""

import datetime
from typing import Annotated, Literal

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field

from knotary.model.entities import Mode
from knotary.model.fields import Section, Text, Texts, TimeZone
from knotary.model.modes import mode_named
from knotary.v1.build_pb2 import Card, Scope
from knotary.values.messages import as_utc

MAX_RETRIES = 10


def parse_time(written: str) -> datetime.datetime:
    try:
        return as_utc(datetime.datetime.fromisoformat(written))
    except (ValueError, OverflowError):
        raise ValueError(f"{written!r} is not a time such as 2026-04-03 or 2026-04-03T14:05:00Z.") from None


def _time(written: str) -> str:
    parse_time(written)
    return written


def _cron(written: str) -> str:
    try:
        if len(written.split()) != 5:
            raise CronSimError("It needs five fields")
        next(CronSim(written, datetime.datetime(2000, 1, 1, tzinfo=datetime.UTC)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(
            f"{written!r} is not a schedule such as '0 2 * * *'. {str(error) or 'It never comes'}."
        ) from None
    return written


class WrittenCard(Section):
    entity: Text
    """The entity to build."""
    mode: Mode | None = None
    """The mode of its imports, in place of their own."""
    imports: Texts | None = None
    """The imports to run, in order; by default all. An empty list runs none."""
    clear_staging: bool = False
    """Empty its staged rows first."""
    distinct: bool = False
    """Count rows that are equal in every imported column as one."""
    scope: Literal["all", "none", "incoming", "outgoing", "selected"] | None = None
    """Which of its relationships to make anew; by default all."""
    relationships: Texts = Field(default_factory=list)
    """The selected relationships."""
    clear_graph: bool = False
    """Remove its nodes and their edges first."""
    process: bool = True
    """`false` leaves the graph alone."""
    since: Annotated[str, AfterValidator(_time)] | None = None
    """Process only the rows whose import time is later than this."""

    def as_card(self) -> Card:
        card = Card(
            entity=self.entity,
            mode=mode_named(self.mode or "unspecified"),
            imports=self.imports,
            no_import=self.imports == [],
            clear_staging=self.clear_staging,
            distinct=self.distinct,
            scope=Scope.Value(f"SCOPE_{(self.scope or 'unspecified').upper()}"),
            relationships=self.relationships,
            clear_graph=self.clear_graph,
            no_process=not self.process,
        )
        if self.since:
            card.since.FromDatetime(parse_time(self.since))
        return card


class Workflow(Section):
    cron: Annotated[str, AfterValidator(_cron)]
    """Minute, hour, day, month and weekday."""
    timezone: TimeZone = "UTC"
    """The zone of the schedule."""
    retries: int = Field(0, ge=0, le=MAX_RETRIES)
    """How often a failed run is tried again."""
    cards: list[WrittenCard] = Field(default_factory=list)
    """What to build; by default everything."""
