"""The edges between two nodes: their values, and where each came from."""

from collections.abc import Sequence
from functools import partial

from knotary.errors import counted
from knotary.v1.trace_pb2 import EdgeTrace, TraceRequest
from knotary_console.explore.exploration import EdgeId
from knotary_console.explore.origins import Evidence
from knotary_console.explore.reading import Reading
from knotary_console.region import offer_more
from knotary_console.widgets import box, text, titled

_EDGES_PER_CLICK = 10


async def show_edge(reading: Reading, edge: EdgeId) -> None:
    api, ends = reading.api, (edge.start, edge.end)
    request = TraceRequest(
        snapshot=reading.snapshot,
        entity=edge.start.entity,
        key=edge.start.key,
        relationship=edge.label,
        to_key=edge.end.key,
    )
    trace = await api.call(api.graph.Trace, request)
    edges = [one for one in trace.edges if one.to_entity == edge.end.entity]
    with box():
        text(counted(len(edges), "edge"), "muted")
        titled("h2", edge.label)
    for word, node in zip(("From", "To"), ends, strict=True):
        with box("branches"):
            titled("h3", word)
            reading.offer(node, (await reading.node(node)).name)
    document = next((node.parts[0] for node in ends if node.entity == reading.document_entity), "")
    evidence = Evidence(reading, request, trace, document)
    evidence.offer_proof(*edge.start.parts, edge.label, *edge.end.parts)
    await _show_edges(evidence, edge, edges)
    await evidence.show_passages()


async def _show_edges(evidence: Evidence, between: EdgeId, edges: Sequence[EdgeTrace]) -> None:
    for one in edges[:_EDGES_PER_CLICK]:
        with box():
            titled("h3", "Made from")
            evidence.cite(one.origin, between.end.key_text, otherwise=between.start.key_text)
        evidence.show_properties(one.properties)
    if rest := edges[_EDGES_PER_CLICK:]:
        offer_more("More edges", partial(_show_edges, evidence, between, rest))
