"""Puts the answer together. Its facts and passages are exactly those that the text has room for."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from knotary.v1 import ground_pb2 as pb
from knotary.values.messages import write_value
from knotary_graph.server.ground.asked import Asked
from knotary_graph.server.ground.findings import EdgeFinding, Finding, PropertyFinding, around, between, shortened
from knotary_graph.server.ground.naming import Named
from knotary_graph.server.ground.question import Question
from knotary_graph.server.ground.quotes import Quote, quotes
from knotary_graph.server.ground.ranking import ranked_passages
from knotary_graph.server.ground.text import Text
from knotary_graph.server.reading import GraphReading
from knotary_graph.server.reads.nodes import write_ref
from knotary_graph.server.reads.origins import cite_passage
from knotary_graph.server.reads.paging import within
from knotary_graph.server.reads.walks import edges_to
from knotary_graph.snapshot.index import ROW_BITS
from knotary_graph.snapshot.index.graph import Graph

MAX_CHARACTERS, MAX_EACH = 200_000, 100
_DEFAULT_BUDGET, _DEFAULT_FACTS = 4000, 5
# After a finding that does not fit, a shorter one may.
_MISSES = 3
# The text describes so many bearers of one name, and only counts the others.
_NAMESAKES = 3
# So many facts two edges away are given unasked.
_UNASKED = 8
# The shares of the room that asked facts, and then passages, leave for what comes after them.
_AFTER_ASKED, _AFTER_PASSAGES = 0.5, 0.15


def ground(reading: GraphReading, request: pb.GroundRequest) -> pb.GroundResponse:
    within("The length of the prompt", len(request.prompt), MAX_CHARACTERS)
    budget = within("The budget", request.budget, MAX_CHARACTERS) or _DEFAULT_BUDGET
    most = request.facts_per_relationship if request.HasField("facts_per_relationship") else _DEFAULT_FACTS
    most_passages = request.passages_per_entity if request.HasField("passages_per_entity") else None
    within("The number of facts or passages", max(most, most_passages or 0), MAX_EACH)

    graph, question = reading.graph, Question(reading, request.prompt)
    answer = _Answer(reading, question.named, budget)
    headed, waiting = answer.add_headings(_described(graph, question.named))
    asked, seen, shown = Asked(graph, question, most), set[object](), Counter[object]()
    first = chain(
        _once(between(graph, headed, most, reading.check), seen, Counter(), MAX_CHARACTERS),
        _once(asked.about(headed), seen, shown, most),
    )
    rest = chain(around(graph, headed, most, question.period), islice(asked.beyond(headed, seen), _UNASKED))
    passages: Iterator[Quote] = iter(())
    if reading.passages and most_passages != 0:
        ranked = ranked_passages(reading, reading.passages, question)
        passages = quotes(graph, reading.passages, ranked, headed, most_passages)

    # Each kind leaves room for the next, and comes back for what that has not used.
    room = answer.text.room
    left = [
        answer.fill(first, leaving=int(room * _AFTER_ASKED)),
        answer.fill(passages, leaving=int(room * _AFTER_PASSAGES) if headed else 0),
    ]
    left.insert(1, answer.fill(_once(rest, seen, shown, most), leaving=0))
    is_cut = [next(answer.fill(one, leaving=0), None) is not None for one in left]
    is_cut += [not answer.text.add_heading(one) for one in waiting]
    return answer.finished(truncated=question.names_too_many or any(is_cut))


class _Answer:
    def __init__(self, reading: GraphReading, named: Sequence[Named], budget: int) -> None:
        self._reading, self._graph, self._response = reading, reading.graph, pb.GroundResponse()
        bearers = Counter(one.matched for one in named)
        self.text = Text(reading.graph, reading.number, budget, reading.envelope, bearers)
        for one in named:
            nodes, row = self._graph.locate(one.node)
            entity = self._response.entities.add(matched=one.matched, ambiguous=one.ambiguous, record=nodes.record[row])
            write_ref(self._graph, one.node, entity)

    def add_headings(self, named: Sequence[Named]) -> tuple[list[int], list[Named]]:
        """Gives the nodes that now have headings, and those that must wait. Namesakes leave half the room for facts."""
        headed, waiting, floor = list[int](), list[Named](), 0
        for one in sorted(named, key=lambda one: (one.ambiguous, one.turn)):
            floor = floor or (self.text.room // 2 if one.ambiguous else 0)
            if self.text.room > floor and self.text.add_heading(one):
                headed.append(one.node)
            else:
                waiting.append(one)
        return headed, waiting

    def fill(self, items: Iterator[Finding | Quote], *, leaving: int) -> Iterator[Finding | Quote]:
        """Adds what fits, and keeps some room free. Gives what is left."""
        missed = []
        for item in items:
            self._reading.check()
            if self.text.add(item, leaving):
                self._write(item)
            else:
                missed.append(item)
                if len(missed) == _MISSES:
                    break
        return chain(missed, items)

    def finished(self, *, truncated: bool) -> pb.GroundResponse:
        for record in sorted(self.text.cited):
            envelope = self._reading.envelope(record)
            self._response.citations.add(record=record, source=envelope.source, file=envelope.path)
        self._response.text, self._response.truncated = str(self.text), truncated
        return self._response

    def _write(self, item: Finding | Quote) -> None:
        graph = self._graph
        match item:
            case PropertyFinding(about, record, name, value):
                fact = self._response.facts.add(predicate=name, record=record)
                write_ref(graph, about, fact.subject)
                write_value(fact.value, value)
            case EdgeFinding(_, record, edges, row):
                fact = self._response.facts.add(predicate=edges.label, record=record)
                for node, end in zip(edges.ends(row), (fact.subject, fact.object), strict=True):
                    write_ref(graph, node, end)
                for name, column in edges.properties.items():
                    write_value(fact.properties[name], shortened(column(row)))
            case Quote():
                passage = self._response.passages.add(
                    quote=item.text, start=item.start, end=item.end, record=item.record, offset=item.offset
                )
                write_ref(graph, item.document, passage.document)
                cite_passage(self._reading, item.place, passage)
                if item.about is not None:
                    write_ref(graph, item.about, passage.about)


def _described(graph: Graph, named: Sequence[Named]) -> list[Named]:
    """Folds namesakes. Those with the most evidence stay, and any that has an edge to a node named beyond doubt."""
    sure = {one.node for one in named if not one.ambiguous}

    def is_linked(node: int) -> bool:
        return any(next(edges_to(side, node, sure), None) for side in graph.sides[node >> ROW_BITS])

    return [one for one in named if one.turn < _NAMESAKES or (sure and is_linked(one.node))]


def _once(findings: Iterable[Finding], seen: set[object], shown: Counter[object], most: int) -> Iterator[Finding]:
    """The findings that were not seen before, with at most so many edges shown on each side of a node."""
    for one in findings:
        identity = (one.edges, one.row) if isinstance(one, EdgeFinding) else (one.about, one.name)
        if identity not in seen:
            if isinstance(one, EdgeFinding):
                shown[one.about, one.side] += 1
                if shown[one.about, one.side] > most:
                    continue
            seen.add(identity)
            yield one
