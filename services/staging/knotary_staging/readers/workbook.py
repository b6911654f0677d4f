"""Workbooks of every kind. A row's line is the number that a spreadsheet program shows beside it."""

import datetime
import itertools
import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from knotary.errors import KnotaryError, listed, suggest
from knotary.formats.file import File
from knotary.formats.layout import (
    BadRow,
    Block,
    Layout,
    Opened,
    Wanted,
    check_labels,
    checked_header,
    refuse_each,
    require_key,
)
from knotary.formats.native import marked, plain_number, plain_numbers
from knotary.formats.table_header import Row, find_header, stacked
from knotary.formats.text import Text
from knotary.model.names import fold
from knotary.model.sources import Source
from knotary.types.parsing.column import MARK
from knotary_staging.readers.excel_sheets import ExcelSheets
from knotary_staging.readers.markup_sheets import markup_sheets
from knotary_staging.readers.open_document import open_document_sheets
from knotary_staging.readers.sheet_cells import Exact, Merge, SheetCells, filled_down

_CELLS_PER_BLOCK = 500_000
_MAX_HEADER_ROWS = 5
_ZIP_START, _OLD_OFFICE_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# A tag, after any byte-order mark and white space, in UTF-8 or UTF-16.
_MARKUP_START = re.compile(rb"[\xef\xbb\xbf\xff\xfe\0\s]*<\0?[!?A-Za-z]")


def is_binary(file: File) -> bool:
    return _start(file).startswith((_ZIP_START, _OLD_OFFICE_START))


def is_markup(file: File) -> bool:
    return bool(_MARKUP_START.match(_start(file)))


def _start(file: File) -> bytes:
    return next(iter(file.pieces()), b"")


