"""A node: its relationships, its values with where each came from, and the passages that mention it."""

from collections.abc import Callable
from functools import partial
from urllib.parse import urlencode

from knotary.access.keys import Role
from knotary.errors import NotFoundError
from knotary.v1.trace_pb2 import TraceRequest, TraceResponse
from knotary.v1.walk_pb2 import ExpandRequest
from knotary_console.advice import note
from knotary_console.explore.documents import open_reader
from knotary_console.explore.exploration import Branch, Exploration
from knotary_console.explore.graph import EDGES_PER_CLICK, branches_of
from knotary_console.explore.origins import Evidence
from knotary_console.explore.reading import Reading
from knotary_console.nodes import NodeId
from knotary_console.stewards.deciding import decision_text, offer_decisions
from knotary_console.widgets import box, button, link, named, text, titled
from knotary_console.wording import time_text, value_text


async def show_node(reading: Reading, node: NodeId, on_branch: Callable[[Branch], None]) -> None:
    api, snapshot = reading.api, reading.snapshot
    tracing = TraceRequest(snapshot=snapshot, entity=node.entity, key=node.key)
    try:
        request = ExpandRequest(snapshot=snapshot, entity=node.entity, key=node.key, limit=1)
        around = await api.call(api.graph.Expand, request)
    except NotFoundError:
        _show_gone(reading, node, await api.call(api.graph.Trace, tracing))
        return
    found, node = around.node, NodeId.of(node.entity, around.node.key)
    with box():
        with box("line tight"):
            reading.swatch(node.entity)
            text(node.entity, "muted")
        titled("h2", found.name)
        text(f"First seen {time_text(found.first_seen)}", "muted")
    if found.HasField("missing_since"):
        note(f"Its source has not had it since {time_text(found.missing_since)}.")
    trace = await api.call(api.graph.Trace, tracing)
    document = node.parts[0] if node.entity == reading.document_entity else ""
    evidence = Evidence(reading, tracing, trace, document)
    evidence.offer_proof(node.entity, *node.parts)
    if document:
        button("Read document", partial(open_reader, reading, document), icon="o_article")
    with box("line tight"):
        offer_decisions(api, node, found.name)
        if api.may(Role.ADMIN):
            link("Forget", f"/forget?{urlencode({'node': str(node)})}", classes="remedy warns")
    _show_branches(reading, branches_of(node, around), on_branch)
    evidence.show_properties(trace.properties)
    _show_identity(evidence, trace)
    await evidence.show_passages()


def _show_gone(reading: Reading, node: NodeId, trace: TraceResponse) -> None:
    last = Exploration(trace.snapshot, reading.shown.view, expanded=[node], selected=node)
    with note(f"{node.entity} {node.key_text} left the graph in snapshot {trace.gone_in}, {time_text(trace.gone_at)}."):
        link(f"Open it in snapshot {trace.snapshot}", last.path, classes="remedy")


def _show_branches(reading: Reading, branches: dict[Branch, int], on_branch: Callable[[Branch], None]) -> None:
    with named(box("branches").props("role=group"), "Relationships"):
        for branch, count in branches.items():
            with box("choice", "button").on("click", partial(on_branch, branch)) as row:
                row.props["title"] = f"Draw up to {EDGES_PER_CLICK} more of these"
                reading.swatch(branch.entity)
                text(f"{branch.relationship} {'to' if branch.outgoing else 'from'} {branch.entity}", "grow")
                text(f"{count:,}", "badge")


def _show_identity(evidence: Evidence, trace: TraceResponse) -> None:
    """Says why a node's rows were joined, which of their values lost, and what stewards decided about it."""
    if trace.joins:
        titled("h3", "Joined rows")
    for join in trace.joins:
        with box():
            shared = f": {join.value}" if join.value else ""
            text(f"{', '.join(join.key)} and {', '.join(join.other)}, {join.rule}{shared}")
            evidence.cite(join.origin, join.value)
    if trace.lost:
        titled("h3", "Values that lost")
    for lost in trace.lost:
        with box():
            text(f"{lost.name} of {', '.join(lost.key)}: {value_text(lost.lost.value)}")
            evidence.cite(lost.lost.origin, value_text(lost.lost.value), lost.name)
    if trace.decisions:
        titled("h3", "Decisions")
    for one in trace.decisions:
        with box():
            text(decision_text(one.decision))
            evidence.cite(one.origin)
