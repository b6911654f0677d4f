"""What the parts of the page share: one snapshot, and what is shown of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from knotary.v1.graph_pb2 import GetSchemaResponse
from knotary.v1.node_pb2 import GetNodeRequest, Node
from knotary_console.api import Api
from knotary_console.drawings import colours_of
from knotary_console.explore.exploration import Exploration
from knotary_console.nodes import NodeId
from knotary_console.widgets import box, text


@dataclass(frozen=True)
class Reading:
    api: Api
    schema: GetSchemaResponse
    shown: Exploration
    # Adds a node to the graph, and selects it.
    choose: Callable[[NodeId], None]

    @property
    def snapshot(self) -> int:
        """The page's snapshot. Every call names it, so that a swap never mixes two graphs in one drawing."""
        return self.schema.snapshot

    @cached_property
    def colours(self) -> dict[str, str]:
        return colours_of(one.name for one in self.schema.entities)

    @cached_property
    def document_entity(self) -> str:
        return next((one.name for one in self.schema.entities if one.naming.extracted == "Document"), "")

    @property
    def shown_entities(self) -> list[str]:
        return [name for name in self.colours if name not in self.shown.hidden]

    async def node(self, node: NodeId) -> Node:
        request = GetNodeRequest(snapshot=self.snapshot, entity=node.entity, key=node.key)
        return (await self.api.call(self.api.graph.GetNode, request)).node

    def colour_style(self, entity: str) -> str:
        return f"--colour: {self.colours[entity]}"

    def swatch(self, entity: str) -> None:
        box("swatch").style(self.colour_style(entity))

    def offer(self, node: NodeId, name: str) -> None:
        with box("choice", "button").on("click", partial(self.choose, node)):
            self.swatch(node.entity)
            with box("grow"):
                text(name, "strong clip")
                text(f"{node.entity} · {node.key_text}", "muted clip")
