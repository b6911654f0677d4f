"""Traced values and passages, each with a citation that opens its source."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from nicegui import ui

from knotary.errors import counted
from knotary.v1.trace_pb2 import Origin, PropertyTrace, Span, TracedValue, TraceRequest, TraceResponse
from knotary_console.explore.documents import show_passage
from knotary_console.explore.reading import Reading
from knotary_console.explore.source import Cited, open_source
from knotary_console.nodes import NodeId
from knotary_console.region import offer_more
from knotary_console.widgets import ONCE, box, button, text, titled
from knotary_console.wording import origin_text, record_text, shortened, value_text

_SHOWN_PER_CLICK = 10
_CONTEXT_CHARACTERS = 110
_MAX_VALUE_CHARACTERS = 20_000


@dataclass(frozen=True)
class Evidence:
    """The trace of a node or of edges. `document` is the id of the document that it is about, if it is about one."""

    reading: Reading
    request: TraceRequest
    trace: TraceResponse
    document: str

    def offer_proof(self, *names: str) -> None:
        async def download() -> None:
            name = re.sub(r"[^\w-]+", "_", "-".join(names))[:80] + ".proof"
            api, request = self.reading.api, TraceRequest(proof=True)
            request.MergeFrom(self.request)
            ui.download.content((await api.call(api.graph.Trace, request)).proof, name, "application/octet-stream")
            ui.notify(f"On the command line, knotary verify {name} checks it, offline.")

        button("Download proof", download, icon="o_verified")

    def cite(self, origin: Origin, words: str = "", name: str = "", *, otherwise: str = "") -> None:
        """Shows where the value `words` of the property `name` came from. Failing those, it marks `otherwise`."""
        decided = next((one for one in self.trace.decisions if one.origin.record == origin.record), None)
        if decided:
            text(f"Decided by {decided.author}: {decided.decision.reason} · record {origin.record}", "origin")
        elif not origin.record:
            text(origin_text(origin), "origin")
        else:
            here = [one for one in self.trace.spans if _place(one.origin) == _place(origin)]
            span = max(here, key=lambda one: one.text == words, default=None)
            self._offer(origin_text(origin), Cited(origin, (words, otherwise), name, self.document, span))

    def show_properties(self, properties: Sequence[PropertyTrace]) -> None:
        with box("properties", "dl"):
            for one in properties:
                titled("dt", one.name)
                with box("", "dd"):
                    text(_shown(one.current), "value")
                    self.cite(one.current.origin, value_text(one.current.value), one.name)
                    for label, values in (("item", one.current.items), ("earlier value", one.earlier)):
                        if values:
                            offer_more(counted(len(values), label), partial(self._show_values, one.name, values), "")

    async def show_passages(self) -> None:
        if self.trace.spans:
            titled("h3", "Passages")
            await self._show_spans(self.trace.spans)

    async def _show_values(self, name: str, values: Sequence[TracedValue]) -> None:
        for one in values[:_SHOWN_PER_CLICK]:
            with box("items"):
                text(_shown(one), "value")
                self.cite(one.origin, value_text(one.value), name)
        if rest := values[_SHOWN_PER_CLICK:]:
            offer_more(f"{len(rest):,} more", partial(self._show_values, name, rest), "")

    async def _show_spans(self, spans: Sequence[Span]) -> None:
        for span in spans[:_SHOWN_PER_CLICK]:
            document = await self.reading.node(NodeId(self.reading.document_entity, (span.document,)))
            words = document.properties[span.property].text
            first, last = max(0, span.start - _CONTEXT_CHARACTERS), span.end + _CONTEXT_CHARACTERS
            before = ("…" if first else "") + words[first : span.start]
            quote = before + words[span.start : last] + ("…" if last < len(words) else "")
            with show_passage(quote, [(len(before), len(before) + span.end - span.start)]):
                label = f"{document.name} · {origin_text(span.origin)} · rule {span.rule}"
                self._offer(label, Cited(span.origin, (span.text,), span=span))
        if rest := spans[_SHOWN_PER_CLICK:]:
            offer_more("More passages", partial(self._show_spans, rest))

    def _offer(self, label: str, cited: Cited) -> None:
        citation = titled("button", label).classes("origin")
        citation.on("click", partial(open_source, self.reading, cited), js_handler=ONCE)
        citation.props["title"] = record_text(cited.origin)


def _place(origin: Origin) -> tuple[object, ...]:
    return origin.record, origin.member, origin.line, origin.page


def _shown(traced: TracedValue) -> str:
    return shortened(value_text(traced.value), _MAX_VALUE_CHARACTERS)
