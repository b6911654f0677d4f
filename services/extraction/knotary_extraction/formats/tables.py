"""A table as text, the same in every format: a line for each row, with a bar on both sides of every cell."""

import re
from collections.abc import Sequence

from knotary_extraction.document import check_length, one_line

# Browsers take no wider span than this.
MAX_SPAN = 1000
_ROW_OR_QUOTE = re.compile(r"^(?:\| .*\|$|> )", re.MULTILINE)


def row_text(cells: Sequence[str]) -> str:
    return "|" + "".join(f" {text} |" if (text := _cell_text(cell)) else " |" for cell in cells)


def table_text(rows: Sequence[Sequence[str]]) -> str:
    """A table's rows, all of one width. Those with nothing in them are left out.

    A table that only lays out a page, such as the frame around a letter, gives its cells as paragraphs.
    """
    rows = [row for row in rows if any(map(str.strip, row))]
    width = max(map(len, rows), default=0)
    check_length(2 * width * len(rows))
    is_frame = width == 1 or (len(rows) == 1 and any("\n" in cell.strip() for cell in rows[0]))
    return "\n".join(
        "".join(f"\n{cell.strip()}\n" for cell in row if cell.strip())
        if is_frame or any(map(_ROW_OR_QUOTE.search, row))
        else row_text([*row, *[""] * (width - len(row))])
        for row in rows
    ).strip()


def has_empty_cells(rows: Sequence[Sequence[str]]) -> bool:
    """Whether it is a table of values, which would say something else without its empty cells."""
    filled = [sum(1 for cell in row if cell.strip()) for row in rows]
    return len({count for count in filled if count > 1}) > 1


def _cell_text(cell: str) -> str:
    return " / ".join(filter(None, map(one_line, cell.splitlines()))).replace("|", r"\|")
