"""Finds the header of a CSV file or a worksheet, and a CSV file's delimiter."""

import csv
import itertools
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from knotary.model.names import fold, property_name
from knotary.types.parsing.column import MAX_CELL_BYTES

if TYPE_CHECKING:
    from knotary.model.sources import Source

MAX_TITLE_LINES = 100
MAX_ROW_BYTES = MAX_CELL_BYTES
DELIMITERS = (",", ";", "\t", "|")

# The names that each key column may go by.
Required = Sequence[Sequence[str]]

csv.field_size_limit(MAX_ROW_BYTES)


@dataclass(frozen=True)
class Row:
    line: int
    cells: Sequence[str]
    height: int = 1
    delimiter: str = ""
    # The cells that are merged with the one on their left.
    continuing: frozenset[int] = frozenset()

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def extent(self) -> int:
        return max((position + 1 for position, cell in enumerate(self.cells) if cell.strip()), default=0)


def unnamed_column(position: int) -> str:
    return f"column{position + 1}"


def column_names(header: Sequence[str]) -> list[str]:
    """What each column is called: by its header, with a number if that repeats another, or else by its place."""
    names = [property_name(cell) or unnamed_column(position) for position, cell in enumerate(header)]
    if len(set(names)) == len(names):
        return names
    taken, last_number = set(map(fold, names)), dict[str, int]()
    for position, name in enumerate(names):
        number = last_number.get(name, 0) + 1
        while number > 1 and fold(f"{name}_{number}") in taken:
            number += 1
        names[position], last_number[name] = f"{name}_{number}" if number > 1 else name, number
    return names


def stacked(rows: Sequence[Row]) -> Row:
    """One header made of several rows. A name in an upper row belongs to all the columns that it spans."""
    if len(rows) == 1:
        return rows[0]
    width = max(len(row.cells) for row in rows)
    grid = [[cell.strip() for cell in row.cells] + [""] * (width - len(row.cells)) for row in rows]
    for row, cells, below in reversed(list(zip(rows, grid, grid[1:], strict=False))):
        for position in range(1, width):
            # Where no cells are merged, as in CSV, a group lasts for as long as there are names under it.
            spanned = position in row.continuing if row.continuing else below[position - 1] and below[position]
            if spanned and not cells[position]:
                cells[position] = cells[position - 1]
    names = [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*grid, strict=True)]
    return replace(rows[0], cells=names, height=rows[-1].line + rows[-1].height - rows[0].line)


def lacking(required: Required, names: Sequence[str]) -> list[str]:
    """The key columns that are not among some names."""
    folded = set(map(fold, column_names(names)))
    return [known_as[0] for known_as in required if folded.isdisjoint(map(fold, known_as))]


@lru_cache(maxsize=16)
def header_spellings(header: tuple[str, ...]) -> frozenset[str]:
    """The names of the columns, in each letter case that a repeat of the header is looked for in."""
    return frozenset(case(name.strip()) for name in header for case in (str, str.lower, str.upper, str.title))


def find_header(rows: Iterable[Row], required: Required) -> Row | None:
    """Picks the header: the first row that has the key columns or, if none has, the fullest."""
    if not required:
        return _first_full(list(itertools.islice(rows, MAX_TITLE_LINES + 1)))
    short, fullest = None, None
    for row in itertools.islice(rows, MAX_TITLE_LINES + 1):
        if lacking(required, row.cells):
            fullest = row if fullest is None or row.filled > fullest.filled else fullest
        # A title, or a label and its value, may be the very word that the key is called: a wider row is the header.
        elif short is None or (row.filled > short.filled and (short.filled == 1 or row.extent > short.extent)):
            if row.filled > 2:
                return row
            short = row
    return short or fullest


def _first_full(rows: Sequence[Row]) -> Row | None:
    """The header of a table without a key: the first row that is about as wide as the later ones, and mostly full."""
    if not rows:
        return None
    usual = statistics.median_low(row.extent for row in rows[len(rows) // 2 :])
    wide = (row for row in rows if 4 * row.extent >= 3 * usual and 2 * row.filled >= row.extent)
    return next(wide, rows[0])


def csv_header(top: Sequence[str], source: "Source", required: Required) -> Row | None:
    """Finds the header among a CSV file's first lines.

    Where the source names the columns, it is a row of no height before the first line.
    """
    if isinstance(names := source.header, list):
        splits = next(rows_by_line(top, source), [])
        best = max(splits, key=lambda row: (len(row.cells) == len(names), len(row.cells)), default=None)
        return Row(1, names, 0, best.delimiter if best else ",")
    rows = (
        min(splits, key=lambda row: (len(lacking(required, row.cells)), -row.filled, -len(row.cells)))
        for splits in rows_by_line(top, source)
    )
    return find_header(rows, required)


def top_lines(lines: Iterator[str], source: "Source") -> Iterator[str]:
    """A file's first lines: as many as the header could be among."""
    left = 2 * MAX_TITLE_LINES + (source.header if isinstance(source.header, int) else 0)
    while left and (line := next(lines, "")):
        left -= not is_comment(line, source)
        yield line


def is_comment(line: str, source: "Source") -> bool:
    return bool(source.comment and line.startswith(source.comment))


def rows_by_line(lines: Sequence[str], source: "Source") -> Iterator[list[Row]]:
    """Each line that could start the header, split by each delimiter."""
    numbers = [source.header] if isinstance(source.header, int) else range(1, len(lines) + 1)
    for number in numbers:
        if number <= len(lines) and not is_comment(lines[number - 1], source):
            delimiters = [source.delimiter] if source.delimiter else [d for d in DELIMITERS if d != source.quote]
            splits = [
                list(itertools.islice(rows_from(lines, number, delimiter, source), source.header_rows))
                for delimiter in delimiters
            ]
            if all(rows[0].filled for rows in splits):
                yield list(map(stacked, splits))


def rows_from(lines: Sequence[str], number: int, delimiter: str, source: "Source") -> Iterator[Row]:
    """The rows that follow one another from a line on, without comments."""
    while number <= len(lines):
        if is_comment(lines[number - 1], source):
            number += 1
        else:
            yield (row := split_row(lines, number, delimiter, source.quote))
            number += row.height


def split_row(lines: Sequence[str], number: int, delimiter: str, quote: str) -> Row:
    reader = csv_rows(itertools.islice(lines, number - 1, None), delimiter, quote)
    try:
        cells = next(reader)
    except csv.Error:
        cells = []
    return Row(number, cells, reader.line_num, delimiter)


def csv_rows(lines: Iterable[str], delimiter: str, quote: str, *, padded: bool = True) -> Any:
    """Python's reader of CSV. With `padded`, a quote may open after spaces."""
    return csv.reader(
        lines,
        delimiter=delimiter,
        quotechar=quote or None,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        skipinitialspace=padded and delimiter != " ",
    )
