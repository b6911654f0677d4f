"""The nodes around those that have been expanded."""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping

from nicegui import ui

from knotary.errors import NotFoundError, counted
from knotary.v1.walk_pb2 import Direction, ExpandRequest, ExpandResponse
from knotary_console.drawings import Dot, Line, Network
from knotary_console.explore.exploration import MAX_EXPANSIONS, Branch, EdgeId
from knotary_console.explore.reading import Reading
from knotary_console.nodes import NodeId
from knotary_console.region import Region
from knotary_console.widgets import box, button, empty, text

EDGES_PER_CLICK = 25
_MAX_NODES = 300
# With more edges than this, only those of the node that is pointed at have labels.
_MAX_LABELLED = 30


def branches_of(node: NodeId, reply: ExpandResponse) -> dict[Branch, int]:
    """How many edges each of a node's branches has, from a full first page of its edges."""
    return {Branch(node, one.relationship, one.outgoing, one.entity): one.edges for one in reply.counts}


def _shared_out(edges: int, sizes: Mapping[Branch, int]) -> dict[Branch, int]:
    """Divides a number of edges among branches, so that a large one cannot hide a small one."""
    shares: dict[Branch, int] = {}
    for branch in sorted(sizes, key=sizes.__getitem__):
        shares[branch] = min(sizes[branch], max(1, edges // (len(sizes) - len(shares))))
        edges -= shares[branch]
    return shares


class GraphTab:
    def __init__(self, reading: Reading, on_select: Callable[[NodeId | EdgeId | None], None]) -> None:
        self._reading, self._shown, self._on_select = reading, reading.shown, on_select
        self._complete: set[NodeId] = set()
        self._drawn = 0
        with box("canvas"):
            self.drawing = Network("dot", self._picked)
            self.drawing.on("pick-edge", lambda event: on_select(EdgeId.parse(event.args)))
            self._invitation = empty(
                "o_hub", "Start from a node", "Choose one at the left, then click nodes to expand."
            )
            self._caption = Region("caption")

    def redraw(self) -> None:
        self._shown.publish()
        self._caption.show(self._draw)

    def add(self, node: NodeId) -> None:
        """Adds a node and its neighbours to the picture, or starts a new picture if that one is full."""
        if node not in self._shown.expanded:
            self._shown.begin_step()
            if self._is_full:
                self._shown.expanded, self._shown.branches = [], []
                ui.notify("The picture was full, so this is a new one. Back returns to the other.")
            self._shown.expanded.append(node)
            self.redraw()

    def follow(self, branch: Branch) -> None:
        if self._begin_growing():
            self._shown.expanded += [] if branch.node in self._shown.expanded else [branch.node]
            self._shown.branches.append(branch)
            self.redraw()

    @property
    def _is_full(self) -> bool:
        return self._drawn >= _MAX_NODES or len(self._shown.expanded) + len(self._shown.branches) >= MAX_EXPANSIONS

    def _begin_growing(self) -> bool:
        if self._is_full:
            ui.notify("The picture is full. Untick some entities, or choose Start again.")
        else:
            self._shown.begin_step()
        return not self._is_full

    def _picked(self, written: str) -> None:
        node, shown = NodeId.parse(written), self._shown
        has_more = node not in shown.expanded or (node == shown.selected and node not in self._complete)
        if has_more and self._begin_growing():
            shown.expanded.append(node)
            self.redraw()
        self._on_select(node)

    def _start_again(self) -> None:
        self._shown.begin_step()
        self._shown.expanded, self._shown.branches = [], []
        self._on_select(None)
        self.redraw()

    async def _expand(self, node: NodeId, limit: int, branch: Branch | None = None) -> ExpandResponse:
        reading = self._reading
        request = ExpandRequest(snapshot=reading.snapshot, entity=node.entity, key=node.key, limit=limit)
        request.entities.extend([branch.entity] if branch else reading.shown_entities)
        if branch:
            request.labels.append(branch.relationship)
            request.direction = Direction.DIRECTION_OUTGOING if branch.outgoing else Direction.DIRECTION_INCOMING
        return await reading.api.call(reading.api.graph.Expand, request)

    async def _around(self, node: NodeId, clicks: int) -> list[ExpandResponse]:
        """The edges to show of one node. There are no replies if the snapshot lacks it."""
        try:
            whole = await self._expand(node, clicks * EDGES_PER_CLICK)
        except NotFoundError:
            return []
        if not whole.next_page_token:
            return [whole]
        shares = _shared_out(clicks * EDGES_PER_CLICK, branches_of(node, whole))
        limits = {one: share + EDGES_PER_CLICK * self._shown.branches.count(one) for one, share in shares.items()}
        return [await self._expand(node, limit, branch) for branch, limit in limits.items()]

    async def _draw(self) -> None:
        clicks = Counter(node for node in self._shown.expanded if node.entity not in self._shown.hidden)
        found = dict(zip(clicks, await asyncio.gather(*(self._around(*one) for one in clicks.items())), strict=True))
        self._complete = {node for node, replies in found.items() if not any(one.next_page_token for one in replies)}
        names: dict[NodeId, str] = {}
        edges: Counter[tuple[EdgeId, str]] = Counter()
        for reply in (reply for replies in found.values() for reply in replies):
            ids = [NodeId.of(one.entity, one.key) for one in reply.nodes]
            names |= {node: one.name for node, one in zip(ids, reply.nodes, strict=True)}
            # An edge between two expanded nodes is in the replies of both.
            edges |= Counter((EdgeId(e.label, ids[e.from_node], ids[e.to_node]), e.relationship) for e in reply.edges)
        lines, cut_short = Counter(edge for edge, _ in edges.elements()), found.keys() - self._complete
        self._show(names, lines, cut_short)
        if names:
            more = " A node with + has more: click it again." if cut_short else ""
            text(f"{counted(len(names), 'node')}, {counted(lines.total(), 'edge')}.{more}")
        if missing := sum(not replies for replies in found.values()):
            text(f"This snapshot lacks {counted(missing, 'node')} of the link.")
        if self._shown.expanded:
            button("Start again", self._start_again, kind="quiet")

    def _show(self, names: Mapping[NodeId, str], lines: Counter[EdgeId], cut_short: set[NodeId]) -> None:
        self._drawn, colours = len(names), self._reading.colours
        self._invitation.set_visibility(not names)
        self.drawing.draw(
            [
                Dot(id=str(node), label=name, detail=node.entity, colour=colours[node.entity], more=node in cut_short)
                for node, name in names.items()
            ],
            [
                Line(
                    id=str(edge),
                    start=str(edge.start),
                    end=str(edge.end),
                    label=f"{edge.label} ({count})" if count > 1 else edge.label,
                    faint=len(lines) > _MAX_LABELLED,
                )
                for edge, count in lines.items()
            ],
        )
