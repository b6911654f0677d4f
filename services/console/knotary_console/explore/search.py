"""Finds the node to start from, among the entities that are shown."""

from collections.abc import Callable
from functools import partial

from nicegui import ui

from knotary.v1.node_pb2 import ListNodesRequest
from knotary.v1.search_pb2 import SearchRequest
from knotary_console.explore.reading import Reading
from knotary_console.nodes import NodeId
from knotary_console.region import Region, offer_more
from knotary_console.widgets import box, button, named, text, titled

_HITS = 30


class SearchPanel:
    def __init__(self, reading: Reading, *, on_filter: Callable[[], None]) -> None:
        self._reading, self._shown, self._on_filter = reading, reading.shown, on_filter
        with box("card stack panel"):
            field = ui.input("Search by name or key", value=self._shown.search).props(
                "autofocus clearable debounce=200"
            )
            field.on_value_change(lambda event: self._search(event.value or ""))
            self._hits = Region("choices scrolls grow")
            named(self._hits, "Results").props("role=region")
            with box("line tight"):
                titled("h3", "Entities").classes("grow")
                button("All", partial(self._hide, []), kind="quiet")
                button("None", partial(self._hide, list(reading.colours)), kind="quiet")
            with named(box("stack scrolls ticks filters").props("role=group"), "Entities"):
                self._ticks = {one.name: self._tick(one.name, one.nodes) for one in reading.schema.entities}
        self._hits.show(self._show_hits)

    def unhide(self, entity: str) -> None:
        self._ticks[entity].set_value(True)

    def _tick(self, entity: str, nodes: int) -> ui.checkbox:
        with box("line"):
            tick = ui.checkbox(entity, value=entity not in self._shown.hidden, on_change=partial(self._ticked, entity))
            tick.classes("grow").style(self._reading.colour_style(entity))
            text(f"{nodes:,}", "muted")
        return tick

    def _ticked(self, entity: str) -> None:
        if self._ticks[entity].value == (entity in self._shown.hidden):
            self._hide(sorted(set(self._shown.hidden) ^ {entity}))

    def _hide(self, entities: list[str]) -> None:
        self._shown.hidden = entities
        for name, tick in self._ticks.items():
            tick.set_value(name not in entities)
        self._hits.show(self._show_hits)
        self._on_filter()

    def _search(self, words: str) -> None:
        self._shown.search = words
        self._shown.publish()
        self._hits.show(self._show_hits)

    async def _show_hits(self, page_token: str = "") -> None:
        reading, api, words = self._reading, self._reading.api, self._shown.search.strip()
        if not (entities := reading.shown_entities):
            text("Every entity is hidden. Tick one below.", "muted")
            return
        if words:
            request = SearchRequest(
                snapshot=reading.snapshot, text=words, entities=entities, limit=_HITS, page_token=page_token
            )
            found = await api.call(api.graph.Search, request)
            hits, more = [(one.entity, one.key, one.name) for one in found.hits], found.next_page_token
        else:
            listing = ListNodesRequest(snapshot=reading.snapshot, entities=entities, limit=_HITS, page_token=page_token)
            first = await api.call(api.graph.ListNodes, listing)
            hits, more = [(one.entity, one.key, one.name) for one in first.nodes], first.next_page_token
        for entity, key, name in hits:
            reading.offer(NodeId.of(entity, key), name)
        if more:
            offer_more("More results", partial(self._show_hits, more), "")
        elif not hits:
            text("No name or key matches." if words else "There are no nodes.", "muted")
