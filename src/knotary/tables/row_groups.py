"""Makes a Parquet file of the row groups of others, by copying their bytes. Neither DuckDB nor Arrow can do that."""

import os
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from knotary.tables.thrift import Struct, read_struct, write_struct

_MAGIC = b"PAR1"
_COPY_BYTES = 2**22
# Field numbers in parquet.thrift. Of FileMetaData:
_SCHEMA, _FILE_ROWS, _GROUPS = 2, 3, 4
# Of RowGroup:
_CHUNKS, _GROUP_ROWS, _GROUP_EXTRAS = 1, 3, (5, 7)
# Of ColumnChunk:
_CHUNK_OFFSET, _CHUNK_DETAILS, _CHUNK_EXTRAS = 2, 3, (4, 5, 6, 7)
# Of ColumnMetaData. At each level, the extras are optional fields that would be wrong in another file.
_STORED_BYTES, _PAGE_OFFSETS, _DETAIL_EXTRAS = 7, (9, 10, 11), (14, 15)


class RowGroup(NamedTuple):
    path: Path
    description: Struct
    # The number of its first row in that file, from 0, and how many it has.
    first: int
    rows: int


class Footer:
    """What a Parquet file says of itself."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            file.seek(-8, os.SEEK_END)
            size = int.from_bytes(file.read(4), "little")
            file.seek(-8 - size, os.SEEK_END)
            self._fields = read_struct(BytesIO(file.read(size)))
        self.schema = bytearray()
        for column in self._fields[_SCHEMA]:
            write_struct(self.schema, column)
        self.groups: list[RowGroup] = []
        first = 0
        for group in self._fields[_GROUPS]:
            self.groups.append(RowGroup(path, group, first, group[_GROUP_ROWS]))
            first += group[_GROUP_ROWS]

    def write_file(self, path: Path, groups: Sequence[RowGroup]) -> None:
        """Writes a file of some row groups that have this schema. Their footers then describe that file."""
        with path.open("wb") as out:
            out.write(_MAGIC)
            for group in groups:
                with group.path.open("rb") as source:
                    for chunk in group.description[_CHUNKS]:
                        source.seek(_move(chunk, out.tell()))
                        for left in range(chunk[_CHUNK_DETAILS][_STORED_BYTES], 0, -_COPY_BYTES):
                            out.write(source.read(min(left, _COPY_BYTES)))
                _drop(group.description, _GROUP_EXTRAS)
            self._fields[_GROUPS][:] = [group.description for group in groups]
            self._fields[_FILE_ROWS] = sum(group.rows for group in groups)
            write_struct(footer := bytearray(), self._fields)
            out.write(footer + len(footer).to_bytes(4, "little") + _MAGIC)


def _move(chunk: Struct, to: int) -> int:
    """Describes a column's pages as starting at another byte. Returns where they started."""
    details = chunk[_CHUNK_DETAILS]
    offsets = [number for number in _PAGE_OFFSETS if details.get(number)]
    start: int = min(details[number] for number in offsets)
    for number in offsets:
        details[number] += to - start
    chunk[_CHUNK_OFFSET] = 0  # The format asks for 0: writers never agreed on what it points to.
    _drop(chunk, _CHUNK_EXTRAS)
    _drop(details, _DETAIL_EXTRAS)
    return start


def _drop(struct: Struct, numbers: Sequence[int]) -> None:
    for number in numbers:
        struct.pop(number, None)
