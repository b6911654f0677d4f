"""OpenDocument spreadsheets. calamine reads them too, but does not give their merged cells."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from lxml import etree  # type: ignore[import-untyped]

from knotary.formats.file import File
from knotary.formats.layout import MAX_COLUMNS
from knotary.formats.native import plain_number
from knotary.types.parsing.column import MARK
from knotary_staging.readers.sheet_cells import Exact, SparseSheet

_OFFICE, _TABLE, _TEXT, _STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("office", "table", "text", "style")
)
_DURATION = re.compile(r"(-?)PT(\d+)H(\d+)M([\d.]+)S")
_ERROR = re.compile(r"#[A-Z/0]+[!?]?|Err:\d+")
_MAX_SPACES = 1000


def open_document_sheets(archive: zipfile.ZipFile, file: File) -> Iterator[SparseSheet]:
    hidden_styles, sheet, row = set(), SparseSheet("", file), 0
    tags = (f"{_TABLE}table", f"{_TABLE}table-row", f"{_STYLE}table-properties")
    with archive.open("content.xml") as xml:
        for event, element in etree.iterparse(xml, ("start", "end"), tag=tags, resolve_entities=False):
            if element.tag == f"{_TABLE}table" and event == "start":
                visible = element.get(f"{_TABLE}style-name") not in hidden_styles
                sheet, row = SparseSheet(element.get(f"{_TABLE}name", ""), file, visible), 0
            elif element.tag == f"{_TABLE}table":
                yield sheet
            elif element.tag == f"{_TABLE}table-row" and event == "end":
                _put_row(sheet, row, element)
                sheet.repeat(row, times := _count(element, "number-rows-repeated"))
                row += times
                element.clear()
            elif element.get(f"{_TABLE}display") == "false":
                hidden_styles.add(element.getparent().get(f"{_STYLE}name"))


def _put_row(sheet: SparseSheet, row: int, element: Any) -> None:
    column = 0
    for cell in element.iterchildren(f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell"):
        value = _value(cell) if cell.tag == f"{_TABLE}table-cell" else ""
        down, across = _count(cell, "number-rows-spanned"), _count(cell, "number-columns-spanned")
        times = _count(cell, "number-columns-repeated")
        if cell.get(f"{_TABLE}formula") and not (len(cell) or cell.get(f"{_OFFICE}value-type")):
            sheet.uncomputed.setdefault(row, set()).add(column)
        for offset in range(min(times, MAX_COLUMNS + 1) if value != "" else 1):
            sheet.put(row, column + offset, value, down=down, across=across)
        column += times


def _count(element: Any, attribute: str) -> int:
    return max(1, int(element.get(_TABLE + attribute, 1)))


def _value(cell: Any) -> Any:
    shown = "\n".join(map(_text, cell.iterchildren(f"{_TEXT}p")))
    match cell.get(f"{_OFFICE}value-type"):
        case _ if _ERROR.fullmatch(shown):
            return shown
        case "float" | "percentage" | "currency":
            return Exact(MARK + plain_number(cell.attrib[f"{_OFFICE}value"]))
        case "date":
            moment = datetime.datetime.fromisoformat(cell.get(f"{_OFFICE}date-value"))
            return moment if moment.time() != datetime.time() else moment.date()
        case "time" if parts := _DURATION.fullmatch(cell.get(f"{_OFFICE}time-value")):
            length = datetime.timedelta(hours=int(parts[2]), minutes=int(parts[3]), seconds=float(parts[4]))
            return -length if parts[1] else length
        case "boolean":
            return cell.get(f"{_OFFICE}boolean-value") == "true"
    return cell.get(f"{_OFFICE}string-value") or shown


def _text(element: Any) -> str:
    if element.tag == f"{_TEXT}s":
        return " " * min(int(element.get(f"{_TEXT}c", 1)), _MAX_SPACES)
    own: str = {f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}.get(element.tag, element.text or "")
    return own + "".join(_text(child) + (child.tail or "") for child in element)
