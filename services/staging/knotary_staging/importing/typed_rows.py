"""From cells of text to typed rows with one row for each key of a file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from knotary.errors import quoted
from knotary.formats.file import File
from knotary.model.entities import Import
from knotary.model.names import fold
from knotary.tables.sql import commas, origin, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary.types import type_named
from knotary.types.parsing.column import Conversion
from knotary.v1.state_pb2 import Property
from knotary_staging.importing.recipe import Recipe
from knotary_staging.importing.row_checks import RowChecker
from knotary_staging.importing.row_keys import ROW_KEY, with_row_keys
from knotary_staging.importing.text_column import Neighbours, TextColumn
from knotary_staging.readers.tables import Cells


@dataclass(frozen=True)
class Rows:
    """A temporary table: `_order` (the file's place among the import's), `_line`, and each property's value."""

    table: str
    properties: Sequence[Property]
    files: Mapping[int, File]
    read: int
    # A table of the bad rows. It also has `_fault`, `_text`, and `_aligned` if their values are in the right columns.
    rejected: str | None = None
    # Whether each value has its origin beside it.
    has_origins: bool = False
    # Tables of `_order` and key: the rows that failed `where`, and the pushed ones that lack what it needs.
    voided: str | None = None
    undecided: str | None = None

    def listed_files(self, bench: Workbench, fresh: Collection[int] = ()) -> str:
        """A temporary table of each file's `_order` and `_record`, and `_fresh`: 1 if its record is among those."""
        records = [file.record for file in self.files.values()]
        columns = {"_order": list(self.files), "_record": records, "_fresh": [int(one in fresh) for one in records]}
        return bench.append(None, pa.table(columns))


def typed_rows(bench: Workbench, cells: Cells, recipe: Recipe) -> Rows:
    rules = recipe.rules
    properties = [
        Property(name=name, type=recipe.column_type(name, cells)) for name in cells.names if recipe.needs(name)
    ]
    neighbours = Neighbours({name: recipe.entity.type_of(name) for name in cells.names})
    conversions = [
        TextColumn(bench, cells, one.name, recipe.source_of(one.name), neighbours).conversion(one.type)
        for one in properties
    ]
    read = cells.passed_over + bench.count(cells.table) + (bench.count(cells.bad) if cells.bad else 0)
    plain = not (cells.bad or rules.compute or rules.where)
    table = _all_good(bench, cells, properties, conversions, recipe.entity.key) if plain else None
    rejected, checker = None, RowChecker(bench, cells, recipe)
    if table is None:
        table, rejected, properties = checker.check(properties, conversions)
    bench.drop(cells.table)
    key = recipe.entity.key
    if not key and properties:
        keyed = with_row_keys(bench, table, cells, properties, recipe)
        return Rows(keyed, [ROW_KEY, *properties], cells.files, read, rejected)
    if listed := [one.name for one in properties if type_named(one.type).item and fold(one.name) in map(fold, key)]:
        raise cells.first_file.error(None, f"{listed[0]} is a list, so it cannot be part of the key.")
    table = _one_per_key(bench, table, cells, properties, key, rules)
    return Rows(table, properties, cells.files, read, rejected, voided=checker.voided, undecided=checker.undecided)


def _all_good(
    bench: Workbench,
    cells: Cells,
    properties: Sequence[Property],
    conversions: Sequence[Conversion],
    key: Sequence[str],
) -> str | None:
    """The typed table, unless a row is bad. A value that is not of its type becomes null, so counts give it away."""
    columns = (f"{how.sql} as {value(one.name)}" for one, how in zip(properties, conversions, strict=True))
    table = bench.temporary(f"select {commas(['_order', '_line', *columns])} from {cells.table}")
    given = commas(f"count({'*' if fold(one.name) in map(fold, key) else value(one.name)})" for one in properties)
    converted = commas(f"count({value(one.name)})" for one in properties)
    if not properties or bench.rows(f"select {given} from {cells.table}") == bench.rows(
        f"select {converted} from {table}"
    ):
        return table
    bench.drop(table)
    return None


def _one_per_key(
    bench: Workbench, table: str, cells: Cells, properties: Sequence[Property], key: Sequence[str], rules: Import
) -> str:
    by_key = commas(["_order", *map(value, key)])
    by_row = commas(["_order", *(value(one.name) for one in properties)])
    # Sorting hashes is the quickest way to see that all keys differ.
    hashes = f"select hash({by_key}) as hashed from {table}"
    if not bench.row(f"from ({hashes}) qualify hashed = lag(hashed) over (order by hashed)"):
        return table
    cells.evidence.add_rows(bench, f"from {table} qualify count(*) over (partition by {by_key}) > 1")
    # By rowid, since one line of JSON may hold many rows.
    if rules.duplicates:
        pick = "min" if rules.duplicates == "first" else "max"
        return bench.temporary(f"from {table} qualify rowid = {pick}(rowid) over (partition by {by_key})")
    if rules.distinct:
        table = bench.temporary(f"from {table} qualify rowid = min(rowid) over (partition by {by_row})")
    twice = bench.row(f"""
        select _order, min(_line, 2) as lines, count(distinct ({by_row})),
            {commas(f"{value(part)}::varchar" for part in key)}
        from {table} group by {by_key} having count(*) > 1 order by _order, lines[2], {by_key}""")
    if twice:
        order, (first, second), versions, *parts = twice
        advice = (
            "The rows are equal: set `distinct: true` on the import, or build with --distinct."
            if versions == 1
            else "The rows differ: set `duplicates: first` or `last` on the import, or add to the `key`."
        )
        shown = ", ".join(f"{name} {quoted(part or '')}" for name, part in zip(key, parts, strict=True))
        raise cells.files[order].error(second, f"the key ({shown}) is also on line {first}. {advice}")
    return table


def filled_in(bench: Workbench, parts: Sequence[Rows], key: Sequence[str], staged: str) -> Rows:
    """Makes one table of files that have different columns, so that they apply in one pass.

    Where a file lacks a column, its rows get the value that their key had until then, with that value's origin.
    """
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
