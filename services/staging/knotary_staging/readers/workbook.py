"""Excel workbooks. A row's line is the number that Excel shows beside it."""

import datetime
import itertools
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from knotary.errors import KnotaryError, listed, suggest
from knotary.formats.file import File
from knotary.formats.layout import BadRow, Block, Layout, Opened, Wanted, check_width, checked_header, require_key
from knotary.formats.native import marked, plain_number, plain_numbers
from knotary.formats.table_header import Row, find_header
from knotary.model.names import fold
from knotary.model.sources import Source
from knotary.types.parsing.column import MARK
from knotary_staging.readers.workbook_xml import Scan, scan_sheet

MAX_CELLS = 100_000_000
_CELLS_PER_BLOCK = 500_000


class _Exact(str):
    """A cell's final text."""


class Workbook:
    def __init__(self, path: Path, file: File) -> None:
        self._path, self._file = file.saved(path), file
        with self.reading():
            self._zipped = zipfile.is_zipfile(path)
            if self._zipped:
                with zipfile.ZipFile(path) as archive:
                    file.check_expansion(path.stat().st_size, sum(one.file_size for one in archive.infolist()))
            self._book = CalamineWorkbook.from_path(path)
        sheets = [one for one in self._book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
        self.names = [one.name for one in sheets]
        self.visible = [one.name for one in sheets if one.visible == SheetVisibleEnum.Visible] or self.names

    def sheet(self, name: str) -> "Sheet":
        with self.reading():
            scan = Scan()
            if self._zipped:
                with zipfile.ZipFile(self._path) as archive:
                    scan = scan_sheet(archive, name)
            check_width(self._file, None, scan.width)
            if scan.width * scan.height > MAX_CELLS:
                raise self._file.error(
                    scan.height, f"the sheet {name} spans over {MAX_CELLS:,} cells. Delete any stray cell far below."
                )
            return Sheet(self, name, self._book.get_sheet_by_name(name), scan)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (KnotaryError, KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:  # A panic in calamine is not an Exception.
            raise self._file.error(
                None,
                f"it cannot be read as a workbook: {error}. Save it again as .xlsx, without a password."
                f" If it is really CSV, set {self._file.option('format: csv')}.",
            ) from None


class Sheet:
    def __init__(self, book: Workbook, name: str, cells: Any, scan: Scan) -> None:
        self._book, self.name, self._cells, self._scan = book, name, cells, scan
        self.width: int = max(cells.end[1] + 1 if cells.end else 0, scan.width)

    def filled_rows(self, only: int | None = None) -> Iterator[Row]:
        for line, values in enumerate(self._rows(), 1):
            if only in (None, line) and (row := Row(line, [_text(value).strip() for value in values])).filled:
                yield row

    def blocks(self, after: int, positions: Collection[int]) -> Iterator[Block | BadRow]:
        rows = enumerate(itertools.islice(self._rows(), after, None), after + 1)
        while some := list(itertools.islice(rows, 1 + _CELLS_PER_BLOCK // (self.width or 1))):
            good = []
            for line, values in some:
                if lacking := self._scan.uncomputed.get(line - 1, set()).intersection(positions):
                    reason = (
                        f"the formula in column {min(lacking) + 1} has no result. Open the workbook in a spreadsheet"
                        " program, and save it."
                    )
                    cells = list(map(_text, values))
                    yield BadRow(line, reason, ", ".join(map(str.strip, cells)), cells)
                else:
                    good.append((line, *values))
            if good:
                lines, *columns = zip(*good, strict=True)
                yield Block(pa.array(lines, pa.int64()), dict(enumerate(map(_texts, columns))))

    def _rows(self) -> Iterator[list[Any]]:
        """The sheet's rows, from A1 on."""
        with self._book.reading():
            rows = self._cells.iter_rows() if self._cells.start else ()
            for number, (given, _) in enumerate(itertools.zip_longest(rows, range(self._scan.height))):
                values = [""] * self._cells.start[1] + given if given else []
                values += [""] * (self.width - len(values))
                for position, text in self._scan.exact.get(number, {}).items():
                    values[position] = _Exact(text)
                yield values


def open_workbook(path: Path, file: File, source: Source, wanted: Wanted) -> Opened:
    book = Workbook(path, file)
    names = [name for name in book.names if fold(name) == fold(source.sheet)] if source.sheet else book.visible
    if not names:
        raise file.error(None, f"it has no sheet {source.sheet or ''!r}.{suggest(source.sheet or '', book.names)}")
    sheet = book.sheet(names[0])
    if isinstance(source.header, list):
        require_key(source.header, None, file, wanted, f", or {file.option('header')}")
        sheet.width = max(sheet.width, len(source.header))
        unnamed = [""] * (sheet.width - len(source.header))
        return Opened(Layout("xlsx", [*source.header, *unnamed]), lambda positions: sheet.blocks(0, positions))

    only, note = source.header, ""
    found = find_header(sheet.filled_rows(only), wanted.required)
    if found is None or wanted.lacking(found.cells):
        others = ((one, find_header(one.filled_rows(only), wanted.required)) for one in map(book.sheet, names[1:]))
        keyed = [(one, row) for one, row in others if row and not wanted.lacking(row.cells)]
        if len(keyed) > 1:
            choices = listed(one.name for one, _ in keyed)
            raise file.error(None, f"the sheets {choices} all have the key columns. Set {file.option('sheet')}.")
        if keyed:
            [(sheet, found)] = keyed
            note = f"the sheet {sheet.name} was read, as it alone has the key columns."
    header = checked_header(found, file, wanted, f", or `sheet` to one of {listed(names)}" if names[1:] else "")
    layout = Layout("xlsx", header.cells, header.line, note=note)
    return Opened(layout, lambda positions: sheet.blocks(header.line, positions))


def _texts(values: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, values))
    if kinds == {str}:
        return pc.utf8_trim_whitespace(pa.array(values, pa.string()))
    if kinds == {float}:
        return marked(plain_numbers(pa.array(values, pa.float64()).cast(pa.string())))
    return pa.array(map(_text, values), pa.string())


def _text(value: Any) -> str:
    match value:
        case _Exact():
            return str(value)
        case str():
            return value.strip()
        case bool():
            return "true" if value else "false"
        case int() | float():
            return MARK + plain_number(repr(value))
        case datetime.datetime() if value.microsecond:
            return MARK + str(value).rstrip("0")
        case datetime.date():
            return MARK + str(value)
        case datetime.timedelta():
            hours, rest = divmod(abs(value), datetime.timedelta(hours=1))
            return f"{'-' * (value.days < 0)}{hours:02}{str(rest)[1:]}"
    return str(value)
