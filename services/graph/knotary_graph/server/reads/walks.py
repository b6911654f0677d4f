"""Follows edges through the index: outwards from a node, between two, and among several."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice, product

from knotary.errors import LimitError
from knotary_graph.snapshot.index import ROW_BITS
from knotary_graph.snapshot.index.graph import Edges, Graph, Side

MAX_REACHED = 2_000_000
_CHECK_EVERY, _SAMPLE_NODES = 256, 32

Edge = tuple[Edges, int]
# Where a page of a walk starts: a depth, a node at that depth, one of its sides, and a position in that side.
Cursor = tuple[int, int, int, int]


class Walk:
    """Spreads from one node, a level at a time. `sides` has the edges to follow from each entity."""

    def __init__(self, start: int, sides: Callable[[int], Sequence[Side]], check: Callable[[], None]) -> None:
        self._sides, self._check = sides, check
        self.levels, self._reached = [{start}], {start}

    def spread(self) -> None:
        level: set[int] = set()
        for node in self._checking(self.levels[-1]):
            for side in self._sides(node >> ROW_BITS):
                level.update(side.neighbours(side.run(node)))
            if len(level) > MAX_REACHED:
                break
        if len(level) > MAX_REACHED or len(self._reached) > MAX_REACHED:
            raise LimitError(f"That reaches more than {MAX_REACHED:,} nodes. Name some labels, or go less far.")
        self.levels.append(level - self._reached)
        self._reached |= level

    def edges_ahead(self) -> float:
        """About how many edges the next `spread` would follow."""
        sample = list(islice(self.levels[-1], _SAMPLE_NODES))
        edges = sum(len(side.run(node)) for node in sample for side in self._sides(node >> ROW_BITS))
        return edges * len(self.levels[-1]) / max(1, len(sample))

    def edges(self, depth: int, start: Sequence[int]) -> Iterator[tuple[Cursor, Edge]]:
        """Each edge that is followed within the depth, once, from the cursor `start` on."""
        first_level, first_node, first_side, first_at = start or (0, 0, 0, 0)
        for level in range(first_level, depth):
            while len(self.levels) <= level:
                self.spread()
            nodes, resuming = sorted(self.levels[level]), level == first_level
            for node in self._checking(islice(nodes, bisect_left(nodes, first_node) if resuming else 0, None)):
                for number, side in enumerate(self._sides(node >> ROW_BITS)):
                    run = side.run(node)
                    if resuming and node == first_node and number <= first_side:
                        run = range(max(run.start, first_at) if number == first_side else run.stop, run.stop)
                    twice = bool(run) and self._follows_back(side)
                    for at, other in zip(run, side.neighbours(run), strict=True):
                        if not (twice and self._came_first(other, node, side)):
                            yield (level, node, number, at), (side.edges, side.rows[at])

    def ways_to(self, node: int, level: int, back: Callable[[int], Sequence[Side]]) -> Iterator[list[Edge]]:
        """The shortest ways from the start to a node of a level. `back` has the same edges as `sides`, reversed."""
        if not level:
            yield []
            return
        self._check()
        for side in back(node >> ROW_BITS):
            for at, other in edges_to(side, node, self.levels[level - 1]):
                for way in self.ways_to(other, level - 1, back):
                    yield [*way, (side.edges, side.rows[at])]

    def _follows_back(self, side: Side) -> bool:
        return any(
            one.edges is side.edges and one.outgoing != side.outgoing for one in self._sides(side.other.position)
        )

    def _came_first(self, other: int, node: int, side: Side) -> bool:
        """Whether the edge was already given from its other end."""
        if other == node:
            return not side.outgoing
        return other < node if other in self.levels[-1] else other in self._reached

    def _checking(self, nodes: Iterable[int]) -> Iterator[int]:
        for count, node in enumerate(nodes, 1):
            if not count % _CHECK_EVERY:
                self._check()
            yield node


def shortest_paths(
    start: int,
    end: int,
    sides: tuple[Callable[[int], Sequence[Side]], Callable[[int], Sequence[Side]]],
    max_length: int,
    limit: int,
    check: Callable[[], None],
) -> Iterator[list[Edge]]:
    """Spreads from both ends until they meet, always from the one with fewer edges ahead."""
    forwards, backwards = sides
    head, tail = Walk(start, forwards, check), Walk(end, backwards, check)
    while not (middle := head.levels[-1] & tail.levels[-1]):
        smaller = min(head, tail, key=Walk.edges_ahead)
        if not smaller.levels[-1] or len(head.levels) + len(tail.levels) - 2 == max_length:
            return
        smaller.spread()
    for node in sorted(middle):
        firsts = islice(head.ways_to(node, len(head.levels) - 1, backwards), limit)
        lasts = islice(tail.ways_to(node, len(tail.levels) - 1, forwards), limit)
        yield from ([*first, *reversed(last)] for first, last in product(firsts, lasts))


def edges_among(graph: Graph, nodes: Collection[int], check: Callable[[], None]) -> Iterator[Edge]:
    among = set(nodes)
    for node in nodes:
        check()
        for side in graph.sides[node >> ROW_BITS]:
            if side.outgoing:
                yield from ((side.edges, at) for at, _ in edges_to(side, node, among))


def edges_to(side: Side, node: int, others: set[int]) -> Iterator[tuple[int, int]]:
    """The position and far end of a node's edges to some others. It goes through whichever are fewer."""
    run = side.run(node)
    if len(run) <= 8 * len(others):
        return ((at, other) for at, other in zip(run, side.neighbours(run), strict=True) if other in others)
    fitting = sorted(other for other in others if other >> ROW_BITS == side.other.position)
    return ((at, other) for other in fitting for at in side.run_to(run, other))
