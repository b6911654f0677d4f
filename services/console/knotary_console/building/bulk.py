"""Sets some parameters of many cards at once."""

from collections.abc import Callable, Mapping
from typing import Any

from nicegui import ui

from knotary.errors import counted, listed
from knotary.v1.build_pb2 import Card, Scope
from knotary.v1.model_pb2 import EntityDescription
from knotary.v1.record_pb2 import ImportMode
from knotary_console.building import cards
from knotary_console.building.card_view import time_field
from knotary_console.widgets import box, button, dialog, named, text, titled

_ON_OFF = {True: "On", False: "Off"}
_SCOPES = {scope: name for scope, name in cards.SCOPES.items() if scope != Scope.SCOPE_SELECTED}


class BulkDialog:
    def __init__(
        self, queued: Mapping[str, Card], entities: Mapping[str, EntityDescription], on_set: Callable[[], None]
    ) -> None:
        self._queued, self._entities, self._on_set = queued, entities, on_set
        with dialog("Bulk set parameters", "medium") as self._dialog:
            text("Only what you choose here is changed. An empty parameter stays as each card has it.", "muted")
            self._picked = ui.select(list(queued), label="Entities", value=list(queued), multiple=True, clearable=True)
            self._picked.props("use-chips").classes("many-chips")
            with box("halves"):
                with named(box("stack").props("role=group"), "Staging"):
                    titled("h3", "Staging")
                    self._mode = _choice("Import mode", cards.mode_choices(filter(None, ImportMode.values())))
                    self._clear_staging = _choice("Clear", _ON_OFF)
                    self._distinct = _choice("Distinct", _ON_OFF)
                with named(box("stack").props("role=group"), "Graph"):
                    titled("h3", "Graph")
                    self._scope = _choice("Relationship scope", _SCOPES)
                    self._clear_graph = _choice("Clear", _ON_OFF)
                    self._process = _choice("Process", _ON_OFF)
                    self._since = time_field()
                    self._no_since = ui.checkbox("Remove Date/Time")
                    self._no_since.on_value_change(lambda event: self._since.set_enabled(not event.value))
            with box("line end"):
                button("Cancel", self._dialog.close)
                set_button = button("Set", self._set, kind="primary")
            self._picked.on_value_change(lambda event: set_button.set_enabled(bool(event.value)))

    def _set(self) -> None:
        names = self._picked.value
        passed_over = [note for name in names for note in self._apply(self._queued[name], self._entities[name])]
        self._dialog.close()
        self._on_set()
        rest = f" These do not apply, and were left: {listed(passed_over, 6)}." if passed_over else ""
        ui.notify(f"Set on {counted(len(names), 'card')}.{rest}", multi_line=bool(rest))

    def _apply(self, card: Card, entity: EntityDescription) -> list[str]:
        """Sets the chosen parameters on one card, and returns those that its entity cannot take."""
        passed_over = []
        if self._no_since.value or self._since.value:
            cards.set_since(card, None if self._no_since.value else self._since.value)
        if self._mode.value in cards.mode_choices(entity.modes):
            cards.set_mode(card, self._mode.value)
        elif self._mode.value is not None:
            passed_over.append(f"the mode of {entity.name}")
        if self._scope.value is not None:
            cards.set_scope(card, self._scope.value)
        if self._process.value is not None:
            card.no_process = not self._process.value
        switches = {"clear_staging": self._clear_staging, "distinct": self._distinct, "clear_graph": self._clear_graph}
        for field, control in switches.items():
            if control.value is not None:
                setattr(card, field, control.value)
        if card.distinct and not cards.takes_distinct(card, entity):
            card.distinct = False
            passed_over.append(f"Distinct of {entity.name}")
        return passed_over


def _choice(label: str, options: dict[Any, str]) -> ui.select:
    return ui.select(options, label=label, clearable=True)
