"""Notes what citations need to know of the files that an import reads.

A value keeps the record and line that it first came from. These notes say which sheet and columns that record has, and
where today's version of the file has the same row.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import pyarrow as pa

from knotary.model.formats import TABLE_EXTENSIONS, extension_of
from knotary.model.names import fold
from knotary.model.sources import Source
from knotary.tables.sql import commas, literal, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import EntityState, Table
from knotary_staging.importing.typed_rows import Rows
from knotary_staging.readers.tables import Cells

_SCHEMA = pa.schema(
    [
        *((name, pa.int64()) for name in ("first", "last", "header_line")),
        *((name, pa.string()) for name in ("import_id", "source", "path", "format", "sheet")),
        ("properties", pa.list_(pa.string())),
    ]
)


def note_files(
    bench: Workbench, state: EntityState, import_id: str, source: Source, read: Sequence[tuple[Cells, Rows]]
) -> None:
    """Adds the records that an import has just read to the entity's `files_read`."""
    if not (rows := [one | {"import_id": import_id} for one in _described(source, read)]):
        return
    noted = f"from {bench.append(None, pa.Table.from_pylist(rows, _SCHEMA))}"
    if state.files_read.rows:
        noted += f""" union all select old.* from {bench.scan(state.files_read)} old anti join ({noted}) new
            on old.import_id = new.import_id and old.first between new.first and new.last"""
    state.files_read.CopyFrom(bench.save(f"from ({noted}) order by all"))


def reissued_rows(bench: Workbench, state: EntityState, parts: Sequence[Rows], key: Sequence[str]) -> Table:
    """The rows of those of an import's files of which the entity has read another version, under any path."""
    if not state.files_read.rows:
        return Table()
    renamed = commas(literal(renaming.now) for one in state.imports.values() for renaming in one.renamings)
    reissued = f"""(select first as _record from {bench.scan(state.files_read)}
        window same as (partition by source, path)
        qualify min(first) over same < max(first) over same or path in ({renamed or "null"}))"""
    records = {record for (record,) in bench.rows(f"from {reissued}")}
    parts = [part for part in parts if part.properties and any(one.record in records for one in part.files.values())]
    if not parts:
        return Table()
    # A file that lacks a column has nulls in it here. `files_read` tells those from empty cells.
    rows = " union all by name ".join(
        f"""select _record, _line, {commas(value(one.name) for one in part.properties)}
        from {part.table} join {part.listed_files(bench)} using (_order) semi join {reissued} using (_record)"""
        for part in parts
    )
    properties = {fold(one.name): one for part in parts for one in part.properties}
    return bench.save(f"from ({rows}) order by _record, _line", properties.values(), key)


def _described(source: Source, read: Sequence[tuple[Cells, Rows]]) -> Iterator[dict[str, object]]:
    """A row for each file. A producer may push a million batches, so a run of those with the same columns has one."""
    in_order = sorted((order, number) for number, (cells, _) in enumerate(read) for order in cells.files)
    for _, run in groupby(in_order, lambda one: one[1] if source.push else one):
        (first, number), *others = run
        cells, rows = read[number]
        file, layout = cells.files[first], cells.layouts[first]
        by_name = TABLE_EXTENSIONS.get(extension_of(file.path))
        is_lines = layout.format == "json" and (source.push or (source.format or by_name) == "jsonl")
        yield {
            "first": file.record,
            "last": cells.files[others[-1][0]].record if others else file.record,
            "header_line": layout.header_line or 0,
            "source": file.source,
            "path": file.path,
            "format": "jsonl" if is_lines else layout.format,
            "sheet": layout.sheet,
            "properties": [fold(one.name) for one in rows.properties],
        }
