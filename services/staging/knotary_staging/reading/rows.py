"""From cells of text to typed rows with one row for each key of a file."""

from collections.abc import Sequence
from dataclasses import dataclass

from knotary.errors import quoted
from knotary.model.entities import Entity, Import
from knotary.model.names import fold
from knotary.model.sources import Source
from knotary.sql import commas, value
from knotary.v1.state_pb2 import Property
from knotary.workbench import Workbench
from knotary_staging.reading.files import File
from knotary_staging.reading.tables import Cells
from knotary_staging.values.column import Column
from knotary_staging.values.conversions import conversion


@dataclass(frozen=True)
class Rows:
    """A temporary table: `_order` (the file's place in `files`), `_line`, and one typed column for each property."""

    table: str
    properties: Sequence[Property]
    files: Sequence[File]
    read: int


def typed_rows(bench: Workbench, cells: Cells, entity: Entity, source: Source, rules: Import) -> Rows:
    properties = [Property(name=name, type=entity.type_of(name)) for name in cells.names]
    conversions = [conversion(Column(bench, cells, one.name, one.type, source)) for one in properties]
    columns = (f"{how.sql} as {value(one.name)}" for one, how in zip(properties, conversions, strict=True))
    table = bench.temporary(f"select _order, _line, {commas(columns)} from {cells.table}")

    # A value that is not of its type became null, so comparing counts finds it without a second conversion.
    counts = commas(["count(*)", *(f"count({value(one.name)})" for one in properties)])
    [(read, *given)], [(_, *converted)] = (bench.rows(f"select {counts} from {t}") for t in (cells.table, table))
    key = set(map(fold, entity.key))
    faults = []
    for one, how, given_count, converted_count in zip(properties, conversions, given, converted, strict=True):
        cell, in_key = value(one.name), fold(one.name) in key
        if converted_count < (read if in_key else given_count):
            bad = f"({how.sql}) is null" + ("" if in_key else f" and {cell} is not null")
            [(order, line, text)] = bench.rows(
                f"select _order, _line, {cell} from {cells.table} where {bad} order by 1, 2 limit 1"
            )
            problem = "is part of the key, and is empty." if text is None else f"has {quoted(text)}, {how.complaint}"
            faults.append((order, line, f"the column {one.name} {problem}"))
    if faults:
        order, line, message = min(faults)
        raise cells.files[order].error(line, message)
    bench.drop(cells.table)
    rows = Rows(table, properties, cells.files, read)
    return _one_per_key(bench, rows, entity.key or cells.names, rules)


def _one_per_key(bench: Workbench, rows: Rows, key: Sequence[str], rules: Import) -> Rows:
    by_key = commas(["_order", *map(value, key)])
    by_row = commas(["_order", *(value(one.name) for one in rows.properties)])
    [(hashes,)] = bench.rows(f"select count(distinct hash({by_key})) from {rows.table}")
    if hashes == rows.read:
        return rows
    table = rows.table
    if rules.duplicates:
        pick = "min" if rules.duplicates == "first" else "max"
        table = bench.temporary(f"from {table} qualify _line = {pick}(_line) over (partition by {by_key})")
    elif rules.distinct:
        table = bench.temporary(f"from {table} qualify _line = min(_line) over (partition by {by_row})")
    twice = bench.row(f"""
        select _order, min(_line, 2) as lines, count(distinct ({by_row})),
            {commas(f"{value(part)}::varchar" for part in key)}
        from {table} group by {by_key} having count(*) > 1 order by _order, lines[2]""")
    if twice:
        order, (first, second), versions, *parts = twice
        advice = (
            "The rows are equal: set `distinct: true` on the import, or build with --distinct."
            if versions == 1
            else "The rows differ: set `duplicates: first` or `last` on the import, or add to the `key`."
        )
        shown = ", ".join(f"{name} {quoted(part or '')}" for name, part in zip(key, parts, strict=True))
        raise rows.files[order].error(second, f"the key ({shown}) is also on line {first}. {advice}")
    return Rows(table, rows.properties, rows.files, rows.read)
