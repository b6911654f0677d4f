"""Finds the tables in files, and the options that read them."""

import glob
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from knotary.errors import BadInputError, listed
from knotary.formats.csv_text import first_lines, tidy_quotes
from knotary.formats.file import File
from knotary.formats.json_items import Document
from knotary.formats.layout import Wanted
from knotary.formats.table_header import MAX_TITLE_LINES, Row, rows_by_line, unnamed_column
from knotary.formats.text import Text
from knotary.model.entities import Import
from knotary.model.formats import TABLE_EXTENSIONS, extension_of
from knotary.model.names import fold
from knotary.model.sources import Source
from knotary.tables.workbench import Workbench
from knotary_staging.init.encodings import doubt_about, guess_encoding
from knotary_staging.init.headers import best_split, guess_header, is_labels, is_prose
from knotary_staging.init.inputs import Inputs, file_at, matches_exactly
from knotary_staging.init.table import Table
from knotary_staging.readers.formats import open_file
from knotary_staging.readers.tables import read_tables
from knotary_staging.readers.workbook import Workbook

_NUMBER = re.compile(r"\d+([-_.]\d+)*")
_UNNAMED_SHEET = re.compile(r"(sheet|tabelle|feuil|hoja|blad|foglio|data|table|export)\w? ?\d*", re.IGNORECASE)


@dataclass
class _Found:
    paths: list[str]
    title: str
    options: dict[str, Any] = field(default_factory=dict)
    header: Row | None = None
    doubts: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [cell for cell in self.header.cells if cell.strip()] if self.header else []


class _NoTableError(Exception):
    """The file is text, and not a table."""


def file_tables(bench: Workbench, inputs: Inputs, left_out: list[str]) -> list[Table]:
    """Reads the tables that the given files hold. A .txt file that holds no table is moved to the documents."""
    found, tables = [], []
    for path in inputs.tables:
        try:
            held = list(_tables_in(path, bench.folder / "file"))
            found += held
            left_out += [] if held else [f"{path}: it holds no table."]
        except _NoTableError:
            inputs.documents.append(path)
        except BadInputError as error:
            left_out.append(str(error))
    for one in _with_series_joined(found):
        try:
            tables.append(_read(bench, one))
        except BadInputError as error:
            left_out.append(str(error))
    return tables


def pin_header(bench: Workbench, table: Table) -> None:
    """Names the header's line if a build, which looks for the key columns, would stop at another."""
    line = table.cells.layouts[0].header_line
    if line and line > 1:
        wanted = Wanted([[part] for part in table.key])
        try:
            found = open_file(bench.folder, table.cells.first_file, table.source(), wanted).layout.header_line
        except BadInputError:
            found = None
        if found != line:
            table.options["header"] = line


def _tables_in(path: str, scratch: Path) -> Iterator[_Found]:
    file, inner = file_at(path).unpacked(scratch.parent)
    extension, title = extension_of(inner), PurePosixPath(inner).stem
    kind = TABLE_EXTENSIONS.get(extension)
    if kind is None:
        raise file.error(None, f"{inner} is not a table.")
    if kind == "parquet":
        yield _Found([path], title)
    elif kind == "xlsx":
        yield from _sheets(Workbook(scratch, file, Source.model_construct()), path, title)
    else:
        encoding, word = guess_encoding(file)
        found = _Found([path], title, {"encoding": encoding} if encoding else {})
        if word:
            found.doubts.append(doubt_about(encoding, word))
        text = Text(scratch, file, Source.model_construct(**found.options))
        if kind == "csv":
            yield from _delimited(found, text, file, may_be_prose=extension == ".txt")
        else:
            yield from _arrays(found, Document(text, file)) if kind == "json" else [found]


def _sheets(book: Workbook, path: str, title: str) -> Iterator[_Found]:
    for name in book.visible:
        rows = list(itertools.islice((row for row in book.sheet(name).rows() if row.filled), MAX_TITLE_LINES))
        several = len(book.names) > 1
        # A sheet of one column, beside others, holds notes.
        if rows and not (several and (len(rows) < 2 or max(row.filled for row in rows) < 2)):
            own_title = name if several and not _UNNAMED_SHEET.fullmatch(name) else title
            yield _with_header(_Found([path], own_title, {"sheet": name} if several else {}), rows)


def _arrays(found: _Found, document: Document) -> list[_Found]:
    paths = document.outline().arrays
    return [
        replace(found, title=at.rpartition(".")[2] if paths[1:] else found.title, options=found.options | {"at": at})
        for at in paths
    ] or [found]


def _delimited(found: _Found, text: Text, file: File, *, may_be_prose: bool) -> Iterator[_Found]:
    source = Source.model_construct()
    lines = first_lines(text, file, source)
    rows, share = best_split(list(rows_by_line(lines, source)))
    if may_be_prose and is_prose(lines, rows, share):
        raise _NoTableError
    if not rows:
        return
    if len(rows[0].cells) == 1 and (share < 0.2 or round(share * len(rows)) < 2):  # One column, with stray marks.
        rows = [replace(row, cells=[row.delimiter.join(row.cells)]) for row in rows]
    if rows[0].delimiter == "\t":
        try:
            tidy_quotes(text, 0, "\t", file, source)
        except BadInputError:
            found.options["quote"] = ""
    yield _with_header(found, rows)


def _with_header(found: _Found, rows: Sequence[Row]) -> _Found:
    header = guess_header(rows)
    if header is rows[0] and not is_labels(header, rows):
        found.options["header"] = [unnamed_column(position) for position in range(len(header.cells))]
        found.doubts.append("its first row looks like data, so its columns are numbered. Give them names.")
    else:
        found.header = header
        if header is not rows[0]:
            found.doubts.append(f"line {header.line} is taken for the header, and what is above it for a title.")
    return found


def _with_series_joined(found: Sequence[_Found]) -> Iterator[_Found]:
    """Joins the files that have the same columns, and names that differ only in numbers, into one source."""
    series: dict[tuple[str, str, frozenset[str]], list[_Found]] = {}
    for one in found:
        path = PurePosixPath(glob.escape(one.paths[0]))
        pattern = str(path.with_name(_NUMBER.sub("*", path.name)))
        options = repr({name: given for name, given in one.options.items() if name != "encoding"})
        series.setdefault((pattern, options, frozenset(map(fold, one.names))), []).append(one)
    for (pattern, *_), members in series.items():
        paths = [one.paths[0] for one in members]
        encoded = {one.options["encoding"]: one for one in members if "encoding" in one.options}
        if paths[1:] and len(encoded) < 2 and matches_exactly(pattern, paths):
            first = next(iter(encoded.values()), members[0])
            yield replace(first, paths=paths, options={"path": pattern} | first.options)
            continue
        for one in members:
            if others := [path for path in paths if path not in one.paths]:
                one.doubts.append(f"it has the columns of {listed(others, 3)}. If they are one table, use `imports`.")
            yield replace(one, options={"path": one.paths[0]} | one.options)


def _read(bench: Workbench, found: _Found) -> Table:
    options = {name: given for name, given in found.options.items() if (name, given) != ("encoding", "utf-8")}
    wanted = Wanted([[name] for name in found.names], tolerant=True)
    source = Source.model_construct(**options)
    cells, *others = read_tables(bench, map(file_at, found.paths), source, Import.model_construct(), wanted)
    if not cells.names:
        raise cells.first_file.error(None, "it has no columns.")
    table = Table(found.title, options, cells, bench.count(cells.table), source_doubts=list(found.doubts))
    if others:
        table.source_doubts.append(f"{others[0].first_file.path} has other columns, and was not profiled.")
    return table
