"""A CSV file's columns, and where its rows begin."""

from pathlib import Path
from typing import NamedTuple

from knotary.formats.table_header import MAX_ROW_BYTES, csv_header, top_lines
from knotary.model.sources import Source
from knotary_staging.readers.files import File
from knotary_staging.readers.header import checked_header, require_key
from knotary_staging.readers.layout import ROW_TOO_LONG, Layout, Wanted, check_width


class Start(NamedTuple):
    """Where the rows begin."""

    line: int
    byte: int


def find_layout(path: Path, file: File, source: Source, wanted: Wanted) -> tuple[Layout, Start]:
    lines = first_lines(path, file, source)
    found = csv_header(lines, source, wanted.required)
    if found and isinstance(source.header, list):
        require_key(found.cells, None, file, wanted, f", or {file.option('header')}")
        return Layout("csv", found.cells, delimiter=found.delimiter), Start(1, 0)
    header = checked_header(found, file, wanted, ", or `delimiter`")
    check_width(file, header.line, len(header.cells))
    above = lines[: header.line - 1 + header.height]
    start = Start(len(above) + 1, sum(len(line.encode()) for line in above))
    return Layout("csv", header.cells, header.line, header.delimiter), start


def first_lines(path: Path, file: File, source: Source) -> list[str]:
    lines: list[str] = []
    with path.open(encoding="utf-8", newline="") as text:
        for line in top_lines(iter(lambda: text.readline(MAX_ROW_BYTES), ""), source):
            if len(line) == MAX_ROW_BYTES:
                raise file.error(len(lines) + 1, ROW_TOO_LONG)
            lines.append(line)
    return lines
