"""The cards that a browser tab has queued. They last while it goes from page to page."""

from collections.abc import Iterable

from nicegui import app

from knotary.errors import BadRequestError, listed
from knotary.model.modes import name_of_mode
from knotary.model.workflows import parse_time
from knotary.v1.build_pb2 import BuildOrder, Card, Scope
from knotary.v1.model_pb2 import EntityDescription
from knotary.v1.record_pb2 import ImportMode
from knotary_console.wording import time_text

# The choices of Import mode are the modes, and these two.
OWN_MODES, NO_IMPORT = 0, -1
SCOPES = {
    Scope.SCOPE_ALL: "All",
    Scope.SCOPE_OUTGOING: "Outgoing",
    Scope.SCOPE_INCOMING: "Incoming",
    Scope.SCOPE_SELECTED: "Selected",
    Scope.SCOPE_NONE: "None",
}


def recall_cards() -> list[Card]:
    return list(BuildOrder.FromString(app.storage.tab.get("cards", b"")).cards)


def remember_cards(cards: Iterable[Card]) -> None:
    app.storage.tab["cards"] = BuildOrder(cards=cards).SerializeToString()


def mode_choices(modes: Iterable[ImportMode.ValueType]) -> dict[int, str]:
    named: dict[int, str] = {mode: name_of_mode(mode).replace("-", " ").capitalize() for mode in modes}
    return {OWN_MODES: "As in the model", NO_IMPORT: "No import", **named}


def card_text(card: Card) -> str:
    """A card's entity, and those of its parameters that are not the usual ones."""
    parameters = [
        card.mode and name_of_mode(card.mode),
        card.imports and f"imports {listed(card.imports)}",
        card.no_import and "no import",
        card.clear_staging and "clears staging",
        card.distinct and "distinct",
        card.relationships and f"relationships {listed(card.relationships)}",
        card.scope > Scope.SCOPE_ALL and not card.relationships and f"relationships: {SCOPES[card.scope].lower()}",
        card.clear_graph and "clears its nodes",
        card.no_process and "not processed",
        card.HasField("since") and f"rows after {time_text(card.since)}",
    ]
    unusual = "; ".join(str(one) for one in parameters if one)
    return f"{card.entity} ({unusual})" if unusual else card.entity


def set_mode(card: Card, choice: int) -> None:
    card.mode, card.no_import = ImportMode.ValueType(max(choice, OWN_MODES)), choice == NO_IMPORT
    if not card.mode:
        del card.imports[:]


def set_scope(card: Card, scope: Scope.ValueType) -> None:
    card.scope = scope
    if scope != Scope.SCOPE_SELECTED:
        del card.relationships[:]


def set_since(card: Card, written: str | None) -> None:
    card.ClearField("since")
    try:
        if written:
            card.since.FromDatetime(parse_time(written))
    except ValueError as error:
        raise BadRequestError(str(error)) from None


def takes_distinct(card: Card, entity: EntityDescription) -> bool:
    chosen = [one for one in entity.imports if one.id in card.imports] or entity.imports
    return not (card.no_import or entity.extracted or all(one.pushed for one in chosen))


def in_scope(card: Card, entity: EntityDescription) -> list[str]:
    by_scope = {
        Scope.SCOPE_ALL: entity.relationships,
        Scope.SCOPE_INCOMING: entity.incoming,
        Scope.SCOPE_OUTGOING: entity.outgoing,
    }
    return list(by_scope.get(card.scope, card.relationships))
