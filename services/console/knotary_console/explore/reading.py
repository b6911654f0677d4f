"""What the parts of the page share: one snapshot, and one view of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from knotary.v1.graph_pb2 import GetSchemaResponse
from knotary_console.api import Api
from knotary_console.drawings import colours_of
from knotary_console.explore.view import NodeId, View
from knotary_console.widgets import box, text, titled


@dataclass(frozen=True)
class Reading:
    api: Api
    schema: GetSchemaResponse
    view: View

    @property
    def snapshot(self) -> int:
        """The page's snapshot. Every call names it, so that a swap never mixes two graphs in one drawing."""
        return self.schema.snapshot

    @cached_property
    def colours(self) -> dict[str, int]:
        return colours_of(one.name for one in self.schema.entities)

    @property
    def shown_entities(self) -> list[str]:
        return [name for name in self.colours if name not in self.view.hidden]

    def swatch(self, entity: str) -> None:
        box(f"swatch colour-{self.colours[entity]}")

    def offer(self, node: NodeId, name: str, on_choice: Callable[[NodeId], Any]) -> None:
        with box("choice", "button").on("click", partial(on_choice, node)):
            self.swatch(node.entity)
            with box("grow"):
                text(name, "strong clip")
                text(f"{node.entity} · {', '.join(node.parts)}", "muted clip")


def show_passage(words: str, start: int, end: int, source: str) -> None:
    with box("passage", "figure"):
        with box("", "blockquote"):
            titled("span", words[:start])
            titled("mark", words[start:end])
            titled("span", words[end:])
        titled("figcaption", source).classes("muted")
