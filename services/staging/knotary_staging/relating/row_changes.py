"""Finds the few rows in which an entity's nodes differ from the last build's, without comparing the two tables."""

from collections.abc import Sequence

from knotary.model.names import fold
from knotary.tables.keys import same_key
from knotary.tables.sql import commas, micros, on_key, origin, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary.v1.state_pb2 import EntityState, RowChanges, StagedStanding, Table

# If a greater share of the rows has changed, working on all of them is as quick.
_MAX_SHARE = 0.5


def only_imported(before: EntityState, after: EntityState) -> bool:
    """Whether this build's imports are all that changed an entity's nodes. `before` is the entity before processing.

    Each row that they wrote then has the build's time as `_last_changed`, and `before.removed` has the keys that left.
    """
    return (
        before.standing == StagedStanding.STAGED_STANDING_IN_STEP
        and not (before.HasField("resolution") or after.HasField("resolution"))
        and before.link == after.link
        and after.nodes.sha256 == after.staged.sha256
    )


def row_changes(before: EntityState, after: EntityState, time_micros: int, bench: Workbench) -> RowChanges | None:
    """The changes to an entity that is `only_imported`. None if they are many, or do not add up."""
    old, new = before.nodes, after.nodes
    if not (old.rows and new.rows and old.properties == new.properties and same_key(old, new)):
        return None
    changes = before.staged_changes if before.HasField("staged_changes") else _found(before, new, time_micros, bench)
    if not changes or old.rows - changes.left.rows + changes.arrived.rows != new.rows:
        return None
    left, arrived = (
        Table(sha256=one.sha256, rows=one.rows, properties=new.properties, key=new.key)
        for one in (changes.left, changes.arrived)
    )
    return RowChanges(left=left, arrived=arrived)


def _found(before: EntityState, new: Table, time_micros: int, bench: Workbench) -> RowChanges | None:
    """The changes that imports made which wrote the whole table."""
    old, removed, now = before.nodes, before.removed, micros(time_micros)
    written = f"from {bench.scan(new)} where _last_changed = {now}"
    [(count, overwritten)] = bench.rows(f"select count(*), count(*) filter (_first_seen < {now}) {written}")
    if count + removed.rows > _MAX_SHARE * new.rows:
        return None
    arrived, left = bench.save(written), Table()
    if touched := [table for table, rows in ((arrived, overwritten), (removed, removed.rows)) if rows]:
        keys = " union all ".join(f"select {commas(map(value, old.key))} from {bench.scan(one)}" for one in touched)
        left = bench.save(f"from {bench.scan(old)} old semi join ({keys}) new on {on_key(old.key)}")
    return RowChanges(left=left, arrived=arrived)


def leaves_alone(bench: Workbench, changes: RowChanges, names: Sequence[str]) -> bool:
    """Whether the same rows are there, with the same values of some properties, from the same places."""
    left, arrived = changes.left, changes.arrived
    if left.rows != arrived.rows or not left.rows:
        return left.rows == arrived.rows
    held = [one.name for one in left.properties if fold(one.name) in map(fold, names)]
    cells = [*map(value, [*left.key, *held])]
    cells += [f"coalesce({origin(name)}, (_record, _line)::{ORIGIN_TYPE})" for name in held]
    was, now = (f"select {commas(cells)} from {bench.entity_rows(one)}" for one in (left, arrived))
    return not bench.row(f"{was} except {now}")
