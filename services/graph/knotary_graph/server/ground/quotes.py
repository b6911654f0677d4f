"""Turns ranked passages into quotes, each with the named node that it is about, if there is one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from knotary_graph.server.reads.repeats import without_repeats
from knotary_graph.snapshot.index.graph import Graph
from knotary_graph.snapshot.text.cutting import WHOLE_CHARACTERS, Kind
from knotary_graph.snapshot.text.passages import PassagePlace, Passages

_MAX_SUBJECTS = 20
# A closing paragraph that more mails have is a footer.
_MAX_COPIES = 2


class Quote(NamedTuple):
    document: int
    record: int
    text: str
    # Where it starts in the document's text.
    offset: int
    # Whether the document only repeats it from another message.
    is_second_hand: bool
    place: PassagePlace
    about: int | None = None
    # Where `text` mentions that node.
    start: int = 0
    end: int = 0


def quotes(
    graph: Graph, passages: Passages, ranked: Sequence[int], named: Sequence[int], most_each: int | None
) -> Iterator[Quote]:
    given, counts = set[int](), Counter[int | None]()
    for passage in without_repeats(passages, ranked):
        if passage not in given:
            run = _with_closing(passages, passage, given)
            quote = _quote(graph, passages, run, named[:_MAX_SUBJECTS])
            counts[quote.about] += 1
            if most_each is None or counts[quote.about] <= most_each:
                given.update(run)
                yield quote


def _with_closing(passages: Passages, passage: int, given: set[int]) -> range:
    """A passage, joined again to a closing paragraph that was cut from it and has proved to be no footer."""
    for first in (passage, passage - 1):
        run, whole = range(first, first + 2), passages.of(passages.document[passage])
        if (
            first in whole
            and first + 1 in whole
            and given.isdisjoint(run)
            and list(map(passages.kind, run)) == [Kind.OWN, Kind.CLOSING]
            and len(passages.copies(passages.entry[first + 1])) <= _MAX_COPIES
            and passages.end[first + 1] - passages.start[first] <= WHOLE_CHARACTERS
        ):
            return run
    return range(passage, passage + 1)


def _quote(graph: Graph, passages: Passages, run: range, named: Sequence[int]) -> Quote:
    documents, row, start = passages.documents, passages.document[run[0]], passages.start[run[0]]
    text, is_second_hand = passages.text(run[0], run[-1]), passages.kind(run[0]) >= Kind.QUOTED
    record, place = documents.record_of("text", row), passages.place(run[0])
    quote = Quote(documents.base | row, record, text, start, is_second_hand, place)
    for node in named:
        nodes, node_row = graph.locate(node)
        for first, end in nodes.mentions(node_row, row):
            if start <= first and end <= start + len(text):
                return quote._replace(about=node, start=first - start, end=end - start)
    return quote
