"""A CSV file before it is split: its columns, where its rows begin, and whether its quoting is sound."""

import itertools
import mmap
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from knotary.formats.file import File
from knotary.formats.layout import (
    ROW_TOO_LONG,
    Layout,
    Wanted,
    check_labels,
    check_width,
    checked_header,
    refuse_each,
    require_key,
)
from knotary.formats.table_header import (
    MAX_ROW_BYTES,
    Row,
    csv_header,
    csv_rows,
    header_spellings,
    rows_from,
    top_lines,
)
from knotary.formats.text import Text, line_at

if TYPE_CHECKING:
    from knotary.model.sources import Source

_SAMPLE_ROWS = 20


class Start(NamedTuple):
    """Where the rows begin, and how they end."""

    line: int
    byte: int
    # Whether each ends with a delimiter that the header lacks.
    spare_field: bool = False


def find_layout(text: Text, file: File, source: "Source", wanted: Wanted) -> tuple[Layout, Start]:
    refuse_each(file, wanted)
    lines = first_lines(text, file, source)
    found = csv_header(lines, source, wanted.required)
    if found and isinstance(source.header, list):
        require_key(found.cells, None, file, wanted, f", or {file.option('header')}")
        header = found
    else:
        header = checked_header(found, file, wanted, ", or `delimiter`")
    check_width(file, header.line, len(header.cells))
    first_line = header.line + header.height
    rows = rows_from(lines, first_line, header.delimiter, source)
    if labels := list(itertools.islice(rows, source.label_rows)):
        check_labels(labels, file)
        first_line = labels[-1].line + labels[-1].height
    surplus = _empty_last_fields(header, [row for row in itertools.islice(rows, _SAMPLE_ROWS) if row.filled])
    names = header.cells[:-1] if surplus < 0 else header.cells
    start = Start(first_line, sum(len(line.encode()) for line in lines[: first_line - 1]), surplus > 0)
    return Layout("csv", names, header.line if header.height else None, header.delimiter), start


def _empty_last_fields(header: Row, rows: Sequence[Row]) -> int:
    """1 if most rows have one empty last field more than the header, -1 if it has one more than they, or else 0.

    It is settled for the file, since in a single row a field too many may well come from a stray delimiter.
    """
    width = len(header.cells)
    if 2 * sum(len(row.cells) == width + 1 and row.extent <= width for row in rows) > len(rows):
        return 1
    return -1 if 2 * sum(len(row.cells) == width - 1 for row in rows) > len(rows) and header.extent < width else 0


def first_lines(text: Text, file: File, source: "Source") -> list[str]:
    lines: list[str] = []
    with text.open(newline="") as opened:
        for line in top_lines(iter(lambda: opened.readline(MAX_ROW_BYTES), ""), source):
            if len(line) == MAX_ROW_BYTES:
                raise file.error(len(lines) + 1, ROW_TOO_LONG)
            lines.append(line)
    return lines


def tidy_quotes(text: Text, start: int, delimiter: str, file: File, source: "Source") -> None:
    """From the byte `start` on, blanks comments and drops spaces before quotes; then refuses broken quoting.

    Arrow's reader would take the rest of the file for the value of a quote that is never closed.
    """
    view, quote = text.view(), source.quote.encode()
    if not (source.comment or (quote and view.find(quote, start) >= 0)):
        return
    mark, ends = re.escape(quote), re.escape(delimiter.encode()) + rb"\r\n"
    cell_start = rb"(?<![^%b])" % ends
    quoted = rb"%b(?:[^%b]++|%b%b)*+%b(?= *+(?:[%b]|\Z))" % (mark, mark, mark, mark, mark, ends) if mark else b"(?!)"
    padding = b"" if delimiter == " " else b" *+"
    comment = rb"(?<![^\r\n])%b[^\r\n]*+" % re.escape(source.comment.encode()) if source.comment else b"(?!)"

    if source.comment or (padding and view.find(b" " + quote, start) >= 0):
        found = re.compile(rb"%b|%b%b(%b)" % (comment, cell_start, padding, quoted)).finditer(view, start)
        text.replace(_without_padding(view, found))
        view = text.view()
    if quote:
        sound = re.compile(rb"(?:[^%b]++|%b%b|(?<=[^%b])%b)*+" % (mark, cell_start, quoted, ends, mark))
        if (match := sound.match(view, start)) and match.end() < len(view):
            raise file.error(
                line_at(view, match.end()),
                f"a value opens with {source.quote} but does not close with it. Double each {source.quote} inside"
                f""" a quoted value; if the file uses no quoting, set {file.option('quote: ""')}.""",
            )


def _without_padding(view: bytes | mmap.mmap, found: Iterable[re.Match[bytes]]) -> Iterator[memoryview]:
    """The text in pieces. Of each match only its group stays, which a comment lacks."""
    whole, kept_from = memoryview(view), 0
    for match in found:
        if match.start(1) != match.start():
            yield whole[kept_from : match.start()]
            kept_from = match.start(1) if match.lastindex else match.end()
    yield whole[kept_from:]


def is_regular(text: Text, layout: Layout, start: Start, source: "Source") -> bool:
    """Whether each row of a tidied text is as wide as the header, and has no cell that is a column's name.

    Splitting such rows can find no fault. For a few rows, this is much quicker than to start Arrow's reader.
    """
    if start.spare_field:
        return False
    names = header_spellings(tuple(layout.names))
    with text.open(newline="") as lines:
        rows = csv_rows(itertools.islice(lines, start.line - 1, None), layout.delimiter, source.quote, padded=False)
        return all(len(row) == len(layout.names) and names.isdisjoint(map(str.strip, row)) for row in rows if row)
