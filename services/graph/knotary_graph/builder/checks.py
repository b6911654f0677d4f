"""Holds a new graph to the model's checks, and to the one that is always on.

A check looks only at what the build's cards touch, so that one stale entity does not block the others.
"""

from bisect import bisect_left
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from knotary.errors import BadQueryError, LimitError, counted, quoted
from knotary.ledger.client import Appender
from knotary.ledger.records import from_ranges
from knotary.model.checks import Check, allowance, seconds_of
from knotary.model.model import Model
from knotary.model.yaml_tree import Mistake
from knotary.tables.sql import literal
from knotary.v1.graph_pb2 import QueryResponse
from knotary.v1.record_pb2 import Pin, PinnedCard, RecordKind
from knotary.v1.state_pb2 import State
from knotary.values.messages import from_value
from knotary_graph.builder.steps import makes_snapshot

if TYPE_CHECKING:
    from knotary.tables.workbench import Workbench

GUARDED_ROWS = 100
_EXAMPLES = 10


@dataclass(frozen=True)
class Checks:
    # Gives the one DuckDB session of all checks. It is opened on first use, since DuckDB is slow to import.
    bench: Callable[[], "Workbench"]
    ledger: Appender
    query: Callable[[str], Generator[QueryResponse, None, None]]
    model: Model
    pin: Pin
    before: State
    after: State

    def failures(self, *, force: bool) -> list[str]:
        mistakes = [
            Mistake(("checks", position), f"the check {f'{check.name!r} ' if check.name else ''}failed: {problem}")
            for position, check in enumerate(self.model.file.checks)
            for problem in self._problems(check)
        ]
        failures = str(self.model.tree.error(mistakes)).split("\n") if mistakes else []
        return failures if force else [*failures, *self._guard()]

    @property
    def _cards(self) -> dict[str, PinnedCard]:
        return {card.entity: card for card in self.pin.cards if card.process}

    def _guard(self) -> Iterator[str]:
        """Stops a build that would empty an entity, or remove over half of a large one."""
        exempt = {check.entity for check in self.model.file.checks if check.max_removed}
        for name, card in self._cards.items():
            if card.clear_graph or name in exempt or name not in self.before.entities:
                continue
            old, new = self.before.entities[name], self.after.entities[name]
            had = old.nodes.rows if old.link == new.link else 0
            if had < GUARDED_ROWS and (new.nodes.rows or not had):
                continue
            # Without a key, a row that changes is another row, so only the fall in their number tells.
            keyed = self.model.entities[name].key
            removed, examples = self._removed(name, had / 2) if keyed else (had - new.nodes.rows, "")
            if removed > had / 2:
                yield (
                    f"The build would remove {removed:,} of the {counted(had, 'row' if new.link else 'node')} of"
                    f" {name}{examples}. Was an export cut off? If it is meant, build with --force, or give the"
                    " entity a `max_removed` check."
                )

    def _problems(self, check: Check) -> Iterator[str]:
        if check.entity in self._cards and check.entity:
            yield from self._entity(check.entity, check)
        elif check.source and check.max_age:
            yield from self._age(check.source, check.max_age)
        elif any(check.relationship in card.relationships for card in self._cards.values()):
            yield from self._unmatched(check)
        elif check.none and makes_snapshot(self.pin):
            yield from self._rows(check.none)

    def _entity(self, name: str, check: Check) -> Iterator[str]:
        if check.min is not None and (has := self.after.entities[name].nodes.rows) < check.min:
            yield f"{name} would have {counted(has, 'node')}, and `min` is {check.min:,}."
        if check.max_removed and name in self.before.entities:
            allowed = allowance(check.max_removed, had := self.before.entities[name].nodes.rows)
            removed, examples = self._removed(name, allowed)
            if removed > allowed:
                yield (
                    f"{name} would lose {removed:,} of its {counted(had, 'node')}{examples},"
                    f" and `max_removed` is {check.max_removed}."
                )

    def _removed(self, name: str, allowed: float) -> tuple[int, str]:
        """How many nodes have gone, with examples. They are not counted if they cannot be more than are allowed."""
        old, new = self.before.entities[name], self.after.entities[name]
        if old.nodes.sha256 == new.nodes.sha256 or not old.nodes.rows:
            return 0, ""
        if new.HasField("most_removed") and new.most_removed <= allowed:
            return new.most_removed, ""
        from knotary_graph.snapshot.diff import removed_keys

        count, keys = removed_keys(self.bench(), old, new, _EXAMPLES)
        return count, _examples([", ".join(map(str, key)) for key in keys])

    def _age(self, source: str, max_age: str) -> Iterator[str]:
        if all(run.source != source for card in self.pin.cards for run in card.imports):
            return
        files = [index for one in self.pin.sources if one.source == source for index in from_ranges(one.records)]
        oldest = self.after.time.ToSeconds() - seconds_of(max_age)
        if files:
            latest: int | None = self._seconds_at(max(files))
        else:
            # Time increases along the ledger, so a source that is fresh costs no search of all of it.
            recent = bisect_left(range(self.after.pin), oldest, key=self._seconds_at)
            latest = next(self._pushed_at(source, recent), None) or max(self._pushed_at(source, 0), default=None)
        if latest is None:
            yield f"the source {source} has had no content yet, and `max_age` is {max_age}."
        elif latest < oldest:
            hours = (self.after.time.ToSeconds() - latest) / 3600
            yield f"the source {source} last changed {hours:,.1f} hours ago, and `max_age` is {max_age}."

    def _seconds_at(self, record: int) -> int:
        return next(self.ledger.read(record, 1)).time.ToSeconds()

    def _pushed_at(self, source: str, first: int) -> Iterator[int]:
        retracted = {one.record for one in self.pin.retracted}
        batches = self.ledger.of_kind(RecordKind.RECORD_KIND_BATCH, first)
        return (one.time.ToSeconds() for one in batches if one.source == source and one.index not in retracted)

    def _unmatched(self, check: Check) -> Iterator[str]:
        through = next(route.through for route in self.model.routes if route.relationship == check.relationship)
        for edges in (one for one in self.after.edges if one.relationship == check.relationship):
            for side, most in (check.max_unmatched or {}).items():
                count = edges.unmatched.from_rows if side == "from" else edges.unmatched.to_rows
                counted = through or (edges.from_entity if side == "from" else edges.to_entity)
                if count > allowance(most, self.after.entities[counted].nodes.rows):
                    bench = self.bench()
                    values = f"select value from {bench.scan(edges.unmatched.values)} where side = {literal(side)}"
                    examples = _examples([value for (value,) in bench.rows(f"{values} limit {_EXAMPLES}")])
                    yield (
                        f"{edges.relationship} has {count:,} unmatched at `{side}`{examples},"
                        f" and `max_unmatched` is {most}."
                    )

    def _rows(self, cypher: str) -> Iterator[str]:
        try:
            with closing(self.query(cypher)) as batches:
                rows = next(batches).rows[:_EXAMPLES]
        except (BadQueryError, LimitError) as error:
            yield f"its query cannot run: {' '.join(str(error).split())}"
            return
        if rows:
            shown = [", ".join(str(from_value(cell)) for cell in row.values) for row in rows]
            yield f"its query gave rows{_examples(shown)}."


def _examples(values: list[str]) -> str:
    return f" ({', '.join(map(quoted, values))})" if values else ""
