"""What stands at a citation: a passage of a document, for any reader of it, or a record's own lines, for an admin."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from grpc import ServicerContext

from knotary.access.keys import Role
from knotary.errors import BadRequestError, NotFoundError, WrongRoleError, quoted
from knotary.runtime.rpc.server import current_caller
from knotary.tables.places import Place
from knotary.tables.sql import literal, value
from knotary.tables.workbench import Workbench
from knotary.v1.source_pb2 import GetSourceRequest, GetSourceResponse, Mark, SourceLine
from knotary.v1.staging_pb2 import ReadLinesRequest, ReadLinesResponse
from knotary.v1.state_pb2 import State, Table
from knotary_graph.server.reading import Choice, Reading, Readings
from knotary_graph.server.reads.paging import within
from knotary_graph.server.reads.row_origins import FileRead, file_read
from knotary_graph.snapshot.copies import parsed_copies
from knotary_graph.snapshot.layout import document_entity

_DEFAULT_AROUND, _MAX_AROUND = 3, 1000
_MAX_MARK_CHARACTERS, _MAX_MARKS = 2000, 20
_MAX_LINE_CHARACTERS, _MAX_REPLY_CHARACTERS, _MAX_LINES = 20_000, 500_000, 20_000
_NO_END = 2**63

_Read = Callable[[ReadLinesRequest], ReadLinesResponse]


class _Copy(NamedTuple):
    """A document as it was read from one record. `first_line` is where its file or message starts."""

    document: str
    record: int
    first_line: int
    text: str
    places: Sequence[Place]


def get_source(readings: Readings, request: GetSourceRequest, context: ServicerContext) -> GetSourceResponse:
    choice, read = Choice.of(request), partial(readings.lines_of_record, context=context)
    if request.document:
        with readings.tables(choice, context) as reading, reading.bench() as bench:
            response = reading.stamped(_passage(bench, reading.state, request))
    elif not (role := current_caller.get().role).allows(Role.ADMIN):
        raise WrongRoleError(f"Opening a record needs the role admin; this token has the role {role}.")
    else:
        source = readings.ledger.envelope(request.record).source
        if any(choice) or readings.ledger.latest().snapshot:
            with readings.tables(choice, context) as reading:
                response = reading.stamped(_opened_record(reading, request, source, read))
        else:  # The first build has failed, perhaps on this very line.
            response = _record_lines(request, FileRead(), 0, read)
    envelope = readings.ledger.envelope(response.record)
    response.source, response.file = envelope.source, envelope.path
    return response


def _passage(bench: Workbench, state: State, request: GetSourceRequest) -> GetSourceResponse:
    """The lines of a document's text around a span, or from `first` on."""
    nodes, found = state.entities[name].nodes if (name := document_entity(state)) else Table(), None
    if nodes.rows:
        found = bench.row(f"""select _record, _line, coalesce({value("text")}, '') from {bench.scan(nodes)}
            where {value("id")} = {literal(request.document)}""")
    if not found:
        raise NotFoundError(f"The snapshot has no document {quoted(request.document)}.")
    record, line, text = found
    if max(request.start, request.end) > len(text):
        raise BadRequestError(f"That document's text has {len(text):,} characters.")
    parsed = _copy(bench, state, record, f"id = {literal(request.document)} and _line = {line:d}")
    return _text_lines(_Copy(request.document, record, line, text, parsed.places if parsed else []), request)


def _opened_record(reading: Reading, request: GetSourceRequest, source: str, read: _Read) -> GetSourceResponse:
    """The lines of a record or, where its bytes are no text, those of the document that was read from it."""
    text_places = "list_filter(places, lambda place: place.property = 'text')"
    in_part = f"place.line_is = 'part' and _line::hugeint + place.line - 1 = {request.line:d}"
    encoded = f"list_bool_or([{in_part} for place in {text_places}])"
    binary = f"part = 0 and list_bool_and([place.line_is = 'file' for place in {text_places}])"
    # The lines of a zip's members are not read again. The last document to start before the line is shown.
    zipped = f"part = 0 and member <> '' and _line <= {max(1, request.line):d}"
    unreadable = f"member = {literal(request.member)} and (({encoded}) or ({binary}) or ({zipped}))"
    with reading.bench() as bench:
        if copy := _copy(bench, reading.state, request.record, unreadable):
            return _text_lines(copy, request)
        how = file_read(bench, reading.state, request.record, source)
    return _record_lines(request, how, reading.state.model, read)


