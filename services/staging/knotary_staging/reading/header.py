"""Finds the header among the first rows of a CSV file or a worksheet."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from knotary.errors import listed, quoted, suggest
from knotary_staging.reading.files import File
from knotary_staging.reading.layout import Wanted

MAX_TITLE_LINES = 100


@dataclass(frozen=True)
class Row:
    line: int
    cells: Sequence[str]
    height: int = 1
    delimiter: str = ""

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def extent(self) -> int:
        return max((position + 1 for position, cell in enumerate(self.cells) if cell.strip()), default=0)


def find_header(rows: Iterable[Row], wanted: Wanted) -> Row | None:
    """The first row that has the key columns. If none has, the fullest."""
    short, fullest = None, None
    for row in itertools.islice(rows, MAX_TITLE_LINES + 1):
        if wanted.lacking(row.cells):
            fullest = row if fullest is None or row.filled > fullest.filled else fullest
        # A title, or a label and its value, may be the very word that the key is called: a wider row is the header.
        elif short is None or (row.filled > short.filled and (short.filled == 1 or row.extent > short.extent)):
            if row.filled > 2:
                return row
            short = row
    return short or fullest


def checked_header(row: Row | None, file: File, wanted: Wanted, advice: str) -> Row:
    if row is None:
        raise file.error(None, "it has no header row. An export that failed may have left it empty.")
    require_key(row.cells, row.line, file, wanted, f", or set {file.option('header')}{advice}")
    return row


def require_key(names: Sequence[str], line: int | None, file: File, wanted: Wanted, advice: str = "") -> None:
    if lacking := wanted.lacking(names):
        shown = [name.strip() for name in names if name.strip()]
        nearest = suggest(lacking[0], shown)
        raise file.error(
            line,
            f"it lacks the key column {lacking[0]!r}. It has {listed(quoted(name, 40) for name in shown) or 'none'}."
            f"{nearest if 'Did you mean' in nearest else ''} Check the entity's `key` or `columns` in knotary.yaml"
            f"{advice}.",
        )
