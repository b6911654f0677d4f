"""Searches what documents say, and gives their text."""

from collections.abc import Sequence
from datetime import datetime

from knotary.errors import BadRequestError, NotFoundError, quoted
from knotary.v1 import text_pb2 as pb
from knotary.values.messages import as_utc
from knotary_graph.server.reading import GraphReading
from knotary_graph.server.reads.correspondence import ATTACHED, SENT, documents_by_role, related, sender_of
from knotary_graph.server.reads.highlights import matched, mentioned
from knotary_graph.server.reads.node_keys import no_such_node
from knotary_graph.server.reads.nodes import write_ref
from knotary_graph.server.reads.origins import cite_passage
from knotary_graph.server.reads.paging import page_token, within
from knotary_graph.server.reads.repeats import without_repeats
from knotary_graph.server.reads.search import MAX_CHARACTERS, MAX_NAMES, keyed
from knotary_graph.snapshot.index import ROW_MASK
from knotary_graph.snapshot.index.words import SIGNS, SMALL_WORDS, words_of
from knotary_graph.snapshot.text.passages import Passages, Phrase, Wanted, Within
from knotary_graph.snapshot.text.terms import stems

_DEFAULT_HITS, _MAX_HITS, _DEPTH = 10, 100, 200
_DEFAULT_PAGE, _MAX_PAGE = 8000, 200_000
# What all the words count for if they stand together, on top of what each does.
_TOGETHER = 0.5
_QUOTES = str.maketrans("\u201c\u201d", '""')


def search_text(reading: GraphReading, request: pb.SearchTextRequest, cursor: Sequence[int]) -> pb.SearchTextResponse:
    within("The length of the text", max(len(request.text), len(request.sender)), MAX_CHARACTERS)
    first, response = cursor[0] if cursor else 0, pb.SearchTextResponse()
    end = first + (within("The limit", request.limit, _MAX_HITS) or _DEFAULT_HITS)
    span = _moment(request.after, datetime.min), _moment(request.before, datetime.max)  # noqa: DTZ901
    if not (passages := reading.passages):
        return response
    documents = Within(lambda _: True)
    if request.after or request.before:
        documents = documents.among(set(passages.between(*span)))
    if request.sender:
        documents = documents.among(_sent_by(reading, passages, request.sender))
    # Every page is cut from the same list, so that they join up.
    found = without_repeats(passages, list(passages.best(_wanted(request.text), documents, _DEPTH)))
    for position, passage in enumerate(found):
        if position == end:
            response.next_page_token = page_token(request, reading.number, [end])
            break
        if position >= first:
            hit = response.hits.add(quote=passages.text(passage), start=passages.start[passage])
            _describe(reading, passages, passages.document[passage], hit)
            if request.with_marks:
                hit.matched.CopyFrom(matched(hit.quote, request.text))
            cite_passage(reading, passages.place(passage), hit)
    return response


def read_document(reading: GraphReading, request: pb.ReadDocumentRequest) -> pb.ReadDocumentResponse:
    limit = within("The limit", request.limit, _MAX_PAGE) or _DEFAULT_PAGE
    if not (passages := reading.passages):
        raise NotFoundError(f"Snapshot {reading.number} has no documents.")
    documents = passages.documents
    # A Message-ID is often copied with its brackets.
    if (node := documents.find([request.key])) is None and (node := documents.find([request.key.strip("<>")])) is None:
        raise no_such_node(reading.number, documents.entity, [request.key])
    row = node & ROW_MASK
    text = documents.properties["text"](row) or ""
    if request.start > len(text):
        raise BadRequestError(f"That document has only {len(text):,} characters.")
    end = request.start + limit
    response = pb.ReadDocumentResponse(
        title=passages.title_of(row),
        superseded=not passages.is_current(row),
        text=text[request.start : end],
        start=request.start,
        next_start=end if end < len(text) else 0,
        length=len(text),
        mentioned=mentioned(reading.graph, node, range(request.start, end)) if request.with_mentions else None,
    )
    _describe(reading, passages, row, response)
    return response


def _describe(reading: GraphReading, passages: Passages, row: int, into: pb.TextHit | pb.ReadDocumentResponse) -> None:
    node = passages.documents.base | row
    write_ref(reading.graph, node, into.document)
    into.record = passages.documents.record_of("text", row)
    into.file = reading.envelope(into.record).path
    if date := passages.date_of(row):
        into.date.FromDatetime(date)
    if (sender := sender_of(reading.graph, node)) is not None:
        write_ref(reading.graph, sender, into.sender)


def _wanted(text: str) -> Wanted:
    """What is in double quotes must be there. So must one of the other words, if nothing is."""
    parts = text.translate(_QUOTES).split('"')
    phrases = [tuple(stems(words_of(part))) for part in parts[1::2]]
    # Parts that only punctuation divides stay together, so INV-12345 does not find INV-99999.
    chunks = [words for part in parts[::2] for chunk in part.split() for words in _units(chunk)]
    telling = [words for words in chunks if not SMALL_WORDS.issuperset(words)] or chunks
    any_of: dict[Phrase, float] = {terms: 1 for words in telling if (terms := tuple(stems(words)))}
    if len(any_of) > 1:
        any_of[tuple(stems(word for words in chunks for word in words))] = _TOGETHER
    return Wanted(any_of, list(filter(None, phrases)))


def _units(chunk: str) -> list[list[str]]:
    words = words_of(chunk)
    return [words] if any(map(str.isdigit, chunk)) or "@" in chunk else [[word] for word in words]


def _sent_by(reading: GraphReading, passages: Passages, sender: str) -> set[int]:
    """The rows of a sender's mails and their attachments. The sender is an address, a key or words of a name."""
    graph, documents = reading.graph, passages.documents
    senders = [side.other for side in graph.sides[documents.position] if side.edges.relationship == SENT]
    positions = [nodes.position for nodes in senders]
    nodes = keyed(graph, sender, positions)
    if "@" in sender:
        nodes += [node for one in senders if not one.naming.extracted for node in one.addressed(sender.strip())]
    elif words := [word for word in words_of(sender) if word not in SIGNS]:
        nodes += reading.names.with_words(words, positions, MAX_NAMES, prefixes=False)
    mails = {row for node in nodes for role, rows in documents_by_role(graph, node) if role == SENT for row in rows}
    attached = (one for row in mails for one in related(graph, documents.base | row, ATTACHED, outgoing=False))
    return mails | {one & ROW_MASK for one in attached}


def _moment(written: str, default: datetime) -> datetime:
    try:
        return as_utc(datetime.fromisoformat(written)).replace(tzinfo=None) if written else default
    except (ValueError, OverflowError):
        raise BadRequestError(f"{quoted(written)} is not a time such as 2026-04-03 or 2026-04-03T14:05:00Z.") from None
