"""Makes one table of files that have different columns, so that they apply in one pass however they alternate."""

from collections.abc import Sequence

from knotary.model.names import fold
from knotary.tables.sql import commas, origin, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary_staging.importing.rows import Rows


def completed(bench: Workbench, parts: Sequence[Rows], key: Sequence[str], staged: str) -> Rows:
    """Where a file lacks a column, its rows get the value that their key had until then, with that value's origin."""
    properties = list({fold(one.name): one for part in parts for one in part.properties}.values())
    others = [one.name for one in properties if fold(one.name) not in map(fold, key)]
    keys = commas(map(value, key))

    def given(names: Sequence[str], source: str) -> list[str]:
        return [f"{{v: {value(name)}, o: {source}::{ORIGIN_TYPE}}} as {value(name)}" for name in names]

    selects = []
    for part in parts:
        has = {fold(one.name) for one in part.properties}
        columns = ["_order", "_line", keys, *given([name for name in others if fold(name) in has], "(_record, _line)")]
        selects.append(f"select {commas(columns)} from {part.table} join {part.listed_files(bench)} using (_order)")
    arriving = bench.temporary(" union all by name ".join(selects))
    before = f"""select {commas(["-1 as _order", keys, *given(others, "null")])}
        from {staged} semi join {arriving} using ({keys})"""
    latest = (f"last_value({value(name)} ignore nulls) over so_far as {value(name)}" for name in others)
    unpacked = (f"{value(name)}.v as {value(name)}, {value(name)}.o as {origin(name)}" for name in others)
    unknown = (f"null::{ORIGIN_TYPE} as {origin(part)}" for part in key)
    table = bench.temporary(f"""
        select {commas(["_order", "_line", keys, *unpacked, *unknown])} from (
            select {commas(["_order", "_line", keys, *latest])} from (from {arriving} union all by name {before})
            window so_far as (partition by {keys} order by _order rows unbounded preceding))
        where _order >= 0""")
    files = {order: file for part in parts for order, file in part.files.items()}
    return Rows(table, properties, files, sum(part.read for part in parts), has_origins=True)
