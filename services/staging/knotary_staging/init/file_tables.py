"""Finds the tables in files, and the options that read them."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from knotary.errors import BadInputError, listed
from knotary.formats.csv_text import first_lines, tidy_quotes
from knotary.formats.file import File
from knotary.formats.json_items import Document
from knotary.formats.layout import Wanted
from knotary.formats.table_header import MAX_TITLE_LINES, Row, column_names, rows_by_line, unnamed_column
from knotary.formats.text import Text
from knotary.model.entities import Import
from knotary.model.formats import extension_of
from knotary.model.names import fold
from knotary.model.sources import Source
from knotary.tables.sql import value
from knotary.tables.workbench import Workbench
from knotary_staging.init.encodings import doubt_about, guess_encoding
from knotary_staging.init.headers import Header, best_split, guess_header, is_prose
from knotary_staging.init.inputs import Inputs, file_at
from knotary_staging.init.series import Found, with_series_joined
from knotary_staging.init.table import Table
from knotary_staging.init.words import unused
from knotary_staging.readers.formats import open_file, table_format
from knotary_staging.readers.tables import read_tables
from knotary_staging.readers.workbook import Workbook, is_markup

_UNNAMED_SHEET = re.compile(r"(sheet|tabelle|feuil|hoja|blad|foglio|data|table|export)\w? ?\d*", re.IGNORECASE)


class _NoTableError(Exception):
    """The file is text, and not a table."""


def file_tables(bench: Workbench, inputs: Inputs, left_out: list[str]) -> list[Table]:
    """Reads the tables that the given files hold. A .txt file that holds no table is moved to the documents."""
    found, tables = [], []
    for path in inputs.tables:
        try:
            held = list(_tables_in(path, bench.folder / "file", left_out))
            found += held
            left_out += [] if held else [f"{path}: it holds no table."]
        except _NoTableError:
            inputs.documents.append(path)
        except BadInputError as error:
            left_out.append(str(error))
    for one in with_series_joined(found):
        try:
            tables.append(_read(bench, one))
        except BadInputError as error:
            left_out.append(str(error))
    return tables


def pin_header(bench: Workbench, table: Table, required: Sequence[str]) -> None:
    """Names the header's line if a build, which looks for the required columns, would stop at another."""
    line = table.cells.layouts[0].header_line
    if line and (line > 1 or not required):
        wanted = Wanted([[part] for part in required])
        try:
            found = open_file(bench.folder, table.cells.first_file, table.source(), wanted).layout.header_line
        except BadInputError:
            found = None
        if found != line:
            table.options["header"] = line


def doubt_footers(bench: Workbench, table: Table) -> None:
    """Points to a lone cell after an empty row of a sheet, which is likely a note or the title of a second table."""
    if table.cells.layouts[0].format != "xlsx" or len(table.columns) < 2:
        return
    filled = " + ".join(f"({value(column)} is not null)::integer" for column in table.columns)
    after_gap = f"from {table.cells.table} where _order = 0 qualify _line > 1 + lag(_line) over (order by _line)"
    if found := bench.row(f"select _line from ({after_gap}) where {filled} = 1 order by 1"):
        table.doubts.append(
            f"line {found[0]} looks like a note, or the title of another table, but is read as a row. Skip such rows"
            " with `where`, or move them to another sheet."
        )


def _tables_in(path: str, scratch: Path, left_out: list[str]) -> Iterator[Found]:
    file, inner = file_at(path).unpacked(scratch.parent)
    extension, found = extension_of(inner), Found([path], PurePosixPath(inner).stem)
    kind = table_format(file, extension)
    if kind is None:
        raise file.error(None, f"{inner} is not a table.")
    if kind not in ("parquet", "xlsx") or is_markup(file):
        encoding, word = guess_encoding(file)
        found.options |= {"encoding": encoding} if encoding else {}
        found.doubts += [doubt_about(encoding, word)] if word else []
    source = Source.model_construct(**found.options)
    if kind == "xlsx":
        yield from _sheets(found, Workbook(scratch, file, source), left_out)
    elif kind == "csv":
        yield from _delimited(found, Text(scratch, file, source), file, may_be_prose=extension == ".txt")
    elif kind == "json":
        yield from _in_document(found, Document(Text(scratch, file, source), file), left_out)
    else:
        yield found


