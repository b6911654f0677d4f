"""Finds the few rows in which an entity's nodes differ from the last build's, without comparing the two tables."""

from dataclasses import dataclass

from knotary.tables.keys import same_key
from knotary.tables.sql import commas, micros, on_key, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import EntityState, StagedStanding, Table

# If a greater share of the rows has changed, working on all of them is as quick.
_MAX_SHARE = 0.5


@dataclass(frozen=True)
class RowChanges:
    # The rows that were changed or removed, as they were.
    left: Table
    # The rows that were changed or added, as they are.
    arrived: Table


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
    old, new, removed, now = before.nodes, after.nodes, before.removed, micros(time_micros)
    if not (old.rows and new.rows and old.properties == new.properties and same_key(old, new)):
        return None
    written = f"from {bench.scan(new)} where _last_changed = {now}"
    [(count, overwritten)] = bench.rows(f"select count(*), count(*) filter (_first_seen < {now}) {written}")
    if count + removed.rows > _MAX_SHARE * new.rows:
        return None
    arrived, left = bench.save(written, new.properties, new.key), Table(properties=old.properties, key=old.key)
    if touched := [table for table, rows in ((arrived, overwritten), (removed, removed.rows)) if rows]:
        keys = " union all ".join(f"select {commas(map(value, old.key))} from {bench.scan(one)}" for one in touched)
        left = bench.save(
            f"from {bench.scan(old)} old semi join ({keys}) new on {on_key(old.key)}", old.properties, old.key
        )
    return RowChanges(left, arrived) if old.rows - left.rows + arrived.rows == new.rows else None
