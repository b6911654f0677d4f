"""Guesses which row is the header, before any key is known."""

import re
from collections import Counter
from collections.abc import Sequence

from knotary.formats.table_header import Row
from knotary_staging.init.words import is_label

_VALUE = re.compile(r"(?!(19|20)\d\d$)[-+]?\d[\d.,]*|\d{4}-\d\d-\d\d.*|\\N")
_CODE = re.compile(r"[A-Z\d]{2,8}")
_ENOUGH_ROWS = 5
_MAX_LABEL_WORDS = 4


def best_split(lines: Sequence[Sequence[Row]]) -> tuple[list[Row], float]:
    """The rows by the delimiter that splits most lines alike, and the share of the lines that it does."""

    def regularity(rows: Sequence[Row]) -> tuple[float, int]:
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        return count / len(rows), width

    rows = max(zip(*lines, strict=True), key=regularity, default=())
    share = regularity(rows)[0] if rows else 0.0
    return list(rows), share


def is_prose(lines: Sequence[str], rows: Sequence[Row], share: float) -> bool:
    if not rows[1:] or share < (0.9 if rows[0].delimiter == "," else 0.6):
        return True
    # A short note may have one comma in each line. But a space follows each, and its first line reads as no header.
    spaced = rows[0].delimiter in ",;" and not re.search(rf"{rows[0].delimiter}\S", "".join(lines))
    worded = any(len(cell.split()) > _MAX_LABEL_WORDS for cell in rows[0].cells)
    return spaced and (worded or lines[rows[0].line - 1].rstrip().endswith((".", "!", "?", ",")))


def guess_header(rows: Sequence[Row]) -> Row:
    usual = sorted(row.extent for row in rows)[len(rows) * 3 // 4]
    wide = [row for row in rows if row.extent >= usual and _is_full(row)] or rows
    first = wide[0]
    # A title or a row of group names may be as wide as the data, but the header below it is fuller.
    below = [row for row in rows if row.line > first.line][:2]
    fuller = len(below) == 2 and below[0].filled > first.filled
    if fuller and is_labels(below[0], rows) and not is_labels(below[1], rows):
        return below[0]
    # Notes beside the table make its rows wider than its header.
    above = [row for row in rows if row.line < first.line and row.filled > 1 and is_labels(row, rows)]
    return max(above, key=lambda row: row.filled) if above and not is_labels(first, rows) else first


def _is_full(row: Row) -> bool:
    """Whether a row has enough cells filled to be a header.

    pandas and R give their first column, of row numbers, no name.
    """
    return row.filled * 3 >= row.extent * 2 or (row.filled == row.extent - 1 and not row.cells[0].strip())


def _shape(cell: str) -> str:
    return re.sub(r"[A-Z\d]", "X", cell)


def is_labels(row: Row, rows: Sequence[Row]) -> bool:
    """Whether a row reads as a header: it has no number or date, and is not made of codes like those below it."""
    below = [other for other in rows if other.line > row.line and len(other.cells) == len(row.cells)]
    codes = [
        position
        for position, cell in enumerate(row.cells)
        if _CODE.fullmatch(cell) and not is_label(cell) and len(below) >= _ENOUGH_ROWS
        if sum(_shape(one.cells[position]) == _shape(cell) for one in below) >= 0.7 * len(below)
    ]
    # One name, such as ISO, may well be as long as its column's codes; but then the header would have no gap.
    gap = any(not cell and below and all(one.cells[n] for one in below[:3]) for n, cell in enumerate(row.cells) if n)
    return not (len(codes) + gap > 1 or any(_VALUE.fullmatch(cell.strip()) for cell in row.cells))
