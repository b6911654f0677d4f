"""Search at the left, a view of the graph in the middle, and the chosen node at the right."""

from functools import partial

from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.errors import LimitError
from knotary.v1.graph_pb2 import GetSchemaRequest
from knotary_console.api import Api
from knotary_console.explore.graph import GraphTab
from knotary_console.explore.node import show_node
from knotary_console.explore.places import MapTab
from knotary_console.explore.questions import cypher_tab, ground_tab
from knotary_console.explore.reading import Reading
from knotary_console.explore.search import SearchPanel
from knotary_console.explore.view import TABS, NodeId, View
from knotary_console.widgets import Region, box, button, copy, empty, header, link, named, text
from knotary_console.wording import counted


async def explore_page(api: Api, query: QueryParams) -> None:
    view = View.of(query)
    with header("Exploration") as standing:
        actions = box("line")
    schema = await api.call(api.graph.GetSchema, GetSchemaRequest(snapshot=view.snapshot))
    nodes, edges = sum(one.nodes for one in schema.entities), sum(one.edges for one in schema.relationships)
    standing.set_text(f"Snapshot {schema.snapshot} · {counted(nodes, 'node')} · {counted(edges, 'edge')}")
    with actions:
        if view.snapshot:
            link("Go to the served snapshot", "/explore")
        button("Copy link", partial(_copy_link, view), icon="link")
    if schema.worked_out:
        text(schema.worked_out, "notice")
    _Explorer(Reading(api, schema, view))


async def _copy_link(view: View) -> None:
    if not view.fits_a_link:
        raise LimitError("This view is too long for a link. Shorten its text, or expand fewer nodes.")
    copy(await ui.run_javascript("location.origin", timeout=30) + view.path, "The link")


class _Explorer:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._view = reading, reading.view
        with box("explorer fill"):
            self._search = SearchPanel(reading, on_choice=self._start_at, on_filter=self._filtered)
            with box("card middle"):
                with ui.tabs().props("dense no-caps align=left") as self._tabs:
                    for name in TABS:
                        ui.tab(name)
                self._bodies = {name: box("tab-body") for name in TABS}
            self._node = Region("card stack panel")
            named(self._node, "Node").props("role=complementary")
        with self._bodies["Graph"]:
            self._graph = GraphTab(reading, self._select)
        with self._bodies["Map"]:
            self._map = MapTab(reading, self._select)
        with self._bodies["Cypher"]:
            cypher_tab(reading)
        with self._bodies["Ground"]:
            ground_tab(reading, self._start_at)
        self._tabs.set_value(self._view.tab)
        self._tabs.on_value_change(lambda event: self._open_tab(event.value))
        self._open_tab(self._view.tab)
        self._select(self._view.selected)
        self._graph.redraw()

    def _open_tab(self, tab: str) -> None:
        self._view.tab = tab
        self._view.publish()
        for name, body in self._bodies.items():
            body.set_visibility(name == tab)
        if tab == "Map":
            self._map.redraw()

    def _start_at(self, node: NodeId) -> None:
        self._view.expanded = [node]
        self._select(node)
        self._graph.redraw()
        if self._view.tab == "Map" and self._map.locates(node.entity):
            self._map.redraw()
        else:
            self._tabs.set_value("Graph")

    def _filtered(self) -> None:
        self._graph.redraw()
        self._open_tab(self._view.tab)

    def _select(self, node: NodeId | None) -> None:
        self._view.selected = node
        self._view.publish()
        for drawing in (self._graph.drawing, self._map.drawing):
            drawing.select([str(node)] if node else [])
        if node:
            self._node.show(partial(show_node, self._reading, node))
        else:
            with self._node:
                empty("o_fingerprint", "Choose a node", "Its properties appear here, with where each came from.")
