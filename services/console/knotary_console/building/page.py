"""The Available list, the cards, and what can be done with them."""

from collections.abc import Iterable
from functools import partial

from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.errors import WrongRoleError, counted
from knotary.v1.build_pb2 import BuildOrder, CancelJobRequest, Card, Job, Scope
from knotary.v1.model_pb2 import DescribeModelRequest, DescribeModelResponse
from knotary_console.api import Api
from knotary_console.building.bulk import BulkDialog
from knotary_console.building.card_view import CardView
from knotary_console.building.cards import recall_cards, remember_cards
from knotary_console.building.saving import ask_for_workflow
from knotary_console.jobs.progress import follow_job, job_path
from knotary_console.region import Region
from knotary_console.widgets import box, button, confirmed, dialog, empty, header, link, named, text, titled

# A card has a dozen controls, and the browser redraws them all at each change.
_CARDS_PER_PAGE = 20


async def build_page(api: Api, query: QueryParams) -> None:
    if not api.caller.may_build:
        raise WrongRoleError("This token cannot build. That needs the role builder.")
    _BuildPage(api, await api.call(api.builds.DescribeModel, DescribeModelRequest()), query.getlist("entity"))


class _BuildPage:
    def __init__(self, api: Api, model: DescribeModelResponse, selected: list[str]) -> None:
        self._api, self._entities = api, {one.name: one for one in model.entities}
        self._cards = {card.entity: card for card in recall_cards()}
        self._views: dict[str, CardView] = {}
        with header("Build") as self._count:
            link("Back to Model", "/", icon="arrow_back", classes="button")
            self._card_actions = [
                button("Preview", self._preview, icon="o_visibility"),
                button("Run build", self._run, icon="play_arrow", kind="primary"),
            ]
        self._queued_notice = box("notice good line").props("role=status").set_visibility(False)
        with box("split left fill"):
            self._available()
            with box("stack"):
                self._toolbar()
                with box("stack scrolls"):
                    self._none = empty(
                        "o_style", "No entity is queued", "Tick entities at the left to give each a card."
                    )
                    self._list = box("stack")
                self._pages = ui.pagination(1, 1, direction_links=True, value=1, on_change=self._draw_cards)
        self._add(selected)
        ui.navigate.history.replace("/build")

    def _available(self) -> None:
        with named(box("card stack panel", "section"), "Available"):
            titled("h2", "Available")
            ui.input("Search entities", on_change=lambda event: self._filter(event.value or "")).props("clearable")
            with box("line tight"):
                button(
                    "Select all", lambda: self._add(n for n, one in self._ticks.items() if one.visible), kind="quiet"
                )
                button("Clear selection", lambda: self._queue([]), kind="quiet")
            with box("stack scrolls ticks"):
                self._ticks = {
                    name: ui.checkbox(name, on_change=partial(self._ticked, name)) for name in self._entities
                }
                self._no_match = text("No entity has that in its name.", "muted").set_visibility(False)

    def _toolbar(self) -> None:
        with box("line"):
            self._card_actions += [
                button(
                    "Bulk set parameters", lambda: BulkDialog(self._cards, self._entities, self._redraw), icon="tune"
                ),
                button("Save as workflow", lambda: ask_for_workflow(self._api), icon="o_event_repeat"),
            ]
            box("grow")
            button("Clear entire graph", self._clear_graph, icon="o_delete_sweep").classes("warns")

    def _filter(self, words: str) -> None:
        for name, tick in self._ticks.items():
            tick.set_visibility(words.strip().casefold() in name.casefold())
        self._no_match.set_visibility(not any(tick.visible for tick in self._ticks.values()))

    def _ticked(self, name: str) -> None:
        if self._ticks[name].value and name not in self._cards:
            self._add([name])
        elif not self._ticks[name].value and name in self._cards:
            self._remove(name)

    def _add(self, names: Iterable[str]) -> None:
        self._queue([*self._cards, *names])

    def _remove(self, name: str) -> None:
        self._queue(one for one in self._cards if one != name)

    def _queue(self, names: Iterable[str]) -> None:
        self._cards = {
            name: self._cards.get(name, Card(entity=name, scope=Scope.SCOPE_ALL))
            for name in names
            if name in self._entities
        }
        self._remember()
        for name, tick in self._ticks.items():
            tick.set_value(name in self._cards)
        for action in self._card_actions:
            action.set_enabled(bool(self._cards))
        self._count.set_text(f"{counted(len(self._cards), 'entity', 'entities')} queued")
        self._none.set_visibility(not self._cards)
        self._pages.max = max(1, -(-len(self._cards) // _CARDS_PER_PAGE))
        self._pages.set_visibility(self._pages.max > 1)
        self._pages.set_value(min(self._pages.value or 1, self._pages.max))
        self._draw_cards()

    def _draw_cards(self) -> None:
        first = ((self._pages.value or 1) - 1) * _CARDS_PER_PAGE
        shown = list(self._cards)[first : first + _CARDS_PER_PAGE]
        for name in self._views.keys() - shown:
            self._views.pop(name).delete()
        for position, name in enumerate(shown):
            if name not in self._views:
                with self._list:
                    self._views[name] = CardView(
                        self._cards[name],
                        self._entities[name],
                        on_change=self._remember,
                        on_add=self._add,
                        on_remove=partial(self._remove, name),
                    ).move(target_index=position)

    def _redraw(self) -> None:
        self._list.clear()
        self._views.clear()
        self._draw_cards()
        self._remember()

    def _remember(self) -> None:
        remember_cards(self._cards.values())

    async def _preview(self) -> None:
        job = await self._api.start(BuildOrder(cards=self._cards.values(), plan=True))

        async def closed() -> None:
            if following.props.get("aria-busy"):  # Nobody waits for the plan now, and it would hold up the queue.
                await self._api.call(self._api.builds.CancelJob, CancelJobRequest(id=job.id))

        with dialog("Preview", "wide") as previewing:
            text("What this build would do. Nothing is changed, and nothing is appended to the ledger.", "muted")
            following = Region("stack scrolls")
            following.show(partial(follow_job, self._api, job.id))
            with box("line end"):
                button("Close", previewing.close)
        previewing.on_value_change(closed)

    async def _run(self) -> None:
        job = await self._api.start(BuildOrder(cards=self._cards.values()))
        self._say_queued(f"The build of {counted(len(job.order.cards), 'entity', 'entities')} is queued.", job)

    async def _clear_graph(self) -> None:
        consequence = "Readers will see an empty graph. Staging and the ledger stay, and a rollback brings it back."
        if await confirmed("Clear the entire graph?", consequence, "Clear graph"):
            job = await self._api.start(BuildOrder(clear_entire_graph=True))
            self._say_queued("The clearing of the graph is queued.", job)

    def _say_queued(self, words: str, job: Job) -> None:
        self._queued_notice.clear()
        with self._queued_notice.set_visibility(True):
            text(words, "grow")
            link("View job", job_path(job.id), classes="button")
