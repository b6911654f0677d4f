"""The model's `checks`."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, NonNegativeInt

from knotary.model.fields import Section, Text

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _allowance(written: str) -> str:
    if not re.fullmatch(r"[0-9]{1,18}|[0-9]{1,3}(\.[0-9]{1,6})? ?%", written):
        raise ValueError(f"{written!r} is not a number or a percentage such as 10%.")
    return written


def allowance(written: str, total: int) -> float:
    return float(written[:-1]) * total / 100 if written.endswith("%") else int(written)


def _age(written: str) -> str:
    if not re.fullmatch(r"[0-9]{1,9} ?[smhd]", written):
        raise ValueError(f"{written!r} is not an age such as 90m, 26h or 7d.")
    return written


def seconds_of(age: str) -> int:
    return int(age[:-1]) * _SECONDS[age[-1]]


Allowance = Annotated[str, AfterValidator(_allowance)]


class Check(Section):
    name: Text | None = None
    """What a failure calls the check."""
    entity: Text | None = None
    """The entity that `min` and `max_removed` are about."""
    min: NonNegativeInt | None = None
    """The fewest nodes that it may have."""
    max_removed: Allowance | None = None
    """How many of its nodes one build may remove: a number or a percentage."""
    source: Text | None = None
    """The source that `max_age` is about."""
    max_age: Annotated[str, AfterValidator(_age)] | None = None
    """How long ago its content may last have changed, such as 26h."""
    relationship: Text | None = None
    """The relationship that `max_unmatched` is about."""
    max_unmatched: dict[Literal["from", "to"], Allowance] | None = None
    """For each end, how many rows may find no partner: a number or a percentage."""
    none: Text | None = None
    """Cypher that must give no row."""
