"""What there is to say about the named nodes, most telling first. Each finding is made only when it is asked for."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from knotary_graph.server.reads.walks import edges_to
from knotary_graph.snapshot.index import ROW_BITS
from knotary_graph.snapshot.index.graph import Edges, Graph, Side

T = TypeVar("T")

_MAX_CHARACTERS, _MAX_ITEMS = 300, 20
_MARGIN_CHARACTERS = 140
_ELLIPSIS = "\u2026"


class PropertyFinding(NamedTuple):
    about: int
    record: int
    name: str
    value: object


class EdgeFinding(NamedTuple):
    about: int
    record: int
    edges: Edges
    row: int
    # The side of `about` that the edge is on, and how many edges that has.
    side: tuple[int, int]


class PassageFinding(NamedTuple):
    about: int
    record: int
    document: int
    quote: str
    start: int
    end: int


Finding = PropertyFinding | EdgeFinding | PassageFinding


def findings(
    graph: Graph, named: Sequence[int], per_relationship: int, passages: int, check: Callable[[], None]
) -> Iterator[Finding]:
    """What there is to say about the named nodes.

    The edges between them come first. Then the nodes take turns, and so do the kinds of finding of each.
    """
    among = set(named)
    for node in named:
        check()
        for number, side in enumerate(graph.sides[node >> ROW_BITS]):
            given = Counter[int]()
            for at, other in edges_to(side, node, among) if side.outgoing else ():
                given[other] += 1
                if given[other] <= max(1, per_relationship):
                    yield _edge(node, number, side, at)
    yield from _in_turns(
        _in_turns(
            [
                _in_turns(_edges(graph, node, among, per_relationship)),
                _properties(graph, node),
                islice(_passages(graph, node), passages),
            ]
        )
        for node in named
    )


def shortened(value: object) -> object:
    if isinstance(value, str) and len(value) > _MAX_CHARACTERS:
        return value[:_MAX_CHARACTERS] + _ELLIPSIS
    if isinstance(value, list):
        return [*map(shortened, value[:_MAX_ITEMS]), *[_ELLIPSIS] * (len(value) > _MAX_ITEMS)]
    return value


def _in_turns(sources: Iterable[Iterator[T]]) -> Iterator[T]:
    waiting = deque(sources)
    while waiting:
        source = waiting.popleft()
        if (item := next(source, None)) is not None:
            waiting.append(source)
            yield item


def _edge(node: int, number: int, side: Side, at: int) -> EdgeFinding:
    row = side.rows[at]
    return EdgeFinding(node, side.edges.record[row], side.edges, row, (number, len(side.run(node))))


def _edges(graph: Graph, node: int, among: set[int], most: int) -> Iterator[Iterator[Finding]]:
    def outward(number: int, side: Side) -> Iterator[Finding]:
        run = side.run(node)
        for at, other in zip(run, side.neighbours(run), strict=True):
            if other not in among:
                yield _edge(node, number, side, at)

    for number, side in enumerate(graph.sides[node >> ROW_BITS]):
        if not (side.other is graph.documents and side.edges.label == "MENTIONS"):  # Passages say that better.
            yield islice(outward(number, side), most)


def _properties(graph: Graph, node: int) -> Iterator[Finding]:
    nodes, row = graph.locate(node)
    in_heading = {*nodes.naming.name, *(part.name for part in nodes.key)}
    for name, column in nodes.properties.items():
        if name not in in_heading and (value := column(row)) is not None:
            yield PropertyFinding(node, nodes.record_of(name, row), name, shortened(value))


def _passages(graph: Graph, node: int) -> Iterator[Finding]:
    nodes, row = graph.locate(node)
    if documents := graph.documents:
        for mention in nodes.mentions(row):
            first, last = max(0, mention.start - _MARGIN_CHARACTERS), mention.end + _MARGIN_CHARACTERS
            text = documents.text_start(mention.property, mention.document, last + 1)
            # No word is cut in two.
            if first:
                first = text.find(" ", first - 1, mention.start) + 1 or first
            if len(text) > last and (space := text.rfind(" ", mention.end)) >= 0:
                last = space
            start, end = mention.start - first, mention.end - first
            yield PassageFinding(node, mention.record, documents.base | mention.document, text[first:last], start, end)
