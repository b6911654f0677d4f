"""A model as any reader may see it: names and what follows from them, but no path, URL or query."""

from knotary.model.cards import pin_cards
from knotary.model.model import Model
from knotary.v1.build_pb2 import BuildOrder, Card, Scope
from knotary.v1.model_pb2 import DescribeModelResponse, EntityDescription
from knotary.v1.record_pb2 import ImportMode, PinnedCard

_MODES = [mode for mode in ImportMode.values() if mode]


def describe(model: Model) -> DescribeModelResponse:
    described = DescribeModelResponse(entities=(_entity(model, name) for name in model.entities))
    for route in model.routes:
        described.relationships.add(
            name=route.relationship,
            from_entity=route.start,
            to_entity=route.end,
            through=route.through or "",
            written=route.relationship in model.file.relationships,
        )
    return described


def _entity(model: Model, name: str) -> EntityDescription:
    """Describes an entity. It pins trial cards, so that what a client shows is what a build would do."""

    def pinned(scope: Scope.ValueType, *, related: bool = False) -> list[PinnedCard]:
        return pin_cards(model, BuildOrder(cards=[Card(entity=name, scope=scope)], related=related))

    own, *others = pinned(Scope.SCOPE_ALL, related=True)
    extracted = name in model.extracted.values()
    entity = EntityDescription(
        name=name,
        key=model.entities[name].key,
        link=name in model.links,
        extracted=extracted,
        modes=[ImportMode.IMPORT_MODE_PRESERVING_MERGE] if extracted else _MODES,
        relationships=own.relationships,
        incoming=pinned(Scope.SCOPE_INCOMING)[0].relationships,
        outgoing=pinned(Scope.SCOPE_OUTGOING)[0].relationships,
        related=[card.entity for card in others],
    )
    for spelt in reversed(model.spelling(name).values()):
        entity.properties.add(name=spelt, type=model.known_type(name, spelt) or "")
    for run in own.imports:
        entity.imports.add(id=run.id, source=run.source, mode=run.mode, pushed=model.file.sources[run.source].push)
    return entity
