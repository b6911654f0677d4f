"""The facts that a prompt asks about: those whose property, relationship or entity it names, up to two edges away."""

from collections.abc import Container, Iterator, Sequence
from itertools import islice

from knotary_graph.server.ground.findings import (
    MAX_SCANNED,
    Finding,
    dating,
    edge_finding,
    in_period,
    in_turns,
    properties,
    sides_of,
)
from knotary_graph.server.ground.question import Question
from knotary_graph.snapshot.index import ROW_BITS, ROW_MASK
from knotary_graph.snapshot.index.graph import Graph, Nodes, Side

# So many of a node's latest neighbours are searched for a value that the prompt has.
_MAX_SEARCHED = 200


class Asked:
    def __init__(self, graph: Graph, question: Question, most: int) -> None:
        self._graph, self._question, self._most = graph, question, most

    def about(self, named: Sequence[int]) -> Iterator[Finding]:
        return in_turns(map(self._about, named))

    def beyond(self, named: Sequence[int], given: Container[object]) -> Iterator[Finding]:
        """Where nameless neighbours lead, though the prompt does not ask. An order says little alone."""
        for node in named:
            for _, side in sides_of(self._graph, node):
                if not side.other.naming.name:
                    run = in_period(side.run(node), dating(side), self._question.period)
                    for at in islice(run, self._most):
                        if (side.edges, side.rows[at]) in given:
                            yield from self._onward(side.other.base | side.far[at], self._onward_sides(side))

    def _about(self, node: int) -> Iterator[Finding]:
        yield from properties(self._graph, node, self._properties(self._graph.entities[node >> ROW_BITS]))
        sides, answered = sides_of(self._graph, node), set[str]()
        for _, side in sides:
            answered |= self._asks(side)
        yield from in_turns(self._along(node, number, side, answered) for number, side in sides)

    def _along(self, node: int, number: int, side: Side, answered: set[str]) -> Iterator[Finding]:
        """The edges of one side, each with what is asked about its far node, if anything on that side is asked."""
        is_asked, other = self._asks(side), side.other
        names = [] if other is self._graph.documents else self._properties(other)
        onward = self._onward_sides(side)
        asked_onward = [one for one in onward if self._asks(one[1]) - answered]
        if not (is_asked or names or asked_onward):
            return
        if not other.naming.name:
            names += [name for name, kind in other.types.items() if kind in ("date", "timestamp")][:1]
        for at in self._chosen(node, side):
            neighbour = other.base | side.far[at]
            yield edge_finding(node, number, side, at)
            yield from properties(self._graph, neighbour, [*names, *self._with_said_value(other, neighbour)])
            yield from self._onward(neighbour, asked_onward or ([] if other.naming.name else onward))

    def _onward_sides(self, side: Side) -> list[tuple[int, Side]]:
        """The sides that lead on from the far end of one. None leads through a document, or back the same way."""
        documents = self._graph.documents
        return [
            (number, one)
            for number, one in enumerate(self._graph.sides[side.other.position])
            if one.edges is not side.edges and documents not in (side.other, one.other)
        ]

    def _onward(self, node: int, sides: list[tuple[int, Side]]) -> Iterator[Finding]:
        for number, side in sides:
            names = self._properties(side.other)
            run = in_period(side.run(node), dating(side, self._question.asks), self._question.period)
            for at in islice(run, self._most):
                yield edge_finding(node, number, side, at)
                yield from properties(self._graph, side.other.base | side.far[at], names)

    def _chosen(self, node: int, side: Side) -> Sequence[int]:
        """The positions of a side's best edges: within the period, with a value that the prompt has, and latest."""
        date = dating(side, self._question.asks)
        run = list(in_period(side.run(node)[:MAX_SCANNED], date, self._question.period))
        if date:
            dates = {at: when for at in run if (when := date(at)) is not None}
            earliest_first = self._question.says_any(("first", "earliest", "oldest"))
            run = sorted(dates, key=dates.__getitem__, reverse=not earliest_first) + [
                at for at in run if at not in dates
            ]
        if len(run) > self._most:
            run = sorted(run[:_MAX_SEARCHED], key=lambda at: -len(self._with_said_value(side.other, side.far[at])))
        return run[: self._most]

    def _with_said_value(self, nodes: Nodes, node: int) -> list[str]:
        """The text properties of a node whose values start with a word of the prompt, as "held at customs" may."""
        return [
            name
            for name, kind in nodes.types.items()
            if kind == "text"
            and self._question.says_any(nodes.text_start(name, node & ROW_MASK, 40).lower().split()[:1])
        ]

    def _asks(self, side: Side) -> set[str]:
        return self._question.asks(side.edges.label, side.other.entity, *side.edges.properties)

    def _properties(self, nodes: Nodes) -> list[str]:
        """The properties that are asked about. The word "order" does not ask for an order's `orderDate`."""
        own = self._question.asks(nodes.entity)
        return [name for name in nodes.properties if self._question.asks(name) - own]
