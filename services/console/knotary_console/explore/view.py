"""What someone is looking at. All of it is in the page's address, so that the link can be shared."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlencode

from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.errors import BadRequestError
from knotary.v1.value_pb2 import Value
from knotary.values.messages import to_value
from knotary_console.wording import value_text

TABS = ("Graph", "Map", "Cypher", "Ground")
MAX_EXPANSIONS = 40
# Servers refuse an address that is much longer.
_MAX_LINK_CHARACTERS = 30_000
_DAMAGED = "This link is damaged, or was cut short. Choose Exploration to start afresh."


class NodeId(NamedTuple):
    entity: str
    parts: tuple[str, ...]

    @classmethod
    def of(cls, entity: str, key: Iterable[Value]) -> "NodeId":
        return cls(entity, tuple(map(value_text, key)))

    @classmethod
    def parse(cls, written: str) -> "NodeId":
        try:
            entity, *parts = json.loads(written)
        except (ValueError, TypeError, RecursionError):
            raise BadRequestError(_DAMAGED) from None
        return cls(str(entity), tuple(map(str, parts)))

    def __str__(self) -> str:
        return json.dumps([self.entity, *self.parts], ensure_ascii=False, separators=(",", ":"))

    @property
    def key(self) -> list[Value]:
        return [to_value(part) for part in self.parts]


@dataclass
class View:
    # 0 is whichever is served when the page is opened.
    snapshot: int = 0
    tab: str = TABS[0]
    search: str = ""
    # Each time that a node is listed, more of its edges are shown.
    expanded: list[NodeId] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    selected: NodeId | None = None
    cypher: str = ""
    prompt: str = ""

    @classmethod
    def of(cls, query: QueryParams) -> "View":
        snapshot = query.get("snapshot", "0")
        if not (snapshot.isdecimal() and len(snapshot) < 19):
            raise BadRequestError(_DAMAGED)
        return cls(
            snapshot=int(snapshot),
            tab=query["tab"] if query.get("tab") in TABS else TABS[0],
            search=query.get("q", ""),
            expanded=[NodeId.parse(one) for one in query.getlist("open")[:MAX_EXPANSIONS]],
            hidden=query.getlist("hide"),
            selected=NodeId.parse(query["node"]) if "node" in query else None,
            cypher=query.get("cypher", ""),
            prompt=query.get("prompt", ""),
        )

    @property
    def path(self) -> str:
        """The address of this view.

        It has a query or a prompt only while that tab is shown, so none is shared unseen.
        """
        parts = {
            "snapshot": self.snapshot,
            "tab": self.tab != TABS[0] and self.tab,
            "q": self.search,
            "open": list(map(str, self.expanded)),
            "hide": self.hidden,
            "node": self.selected and str(self.selected),
            "cypher": self.tab == "Cypher" and self.cypher,
            "prompt": self.tab == "Ground" and self.prompt,
        }
        return f"/explore?{urlencode({name: part for name, part in parts.items() if part}, doseq=True)}".rstrip("?")

    @property
    def fits_a_link(self) -> bool:
        return len(self.path) <= _MAX_LINK_CHARACTERS

    def publish(self) -> None:
        ui.navigate.history.replace(self.path if self.fits_a_link else "/explore")
