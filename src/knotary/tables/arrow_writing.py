"""Writes stored tables with Arrow, where DuckDB's own writer is too slow or cannot be held to a schema."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from knotary.tables.row_groups import Footer
from knotary.tables.sql import commas, identifier
from knotary.tables.workbench import Workbench

# As many as DuckDB puts in a row group.
GROUP_ROWS = 122_880
# Arrow gives up a column's dictionary at this size. A larger one takes longer than writing the values out.
_DICTIONARY_BYTES = 2**14
# Integers that seldom repeat, and are best stored as the difference from the one before.
_NEAR_THE_LAST = ("_line", "_from", "_to")


def parquet_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """A writer that stores each type as DuckDB does."""
    return pq.ParquetWriter(
        path,
        schema,
        use_dictionary=[name for name in schema.names if name not in _NEAR_THE_LAST],
        column_encoding={name: "DELTA_BINARY_PACKED" for name in schema.names if name in _NEAR_THE_LAST},
        dictionary_pagesize_limit=_DICTIONARY_BYTES,
        store_decimal_as_integer=True,
        store_schema=False,
    )


def draft_of_alike(bench: Workbench, rows: str, varying: Sequence[str], order: str) -> Path:
    """Writes a Parquet file of rows that differ only in some columns, in the order that a clause gives.

    Encoding the other columns would take as long as those. So that is done for one row group, and copied for the rest.
    """
    first, path = bench.arrow(f"from {rows} limit 1"), bench.folder / "alike.parquet"
    own, shared = bench.folder / "varying.parquet", bench.folder / "shared.parquet"
    query, sizes = f"select {commas(map(identifier, varying))} from {rows} {order}", []
    with parquet_writer(own, schema := first.select(varying).schema) as out:
        for group in _in_groups(bench.batches(query, GROUP_ROWS)):
            out.write_table(group.cast(schema))
            sizes.append(len(group))
    cells = [pa.scalar(None, one.type) if one.name in varying else first[one.name][0] for one in first.schema]
    with parquet_writer(shared, first.schema) as out:
        for size in dict.fromkeys(sizes):
            out.write_table(pa.table([pa.repeat(cell, size) for cell in cells], schema=first.schema))
    footer = Footer(shared)
    of_size = {len(group.rows): group for group in footer.groups}
    groups = [deepcopy(of_size[size]) for size in sizes]
    for group, written in zip(groups, Footer(own).groups, strict=True):
        group.chunks.update(written.chunks)
    footer.write_file(path, groups)
    own.unlink()
    return path


def _in_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """The same rows, in full row groups."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= GROUP_ROWS:
            rows = pa.Table.from_batches(waiting)
            yield rows[:GROUP_ROWS]
            waiting = rows[GROUP_ROWS:].to_batches()
    if sum(map(len, waiting)):
        yield pa.Table.from_batches(waiting)
