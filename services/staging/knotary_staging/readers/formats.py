"""Opens a file with the reader of its format."""

from pathlib import Path

from knotary.formats.batches import batch_format
from knotary.formats.csv_cells import open_csv
from knotary.formats.file import File
from knotary.formats.layout import Opened, Wanted, refuse_each
from knotary.formats.parquet import open_parquet
from knotary.model.formats import TABLE_EXTENSIONS, TableFormat, extension_of
from knotary.model.sources import Source
from knotary_staging.readers.json_cells import open_json, open_json_lines
from knotary_staging.readers.stored_rows import open_stored_rows
from knotary_staging.readers.workbook import is_binary, is_markup, open_workbook

_READERS = {
    "csv": open_csv,
    "json": open_json,
    "jsonl": open_json_lines,
    "xlsx": open_workbook,
    "parquet": open_parquet,
}
_NO_TABLE = {
    **dict.fromkeys([".xlsb", ".numbers"], "Save it as .xlsx."),
    **dict.fromkeys([".db", ".sqlite", ".sqlite3"], "Name a database by `url: sqlite:///...` and `table`."),
    **dict.fromkeys([".eml", ".mbox", ".pdf", ".docx"], "List its source under `extraction`."),
}


def open_file(folder: Path, file: File, source: Source, wanted: Wanted) -> Opened:
    """Opens a file as a table. It works in `folder`, so its rows must be read before the next file is opened."""
    if file.from_database:
        refuse_each(file, wanted)
        return open_stored_rows(folder / "file", file, wanted, source.nulls)
    file, kind = with_format(folder, file, source)
    return _READERS[kind](folder / "file", file, source, wanted)


def with_format(folder: Path, file: File, source: Source) -> tuple[File, str]:
    """A file as it was before it was compressed, and the format of its table."""
    file, name = file.unpacked(folder)
    extension = extension_of(name)
    kind = batch_format(file) if file.pushed else source.format
    kind = kind or (None if extension in _NO_TABLE else table_format(file, extension) or "csv")
    if kind not in _READERS:
        advice = _NO_TABLE.get(extension) or f"Set {file.option('format')} to one of {', '.join(_READERS)}."
        raise file.error(None, f"an entity cannot be read from {kind or extension}. {advice}")
    return file, kind


def table_format(file: File, extension: str) -> TableFormat | None:
    """The format that an extension stands for. Many programs give `.xls` to delimited text, so that Excel opens it."""
    if extension == ".xls" and not (is_binary(file) or is_markup(file)):
        return "csv"
    return TABLE_EXTENSIONS.get(extension)
