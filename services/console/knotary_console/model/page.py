"""The canvas of entities and relationships."""

from functools import partial
from itertools import pairwise
from urllib.parse import urlencode

from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.errors import BadModelError, NoSnapshotError, counted
from knotary.v1.build_pb2 import BuildSummary, EntitySummary, GetStatusRequest
from knotary.v1.graph_pb2 import GetSchemaRequest, GetSchemaResponse
from knotary.v1.model_pb2 import DescribeModelRequest, DescribeModelResponse, EntityDescription
from knotary_console.advice import problem
from knotary_console.api import Api
from knotary_console.drawings import Dot, Line, Network, colours_of
from knotary_console.model.panel import EdgeCounts, show_entity
from knotary_console.region import Region
from knotary_console.widgets import box, button, empty, header, link, named
from knotary_console.wording import NOT_BUILT, time_text

# What was typed, unless the arrow keys have picked an option.
_TYPED = "({target}) => target.getAttribute('aria-activedescendant') || emit(target.value)"


async def model_page(api: Api, query: QueryParams) -> None:
    summary = (await api.call(api.builds.GetStatus, GetStatusRequest())).summary
    with header("Model", _standing(summary)):
        actions = box("line")
    if api.caller.may_build:
        with actions:
            link("Edit YAML", "/model/edit", icon="o_edit_note", classes="button")
    try:
        model = await api.call(api.builds.DescribeModel, DescribeModelRequest())
    except BadModelError as error:
        problem(str(error))
        return
    try:
        schema = await api.call(api.graph.GetSchema, GetSchemaRequest())
    except NoSnapshotError:
        schema = GetSchemaResponse()
    _Canvas(api, model, summary, schema, actions)


class _Canvas:
    def __init__(
        self,
        api: Api,
        model: DescribeModelResponse,
        summary: BuildSummary,
        schema: GetSchemaResponse,
        actions: ui.element,
    ) -> None:
        self._api, self._entities = api, {one.name: one for one in model.entities}
        self._totals = {name: EntitySummary() for name in self._entities} | {one.name: one for one in summary.entities}
        built = {one.name for one in summary.relationships if not one.never_built}
        self._edges: EdgeCounts = {
            (one.name, one.from_entity, one.to_entity): one.edges for one in schema.relationships if one.name in built
        }
        self._model, self._selected = model, list[str]()
        with actions:
            self._clear = button("Clear selection", lambda: self._select([]), kind="quiet").move(target_index=0)
            self._build = button("Build Selected", self._build_selected, icon="o_construction", kind="primary")
            if not api.caller.may_build:
                self._build.delete()
        with box("split fill"):
            with box("card canvas"):
                self._network = Network("box", self._toggle)
                finder = ui.select(list(self._entities), label="Find an entity", with_input=True).classes("finder")
                finder.on_value_change(lambda event: self._find(finder, event.value))
                finder.on("keydown.enter", lambda event: self._find_typed(finder, event.args), js_handler=_TYPED)
            self._panel = Region("card stack panel")
            named(self._panel, "Entity").props("role=complementary")
        colours = colours_of(name for name, entity in self._entities.items() if not entity.link)
        self._network.draw(
            [self._dot(one, colours) for one in model.entities], self._lines(built=bool(schema.snapshot))
        )
        self._select([])

    def _dot(self, entity: EntityDescription, colours: dict[str, str]) -> Dot:
        totals = self._totals[entity.name]
        detail = counted(totals.staged, "link row") if entity.link else counted(totals.nodes, "node")
        return Dot(id=entity.name, label=entity.name, detail=detail, colour=colours.get(entity.name, ""))

    def _lines(self, *, built: bool) -> list[Line]:
        lines = []
        for one in self._model.relationships:
            edges = self._edges.get((one.name, one.from_entity, one.to_entity))
            # Extraction could join almost any pair. Once there is a graph, only those that it did join are drawn.
            if one.written or edges or not built:
                stops = [one.from_entity, *filter(None, [one.through]), one.to_entity]
                label = f"{one.name} · {NOT_BUILT if edges is None else f'{edges:,}'}"
                lines += [Line(start=a, end=b, label=label, faint=not one.written) for a, b in pairwise(stops)]
        return lines

    def _toggle(self, name: str) -> None:
        others = [one for one in self._selected if one != name]
        self._select(others if name in self._selected else [*others, name])

    def _find(self, finder: ui.select, name: str | None) -> None:
        if name:
            self._select([*(one for one in self._selected if one != name), name])
            self._network.run_method("reveal", name)
            finder.set_value(None)

    def _find_typed(self, finder: ui.select, typed: str) -> None:
        matches = [name for name in self._entities if typed.casefold() in name.casefold()]
        matches = [name for name in matches if name.casefold() == typed.casefold()] or matches
        if typed and len(matches) == 1:
            finder.run_method("hidePopup")
            finder.run_method("updateInputValue", "")
            self._find(finder, matches[0])

    def _select(self, names: list[str]) -> None:
        self._selected = names
        self._network.select(names)
        self._clear.set_visibility(bool(names))
        if self._api.caller.may_build:
            self._build.set_enabled(bool(names))
            self._build.set_text(f"Build Selected ({len(names)})" if names else "Build Selected")
        if names:
            entity = self._entities[names[-1]]
            self._panel.show(
                partial(show_entity, self._api, entity, self._totals[entity.name], self._model, self._edges)
            )
        else:
            self._panel.show(_invite)

    def _build_selected(self) -> None:
        ui.navigate.to(f"/build?{urlencode({'entity': self._selected}, doseq=True)}")


async def _invite() -> None:
    empty("o_ads_click", "Select an entity", "Its key, properties, imports and staged rows appear here.")


def _standing(summary: BuildSummary) -> str:
    if not summary.snapshot:
        return "There is no graph yet. Select entities, and build them."
    nodes, edges = sum(one.nodes for one in summary.entities), sum(one.edges for one in summary.relationships)
    return (
        f"Snapshot {summary.snapshot} · {counted(nodes, 'node')} · {counted(edges, 'edge')} · {time_text(summary.time)}"
    )
