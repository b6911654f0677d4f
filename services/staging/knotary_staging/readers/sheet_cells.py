"""A worksheet's cells, whichever kind of workbook they come from."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from knotary.formats.file import File
from knotary.formats.layout import check_width

MAX_CELLS = 100_000_000


class Exact(str):
    """A cell's final text."""


class Merge(NamedTuple):
    """Cells that are merged into one. Rows and columns count from 0."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass
class SheetCells:
    # Gives the rows from A1 on. An empty cell is an empty text, and may be left off the end of its row.
    rows: Callable[[], Iterator[list[Any]]]
    width: int
    merges: Sequence[Merge] = ()
    # By row, the columns of the formulas that have no result.
    uncomputed: Mapping[int, set[int]] = field(default_factory=dict)


@dataclass
class SparseSheet:
    """Gathers a sheet from markup, which may leave out any row or cell."""

    name: str
    file: File
    visible: bool = True
    uncomputed: dict[int, set[int]] = field(default_factory=dict)
    _merges: list[Merge] = field(default_factory=list)
    _rows: dict[int, list[Any]] = field(default_factory=dict)
    _width: int = 0
    _height: int = 0

    def put(self, row: int, column: int, value: Any, *, down: int = 1, across: int = 1) -> None:
        """Gives a cell its value. `down` and `across` say how many cells it is merged over."""
        if down > 1 or across > 1:
            self._merges.append(Merge(row, column, row + down - 1, column + across - 1))
        if value != "":
            self._reach(row + 1, column + 1)
            cells = self._rows.setdefault(row, [])
            cells += [""] * (column + 1 - len(cells))
            cells[column] = value

    def repeat(self, row: int, times: int) -> None:
        """Makes a row stand so many times in all."""
        if row in self._rows:
            self._reach(row + times, 0)
            self._rows |= dict.fromkeys(range(row, row + times), self._rows[row])

    def cells(self) -> SheetCells:
        def rows() -> Iterator[list[Any]]:
            return (self._rows.get(number, []) for number in range(self._height))

        return SheetCells(rows, self._width, self._merges, self.uncomputed)

    def _reach(self, height: int, width: int) -> None:
        if height > self._height or width > self._width:
            self._height, self._width = max(self._height, height), max(self._width, width)
            check_size(self.file, self.name, self._height, self._width)


def check_size(file: File, name: str, height: int, width: int) -> None:
    check_width(file, None, width)
    if width * height > MAX_CELLS:
        raise file.error(height, f"the sheet {name} spans over {MAX_CELLS:,} cells. Delete any stray cell far below.")


def filled_down(rows: Iterable[tuple[int, list[Any]]], merges: Sequence[Merge]) -> Iterator[tuple[int, list[Any]]]:
    """Gives each row, by its line, the values of the cells that are merged down into it.

    A row with no value of its own stays empty: it only makes the row above it taller.
    """
    starting: dict[int, list[Merge]] = {}
    for merge in (one for one in merges if one.bottom > one.top):
        starting.setdefault(merge.top + 1, []).append(merge)
    # By column: the last line of its merged cell, and the value.
    reaching: dict[int, tuple[int, Any]] = {}
    for line, values in rows:
        if reaching := {column: held for column, held in reaching.items() if held[0] >= line}:
            for column, (_, value) in reaching.items() if any(one != "" for one in values) else ():
                values[column] = value
        for merge in starting.get(line, ()):
            if merge.left < len(values):
                reaching[merge.left] = merge.bottom + 1, values[merge.left]
        yield line, values