def _sheets(found: Found, book: Workbook, left_out: list[str]) -> Iterator[Found]:
    several = len(book.names) > 1
    if hidden := [name for name in book.names if name not in book.visible]:
        left_out.append(f"{found.paths[0]}: the hidden sheet {listed(hidden)}.")
    for name in book.visible:
        sheet = book.sheet(name)
        rows = list(itertools.islice((row for row in sheet.rows() if row.filled), MAX_TITLE_LINES))
        if rows and several and (len(rows) < 2 or max(row.filled for row in rows) < 2):
            left_out.append(f"{found.paths[0]}: the sheet {name}, which has one row or one column, as notes do.")
        elif rows:
            title = name if several and not _UNNAMED_SHEET.fullmatch(name) else found.title
            options = found.options | ({"sheet": name} if several else {})
            one = replace(found, title=title, options=options, doubts=list(found.doubts))
            yield _with_header(one, rows, guess_header(rows, sheet.merged_height))


def _in_document(found: Found, document: Document, left_out: list[str]) -> list[Found]:
    """The arrays of objects in a JSON file, and the objects whose values are rows."""
    outline = document.outline()
    places = {at: {"at": at} for at in outline.arrays}
    for at, fields in outline.keyed.items():
        if all(map(str.isdigit, fields)):
            found.doubts.append("its objects may be columns, and not rows. From pandas, save it with orient='records'.")
        taken = set(map(fold, fields))
        places[at] = ({"at": at} if at else {}) | {"keyed_by": unused("key" if "id" in taken else "id", taken)}
    if places and outline.others:
        left_out.append(f"{found.paths[0]}: the field {listed(outline.others)}, outside its rows.")
    return [
        replace(found, title=at.rpartition(".")[2] if len(places) > 1 else found.title, options=found.options | place)
        for at, place in places.items()
    ] or [found]


def _delimited(found: Found, text: Text, file: File, *, may_be_prose: bool) -> Iterator[Found]:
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
    yield _with_header(found, rows, guess_header(rows))


def _with_header(found: Found, rows: Sequence[Row], header: Header | None) -> Found:
    if header is None:
        found.options["header"] = [unnamed_column(position) for position in range(len(rows[0].cells))]
        found.doubts.append("its first row looks like data, so its columns are numbered. Give them names.")
        return found
    found.header = header.row
    if header.row.line > rows[0].line:
        found.doubts.append(f"line {header.row.line} is taken for the header, and what is above it for a title.")
    if header.rows > 1:
        found.options["header_rows"] = header.rows
    if header.label_rows:
        found.options["label_rows"] = header.label_rows
        found.doubts.append(f"line {header.row.line + header.row.height} is taken for labels or units, not for data.")
    return found


def _read(bench: Workbench, found: Found) -> Table:
    options = {name: given for name, given in found.options.items() if (name, given) != ("encoding", "utf-8")}
    wanted, rename = Wanted([[name] for name in found.names], tolerant=True), _told_apart(found)
    rules = Import.model_construct(rename={new: [old] for new, old in rename.items()})
    cells, *others = read_tables(bench, map(file_at, found.paths), Source.model_construct(**options), rules, wanted)
    if not cells.names:
        raise cells.first_file.error(None, "it has no columns.")
    table = Table(found.title, options, cells, bench.count(cells.table), paths=found.paths, rename=rename)
    table.source_doubts += found.doubts
    if others:
        table.source_doubts.append(f"{others[0].first_file.path} has other columns, and was not profiled.")
    return table


def _told_apart(found: Found) -> dict[str, str]:
    """A new name for each column whose own differs from an earlier one only in case or spacing."""
    names = column_names(found.header.cells) if found.header else []
    first, taken = {fold(name): name for name in reversed(names)}, {name.casefold() for name in names}
    return {unused(name, taken): name for name in names if first[fold(name)] != name}
