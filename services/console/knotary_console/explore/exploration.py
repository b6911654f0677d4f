"""What someone is looking at. All of it is in the page's address, so that the link can be shared."""

from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlencode

from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.errors import BadRequestError
from knotary_console.nights import number_or_time
from knotary_console.nodes import DAMAGED_LINK, NodeId, packed, unpacked

# Each tab, with the fields that are typed in on it.
TABS = {
    "Graph": (),
    "Map": (),
    "Text": ("words", "sender", "after", "before"),
    "Cypher": ("cypher",),
    "Ground": ("prompt",),
}
MAX_EXPANSIONS = 40
_FIRST_TAB = "Graph"
# Servers refuse an address that is much longer.
_MAX_LINK_CHARACTERS = 30_000


class EdgeId(NamedTuple):
    """The edges with one label from one node to another."""

    label: str
    start: NodeId
    end: NodeId

    @classmethod
    def parse(cls, written: str) -> "EdgeId":
        label, start, end = unpacked(written, 3)
        return cls(label, NodeId.parse(start), NodeId.parse(end))

    def __str__(self) -> str:
        return packed(*self)


class Branch(NamedTuple):
    """A node's edges of one relationship, in one direction, with the nodes of one entity."""

    node: NodeId
    relationship: str
    outgoing: bool
    entity: str

    @classmethod
    def parse(cls, written: str) -> "Branch":
        node, relationship, way, entity = unpacked(written, 4)
        return cls(NodeId.parse(node), relationship, way == "to", entity)

    def __str__(self) -> str:
        return packed(self.node, self.relationship, "to" if self.outgoing else "from", self.entity)


@dataclass
class Exploration:
    # 0 only until the page has learnt which one is served.
    snapshot: int = 0
    # The model's view that it is read through, if any.
    view: str = ""
    tab: str = _FIRST_TAB
    search: str = ""
    # Each time that a node or a branch is listed, more of its edges are shown.
    expanded: list[NodeId] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    selected: NodeId | None = None
    edge: EdgeId | None = None
    # The node whose surroundings the map shows, when there are too many places to show all.
    around: NodeId | None = None
    typed: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, query: QueryParams) -> "Exploration":
        snapshot, no_number = number_or_time(query.get("snapshot", ""))
        if no_number:
            raise BadRequestError(DAMAGED_LINK)
        return cls(
            snapshot=snapshot,
            view=query.get("view", ""),
            tab=query["tab"] if query.get("tab") in TABS else _FIRST_TAB,
            search=query.get("q", ""),
            expanded=[NodeId.parse(one) for one in query.getlist("open")[:MAX_EXPANSIONS]],
            branches=[Branch.parse(one) for one in query.getlist("branch")[:MAX_EXPANSIONS]],
            hidden=query.getlist("hide"),
            selected=NodeId.parse(query["node"]) if "node" in query else None,
            edge=EdgeId.parse(query["edge"]) if "edge" in query else None,
            around=NodeId.parse(query["around"]) if "around" in query else None,
            typed={name: query.get(name, "") for names in TABS.values() for name in names},
        )

    @property
    def path(self) -> str:
        """Its address. That has what was typed on a tab only while the tab is shown, so nothing is shared unseen."""
        parts = {
            "snapshot": self.snapshot,
            "view": self.view,
            "tab": self.tab != _FIRST_TAB and self.tab,
            "q": self.search,
            "open": list(map(str, self.expanded)),
            "branch": list(map(str, self.branches)),
            "hide": self.hidden,
            "node": self.selected and str(self.selected),
            "edge": self.edge and str(self.edge),
            "around": self.around and str(self.around),
            **{name: self.typed.get(name) for name in TABS[self.tab]},
        }
        return f"/explore?{urlencode({name: part for name, part in parts.items() if part}, doseq=True)}".rstrip("?")

    @property
    def fits_a_link(self) -> bool:
        return len(self.path) <= _MAX_LINK_CHARACTERS

    def publish(self) -> None:
        ui.navigate.history.replace(self._address)

    def begin_step(self) -> None:
        """Leaves what is shown now in the browser's history, so that Back returns to it."""
        ui.navigate.history.push(self._address)

    @property
    def _address(self) -> str:
        return self.path if self.fits_a_link else Exploration(self.snapshot, self.view).path
