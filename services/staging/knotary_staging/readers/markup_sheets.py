"""What web applications serve as `.xls` because Excel opens it: HTML tables, and Excel's XML of 2003."""

import datetime
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from lxml import etree  # type: ignore[import-untyped]

from knotary.formats.file import File
from knotary.formats.layout import MAX_COLUMNS
from knotary.formats.native import plain_number
from knotary.formats.text import Text
from knotary.types.parsing.column import MARK
from knotary_staging.readers.sheet_cells import Exact, SparseSheet

_EXCEL = "{urn:schemas-microsoft-com:office:spreadsheet}"
# A type of our own, in a screened workbook: a cell's final text, percent-encoded since XML cannot hold every character.
EXACT = "Exact"
_SPACE = re.compile(r"[ \t\r\n]+")
# Stands for a line break until the other white space has been collapsed.
_BREAK = "\N{LINE SEPARATOR}"


def markup_sheets(text: Text, file: File) -> Iterator[SparseSheet]:
    markup = bytes(text.view()).strip()
    if re.search(rb"<(\w+:)?Workbook\s[^<>]*urn:schemas-microsoft-com:office:spreadsheet", markup):
        book = etree.fromstring(markup, etree.XMLParser(encoding="utf-8", resolve_entities=False))
        yield from (_xml_sheet(one, file) for one in book.iterchildren(f"{_EXCEL}Worksheet"))
        return
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    page = etree.fromstring(markup, parser)
    etree.strip_elements(page, "script", "style", with_tail=False)
    # A table that holds another only lays out the page.
    tables = [table for table in page.iter("table") if table.find(".//table") is None]
    # Tags that are never closed put each cell inside the last, until the parser gives up without raising.
    nested = (one.find("*//td") is not None for table in tables for one in table.iter("td", "th"))
    if parser.error_log.filter_from_fatals() or any(nested):
        raise file.error(None, "it is HTML with tags that are never closed. Open it in Excel, and save it as .xlsx.")
    if not tables:
        raise file.error(None, "it is a web page without a table. An export that failed may have left it so.")
    yield from (_html_sheet(table, f"Table{number}", file) for number, table in enumerate(tables, 1))


def _html_sheet(table: Any, name: str, file: File) -> SparseSheet:
    sheet = SparseSheet(name, file)
    # By column: the first row below the cell that was last merged downwards there.
    free_from: dict[int, int] = {}
    rows = sorted(table.iter("tr"), key=lambda row: row.getparent().tag == "tfoot")
    for row, element in enumerate(rows):
        column = 0
        for cell in element.iter("td", "th"):
            while free_from.get(column, 0) > row:
                column += 1
            down, across = _span(cell, "rowspan"), _span(cell, "colspan")
            sheet.put(row, column, _shown(cell), down=down, across=across)
            if down > 1:
                free_from |= dict.fromkeys(range(column, min(column + across, MAX_COLUMNS)), row + down)
            column += across
    return sheet


def _span(cell: Any, attribute: str) -> int:
    digits = re.match(r"\s*([1-9][0-9]{0,6})", cell.get(attribute, ""))
    return int(digits[1]) if digits else 1


def _shown(cell: Any) -> str:
    for element in cell.iter("br", "p", "div", "li"):
        element.tail = _BREAK + (element.tail or "")
    return re.sub(f" ?{_BREAK} ?", "\n", _SPACE.sub(" ", "".join(cell.itertext()))).strip()


def _xml_sheet(worksheet: Any, file: File) -> SparseSheet:
    visible = "Hidden" not in worksheet.findtext("{*}WorksheetOptions/{*}Visible", "")
    sheet, row = SparseSheet(worksheet.get(f"{_EXCEL}Name", ""), file, visible), 0
    for element in worksheet.iter(f"{_EXCEL}Row"):
        row, column = _number(element, "Index") or row + 1, 0
        for cell in element.iterchildren(f"{_EXCEL}Cell"):
            column = _number(cell, "Index") or column + 1
            down, across = _number(cell, "MergeDown"), _number(cell, "MergeAcross")
            data = cell.find(f"{_EXCEL}Data")
            if data is None and cell.get(f"{_EXCEL}Formula"):
                sheet.uncomputed.setdefault(row - 1, set()).add(column - 1)
            sheet.put(row - 1, column - 1, "" if data is None else _xml_value(data), down=down + 1, across=across + 1)
            column += across
        row += _number(element, "Span")
    return sheet


def _number(element: Any, attribute: str) -> int:
    return max(0, int(element.get(_EXCEL + attribute, 0)))


def _xml_value(data: Any) -> Any:
    text = "".join(data.itertext()).strip()
    match text and data.get(f"{_EXCEL}Type"):
        case "Number":
            return Exact(MARK + plain_number(text))
        case "DateTime":
            moment = datetime.datetime.fromisoformat(text)
            if moment.date() == datetime.date(1899, 12, 31):  # Excel's day for a time that has none.
                return moment.time()
            return moment if moment.time() != datetime.time() else moment.date()
        case "Boolean":
            return text == "1"
        case kind if kind == EXACT:
            return Exact(unquote(text))
    return text
