"""From what a user asked for to the cards that a build pins."""

from collections.abc import Collection, Sequence

from knotary.errors import BadRequestError, suggest
from knotary.model.model import Model, Route
from knotary.model.modes import mode_named
from knotary.v1.build_pb2 import BuildOrder, Card, Scope
from knotary.v1.record_pb2 import ImportMode, ImportRun, PinnedCard

_ADDING_MODES = (ImportMode.IMPORT_MODE_UNSPECIFIED, ImportMode.IMPORT_MODE_PRESERVING_MERGE)
_NEVER_ADDING_MODES = (ImportMode.IMPORT_MODE_UPDATE, ImportMode.IMPORT_MODE_DELETE)


def pin_cards(model: Model, order: BuildOrder) -> list[PinnedCard]:
    cards = _named_cards(model, order) if order.cards else _every_card(model, order.every)
    pinned = [_pin(model, card) for card in cards]
    covered = {name for card in pinned for name in card.relationships}
    for name in {name for card in cards for name in card.relationships} - covered:
        known = {route.relationship for card in cards for route in model.routes_of(card.entity)}
        raise BadRequestError(f"No entity of this build has a relationship {name!r}.{suggest(name, sorted(known))}")
    return pinned


def with_restaging(model: Model, cards: Sequence[PinnedCard], sources: Collection[str]) -> list[PinnedCard]:
    """Adds cards for the entities that some sources feed.

    What a retracted record fed is replaced by the next build, whatever that was asked to build.
    """
    if not sources:
        return list(cards)
    fed = [name for name in model.entities if any(run.source in sources for run in _runs(model, Card(entity=name)))]
    by_entity = {card.entity: PinnedCard.FromString(card.SerializeToString()) for card in cards}
    for name in fed:
        whole = _pin(model, Card(entity=name, no_import=True))
        card = by_entity.setdefault(name, whole)
        if name in model.links:  # It has no nodes, so its edges are what must be replaced.
            card.relationships[:] = list(whole.relationships)
    return list(by_entity.values())


def sources_of(model: Model, card: PinnedCard) -> list[str]:
    """What a card reads."""
    sources = [run.source for run in card.imports]
    return sources + (model.entities[card.entity].crosswalks if card.imports else [])


def _import_ids(model: Model, entity: str) -> list[str]:
    if model.file.extraction and entity in model.extracted.values():
        return list(dict.fromkeys(model.file.extraction.documents))
    return list(model.entities[entity].all_imports)


def _every_card(model: Model, template: Card) -> list[Card]:
    """The template for each entity, as far as it applies to that entity."""
    known = [name for entity in model.entities for name in _import_ids(model, entity)]
    for name in set(template.imports) - set(known):
        raise BadRequestError(f"There is no import {name!r}.{suggest(name, known)}")
    cards = []
    for entity in model.entities:
        card = Card()
        card.CopyFrom(template)
        card.entity = entity
        card.imports[:] = [name for name in template.imports if name in _import_ids(model, entity)]
        card.no_import |= bool(template.imports) and not card.imports
        if entity in model.extracted.values():
            card.no_import |= card.mode in _NEVER_ADDING_MODES
            card.ClearField("mode")
        cards.append(card)
    return cards


def _named_cards(model: Model, order: BuildOrder) -> list[Card]:
    cards: dict[str, Card] = {}
    for card in order.cards:
        if card.entity not in model.entities:
            raise BadRequestError(f"There is no entity {card.entity!r}.{suggest(card.entity, model.entities)}")
        if card.entity in cards:
            raise BadRequestError(f"{card.entity} has two cards.")
        cards[card.entity] = card

    def bring(entity: str, by: Card, scope: Scope.ValueType) -> None:
        # A mode or a Clear is never passed on to an entity that the user did not name.
        cards.setdefault(entity, Card(entity=entity, no_import=by.no_import, no_process=by.no_process, scope=scope))

    for card in order.cards if order.related else ():
        narrowed = card.relationships or card.scope not in (Scope.SCOPE_UNSPECIFIED, Scope.SCOPE_ALL)
        for route in model.routes_of(card.entity):
            for entity in (route.start, route.end):
                bring(entity, card, Scope.SCOPE_NONE if narrowed else Scope.SCOPE_ALL)
    for card in list(cards.values()):
        for route in model.routes_of(card.entity):
            if route.through:
                bring(route.through, card, Scope.SCOPE_NONE)
    return list(cards.values())


def _pin(model: Model, card: Card) -> PinnedCard:
    return PinnedCard(
        entity=card.entity,
        clear_staging=card.clear_staging,
        imports=_runs(model, card),
        process=not card.no_process,
        clear_graph=card.clear_graph,
        since=card.since if card.HasField("since") else None,
        relationships=dict.fromkeys(r.relationship for r in model.routes_of(card.entity) if _covers(card, r)),
    )


def _runs(model: Model, card: Card) -> list[ImportRun]:
    known = _import_ids(model, card.entity)
    if card.mode not in ImportMode.values():
        raise BadRequestError(f"There is no import mode {card.mode}.")
    for name in card.imports:
        if name not in known:
            raise BadRequestError(f"{card.entity} has no import {name!r}.{suggest(name, known)}")
    if card.no_import and card.imports:
        raise BadRequestError(f"The card of {card.entity} names imports, and also says to run none.")
    ids = [] if card.no_import else list(card.imports) or known
    if card.entity in model.extracted.values():
        if card.mode not in _ADDING_MODES:
            raise BadRequestError(f"{card.entity} comes from documents, which accumulate, so it takes no mode.")
        return [ImportRun(id=name, source=name, mode=ImportMode.IMPORT_MODE_PRESERVING_MERGE) for name in ids]
    imports = model.entities[card.entity].all_imports
    # A delete list has keys, not rows, so no card makes rows of it.
    modes = {name: (imports[name].mode != "delete" and card.mode) or mode_named(imports[name].mode) for name in ids}
    for name in ids if card.mode == ImportMode.IMPORT_MODE_MERGE else ():
        if modes[name] == card.mode and model.file.sources[imports[name].source].push:
            raise BadRequestError(
                f"The import {name} of {card.entity} is pushed, and a batch is never the whole table, so it cannot be"
                " merged. Name the other imports with --import."
            )
    return [
        ImportRun(
            id=name,
            source=imports[name].source,
            mode=modes[name],
            distinct=card.distinct,
        )
        for name in ids
    ]


def _covers(card: Card, route: Route) -> bool:
    if card.scope not in Scope.values():
        raise BadRequestError(f"There is no scope {card.scope}.")
    if card.relationships and card.scope not in (Scope.SCOPE_UNSPECIFIED, Scope.SCOPE_SELECTED):
        raise BadRequestError("A card takes either a scope or a list of relationships.")
    if card.relationships or card.scope == Scope.SCOPE_SELECTED:
        return route.relationship in card.relationships
    if card.scope == Scope.SCOPE_INCOMING:
        return route.end == card.entity
    if card.scope == Scope.SCOPE_OUTGOING:
        return route.start == card.entity
    return card.scope != Scope.SCOPE_NONE
