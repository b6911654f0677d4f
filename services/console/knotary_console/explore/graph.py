"""The nodes around those that have been expanded."""

import asyncio
from collections import Counter
from collections.abc import Callable

from nicegui import ui

from knotary.errors import NotFoundError
from knotary.v1.walk_pb2 import ExpandRequest, ExpandResponse
from knotary_console.drawings import Dot, Line, Network
from knotary_console.explore.reading import Reading
from knotary_console.explore.view import MAX_EXPANSIONS, NodeId
from knotary_console.widgets import Region, box, empty, text
from knotary_console.wording import counted

_EDGES_PER_CLICK = 25
_MAX_NODES = 300
# With more edges than this, their labels would cover each other.
_MAX_LABELLED = 30


class GraphTab:
    def __init__(self, reading: Reading, on_select: Callable[[NodeId], None]) -> None:
        self._reading, self._view, self._on_select = reading, reading.view, on_select
        self._complete: set[NodeId] = set()
        self._full = False
        with box("canvas"):
            self.drawing = Network("dot", self._picked)
            self._invitation = empty(
                "o_hub", "Start from a node", "Choose one at the left, then click nodes to expand."
            )
            self._caption = Region("caption")

    def redraw(self) -> None:
        self._invitation.set_visibility(not self._view.expanded)
        self._caption.show(self._draw)

    def _picked(self, written: str) -> None:
        node, view = NodeId.parse(written), self._view
        if node not in self._complete and (node not in view.expanded or node == view.selected):
            if self._full or len(view.expanded) >= MAX_EXPANSIONS:
                ui.notify("The view is full. Hide some entities, or start again from a search.")
            else:
                view.expanded.append(node)
                self.redraw()
        self._on_select(node)

    async def _expand(self, node: NodeId, clicks: int) -> ExpandResponse:
        reading = self._reading
        request = ExpandRequest(
            snapshot=reading.snapshot,
            entity=node.entity,
            key=node.key,
            entities=reading.shown_entities,
            limit=clicks * _EDGES_PER_CLICK,
        )
        try:
            reply = await reading.api.call(reading.api.graph.Expand, request)
        except NotFoundError:
            return ExpandResponse()  # A link can be older than the snapshot.
        # To the server, no entities means all of them.
        return reply if request.entities else ExpandResponse(nodes=reply.nodes[:1])

    async def _draw(self) -> None:
        clicks = Counter(self._view.expanded)
        replies = dict(zip(clicks, await asyncio.gather(*(self._expand(*one) for one in clicks.items())), strict=True))
        self._complete = {node for node, reply in replies.items() if not reply.next_page_token}
        names: dict[NodeId, str] = {}
        edges: Counter[tuple[NodeId, NodeId, str]] = Counter()
        for reply in replies.values():
            ids = [NodeId.of(one.entity, one.key) for one in reply.nodes]
            names |= {node: one.name for node, one in zip(ids, reply.nodes, strict=True)}
            # An edge between two expanded nodes is in both replies.
            edges |= Counter((ids[edge.from_node], ids[edge.to_node], edge.label) for edge in reply.edges)
        self._full = len(names) >= _MAX_NODES
        colours, cut_short = self._reading.colours, replies.keys() - self._complete
        self.drawing.draw(
            [
                Dot(id=str(node), label=name, detail=node.entity, colour=colours[node.entity], more=node in cut_short)
                for node, name in names.items()
            ],
            [
                Line(
                    start=str(a),
                    end=str(b),
                    label=f"{label} ({n})" if n > 1 else label,
                    faint=len(edges) > _MAX_LABELLED,
                )
                for (a, b, label), n in edges.items()
            ],
        )
        if names:
            more = " A node with + has more: click it again." if cut_short else ""
            text(f"{counted(len(names), 'node')}, {counted(edges.total(), 'edge')}.{more}")
        if missing := sum(not reply.nodes for reply in replies.values()):
            text(f"This snapshot lacks {counted(missing, 'node')} of the link.")
