"""A node: its values with where each came from, the passages that mention it, and the proof of both."""

import re
from collections.abc import Sequence
from functools import partial

from nicegui import ui

from knotary.ledger.bundles import records_in
from knotary.v1.node_pb2 import GetNodeRequest
from knotary.v1.trace_pb2 import PropertyTrace, Span, TracedValue, TraceRequest, TraceResponse
from knotary.values.messages import to_value
from knotary_console.explore.reading import Reading, show_passage
from knotary_console.explore.view import NodeId
from knotary_console.widgets import Region, box, button, text, titled
from knotary_console.wording import origin_text, shortened, time_text, value_text

_PASSAGES_PER_CLICK = 10
_CONTEXT_CHARACTERS = 110
_MAX_EARLIER_VALUES = 10
_MAX_VALUE_CHARACTERS = 20_000


async def show_node(reading: Reading, node: NodeId) -> None:
    api, snapshot = reading.api, reading.snapshot
    found = await api.call(api.graph.GetNode, GetNodeRequest(snapshot=snapshot, entity=node.entity, key=node.key))
    with box():
        with box("line tight"):
            reading.swatch(node.entity)
            text(node.entity, "muted")
        titled("h2", found.node.name)
        text(f"First seen {time_text(found.node.first_seen)}", "muted")
    trace = await api.call(api.graph.Trace, TraceRequest(snapshot=snapshot, entity=node.entity, key=node.key))
    button("Download proof", partial(_download_proof, reading, node, trace), icon="o_verified")
    with box("properties", "dl"):
        for one in trace.properties:
            _show_property(one)
    if trace.spans:
        titled("h3", "Passages")
        await _show_passages(reading, trace.spans)


def _show_property(one: PropertyTrace) -> None:
    titled("dt", one.name)
    with box("", "dd"):
        text(_shown(one.current), "value")
        origin = one.current.origin
        text(origin_text(origin), "origin").props["title"] = f"{time_text(origin.time)}\nSHA-256 {origin.sha256}"
        for earlier in one.earlier[:_MAX_EARLIER_VALUES]:
            text(f"was {_shown(earlier)} · {origin_text(earlier.origin)}", "origin")
        if len(one.earlier) > _MAX_EARLIER_VALUES:
            text("knotary trace lists the values before those.", "origin")


def _shown(traced: TracedValue) -> str:
    return shortened(value_text(traced.value), _MAX_VALUE_CHARACTERS)


async def _show_passages(reading: Reading, spans: Sequence[Span]) -> None:
    entity = next(one.name for one in reading.schema.entities if one.naming.extracted == "Document")
    shown, rest = spans[:_PASSAGES_PER_CLICK], spans[_PASSAGES_PER_CLICK:]
    for span in shown:
        request = GetNodeRequest(snapshot=reading.snapshot, entity=entity, key=[to_value(span.document)])
        document = (await reading.api.call(reading.api.graph.GetNode, request)).node
        words = document.properties[span.property].text
        first, last = max(0, span.start - _CONTEXT_CHARACTERS), span.end + _CONTEXT_CHARACTERS
        before = ("…" if first else "") + words[first : span.start]
        quote = before + words[span.start : last] + ("…" if last < len(words) else "")
        source = f"{document.name} · {origin_text(span.origin)} · rule {span.rule}"
        show_passage(quote, len(before), len(before) + span.end - span.start, source)
    if rest:
        with Region() as more:
            button("More passages", partial(more.show, partial(_show_passages, reading, rest)), kind="quiet")


async def _download_proof(reading: Reading, node: NodeId, trace: TraceResponse) -> None:
    name = re.sub(r"[^\w-]+", "_", "-".join([node.entity, *node.parts]))[:80] + ".proof"
    ui.download.content(await reading.api.proof(records_in(trace)), name, "application/octet-stream")
    ui.notify(f"knotary verify {name} checks it, offline.")