class Workbook:
    def __init__(self, path: Path, file: File, source: Source) -> None:
        self._file = file
        with self.reading():
            is_visible, self._cells_of = self._open(path, source)
        self.names = list(is_visible)
        self.visible = [name for name in self.names if is_visible[name]] or self.names

    def sheet(self, name: str) -> "Sheet":
        with self.reading():
            return Sheet(self, name, self._cells_of(name))

    def _open(self, path: Path, source: Source) -> tuple[dict[str, bool], Callable[[str], SheetCells]]:
        """Whether each sheet is visible, and the way to its cells. The content says what kind of workbook it is."""
        file, sheets = self._file, None
        if is_markup(file):
            sheets = {one.name: one for one in markup_sheets(Text(path, file, source), file)}
        elif zipfile.is_zipfile(file.saved(path)) and _start(file).startswith(_ZIP_START):
            with zipfile.ZipFile(path) as archive:
                file.check_expansion(path.stat().st_size, sum(one.file_size for one in archive.infolist()))
                if "content.xml" in archive.namelist():
                    sheets = {one.name: one for one in open_document_sheets(archive, file)}
        if sheets is None:
            excel = ExcelSheets(path, file)
            return excel.is_visible, excel.cells
        return {name: one.visible for name, one in sheets.items()}, lambda name: sheets[name].cells()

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
    def __init__(self, book: Workbook, name: str, cells: SheetCells) -> None:
        self._book, self.name, self.cells, self.width = book, name, cells, cells.width
        self._merges_by_line: dict[int, list[Merge]] = {}
        for merge in cells.merges:
            self._merges_by_line.setdefault(merge.top + 1, []).append(merge)

    def rows(self) -> Iterator[Row]:
        """Every row as text, as it stands: a merged cell's value is in its first cell alone."""
        for line, values in enumerate(self.values(), 1):
            merges = self._merges_by_line.get(line, ())
            continuing = frozenset(at for one in merges for at in range(one.left + 1, min(one.right + 1, self.width)))
            yield Row(line, [cell_text(value).strip() for value in values], continuing=continuing)

    def headers(self, source: Source) -> Iterator[Row]:
        """Each row that could start the header, with the rows that would belong to it."""
        rows, ahead = self.rows(), list[Row]()
        while ahead := ahead[1:] + list(itertools.islice(rows, _MAX_HEADER_ROWS - len(ahead[1:]))):
            if source.header in (None, ahead[0].line) and ahead[0].filled:
                yield stacked(ahead[: max(source.header_rows, self.merged_height(ahead[0]))])

    def merged_height(self, row: Row) -> int:
        """How many rows a header takes whose names are merged downwards."""
        merges = self._merges_by_line.get(row.line, ())
        named = (one for one in merges if one.left < self.width and row.cells[one.left])
        return min(_MAX_HEADER_ROWS, max((one.bottom - one.top + 1 for one in named), default=1))

    def blocks(self, after: int, positions: Collection[int]) -> Iterator[Block | BadRow]:
        rows = filled_down(enumerate(itertools.islice(self.values(), after, None), after + 1), self.cells.merges)
        while some := list(itertools.islice(rows, 1 + _CELLS_PER_BLOCK // (self.width or 1))):
            good = []
            for line, values in some:
                if lacking := self.cells.uncomputed.get(line - 1, set()).intersection(positions):
                    reason = (
                        f"the formula in column {min(lacking) + 1} has no result. Open the workbook in a spreadsheet"
                        " program, and save it."
                    )
                    cells = list(map(cell_text, values))
                    yield BadRow(line, reason, ", ".join(map(str.strip, cells)), cells)
                else:
                    good.append((line, *values))
            if good:
                lines, *columns = zip(*good, strict=True)
                yield Block(pa.array(lines, pa.int64()), dict(enumerate(map(_texts, columns))))

    def values(self) -> Iterator[list[Any]]:
        """The sheet's rows, from A1 on."""
        with self._book.reading():
            for values in self.cells.rows():
                yield values + [""] * (self.width - len(values))


def open_workbook(path: Path, file: File, source: Source, wanted: Wanted) -> Opened:
    refuse_each(file, wanted)
    book = Workbook(path, file, source)
    names = [name for name in book.names if fold(name) == fold(source.sheet)] if source.sheet else book.visible
    if not names:
        raise file.error(None, f"it has no sheet {source.sheet or ''!r}.{suggest(source.sheet or '', book.names)}")
    sheet = book.sheet(names[0])
    if isinstance(source.header, list):
        require_key(source.header, None, file, wanted, f", or {file.option('header')}")
        sheet.width = max(sheet.width, len(source.header))
        unnamed = [""] * (sheet.width - len(source.header))
        layout = Layout("xlsx", [*source.header, *unnamed], sheet=sheet.name)
        return Opened(layout, lambda positions: sheet.blocks(0, positions))

    note = ""
    found = find_header(sheet.headers(source), wanted.required)
    if found is None or wanted.lacking(found.cells):
        others = ((one, find_header(one.headers(source), wanted.required)) for one in map(book.sheet, names[1:]))
        keyed = [(one, row) for one, row in others if row and not wanted.lacking(row.cells)]
        if len(keyed) > 1:
            choices = listed(one.name for one, _ in keyed)
            raise file.error(None, f"the sheets {choices} all have the key columns. Set {file.option('sheet')}.")
        if keyed:
            [(sheet, found)] = keyed
            note = f"the sheet {sheet.name} was read, as it alone has the key columns."
    header = checked_header(found, file, wanted, f", or `sheet` to one of {listed(names)}" if names[1:] else "")
    layout = Layout("xlsx", header.cells, header.line, note=note, sheet=sheet.name)
    last = header.line + header.height - 1
    check_labels(itertools.islice(sheet.rows(), last, last + source.label_rows) if source.label_rows else (), file)
    return Opened(layout, lambda positions: sheet.blocks(last + source.label_rows, positions))


def _texts(values: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, values))
    if kinds == {str}:
        return pc.utf8_trim_whitespace(pa.array(values, pa.string()))
    if kinds == {float}:
        return marked(plain_numbers(pa.array(values, pa.float64()).cast(pa.string())))
    return pa.array(map(cell_text, values), pa.string())


def cell_text(value: Any) -> str:
    match value:
        case Exact():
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
