"""The two drawings. They are SVG, so that each node takes the keyboard's focus and each label is a text node."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypedDict

from nicegui import ui

_COLOURS = 10


class Dot(TypedDict, total=False):
    id: str
    label: str
    detail: str
    colour: int
    # Whether it has more to show.
    more: bool
    lat: float
    lon: float


class Line(TypedDict):
    start: str
    end: str
    label: str
    # It is dashed, and is labelled only while one of its ends is pointed at or selected.
    faint: bool


def colours_of(entities: Iterable[str]) -> dict[str, int]:
    return {name: position % _COLOURS for position, name in enumerate(entities)}


class Drawing(ui.element):
    def __init__(self, on_pick: Callable[[str], Any]) -> None:
        super().__init__()
        self.props.update(nodes=[], selected=[])
        self.on("pick", lambda event: on_pick(event.args))

    def select(self, ids: Iterable[str]) -> None:
        self.props["selected"] = list(ids)


class Network(Drawing, component="assets/network.js"):
    def __init__(self, shape: Literal["box", "dot"], on_pick: Callable[[str], Any]) -> None:
        super().__init__(on_pick)
        self.props.update(shape=shape, edges=[])

    def draw(self, nodes: Sequence[Dot], edges: Sequence[Line]) -> None:
        self.props.update(nodes=list(nodes), edges=list(edges))


class PlaceMap(Drawing, component="assets/places.js"):
    def draw(self, nodes: Sequence[Dot]) -> None:
        self.props["nodes"] = list(nodes)
