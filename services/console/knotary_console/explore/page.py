"""Search at the left, the graph in the middle, and the chosen node or edge at the right."""

from dataclasses import replace
from functools import partial

from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.errors import LimitError, counted
from knotary.v1.graph_pb2 import GetSchemaRequest, GetSchemaResponse, ListViewsRequest
from knotary_console.advice import note
from knotary_console.api import Api
from knotary_console.explore.edge import show_edge
from knotary_console.explore.exploration import TABS, Branch, EdgeId, Exploration
from knotary_console.explore.graph import GraphTab
from knotary_console.explore.node import show_node
from knotary_console.explore.places import MapTab
from knotary_console.explore.questions import cypher_tab, ground_tab, text_tab
from knotary_console.explore.reading import Reading
from knotary_console.explore.search import SearchPanel
from knotary_console.nights import on_swap
from knotary_console.nodes import NodeId
from knotary_console.region import Region
from knotary_console.widgets import box, button, copy, empty, header, named, text


async def explore_page(api: Api, query: QueryParams) -> None:
    shown = Exploration.of(query)
    with header("Exploration") as standing:
        actions = box("line")
    if not api.caller.view:
        with actions:
            await _offer_views(api, shown)
    if shown.view:
        api = await api.seeing(shown.view)
    request = GetSchemaRequest(snapshot=shown.snapshot, as_of=query.get("as_of", ""))
    schema = await api.call(api.graph.GetSchema, request)
    shown.snapshot = schema.snapshot
    nodes, edges = sum(one.nodes for one in schema.entities), sum(one.edges for one in schema.relationships)
    through = f" · as the view {api.caller.view} has it" if api.caller.view else ""
    standing.set_text(f"Snapshot {schema.snapshot} · {counted(nodes, 'node')} · {counted(edges, 'edge')}{through}")
    with actions:
        button("Copy link", partial(_copy_link, shown), icon="link")
    _watch_for_newer(api, shown)
    if schema.worked_out:
        note(schema.worked_out)
    _Explorer(api, schema, shown)


async def _offer_views(api: Api, shown: Exploration) -> None:
    views = (await api.call(api.graph.ListViews, ListViewsRequest())).views
    if names := [one.name for one in views if one.digest] + ([shown.view] if shown.view else []):
        options = {"": "Everything"} | {name: name for name in names}
        chooser = ui.select(options, label="View as", value=shown.view).props("stack-label").classes("narrow")
        chooser.on_value_change(lambda event: ui.navigate.to(replace(shown, view=event.value).path))


async def _copy_link(shown: Exploration) -> None:
    if not shown.fits_a_link:
        raise LimitError("This is too much for a link. Shorten its text, or expand fewer nodes.")
    await copy(shown.path, "The link", is_path=True)


def _watch_for_newer(api: Api, shown: Exploration) -> None:
    def tell(served: int) -> None:
        words.set_text(f"This is snapshot {shown.snapshot}. The newer snapshot {served} is being served.")
        notice.set_visibility(True)

    with box("notice warning line").props("role=status").set_visibility(False) as notice:
        words = text("", "grow")
        button("Show this in the newest", lambda: ui.navigate.to(replace(shown, snapshot=0).path), kind="quiet")
    on_swap(api, shown.snapshot, tell)


class _Explorer:
    def __init__(self, api: Api, schema: GetSchemaResponse, shown: Exploration) -> None:
        reading = Reading(api, schema, shown, self._choose)
        self._reading, self._shown = reading, shown
        with box("explorer fill"):
            self._search = SearchPanel(reading, on_filter=self._filtered)
            with box("card middle"):
                with ui.tabs().props("dense no-caps align=left") as self._tabs:
                    for name in TABS:
                        ui.tab(name)
                self._bodies = {name: box("tab-body") for name in TABS}
            self._panel = Region("card stack panel")
            named(self._panel, "Chosen").props("role=complementary")
        with self._bodies["Graph"]:
            self._graph = GraphTab(reading, self._select)
        with self._bodies["Map"]:
            self._map = MapTab(reading, self._select)
        for name, draw in (("Text", text_tab), ("Cypher", cypher_tab), ("Ground", ground_tab)):
            with self._bodies[name]:
                draw(reading)
        self._tabs.set_value(shown.tab)
        self._tabs.on_value_change(lambda event: self._switch_to(event.value))
        self._draw_tab()
        self._select(shown.edge or shown.selected)
        self._graph.redraw()

    def _switch_to(self, tab: str) -> None:
        self._shown.tab = tab
        if tab == "Map":
            self._map.centre_on_chosen()
        self._draw_tab()

    def _draw_tab(self) -> None:
        self._shown.publish()
        for name, body in self._bodies.items():
            body.set_visibility(name == self._shown.tab)
        if self._shown.tab == "Map":
            self._map.redraw()

    def _choose(self, node: NodeId) -> None:
        self._graph.add(node)
        self._search.unhide(node.entity)
        self._select(node)
        if self._shown.tab == "Map" and self._map.locates(node.entity):
            self._switch_to("Map")
        else:
            self._tabs.set_value("Graph")

    def _follow(self, branch: Branch) -> None:
        self._graph.follow(branch)
        self._search.unhide(branch.entity)
        self._tabs.set_value("Graph")

    def _filtered(self) -> None:
        self._graph.redraw()
        self._draw_tab()

    def _select(self, chosen: NodeId | EdgeId | None) -> None:
        shown = self._shown
        shown.selected, shown.edge = (None, chosen) if isinstance(chosen, EdgeId) else (chosen, None)
        shown.publish()
        for drawing in (self._graph.drawing, self._map.drawing):
            drawing.select([str(chosen)] if chosen else [])
        if shown.selected:
            self._panel.show(partial(show_node, self._reading, shown.selected, self._follow))
        elif shown.edge:
            self._panel.show(partial(show_edge, self._reading, shown.edge))
        else:
            self._panel.show(_invite)


async def _invite() -> None:
    empty("o_fingerprint", "Choose a node or an edge", "Its values appear here, with where each came from.")
