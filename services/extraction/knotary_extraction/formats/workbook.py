"""The text of a workbook: each worksheet that is shown, as a table under its name."""

import io
from collections.abc import Iterator

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from knotary_extraction.document import check_length
from knotary_extraction.formats.content import Content, Section, content_of, reading
from knotary_extraction.formats.office import checked_package
from knotary_extraction.formats.tables import row_text

# A cell holds more digits than this, but a spreadsheet shows no more.
_DIGITS = 15


def read_workbook(content: bytes) -> Content:
    with reading("a workbook"):
        file = checked_package(content) if content.startswith(b"PK") else io.BytesIO(content)
        file.seek(0)
        return content_of(_sheets(CalamineWorkbook.from_filelike(file)))


def _sheets(book: CalamineWorkbook) -> Iterator[Section]:
    for one in book.sheets_metadata:
        if one.typ == SheetTypeEnum.WorkSheet and one.visible == SheetVisibleEnum.Visible:
            sheet, lines, length = book.get_sheet_by_name(one.name), {}, 0
            for number, row in enumerate(sheet.iter_rows() if sheet.start else (), 1):
                if row.count("") < len(row):
                    lines[number] = row_text(list(map(_cell_text, row)))
                    check_length(length := length + len(lines[number]))
            if lines:
                yield Section("\n".join([one.name, "", *lines.values()]), sheet=one.name, rows=list(lines))


def _cell_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return f"{value:.{_DIGITS}g}" if isinstance(value, float) else str(value)
