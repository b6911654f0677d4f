"""One card, with its Staging side and its Graph side."""

from collections.abc import Callable, Iterable
from typing import Any

from nicegui import ui

from knotary.v1.build_pb2 import Card, Scope
from knotary.v1.model_pb2 import EntityDescription
from knotary_console.building import cards
from knotary_console.widgets import box, button, named, text, titled


class CardView(ui.element):
    def __init__(
        self,
        card: Card,
        entity: EntityDescription,
        *,
        on_change: Callable[[], None],
        on_add: Callable[[Iterable[str]], None],
        on_remove: Callable[[], None],
    ) -> None:
        super().__init__("section")
        self._card, self._entity, self._on_change = card, entity, on_change
        with named(self.classes("card build-card"), entity.name):
            with box("line top"):
                titled("h2", entity.name)
                text("link entity" if entity.link else "from documents" if entity.extracted else "", "muted grow")
                add = button("Add related", lambda: on_add(entity.related), icon="add", kind="quiet")
                add.set_enabled(bool(entity.related))
                button(f"Remove {entity.name}", on_remove, icon="close", kind="icon")
            with named(box("side").props("role=group"), "Staging"):
                self._staging_side()
            with named(box("side").props("role=group"), "Graph"):
                self._graph_side()
        self._settle()

    def _staging_side(self) -> None:
        card, entity = self._card, self._entity
        titled("h3", "Staging")
        choice = cards.NO_IMPORT if card.no_import else card.mode
        modes = cards.mode_choices(filter(None, [*entity.modes, card.mode]))
        self._edits(ui.select(modes, label="Import mode", value=choice), lambda mode: cards.set_mode(card, mode))
        self._imports = self._several("Select configuration", [one.id for one in entity.imports], card.imports)
        with box("line"):
            self._switch("Clear", "clear_staging", "Empty its staged rows first")
            self._distinct = self._switch("Distinct", "distinct", "Count equal rows as one. Not for pushed sources")

    def _graph_side(self) -> None:
        card = self._card
        titled("h3", "Graph")
        self._scope = ui.select(cards.SCOPES, label="Relationship scope", value=card.scope)
        self._edits(self._scope, lambda scope: cards.set_scope(card, scope))
        with self._scope.add_slot("append"):
            self._badge = text("", "badge")
        self._relationships = self._several("Select relationships", self._entity.relationships, card.relationships)
        with box("line"):
            self._clear = self._switch("Clear", "clear_graph", "Remove its nodes and their edges first")
            process = ui.checkbox("Process", value=not card.no_process).props('title="Write its rows over its nodes"')
            self._edits(process, lambda on: setattr(card, "no_process", not on))
            since = card.since.ToDatetime().isoformat(timespec="minutes") if card.HasField("since") else ""
            self._since = time_field(since)
            self._edits(self._since, lambda written: cards.set_since(card, written))

    def _several(self, label: str, known: Iterable[str], chosen: Any) -> ui.select:
        """A field for choosing several names. One that the model has since lost stays, for the builder to refuse."""
        options = list(dict.fromkeys([*known, *chosen]))
        select = ui.select(options, label=label, value=list(chosen), multiple=True).props("use-chips")
        self._edits(select, lambda names: chosen.__setitem__(slice(None), names))
        return select

    def _switch(self, label: str, field: str, meaning: str) -> ui.checkbox:
        checkbox = ui.checkbox(label, value=getattr(self._card, field))
        checkbox.props["title"] = meaning
        self._edits(checkbox, lambda on: setattr(self._card, field, on))
        return checkbox

    def _edits(self, control: ui.select | ui.checkbox | ui.input, apply: Callable[[Any], None]) -> None:
        def changed() -> None:
            apply(control.value)
            self._settle()
            self._on_change()

        control.on_value_change(changed)

    def _settle(self) -> None:
        """Turns off the controls that the others leave without a meaning."""
        card, processed = self._card, not self._card.no_process
        self._imports.set_value(list(card.imports))
        self._imports.set_enabled(bool(card.mode))
        self._distinct.set_enabled(distinct := cards.takes_distinct(card, self._entity))
        self._distinct.set_value(card.distinct and distinct)
        self._relationships.set_value(list(card.relationships))
        self._relationships.set_enabled(processed and card.scope == Scope.SCOPE_SELECTED)
        for control in (self._scope, self._clear, self._since):
            control.set_enabled(processed)
        covered = cards.in_scope(card, self._entity) if processed else []
        self._badge.set_text(f"{len(covered)} rel")
        self._badge.props["title"] = ", ".join(covered)


def time_field(value: str = "") -> ui.input:
    field = ui.input("Date/Time (UTC)", value=value).classes("grow")
    return field.props('type=datetime-local stack-label max=9999-12-31T23:59 title="Process only rows imported later"')
