"""Makes a Parquet file of parts of others, by copying their bytes. Neither DuckDB nor Arrow can do that.

A file is a series of row groups, and then a footer that describes them. A group has a chunk for each column.
"""

import os
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from knotary.tables.thrift import Struct, read_struct, write_struct

_MAGIC = b"PAR1"
_COPY_BYTES = 2**22
# Field numbers in parquet.thrift. The extras are optional, and would be wrong in another file. Of FileMetaData:
_FILE_ROWS, _GROUPS = 3, 4
# Of RowGroup:
_CHUNKS, _GROUP_BYTES, _GROUP_ROWS, _GROUP_EXTRAS = 1, 2, 3, (5, 6, 7)
# Of ColumnChunk:
_CHUNK_OFFSET, _DETAILS, _CHUNK_EXTRAS = 2, 3, (4, 5, 6, 7)
# Of ColumnMetaData:
_COLUMN_PATH, _PLAIN_BYTES, _STORED_BYTES, _PAGE_OFFSETS, _DETAIL_EXTRAS = 3, 6, 7, (9, 10, 11), (14, 15)


class Chunk(NamedTuple):
    path: Path
    description: Struct


class RowGroup(NamedTuple):
    description: Struct
    # By the path of each column, in their order.
    chunks: dict[tuple[bytes, ...], Chunk]
    # The numbers of its rows in its file, from 0.
    rows: range


class Footer:
    """What a Parquet file says of itself."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            file.seek(-8, os.SEEK_END)
            size = int.from_bytes(file.read(4), "little")
            file.seek(-8 - size, os.SEEK_END)
            self._fields = read_struct(BytesIO(file.read(size)))
        self.groups: list[RowGroup] = []
        first = 0
        for group in self._fields[_GROUPS]:
            chunks = {tuple(one[_DETAILS][_COLUMN_PATH]): Chunk(path, one) for one in group[_CHUNKS]}
            self.groups.append(RowGroup(group, chunks, range(first, first + group[_GROUP_ROWS])))
            first += group[_GROUP_ROWS]

    def write_file(self, path: Path, groups: Sequence[RowGroup]) -> None:
        """Writes a file of some row groups that have this schema. Their descriptions are then of that file."""
        with path.open("wb") as out:
            out.write(_MAGIC)
            for group in groups:
                for source, chunk in group.chunks.values():
                    with source.open("rb") as file:
                        file.seek(_move(chunk, out.tell()))
                        for left in range(chunk[_DETAILS][_STORED_BYTES], 0, -_COPY_BYTES):
                            out.write(file.read(min(left, _COPY_BYTES)))
                chunks = group.description[_CHUNKS][:] = [one.description for one in group.chunks.values()]
                group.description[_GROUP_BYTES] = sum(one[_DETAILS][_PLAIN_BYTES] for one in chunks)
                _drop(group.description, _GROUP_EXTRAS)
            self._fields[_GROUPS][:] = [group.description for group in groups]
            self._fields[_FILE_ROWS] = sum(len(group.rows) for group in groups)
            write_struct(footer := bytearray(), self._fields)
            out.write(footer + len(footer).to_bytes(4, "little") + _MAGIC)


def _move(chunk: Struct, to: int) -> int:
    """Describes a column's pages as starting at another byte. Returns where they started."""
    details = chunk[_DETAILS]
    offsets = [number for number in _PAGE_OFFSETS if details.get(number)]
    start: int = min(details[number] for number in offsets)
    for number in offsets:
        details[number] += to - start
    chunk[_CHUNK_OFFSET] = 0  # Writers never agreed on what it points to, and readers ignore it.
    _drop(chunk, _CHUNK_EXTRAS)
    _drop(details, _DETAIL_EXTRAS)
    return start


def _drop(struct: Struct, numbers: Sequence[int]) -> None:
    for number in numbers:
        struct.pop(number, None)