def _record_lines(request: GetSourceRequest, how: FileRead, model: int, read: _Read) -> GetSourceResponse:
    """The lines of a record around one, or from `first` on."""
    line, around = min(request.line, _NO_END), _around(request)
    sheet = request.sheet or how.sheet
    found = read(
        ReadLinesRequest(
            record=request.record,
            model=model,
            sheet=sheet,
            first=max(1, line - around) if line else request.first,
            last=line + around if line else _NO_END,
            header_line=how.header_line if sheet == how.sheet else 0,
            keep=request.mark,
        )
    )
    if line and not (found.next or any(one.line >= line for one in found.lines)):
        raise NotFoundError(f"Record {request.record} ends before line {line}.")
    for one in found.lines:
        one.cited = bool(line) and one.line == line
        if one.cited or not line:
            one.marks.extend(_marks(one.text, request.mark))
    more = None if line else found.next or None
    return GetSourceResponse(record=request.record, sheet=found.sheet or None, lines=found.lines, next=more)


def _copy(bench: Workbench, state: State, record: int, condition: str) -> _Copy | None:
    if not (copies := parsed_copies(bench, state)):
        return None
    found = bench.row(f"""select id, _line, coalesce(text, ''), places from {copies}
        where _record = {record:d} and id is not null and ({condition}) order by _line desc, part desc""")
    if not found:
        return None
    document, line, text, places = found
    return _Copy(document, record, line, text, [Place(**one) for one in places if one["property"] == "text"])


def _text_lines(copy: _Copy, request: GetSourceRequest) -> GetSourceResponse:
    """Lines of a document's text, each with the line and the page that it has in the file."""
    lines = re.findall(rf"[^\n]{{0,{_MAX_LINE_CHARACTERS}}}\n|[^\n]{{1,{_MAX_LINE_CHARACTERS}}}", copy.text)
    starts, place_starts = [0, *accumulate(map(len, lines))], [place.start for place in copy.places]
    cited = range(bisect_right(starts, request.start) - 1, bisect_right(starts, request.end - 1) if request.end else 0)
    around = _around(request)
    first, last = (max(0, cited.start - around), cited.stop + around) if cited else (request.first, len(lines))
    response, room = GetSourceResponse(record=copy.record, document=copy.document), _MAX_REPLY_CHARACTERS
    for number in range(first, min(last, len(lines))):
        text, start = lines[number].rstrip("\r\n"), starts[number]
        # HTML may spread a line over several of the file. It is known by its cited words, or else by its first.
        known_by = max(start + len(text) - len(text.lstrip("> \t")), request.start if number in cited else 0)
        place = copy.places[bisect_right(place_starts, known_by) - 1] if copy.places else Place("text", 0, 1)
        if not cited and (request.page not in (0, place.page) or request.sheet not in ("", place.sheet)):
            continue
        if room < 0 or len(response.lines) == _MAX_LINES:
            response.next = number
            break
        room -= len(text)
        line = SourceLine(line=copy.first_line + place.line - 1, page=place.page or None, text=text)
        if number in cited:
            line.cited = True
            line.marks.add(start=max(0, request.start - start), end=min(len(text), request.end - start))
        elif not cited:
            line.marks.extend(_marks(text, request.mark))
        response.lines.append(line)
    if request.page and not response.lines:
        raise NotFoundError(f"Record {copy.record} has no text on page {request.page}.")
    return response


def _around(request: GetSourceRequest) -> int:
    asked = request.around if request.HasField("around") else _DEFAULT_AROUND
    return within("The number of lines around", asked, _MAX_AROUND)


def _marks(text: str, words: str) -> list[Mark]:
    """Where some words stand in a line. Where they also stand as whole words, only those count: 2 is not in 2026."""
    within("The length of the words to mark", len(words), _MAX_MARK_CHARACTERS)
    if not (pattern := r"\s+".join(map(re.escape, words.split()))):
        return []
    found = [*re.finditer(rf"(?i)(?<!\w){pattern}(?!\w)", text)] or [*re.finditer(f"(?i){pattern}", text)]
    return [Mark(start=one.start(), end=one.end()) for one in found[:_MAX_MARKS]]
