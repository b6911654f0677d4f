"""Puts the answer together. Its facts and passages are exactly those that the text has room for."""

from knotary.v1 import ground_pb2 as pb
from knotary.values.messages import write_value
from knotary_graph.server.ground.findings import (
    EdgeFinding,
    Finding,
    PassageFinding,
    PropertyFinding,
    findings,
    shortened,
)
from knotary_graph.server.ground.naming import named_in
from knotary_graph.server.ground.text import Text
from knotary_graph.server.reading import GraphReading
from knotary_graph.server.reads.nodes import write_ref
from knotary_graph.server.reads.paging import within
from knotary_graph.snapshot.index.graph import Graph

MAX_CHARACTERS, MAX_EACH = 200_000, 100
_DEFAULT_BUDGET, _DEFAULT_FACTS, _DEFAULT_PASSAGES = 4000, 5, 3
# After a finding that does not fit, a shorter one may.
_MISSES = 8


def ground(reading: GraphReading, request: pb.GroundRequest) -> pb.GroundResponse:
    within("The length of the prompt", len(request.prompt), MAX_CHARACTERS)
    budget = within("The budget", request.budget, MAX_CHARACTERS) or _DEFAULT_BUDGET
    facts = request.facts_per_relationship if request.HasField("facts_per_relationship") else _DEFAULT_FACTS
    passages = request.passages_per_entity if request.HasField("passages_per_entity") else _DEFAULT_PASSAGES
    within("The number of facts or passages", max(facts, passages), MAX_EACH)

    graph, (named, too_many) = reading.graph, named_in(reading, request.prompt)
    response, text = pb.GroundResponse(), Text(graph, reading.number, budget, reading.envelope)
    for one in named:
        nodes, row = graph.locate(one.node)
        entity = response.entities.add(matched=one.matched, ambiguous=one.ambiguous, record=nodes.record[row])
        write_ref(graph, one.node, entity)

    headed = [one.node for one in named if not one.ambiguous and text.add_heading(one)]
    # The candidates for shared names leave half the room for facts, and come back for what is left of it.
    half, waiting = text.room // 2, []
    for one in sorted((one for one in named if one.ambiguous), key=lambda one: one.turn):
        if text.room > half and text.add_heading(one):
            headed.append(one.node)
        else:
            waiting.append(one)
    misses = 0
    for finding in findings(graph, headed, facts, passages, reading.check):
        if text.add(finding):
            _write(graph, finding, response)
        elif (misses := misses + 1) == _MISSES:
            break
    for one in waiting:
        text.add_heading(one)
    for record in sorted(text.cited):
        response.citations.add(
            record=record, source=reading.envelope(record).source, file=reading.envelope(record).path
        )
    response.text, response.truncated = str(text), too_many or bool(misses) or len(headed) < len(named)
    return response


def _write(graph: Graph, finding: Finding, response: pb.GroundResponse) -> None:
    match finding:
        case PropertyFinding(about, record, name, value):
            fact = response.facts.add(predicate=name, record=record)
            write_ref(graph, about, fact.subject)
            write_value(fact.value, value)
        case EdgeFinding(_, record, edges, row):
            fact = response.facts.add(predicate=edges.label, record=record)
            for node, end in zip(edges.ends(row), (fact.subject, fact.object), strict=True):
                write_ref(graph, node, end)
            for name, column in edges.properties.items():
                write_value(fact.properties[name], shortened(column(row)))
        case PassageFinding(about, record, document, quote, start, end_at):
            passage = response.passages.add(quote=quote, start=start, end=end_at, record=record)
            write_ref(graph, about, passage.about)
            write_ref(graph, document, passage.document)
