"""Workbooks of every kind. Only their cells' values are written anew, as Excel's XML of 2003.

So nothing can stay behind in shared strings, comments, formulas or a pivot table's cache.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote
from xml.sax.saxutils import escape, quoteattr

from knotary.types.parsing.column import MARK
from knotary_staging.readers.markup_sheets import EXACT
from knotary_staging.readers.sheet_cells import Merge, filled_down
from knotary_staging.readers.workbook import Sheet, Workbook, cell_text
from knotary_staging.screening.cut import Cut

_NAMESPACE = "urn:schemas-microsoft-com:office:spreadsheet"
_HIDDEN = '<WorksheetOptions xmlns="urn:schemas-microsoft-com:office:excel"><Visible>SheetHidden</Visible>'
_NUMBER = re.compile(rf"{MARK}-?\d+(\.\d+)?")
_DAY = re.compile(rf"{MARK}(?!1899-12-31)\d{{4}}-\d\d-\d\d")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def rewrite_workbook(book: Workbook, sheets: Sequence[str], cuts: Mapping[str, Cut], left: Path) -> None:
    """Writes some of a workbook's sheets, each without what its cut takes."""
    # With the mark, it is read as UTF-8 whatever the source's `encoding`.
    with left.open("w", encoding="utf-8-sig", errors="replace", newline="") as out:
        out.write(f'<?xml version="1.0"?>\n<Workbook xmlns="{_NAMESPACE}" xmlns:ss="{_NAMESPACE}">\n')
        for name in sheets:
            out.write(f"<Worksheet ss:Name={quoteattr(_NOT_IN_XML.sub('', name))}><Table>\n")
            out.writelines(_rows(book.sheet(name), cuts.get(name)))
            out.write(f"</Table>{'' if name in book.visible else f'{_HIDDEN}</WorksheetOptions>'}</Worksheet>\n")
        out.write("</Workbook>\n")


def _rows(sheet: Sheet, cut: Cut | None) -> Iterator[str]:
    # Cells that are merged into a row that changes are parted, and each gets the value.
    parted = [one for one in sheet.cells.merges if cut and not cut.lines.isdisjoint(range(one.top + 1, one.bottom + 2))]
    merges = {(one.top + 1, one.left): one for one in set(sheet.cells.merges) - set(parted)}
    merging = {line for line, _ in merges}
    sheet.width = max(sheet.width, len(cut.layout.names) if cut else 0)
    dropping = cut and cut.dropped_positions
    header = [name.strip().casefold() for name in cut.layout.names] if cut else []
    for line, values in filled_down(enumerate(sheet.values(), 1), parted):
        cells: Sequence[str | None] = [cell_text(value) for value in values]
        uncomputed = sheet.cells.uncomputed.get(line - 1, set())
        if cut and (line in cut.lines or (dropping and cut.first_line and line >= cut.first_line)):
            if line not in cut.lines and [(cell or "").casefold() for cell in cells] == header:
                yield _row(line, cells, uncomputed, merges)
                continue
            cells = cut.applied(line, cells) or []
            uncomputed = uncomputed - cut.dropped_positions if cells else set()
        if any(cells) or uncomputed or line in merging:
            yield _row(line, cells, uncomputed, merges)


def _row(line: int, cells: Sequence[str | None], uncomputed: set[int], merges: Mapping[tuple[int, int], Merge]) -> str:
    written = []
    for position, cell in enumerate(cells):
        more = ' ss:Formula="=NA()"' if position in uncomputed else ""
        if merge := merges.get((line, position)):
            more += f' ss:MergeAcross="{merge.right - merge.left}" ss:MergeDown="{merge.bottom - merge.top}"'
        if cell or more:
            written.append(f'<Cell ss:Index="{position + 1}"{more}>{_data(cell) if cell else ""}</Cell>')
    return f'<Row ss:Index="{line}">{"".join(written)}</Row>\n'


def _data(cell: str) -> str:
    if _NUMBER.fullmatch(cell):
        kind, text = "Number", cell.strip()
    elif _DAY.fullmatch(cell):
        kind, text = "DateTime", f"{cell.strip()}T00:00:00"
    elif cell != cell.strip() or _NOT_IN_XML.search(cell):
        kind, text = EXACT, quote(cell, safe=":@", errors="replace")
    else:
        kind, text = "String", escape(cell)
    return f'<Data ss:Type="{kind}">{text}</Data>'
