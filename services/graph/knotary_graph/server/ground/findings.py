"""What there is to say about the named nodes, whatever is asked. Each finding is made only when it is wanted."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from knotary.model.names import ALL_KEYS
from knotary_graph.server.ground.periods import Period
from knotary_graph.server.reads.walks import edges_to
from knotary_graph.snapshot.index import ROW_BITS
from knotary_graph.snapshot.index.arrays import Column
from knotary_graph.snapshot.index.graph import Edges, Graph, Side

T = TypeVar("T")

_MAX_CHARACTERS, _MAX_ITEMS = 300, 20
_ELLIPSIS = "\u2026"
# Of so many of the named nodes, each pair is tried for a neighbour in common.
_MAX_PAIRED = 6
# Of one node's edges on one side, so many are looked through.
MAX_SCANNED = 100_000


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


Finding = PropertyFinding | EdgeFinding


def between(graph: Graph, named: Sequence[int], most: int, check: Callable[[], None]) -> Iterator[Finding]:
    """The edges between the named nodes; then those that join two of them through a third, as an order does."""
    among = set(named)
    for node in named:
        check()
        for number, side in enumerate(graph.sides[node >> ROW_BITS]):
            given = Counter[int]()
            for at, other in edges_to(side, node, among) if side.outgoing else ():
                given[other] += 1
                if given[other] <= max(1, most):
                    yield edge_finding(node, number, side, at)
    for position, node in enumerate(named[:_MAX_PAIRED]):
        for other in named[position + 1 : _MAX_PAIRED]:
            if node >> ROW_BITS != other >> ROW_BITS:
                yield from islice(_through_a_third(graph, node, other), 2 * most)


def _through_a_third(graph: Graph, node: int, other: int) -> Iterator[Finding]:
    for number, side in enumerate(graph.sides[node >> ROW_BITS]):
        for other_number, other_side in enumerate(graph.sides[other >> ROW_BITS]):
            if side.other is other_side.other and side.other is not graph.documents:
                thirds = set(other_side.neighbours(other_side.run(other)[:MAX_SCANNED]))
                for at, third in edges_to(side, node, thirds):
                    yield edge_finding(node, number, side, at)
                    yield edge_finding(
                        other, other_number, other_side, other_side.run_to(other_side.run(other), third)[0]
                    )


def around(graph: Graph, named: Sequence[int], most: int, period: Period | None) -> Iterator[Finding]:
    """The properties and edges of the named nodes. The nodes take turns, and so do the kinds of finding of each."""

    def outward(node: int, number: int, side: Side) -> Iterator[Finding]:
        for at in islice(in_period(side.run(node), period and dating(side), period), most):
            yield edge_finding(node, number, side, at)

    return in_turns(
        in_turns([in_turns(outward(node, *one) for one in sides_of(graph, node)), properties(graph, node)])
        for node in named
    )


def sides_of(graph: Graph, node: int) -> list[tuple[int, Side]]:
    """A node's sides, with their numbers; but not the documents that mention it, since passages say that better."""
    return [
        (number, side)
        for number, side in enumerate(graph.sides[node >> ROW_BITS])
        if not (side.other is graph.documents and side.edges.label == "MENTIONS")
    ]


def dating(side: Side, asks: Callable[[str], object] = lambda _: False) -> Column | None:
    """A function from a position on a side to that edge's date, if its edges have one.

    It is a date that is asked about; or else the edge's own; or else that of a far node which is something that
    happened, as an order or a mail is. The birthday of an employee does not date the orders that she took.
    """
    other, edges = side.other, side.edges
    own, far = ([name for name, kind in of.types.items() if kind in ("date", "timestamp")] for of in (edges, other))
    happened = not other.naming.name or other.naming.extracted in ("Document", "Event")
    choices = [(name, True) for name in own] + [(name, False) for name in far if happened or asks(name)]
    if not choices:
        return None
    name, is_own = next((choice for choice in choices if asks(choice[0])), choices[0])
    column, rows = (edges.properties[name], side.rows) if is_own else (other.properties[name], side.far)
    return lambda at: column(rows[at])


def in_period(run: range, date: Column | None, period: Period | None) -> Iterable[int]:
    """The positions of those edges of a run that are dated within a period, or have no date."""
    if not (period and date):
        return run
    return (at for at in run[:MAX_SCANNED] if (when := date(at)) is None or period.has(when))


def shortened(value: object) -> object:
    if isinstance(value, str) and len(value) > _MAX_CHARACTERS:
        return value[:_MAX_CHARACTERS] + _ELLIPSIS
    if isinstance(value, list):
        return [*map(shortened, value[:_MAX_ITEMS]), *[_ELLIPSIS] * (len(value) > _MAX_ITEMS)]
    return value


def in_turns(sources: Iterable[Iterator[T]]) -> Iterator[T]:
    waiting = deque(sources)
    while waiting:
        source = waiting.popleft()
        if (item := next(source, None)) is not None:
            waiting.append(source)
            yield item


def edge_finding(node: int, number: int, side: Side, at: int) -> EdgeFinding:
    row = side.rows[at]
    return EdgeFinding(node, side.edges.record[row], side.edges, row, (number, len(side.run(node))))


def properties(graph: Graph, node: int, names: Iterable[str] | None = None) -> Iterator[Finding]:
    """A node's properties, or some of them, but for its names and keys."""
    nodes, row = graph.locate(node)
    in_heading = {ALL_KEYS, *nodes.naming.name, *(part.name for part in nodes.key)}
    for name in nodes.properties if names is None else names:
        value = None if name in in_heading else nodes.properties[name](row)
        # An extracted node's `email` is its key again, and its `names` are often only its name.
        if value is not None and not (
            nodes.naming.extracted and value in (*nodes.key_of(row), [nodes.name_of(row)], [])
        ):
            yield PropertyFinding(node, nodes.record_of(name, row), name, shortened(value))
