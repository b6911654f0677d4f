"""What stands at a citation: a document's passage, for whoever may read that, or a file's lines, for an admin."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

from knotary.access.keys import Role
from knotary.errors import WrongRoleError
from knotary.model.names import fold, property_name
from knotary.v1.source_pb2 import GetSourceRequest, GetSourceResponse, SourceLine
from knotary.v1.trace_pb2 import Origin, Span
from knotary_console.explore.documents import open_reader, show_marked
from knotary_console.explore.reading import Reading
from knotary_console.region import Region
from knotary_console.widgets import box, button, dialog, text, titled
from knotary_console.wording import NOTHING, origin_text, record_text

_AROUND, _WIDER = 3, 50
# The service takes no longer words to mark.
_MAX_MARK_CHARACTERS = 2000
_BETWEEN_CELLS, _LINE_CHARACTERS = " │ ", 110


@dataclass(frozen=True)
class Cited:
    origin: Origin
    # What to mark: the first of these that the line has.
    words: Sequence[str]
    # The property, whose column is marked.
    name: str = ""
    # The id of the document that the origin lies in, if that is known.
    document: str = ""
    # The mention at that place, if there is one.
    span: Span | None = None


def open_source(reading: Reading, cited: Cited) -> None:
    document, span = cited.span.document if cited.span else cited.document, cited.span
    in_text = bool(span and span.property == "text")
    if document and not in_text and not reading.api.may(Role.ADMIN):
        open_reader(reading, document)  # A header is in no passage, but the reader shows the title and the sender.
        return

    def read() -> None:
        opened.close()
        open_reader(reading, document, span.start if span and in_text else 0)

    def draw(around: int) -> None:
        wider.set_visibility(around < _WIDER and (in_text or reading.api.may(Role.ADMIN)))
        lines.show(partial(_show_passage if in_text else _show_record, reading, cited, around))

    with dialog(origin_text(cited.origin), "wide") as opened:
        text(record_text(cited.origin), "muted clip")
        if not in_text and (latest := cited.origin.latest.record) not in (0, cited.origin.record):
            text(f"The file's latest version, record {latest}, still holds the value. These are its lines.", "muted")
        lines = Region("stack scrolls")
        with box("line end"):
            wider = button("More lines", partial(draw, _WIDER), kind="quiet")
            if document:
                button("Read document", read, icon="o_article")
            button("Close", opened.close).props("autofocus")
    draw(_AROUND)


async def _show_passage(reading: Reading, cited: Cited, around: int) -> None:
    span = cited.span or Span()
    request = GetSourceRequest(
        snapshot=reading.snapshot, document=span.document, start=span.start, end=span.end, around=around
    )
    _show_lines(await reading.api.call(reading.api.graph.GetSource, request), "")


async def _show_record(reading: Reading, cited: Cited, around: int) -> None:
    if not reading.api.may(Role.ADMIN):
        raise WrongRoleError("A file may hold more than the model imports, so only an admin can open its lines.")
    origin, latest = cited.origin, cited.origin.latest
    request = GetSourceRequest(
        snapshot=reading.snapshot,
        record=latest.record or origin.record,
        line=latest.line or origin.line,
        page=latest.page or origin.page,
        sheet=latest.sheet or origin.sheet,
        member=origin.member,
        around=around,
    )
    for words in [one[:_MAX_MARK_CHARACTERS] for one in cited.words if one not in ("", NOTHING)] or [""]:
        request.mark = words
        reply = await reading.api.call(reading.api.graph.GetSource, request)
        if any(line.marks for line in reply.lines):
            break
    _show_lines(reply, cited.name)


def _show_lines(reply: GetSourceResponse, name: str) -> None:
    header = next((line.text for line in reply.lines if line.header), "")
    widths = _column_widths(reply.lines) if "\t" in header else []
    with box("source"):
        for line in reply.lines:
            kind = "cited" if line.cited else "header-line" if line.header else ""
            titled("div", f"p. {line.page}" if line.page else str(line.line or "")).classes(f"number {kind}")
            with box(kind):
                show_marked(*_in_columns(line.text, _marks(line, header, name), widths))


def _column_widths(lines: Sequence[SourceLine]) -> list[int]:
    """How wide each column must be for the rows to line up; 0 for each, if the rows would then not fit."""
    columns = zip_longest(*(line.text.split("\t") for line in lines), fillvalue="")
    widths = [max(map(len, column)) for column in columns]
    return widths if sum(width + len(_BETWEEN_CELLS) for width in widths) <= _LINE_CHARACTERS else [0] * len(widths)


def _in_columns(row: str, marks: list[tuple[int, int]], widths: Sequence[int]) -> tuple[str, list[tuple[int, int]]]:
    """A row and its marks, with bars for its tabs. A browser's tab stops would put a value under another's header."""

    def spaced(start: str) -> str:
        *whole, last = start.split("\t")
        return _BETWEEN_CELLS.join([*map(str.ljust, whole, widths), last])

    if not widths:
        return row, marks
    return spaced(row), [(len(spaced(row[:start])), len(spaced(row[:end]))) for start, end in marks]


def _marks(line: SourceLine, header: str, name: str) -> list[tuple[int, int]]:
    """Where a line has the value. The property's column tells equal cells apart, and finds 1249.00 in 1.249,00."""
    marks = [(one.start, one.end) for one in line.marks]
    if not (line.cited and header and name):
        return marks
    delimiter = max("\t;,|", key=header.count)
    names, cells = _cells(header, delimiter), _cells(line.text, delimiter)
    for (first, last), (start, end) in zip(names, cells, strict=False) if len(names) == len(cells) else ():
        if fold(property_name(header[first:last].strip('" '))) == fold(name):
            return [mark for mark in marks if start <= mark[0] < end] or marks or [(start, end)]
    return marks


def _cells(row: str, delimiter: str) -> list[tuple[int, int]]:
    between = re.escape(delimiter)
    return [cell.span(1) for cell in re.finditer(rf'((?:"[^"]*")+|[^{between}]*){between}', row + delimiter)]
