"""The worksheets of `.xlsx` and `.xls` files, by calamine and by a second look for what it leaves out."""

import io
import itertools
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from knotary.formats.file import File
from knotary_staging.readers.sheet_cells import Exact, Merge, SheetCells, check_size
from knotary_staging.readers.workbook_xml import Scan, scan_sheet


class ExcelSheets:
    def __init__(self, path: Path, file: File) -> None:
        self._path, self._file, self._book = path, file, CalamineWorkbook.from_path(path)
        sheets = (one for one in self._book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet)
        self.is_visible = {one.name: one.visible == SheetVisibleEnum.Visible for one in sheets}

    def cells(self, name: str) -> SheetCells:
        with self._path.open("rb") as content:
            if content.read(2) == b"PK":  # An `.xls` may have a zip inside it, so only its start tells.
                with zipfile.ZipFile(content) as archive:
                    scan = scan_sheet(archive, name)
            else:
                scan = _scan_xls(self._path, name)
        check_size(self._file, name, scan.height, scan.width)
        sheet: Any = self._book.get_sheet_by_name(name)
        width = max(sheet.end[1] + 1 if sheet.end else 0, scan.width)

        def rows() -> Iterator[list[Any]]:
            given_rows = sheet.iter_rows() if sheet.start else ()
            for number, (given, _) in enumerate(itertools.zip_longest(given_rows, range(scan.height))):
                values = [""] * sheet.start[1] + given if given else []
                values += [""] * (width - len(values))
                for position, text in scan.exact.get(number, {}).items():
                    values[position] = Exact(text)
                yield values

        merges = [Merge(*start, *end) for start, end in sheet.merged_cell_ranges or ()]
        return SheetCells(rows, width, merges, scan.uncomputed)


def _scan_xls(path: Path, name: str) -> Scan:
    """Finds the errors in a sheet of an `.xls` file, which calamine gives as empty cells."""
    import xlrd  # Few builds need it.

    scan = Scan()
    options = {"logfile": io.StringIO(), "on_demand": True, "ragged_rows": True, "ignore_workbook_corruption": True}
    with xlrd.open_workbook(path, **options) as book:
        sheet = book.sheet_by_name(name)
        for row in range(sheet.nrows):
            for column in (at for at, kind in enumerate(sheet.row_types(row)) if kind == xlrd.XL_CELL_ERROR):
                text = xlrd.error_text_from_code.get(sheet.cell_value(row, column), "#ERROR!")
                scan.exact.setdefault(row, {})[column] = text
                scan.height, scan.width = row + 1, max(scan.width, column + 1)
    return scan
