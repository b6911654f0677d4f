"""The rows that a view has of an entity. Their provenance follows from what is shown, and from nothing else."""

from collections.abc import Sequence

from knotary.model.names import ALL_KEYS, ENGINE_KEY, fold
from knotary.tables.keys import same_key
from knotary.tables.sql import commas, micros, on_key, origin, value
from knotary.tables.workbench import ORIGIN_TYPE, ROW_PROVENANCE, Workbench
from knotary.v1.state_pb2 import Property, Table
from knotary_staging.importing.row_keys import hash_of_values


def with_shown_origins(rows: str, shown: Sequence[Property], key: Sequence[str], *, layered: str) -> str:
    """Rows with only some properties. Each cites the last place that gave one of those, and not one that hid another.

    Where the condition `layered` holds, the key may have been first read from an import whose values are all
    hidden. It is then cited where a shown value is, since every row that gives a value has the key too.
    """
    cited = [one.name for one in shown if one.name != ALL_KEYS]
    origins = {name: f"coalesce({origin(name)}, (_record, _line)::{ORIGIN_TYPE})" for name in cited}
    # A correction is cited at line 0, and is no row.
    stated = [f"if({value(n)} is null or {origins[n]}.line = 0, null, {origins[n]})" for n in cited if n not in key]
    if stated:
        origins |= {part: f"coalesce(if({layered}, least({commas(stated)}), null), {origins[part]})" for part in key}
    columns = commas(
        f"{value(one.name)}, {origins.get(one.name, f'null::{ORIGIN_TYPE}')} as {origin(one.name)}" for one in shown
    )
    last = commas(f"if({value(name)} is null, null, {origin(name)})" for name in cited)
    own_origins = (f"nullif({origin(name)}, _last) as {origin(name)}" for name in cited)
    return f"""(
        select * exclude (_last) replace ({commas([*own_origins, "_last.record as _record", "_last.line as _line"])})
        from (select *, greatest({last}) as _last from (select {columns}, {commas(ROW_PROVENANCE)} from {rows})))"""


def with_own_key_origins(rows: str, unjoined: str, nodes: Table) -> str:
    """Joined nodes, each citing its key where its own row has a shown value, and not in an import that is hidden."""
    shown = [one for one in nodes.properties if one.name != ALL_KEYS]
    own = with_shown_origins(unjoined, shown, nodes.key, layered="true")
    origins = commas(
        f"""if(len(new.{value(ALL_KEYS)}) = 1 or old._record is null, new.{origin(part)},
            coalesce(old.{origin(part)}, (old._record, old._line)::{ORIGIN_TYPE})) as {origin(part)}"""
        for part in nodes.key
    )
    return f"(select new.* replace ({origins}) from {rows} new left join {own} old on {on_key(nodes.key)})"


def with_shown_row_keys(rows: str, shown: Sequence[Property]) -> str:
    """Rows without a `key`, known by a hash of their shown values. With the whole hash, one could test a guess."""
    values = [one for one in shown if one.name != ENGINE_KEY]
    key = "_hash || '-' || row_number() over (partition by _hash order by _record, _line)"
    return f"""(select * exclude (_hash) replace ({key} as {value(ENGINE_KEY)})
        from (select *, {hash_of_values(values)} as _hash from {rows}))"""


def cited_as_before(bench: Workbench, rows: str, now: Table, earlier: Table, retracted: Sequence[int]) -> str:
    """Rows without a `key`, each citing the place where the view first had it, unless that record is retracted.

    To the whole graph, a row whose hidden value changes is a new row. Its new origin would give the change away.
    """
    if not (earlier.rows and same_key(earlier, now)):
        return rows
    before = f"""(select {value(ENGINE_KEY)}, _record, _line from {bench.scan(earlier)}
        where not list_contains({list(retracted)}::bigint[], _record))"""
    return f"""(select new.* replace (
            coalesce(old._record, new._record) as _record, coalesce(old._line, new._line) as _line)
        from {rows} new left join {before} old on {on_key(now.key)})"""


def stamped(bench: Workbench, rows: str, now: Table, earlier: Table, time_micros: int) -> str:
    """Rows with the times and the count of changes that a reader of the view could have kept for themselves.

    `now` describes the rows, and `earlier` has those that the view had before.
    """
    time = micros(time_micros)
    if not (earlier.rows and same_key(earlier, now)):
        return f"(select * replace (1::bigint as _records, {time} as _first_seen, {time} as _last_changed) from {rows})"
    types = {fold(one.name): one.type for one in earlier.properties}
    same = " and ".join(
        f"old.{value(one.name)}{cast} is not distinct from new.{value(one.name)}{cast}"
        for one in now.properties
        for cast in ["" if types.get(fold(one.name)) == one.type else "::varchar"]
    )
    return f"""(select new.* replace (
            coalesce(old._records + if({same}, 0, 1), 1)::bigint as _records,
            coalesce(old._first_seen, {time}) as _first_seen, if({same}, old._last_changed, {time}) as _last_changed)
        from {rows} new left join {bench.entity_rows(earlier, now.properties)} old on {on_key(now.key)})"""


def stamped_afresh(rows: str, time_micros: int, *, hiding: bool) -> str:
    """Rows of a view that has no past. Where properties are hidden, one of those may be what last changed."""
    changed = micros(time_micros) if hiding else "_last_changed"
    return f"(select * replace (1::bigint as _records, {changed} as _last_changed) from {rows})"
