"""Finds the tables on a page of a PDF, which knows only where each word stands."""

from collections.abc import Iterator, Sequence

from knotary_extraction.formats.pdf_lines import Cell
from knotary_extraction.formats.tables import row_text

# A cell that wraps, or a row with one value, gives lines of one cell. After more than this many, the table has ended.
_MAX_LONE_LINES = 2
_MAX_COLUMNS = 100

Line = Sequence[Cell]
Column = tuple[float, float]


def page_text(lines: Sequence[Line]) -> str:
    return "\n".join(text for block in _blocks(lines) for text in _written(block))


def _blocks(lines: Sequence[Line]) -> Iterator[Sequence[Line]]:
    """Each run of lines that may be a table, and each other line by itself."""
    start = 0
    while start < len(lines):
        last = start
        for number in range(start + 1, len(lines)) if len(lines[start]) > 1 else ():
            line = lines[number]
            if len(line) > 1:
                last = number
            elif number - last > _MAX_LONE_LINES or len(_under(line[0], [cell[:2] for cell in lines[last]])) > 1:
                break
        yield lines[start : last + 1]
        start = last + 1


def _written(block: Sequence[Line]) -> list[str]:
    columns = _columns(block) if len(block) > 1 else []
    if not 1 < len(columns) <= _MAX_COLUMNS:
        return [" ".join(cell.text for cell in line) for line in block]
    rows = [[""] * len(columns) for _ in block]
    for row, line in zip(rows, block, strict=True):
        for cell in line:
            position = _under(cell, columns)[0]
            row[position] = f"{row[position]} {cell.text}"
    return list(map(row_text, _under_their_headings(rows)))


def _under(cell: Cell, columns: Sequence[Column]) -> list[int]:
    return [position for position, (left, right) in enumerate(columns) if left <= cell.right and cell.left <= right]


def _columns(block: Sequence[Line]) -> list[Column]:
    """Where the columns are. The fullest lines count first, so that a cell that spans two does not make them one."""
    columns: list[Column] = []
    for cell in (cell for line in sorted(block, key=len, reverse=True) for cell in line):
        if not (under := _under(cell, columns)):
            columns = sorted([*columns, (cell.left, cell.right)])
        elif len(under) == 1:
            left, right = columns[under[0]]
            columns[under[0]] = min(left, cell.left), max(right, cell.right)
        if len(columns) > _MAX_COLUMNS:
            break
    return columns


def _under_their_headings(rows: list[list[str]]) -> list[list[str]]:
    """Joins a heading at the left of a wide column to the numbers at its right, which no word of it stands above."""
    heading, *body = rows
    for position in reversed(range(1, len(heading))):
        if heading[position - 1] and not heading[position] and not any(row[position - 1] for row in body):
            for row in rows:
                row[position - 1] += row.pop(position)
    return rows
