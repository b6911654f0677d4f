"""What is to be taken out of one table of a file, whatever its format."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from knotary.errors import suggest
from knotary.formats.dropped import dropped_positions
from knotary.formats.file import File
from knotary.formats.layout import Layout, Wanted
from knotary.formats.native import plain_number
from knotary.model.sources import Source
from knotary.screening.screened import Screened

# Stands for a row that could not be read, so that builds still find a bad row on its line.
PLACEHOLDER = "(screened)"


class Cell(NamedTuple):
    """A cell that holds a forgotten value."""

    position: int
    column: str
    # For a list, or a text with a separator: the items that go. The others stay.
    items: frozenset[str] = frozenset()
    separator: str = ""


class Change(NamedTuple):
    """What becomes of one row."""

    # The array that the row is in, and which it is of the rows on its line. Only JSON and Parquet have several.
    each: str | None
    ordinal: int
    removes_row: bool
    cells: Sequence[Cell]


@dataclass
class Cut:
    file: File
    source: Source
    layout: Layout
    wanted: Wanted
    result: Screened
    changes: dict[int, list[Change]] = field(default_factory=dict)
    # By line, the rows that cannot be read and must not stay: True if one is the subject's, False if it may be.
    unread: dict[int, bool] = field(default_factory=dict)
    # The line of the totals. They would no longer add up, and would give away what was taken out.
    totals: int | None = None
    # In a sheet, the line on which the rows start. None if it has none.
    first_line: int | None = None
    # The names or, in JSON and Parquet, the dotted paths of the columns to empty in every row.
    dropped: list[str] = field(default_factory=list)
    # The folded names of the columns that an import of the outermost rows needs for its key.
    keys: set[str] = field(default_factory=set)
    # The `each` of every import of this table.
    arrays: set[str | None] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self.changes or self.unread or self.dropped)

    @cached_property
    def lines(self) -> set[int]:
        """The lines that change, apart from the dropped columns."""
        return {*self.changes, *self.unread, *filter(None, [self.totals])}

    @cached_property
    def dropped_positions(self) -> set[int]:
        for name in self.dropped:
            if not dropped_positions([name], self.layout.names):
                raise self.lacks(name, self.layout.names)
        return dropped_positions(self.dropped, self.layout.names)

    def lacks(self, name: str, columns: Sequence[str] = ()) -> Exception:
        nearest = suggest(name, columns)
        return self.file.error(
            self.layout.header_line,
            f"it lacks the column {name!r}, which `drop` names, so it was kept out of the ledger."
            f"{nearest if 'Did you mean' in nearest else ''} If the column was renamed, give"
            f" {self.file.option('drop')} its new name; if it is gone, take it off that list.",
        )

    def applied(self, line: int, row: Sequence[str | None]) -> list[str | None] | None:
        """What is left of a flat row's cells, or None if the row goes."""
        cells, changes = list(row), self.changes.get(line, ())
        if any(change.removes_row for change in changes):
            self.took_row(line, ", ".join((cell or "").strip() for cell in cells))
            return None
        if line == self.totals:
            return None
        for cell in dict.fromkeys(cell for change in changes for cell in change.cells):
            self.took_cell(line, cell, (cells[cell.position] or "").strip())
            cells[cell.position] = without(cell, cells[cell.position])
        for position in self.dropped_positions:
            cells[position] = None
        return cells

    def took_row(self, line: int, text: str) -> None:
        self.result.screening.rows += 1
        self.result.note(line, self.layout.sheet, text)

    def took_cell(self, line: int, cell: Cell, text: str) -> None:
        self.result.screening.cells += 1
        self.result.note(line, self.layout.sheet, ", ".join(sorted(cell.items)) or text, column=cell.column)

    def took_unread(self, line: int, text: str) -> bool:
        """Counts a row that cannot be read. Returns whether the placeholder takes its place."""
        if self.unread[line]:
            self.took_row(line, text)
        else:
            self.result.screening.unread += 1
            self.result.note(line, self.layout.sheet, text)
        return not self.unread[line]


def without(cell: Cell, value: Any) -> Any:
    """A cell's value without what is forgotten: its other items, or else None."""
    if not cell.items or not isinstance(value, str | list):
        return None
    items = value
    if isinstance(value, str):
        try:
            items = value.split(cell.separator) if cell.separator else json.loads(value, parse_int=str, parse_float=str)
        except ValueError:  # It is a list only once a spreadsheet's shield is taken off.
            return None
    kept = [one for one in items if text_of(one) not in cell.items]
    if not cell.items <= set(map(text_of, items)):  # It is spelt in a way that only the build's typing sees through.
        return None
    if isinstance(value, list):
        return kept
    return (cell.separator.join(kept) or None) if cell.separator else json.dumps(kept, ensure_ascii=False)


def text_of(value: Any) -> str:
    """A scalar of any format as text. JSON's numbers are bytes."""
    return unicodedata.normalize("NFC", plain_number(value.decode()) if type(value) is bytes else str(value)).strip()
