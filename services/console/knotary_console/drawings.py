"""The two drawings. They are SVG, so that each node takes the keyboard's focus and each label is a text node."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from typing import Any, Literal, NotRequired, TypedDict

from nicegui import ui

_COLOURS = "#1a9c8c #4f7fe0 #d9892b #9a67d8 #d9597c #6ba33a #2ba3cf #b0764f #bfa21f #7886a3".split()  # noqa: SIM905
# Later entities get colours that are darker or lighter than those, each this far round the wheel from the last.
_LIGHTNESSES, _GOLDEN_ANGLE = (0.5, 0.8), 137.5


class Dot(TypedDict, total=False):
    id: str
    label: str
    detail: str
    # A CSS colour. A link entity has none.
    colour: str
    # Whether it has more to show.
    more: bool
    lat: float
    lon: float


class Line(TypedDict):
    # If it has one, it can be picked.
    id: NotRequired[str]
    start: str
    end: str
    label: str
    # It is dashed, and is labelled only while one of its ends is pointed at or selected.
    faint: bool


def colours_of(entities: Iterable[str]) -> dict[str, str]:
    more = (f"oklch({_LIGHTNESSES[n % 2]} 0.15 {n * _GOLDEN_ANGLE % 360 + 20})" for n in count())
    return dict(zip(entities, chain(_COLOURS, more), strict=False))


class Drawing(ui.element):
    def __init__(self, on_pick: Callable[[str], Any]) -> None:
        super().__init__()
        self.props.update(nodes=[], selected=[])
        self.on("pick", lambda event: on_pick(event.args))

    def select(self, ids: Iterable[str]) -> None:
        self.props["selected"] = list(ids)


class Network(Drawing, component="assets/network.js"):
    """It also has the event `pick-edge`, with the id of a line."""

    def __init__(self, shape: Literal["box", "dot"], on_pick: Callable[[str], Any]) -> None:
        super().__init__(on_pick)
        self.props.update(shape=shape, edges=[])

    def draw(self, nodes: Sequence[Dot], edges: Sequence[Line]) -> None:
        self.props.update(nodes=list(nodes), edges=list(edges))


class PlaceMap(Drawing, component="assets/places.js"):
    def draw(self, nodes: Sequence[Dot]) -> None:
        self.props["nodes"] = list(nodes)
