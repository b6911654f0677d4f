"""Guesses which rows are the header, before any key is known."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from knotary.formats.table_header import Row, stacked
from knotary_staging.init.nulls import NULL_WORDS
from knotary_staging.init.words import is_label, words

_NUMBER = re.compile(r"(?!(19|20)\d\d$)[-+(]?[$£€¥]? ?[-+]?\.?\d[\d.,]*([eE][-+]?\d+)? ?[%€]?\)?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[-/.]\d\d?[-/.]\d{2,4}( .*)?")
_CODE = re.compile(r"[A-Z\d]{2,8}")
_UNIT = re.compile(
    r"[(\[{].*[)\]}]|[%‰$£€¥]|°.?|deg ?[CF]?|[kcmµ]?[gmlsVAW][23²³]?(/\w+[23²³]?)?|[kMG]?(Wh?|Pa|Hz|B|J)|hPa|[thK]|ha"
    r"|USD|EUR|GBP|CHF|ppm|mph|lbs?|ft|bar|min|pcs|days|hours|years|yyyy.*|dd.mm.*|text|string|int|integer|float|number",
    re.IGNORECASE,
)
_ENOUGH_ROWS = 5
_MAX_LABEL_WORDS = 4
_MAX_HEADER_ROWS = 3
_MAX_LABEL_ROWS = 2


class Header(NamedTuple):
    # All its rows, as one.
    row: Row
    rows: int
    # The rows of labels or units under it.
    label_rows: int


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


def guess_header(rows: Sequence[Row], merged_height: Callable[[Row], int] = lambda _: 1) -> Header | None:
    """The header among a table's first rows, or None if the first is data.

    `merged_height` says how many rows the cells of a row are merged down over.
    """
    # A header that comes again, as where files were joined end to end, must not pass for data like itself.
    rows = [row for row in rows if row is rows[0] or row.cells != rows[0].cells]
    main = _main_row(rows)
    if main is rows[0] and merged_height(main) == 1 and not _is_labels(main, rows):
        return None
    starting = {row.line: row for row in rows}
    top = next((row for row in rows if row.line <= main.line < row.line + merged_height(row)), main)
    if merged_height(top) > 1:
        parts = [starting.get(line, Row(line, [])) for line in range(top.line, top.line + merged_height(top))]
    else:
        parts = _with_groups_above(main, rows)
        lower = starting.get(main.line + main.height)
        parts += [lower] if lower and _completes(stacked(parts), lower, rows) else []
    header, last, label_rows = stacked(parts), parts[-1], 0
    while label_rows < _MAX_LABEL_ROWS and (under := starting.get(last.line + last.height)):
        if not _describes(under, header, rows):
            break
        last, label_rows = under, label_rows + 1
    return Header(header, len(parts), label_rows)


def _main_row(rows: Sequence[Row]) -> Row:
    usual = sorted(row.extent for row in rows)[len(rows) * 3 // 4]
    wide = [row for row in rows if row.extent >= usual and _is_full(row)] or rows
    first = wide[0]
    # A title or a row of group names may be as wide as the data, but the header below it is fuller.
    below = [row for row in rows if row.line > first.line][:2]
    fuller = len(below) == 2 and below[0].filled > first.filled
    if fuller and _is_labels(below[0], rows) and not _is_labels(below[1], rows):
        return below[0]
    # Notes beside the table make its rows wider than its header.
    above = [row for row in rows if row.line < first.line and row.filled > 1 and _is_labels(row, rows)]
    return max(above, key=lambda row: row.filled) if above and not _is_labels(first, rows) else first


def _is_full(row: Row) -> bool:
    """Whether a row has enough cells filled to be a header.

    pandas and R give their first column, of row numbers, no name.
    """
    return row.filled * 3 >= row.extent * 2 or (row.filled == row.extent - 1 and not row.cells[0].strip())


def _with_groups_above(main: Row, rows: Sequence[Row]) -> list[Row]:
    """A row of names, and those above it that tell its columns apart."""
    ending, parts = {row.line + row.height: row for row in reversed(rows)}, [main]
    while len(parts) < _MAX_HEADER_ROWS and (upper := ending.get(parts[0].line)):
        is_title = upper.extent == 1
        if is_title or _different_names([upper, *parts]) <= _different_names(parts):
            break
        parts.insert(0, upper)
    return parts


def _different_names(parts: Sequence[Row]) -> int:
    return len({cell.strip() for cell in stacked(parts).cells} - {""})


def _completes(upper: Row, lower: Row, rows: Sequence[Row]) -> bool:
    """Whether the row under a header is no data, and names columns that the header alone does not tell apart."""
    if any(map(_kind, lower.cells)) or _different_names([upper, lower]) <= _different_names([upper]):
        return False
    if not _cell(lower, 0):
        return bool(_cell(upper, 0))
    over_values = [_cell(lower, position) for position in _kinds_below(lower, rows)]
    return len(set(over_values) - NULL_WORDS - {""}) > 1


def _describes(row: Row, header: Row, rows: Sequence[Row]) -> bool:
    """Whether a row under the header holds labels or units. A word such as `pending` among numbers is not enough."""
    typed = _kinds_below(row, rows)
    said = {at: cell for at in typed if (cell := _cell(row, at)) not in NULL_WORDS and re.search(r"[^\d\s]", cell)}
    if not said or any(_kind(cell) or cell.strip().isdigit() for cell in row.cells):
        return False
    telling = [
        cell
        for at, cell in said.items()
        if _UNIT.fullmatch(cell) or set() < set(words(_cell(header, at))) <= set(words(cell))
    ]
    if 2 * len(telling) > len(said):
        return True
    # Words over every column of numbers are labels if there are many, or if the row also lacks an id like the others'.
    ids = [_cell(other, 0) for other in rows if other.line > row.line + _MAX_LABEL_ROWS - 1 and other.filled > 1]
    numbered = 0 not in typed and bool(ids) and all(re.search(r"\d", one) for one in ids)
    lacks_id = not _cell(row, 0) or (numbered and not re.search(r"\d", _cell(row, 0)))
    return len(set(said.values())) == len(typed) and (len(typed) > 2 or (lacks_id and (numbered or len(typed) > 1)))


def _is_labels(row: Row, rows: Sequence[Row]) -> bool:
    """Whether a row reads as a header: the types below it say so, or it has no value and no code like theirs."""
    has_values = any(_kind(cell) or cell.strip() == "\\N" for cell in row.cells)
    unlike = [
        position
        for position, kind in _kinds_below(row, rows).items()
        if (cell := _cell(row, position)) not in NULL_WORDS and _kind(cell) != kind and re.search(r"[^\d\s]", cell)
    ]
    if unlike[1:] or (unlike and not has_values) or (unlike == [0] and not re.search(r"\d", row.cells[0])):
        return True
    below = [other for other in rows if other.line > row.line and len(other.cells) == len(row.cells)]
    codes = [
        position
        for position, cell in enumerate(row.cells)
        if _CODE.fullmatch(cell) and not is_label(cell) and len(below) >= _ENOUGH_ROWS
        if sum(_shape(one.cells[position]) == _shape(cell) for one in below) >= 0.7 * len(below)
    ]
    # One name, such as ISO, may well be as long as its column's codes; but then the header would have no gap.
    gap = any(not cell and below and all(one.cells[n] for one in below[:3]) for n, cell in enumerate(row.cells) if n)
    return not (len(codes) + gap > 1 or has_values)


def _kinds_below(row: Row, rows: Sequence[Row]) -> dict[int, str]:
    """The columns that hold numbers, or days, under a row and under any rows of words that follow it."""
    below = [other for other in rows if other.line > row.line and other.filled > (row.filled > 1)]
    start = next((n for n, other in enumerate(below[: _MAX_LABEL_ROWS + 1]) if any(map(_kind, other.cells))), 0)
    kinds = {}
    for position in range(len(row.cells)):
        cells = [cell for other in below[start:] if (cell := _cell(other, position)) and cell not in NULL_WORDS]
        found = Counter(_kind(cell) or ("number" if cell.isdigit() else "") for cell in cells)
        for kind, count in found.most_common(1):
            if kind and count >= 0.9 * len(cells):
                kinds[position] = kind
    return kinds


def _kind(cell: str) -> str:
    """`day`, `number`, or empty for anything else. A year is no number, since it often names a column."""
    return "day" if _DAY.fullmatch(cell.strip()) else "number" if _NUMBER.fullmatch(cell.strip()) else ""


def _cell(row: Row, position: int) -> str:
    return row.cells[position].strip() if position < len(row.cells) else ""


def _shape(cell: str) -> str:
    return re.sub(r"[A-Z\d]", "X", cell)
