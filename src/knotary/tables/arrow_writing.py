"""Writes stored tables with Arrow, where DuckDB's own writer is too slow or cannot be held to a schema."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy
from functools import partial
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
# How many threads encode one table.
THREADS = min(4, os.cpu_count() or 1)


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
    shared, count = bench.folder / "shared.parquet", min(len(varying), THREADS)
    own = {bench.folder / f"varying-{at}.parquet": first.select(varying[at::count]).schema for at in range(count)}
    query = f"select {commas(map(identifier, varying))} from {rows} {order}"
    sizes = _write_side_by_side(_in_groups(bench.batches(query, GROUP_ROWS)), own)
    cells = [pa.scalar(None, one.type) if one.name in varying else first[one.name][0] for one in first.schema]
    with parquet_writer(shared, first.schema) as out:
        for size in dict.fromkeys(sizes):
            out.write_table(pa.table([pa.repeat(cell, size) for cell in cells], schema=first.schema))
    footer = Footer(shared)
    of_size = {len(group.rows): group for group in footer.groups}
    groups = [deepcopy(of_size[size]) for size in sizes]
    for file in own:
        for group, written in zip(groups, Footer(file).groups, strict=True):
            group.chunks.update(written.chunks)
    footer.write_file(path, groups)
    for file in own:
        file.unlink()
    return path


def _write_side_by_side(groups: Iterable[pa.Table], files: Mapping[Path, pa.Schema]) -> list[int]:
    """Writes some columns to each file, on a thread for each, while the next group is read. Returns their sizes."""

    def write(group: pa.Table, out: pq.ParquetWriter) -> None:
        out.write_table(group.select(out.schema.names).cast(out.schema))

    sizes, writing = list[int](), iter(list[None]())
    with ExitStack() as held:
        writers = [held.enter_context(parquet_writer(path, schema)) for path, schema in files.items()]
        threads = held.enter_context(ThreadPoolExecutor(len(writers)))
        for group in groups:
            list(writing)
            writing = threads.map(partial(write, group), writers)
            sizes.append(len(group))
        list(writing)
    return sizes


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
