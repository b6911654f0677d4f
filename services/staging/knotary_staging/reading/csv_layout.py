"""Finds a CSV file's header and delimiter."""

import csv
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from knotary.model.sources import Source
from knotary_staging.reading.files import File
from knotary_staging.reading.header import MAX_TITLE_LINES, Row, checked_header, find_header, require_key
from knotary_staging.reading.layout import MAX_ROW_BYTES, ROW_TOO_LONG, Layout, Wanted, check_width

DELIMITERS = (",", ";", "\t", "|")

csv.field_size_limit(MAX_ROW_BYTES)


class Start(NamedTuple):
    """Where the rows begin."""

    line: int
    byte: int


def find_layout(path: Path, file: File, source: Source, wanted: Wanted) -> tuple[Layout, Start]:
    lines = first_lines(path, file, source)
    if isinstance(source.header, list):
        names = source.header
        require_key(names, None, file, wanted, f", or {file.option('header')}")
        splits = next(rows_by_line(lines, source), [])
        best = max(splits, key=lambda row: (len(row.cells) == len(names), len(row.cells)), default=None)
        return Layout("csv", names, delimiter=best.delimiter if best else ","), Start(1, 0)
    rows = (
        min(splits, key=lambda row: (len(wanted.lacking(row.cells)), -row.filled, -len(row.cells)))
        for splits in rows_by_line(lines, source)
    )
    header = checked_header(find_header(rows, wanted), file, wanted, ", or `delimiter`")
    check_width(file, header.line, len(header.cells))
    above = lines[: header.line - 1 + header.height]
    start = Start(len(above) + 1, sum(len(line.encode()) for line in above))
    return Layout("csv", header.cells, header.line, header.delimiter), start


def first_lines(path: Path, file: File, source: Source) -> list[str]:
    count = 2 * MAX_TITLE_LINES + (source.header if isinstance(source.header, int) else 0)
    lines: list[str] = []
    with path.open(encoding="utf-8", newline="") as text:
        while len(lines) < count and (line := text.readline(MAX_ROW_BYTES)):
            if len(line) == MAX_ROW_BYTES:
                raise file.error(len(lines) + 1, ROW_TOO_LONG)
            # Comments do not count against the lines that a title may take.
            count += bool(source.comment and line.startswith(source.comment))
            lines.append(line)
    return lines


def rows_by_line(lines: Sequence[str], source: Source) -> Iterator[list[Row]]:
    """Each line that could start the header, split by each delimiter."""
    numbers = [source.header] if isinstance(source.header, int) else range(1, len(lines) + 1)
    for number in numbers:
        if number <= len(lines) and not (source.comment and lines[number - 1].startswith(source.comment)):
            delimiters = [source.delimiter] if source.delimiter else [d for d in DELIMITERS if d != source.quote]
            splits = [split_row(lines, number, delimiter, source.quote) for delimiter in delimiters]
            if all(row.filled for row in splits):
                yield splits


def split_row(lines: Sequence[str], number: int, delimiter: str, quote: str) -> Row:
    reader = csv.reader(
        itertools.islice(lines, number - 1, None),
        delimiter=delimiter,
        quotechar=quote or None,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
    )
    try:
        cells = next(reader)
    except csv.Error:
        cells = []
    return Row(number, cells, reader.line_num, delimiter)
