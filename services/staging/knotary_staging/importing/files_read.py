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
from knotary.tables.reissued import shifted, todays_rows
from knotary.tables.sql import commas, literal, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import EntityState, Table
from knotary_staging.importing.typed_rows import Rows
from knotary_staging.readers.tables import Cells

# Past this share of a file's rows, those that were not carried are many enough to write all of them out again.
_MAX_UNCARRIED_SHARE = 0.25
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


def _reissued_records(bench: Workbench, state: EntityState) -> set[int]:
    """The files of which the entity has read another version, under any path."""
    if not state.files_read.rows:
        return set()
    renamed = commas(literal(renaming.now) for one in state.imports.values() for renaming in one.renamings)
    reissued = f"""select first from {bench.scan(state.files_read)} window same as (partition by source, path)
        qualify min(first) over same < max(first) over same or path in ({renamed or "null"})"""
    return {record for (record,) in bench.rows(reissued)}


def reissued_rows(bench: Workbench, state: EntityState, parts: Sequence[Rows], key: Sequence[str]) -> Table:
    """The rows of those of an import's files of which the entity has read another version."""
    records = _reissued_records(bench, state)
    parts = [part for part in parts if part.properties and any(one.record in records for one in part.files.values())]
    if not parts:
        return Table()
    # A file that lacks a column has nulls in it here. `files_read` tells those from empty cells.
    rows = " union all by name ".join(
        f"""select _record, _line, {commas(value(one.name) for one in part.properties)}
        from {part.table} join {part.listed_files(bench, records)} using (_order) where _fresh = 1"""
        for part in parts
    )
    properties = {fold(one.name): one for part in parts for one in part.properties}
    return bench.save(f"from ({rows}) order by _record, _line", properties.values(), key)


def carry_rows(bench: Workbench, state: EntityState, import_id: str, excerpt: Rows, stretches: str, last: int) -> bool:
    """Brings an import's `reissued` up to date from an excerpt of its file, and the `stretches` that it left out.

    Returns False if the lines of the file's `last` record are not known.
    """
    [file], own, carried = excerpt.files.values(), state.reissued[import_id], state.imports[import_id].carried
    if (record := file.record) not in _reissued_records(bench, state):
        own.Clear()
        carried.Clear()
        return True
    values = commas(value(one.name) for one in excerpt.properties)
    rows = f"select {record}::bigint as _record, _line, {values} from {excerpt.table}"
    if carried.stretches.rows:
        rows += f" union all {shifted(bench.scan(own), values, stretches, record)}"
        stretches = f"""(select greatest(old.first, new.first - old.shift) as first,
                least(old.last, new.last - old.shift) as last, old.shift + new.shift as shift
            from {bench.scan(carried.stretches)} old join {stretches} new
            on old.first + old.shift <= new.last and old.last + old.shift >= new.first)"""
    else:
        # Where a file has had one version, the staged rows cite it.
        carried.rows.CopyFrom(own if own.rows else state.staged)
        if bench.row(f"select 1 from {bench.scan(carried.rows)} where _record <> {last}"):
            return False
    own.CopyFrom(bench.save(rows, excerpt.properties, state.staged.key))
    carried.stretches.CopyFrom(bench.save(f"from {stretches} order by first"))
    carried.record = record
    if own.rows > _MAX_UNCARRIED_SHARE * carried.rows.rows or not carried.stretches.rows:
        own.CopyFrom(bench.save(f"from {todays_rows(bench, own, carried)}", own.properties, own.key))
        carried.Clear()
    return True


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
