"""Keeps the values that a build replaces, and the keys of the nodes that it removes, for later traces."""

from collections.abc import Mapping

from knotary.model.names import fold
from knotary.tables.keys import same_key
from knotary.tables.sql import commas, key_as_text, literal, on_key, origin, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary.v1.state_pb2 import RowChanges, State, Table

_MAX_TABLES = 8


def keep_superseded(
    before: State, after: State, bench: Workbench, known: Mapping[str, RowChanges] | None = None
) -> None:
    """Where an entity's changes are `known`, only those rows are compared."""
    for name in after.superseded.keys() - after.entities.keys():
        del after.superseded[name]
    for name in before.entities.keys() & after.entities.keys():
        old, new = before.entities[name].nodes, after.entities[name].nodes
        if known and name in known:
            old, new = known[name].left, known[name].arrived
        if old.rows and old.sha256 != new.sha256 and (not new.rows or same_key(old, new)):
            tables = after.superseded[name].tables
            changes = [_replaced(bench, old, new, after.pin)] if new.rows else []
            changes += [] if after.entities[name].link else [_removed(bench, old, new, after.pin)]
            if changes and (replaced := bench.save(f"from ({' union all '.join(changes)}) order by all")).rows:
                tables.append(replaced)
            if len(tables) > _MAX_TABLES:
                first = _first_to_merge([table.rows for table in tables])
                merged = bench.save(f"from {bench.scan(*tables[first:])} order by all")
                del tables[first:]
                tables.append(merged)


def _first_to_merge(rows: list[int]) -> int:
    """The first of the tables of replaced values to merge into one.

    A table that outweighs all later ones is left as it is, or builds would slow as history grows.
    """
    return next((at for at, count in enumerate(rows) if count <= sum(rows[at + 1 :])), len(rows) - 2)


def _replaced(bench: Workbench, old: Table, new: Table, pin: int) -> str:
    changed_since = f"_last_changed > (select min(_last_changed) from {bench.scan(old)})"
    # Once DuckDB sees how few these are, it hashes them and not the old rows.
    rows = bench.temporary(f"from {bench.entity_rows(new, old.properties)} where {changed_since}")
    values = (
        f"""case when old.{value(one.name)}::varchar is distinct from new.{value(one.name)}::varchar then {{
            'property': {literal(fold(one.name))}, 'type': {literal(one.type)}, 'value': old.{value(one.name)}::varchar,
            'origin': coalesce(old.{origin(one.name)}, (old._record, old._line)::{ORIGIN_TYPE})}} end"""
        for one in old.properties
    )
    return f"""
        select key, was.*, {pin:d}::bigint as pin from (
            select {key_as_text(old.key, "old.")} as key, unnest([{commas(values)}]) as was
            from {bench.scan(old)} old join {rows} new on {on_key(old.key)}
            where old._record <> new._record or old._last_changed <> new._last_changed)
        where was is not null"""


def _removed(bench: Workbench, old: Table, new: Table, pin: int) -> str:
    """A row with an empty `property` for each node that has gone. Its values are in the snapshot before."""
    gone = f"{bench.scan(old)} old" + (f" anti join {bench.scan(new)} new on {on_key(old.key)}" if new.rows else "")
    return f"""select {key_as_text(old.key, "old.")} as key, '' as property, 'text' as type, null::varchar as value,
        null::{ORIGIN_TYPE} as origin, {pin:d}::bigint as pin from {gone}"""
