"""Writes stored tables with Arrow, where DuckDB's own writer is too slow or cannot be held to a schema."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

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

    DuckDB would spend as long on the other columns as on those.
    """
    first, path = bench.arrow(f"from {rows} limit 1"), bench.folder / "alike.parquet"

    @cache
    def alike(count: int) -> dict[str, pa.Array]:
        return {name: pa.repeat(first[name][0], count) for name in first.column_names if name not in varying}

    query, schema = f"select {commas(map(identifier, varying))} from {rows} {order}", first.schema
    with parquet_writer(path, schema) as out:
        for group in _in_groups(bench.batches(query, GROUP_ROWS)):
            columns = {name: group[name] for name in varying} | alike(len(group))
            out.write_table(pa.Table.from_pydict(columns, schema))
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
