"""What the reader of every format gives: the names of columns, then their cells as text, a block at a time."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from knotary.formats.table_header import MAX_ROW_BYTES, Required, lacking
from knotary_staging.readers.files import File

MAX_COLUMNS = 2000
ROW_TOO_LONG = f"the row is longer than {MAX_ROW_BYTES // 2**20} MiB."


@dataclass(frozen=True)
class Wanted:
    """What an import looks for in a file."""

    required: Required = ()
    # The columns that it has had before.
    expected: Sequence[str] = ()
    # Whether a bad row may yet be skipped or set aside, so that reading must go on after one.
    tolerant: bool = False

    def lacking(self, names: Sequence[str]) -> list[str]:
        return lacking(self.required, names)


@dataclass(frozen=True)
class Layout:
    format: str
    names: Sequence[str]
    header_line: int | None = None
    delimiter: str = ""
    # By position, for the columns whose file says what they hold.
    types: Mapping[int, str] = field(default_factory=dict)
    # An empty JSON array does not say which columns it would have.
    blank: bool = False
    note: str = ""

    @property
    def is_grid(self) -> bool:
        """Whether people lay it out by hand, with titles and totals."""
        return self.format in ("csv", "xlsx")


class Block(NamedTuple):
    lines: pa.Array
    # Trimmed text, by position: the columns that were asked for, or all of them.
    columns: Mapping[int, pa.Array]

    def filter(self, kept: pa.Array) -> "Block":
        return Block(self.lines.filter(kept), {at: column.filter(kept) for at, column in self.columns.items()})

    def row(self, number: int) -> list[str]:
        return [column[number].as_py() or "" for column in self.columns.values()]


class BadRow(NamedTuple):
    line: int
    reason: str
    text: str
    cells: Sequence[str] = ()
    # Whether each of those cells is surely in its own column.
    aligned: bool = False
    # How many of them, from the first, a condition may skip the row for.
    telling: int = 0


class Opened(NamedTuple):
    layout: Layout
    # Takes the positions of the columns that are needed.
    read: Callable[[Collection[int]], Iterator[Block | BadRow]]


def check_width(file: File, line: int | None, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise file.error(line, f"it has {columns:,} columns or more; the limit is {MAX_COLUMNS:,}.")
