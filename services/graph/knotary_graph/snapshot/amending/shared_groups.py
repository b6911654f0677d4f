"""Finds the row groups that two stored tables both start with, without decoding them.

A table that has only grown keeps those byte for byte, so they need no comparing.
"""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from knotary.storage.state import table_path
from knotary.storage.store import Store
from knotary.v1.state_pb2 import Table


def shared_groups(store: Store, earlier: Table, now: Table) -> int:
    if not (earlier.rows and now.rows):
        return 0
    with pa.memory_map(str(table_path(store, earlier))) as old, pa.memory_map(str(table_path(store, now))) as new:
        count = 0
        for was, group in zip(_groups(old), _groups(new), strict=False):
            if was != group:
                break
            count += 1
        return count


def _groups(file: pa.MemoryMappedFile) -> Iterator[list[object]]:
    """For each row group, its bytes and all that is needed to decode them."""
    whole, footer = file.read_buffer(), pq.read_metadata(file)
    for group in map(footer.row_group, range(footer.num_row_groups)):
        described: list[object] = [footer.schema, group.num_rows]
        for chunk in map(group.column, range(group.num_columns)):
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            described += [chunk.compression, whole.slice(start, chunk.total_compressed_size)]
        yield described
