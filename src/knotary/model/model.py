"""A model that has been checked, and what follows from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from knotary.model.entities import Entity
from knotary.model.extraction import ExtractedKind
from knotary.model.model_file import ModelFile
from knotary.model.names import fold
from knotary.model.relationships import End
from knotary.model.yaml_tree import Place, YamlTree

EXTRACTED_PROPERTIES: dict[ExtractedKind, dict[str, str]] = {
    "Document": {"id": "text", "name": "text", "date": "timestamp", "text": "text"},
    "Person": {"id": "text", "name": "text", "email": "text"},
    "Organisation": {"id": "text", "name": "text", "domain": "text"},
}
EXTRACTED_EDGES: dict[str, tuple[ExtractedKind, ExtractedKind]] = {
    "SENT": ("Person", "Document"),
    "SENT_TO": ("Document", "Person"),
    "REPLY_TO": ("Document", "Document"),
    "MEMBER_OF": ("Person", "Organisation"),
}
MENTIONS = "MENTIONS"


class PropertyUse(NamedTuple):
    """A place where the model names a property."""

    entity: str
    name: str
    place: Place


class Route(NamedTuple):
    """The edges of one relationship between two entities. MENTIONS has one route for each dictionary."""

    relationship: str
    label: str
    start: str
    end: str
    through: str | None = None


@dataclass(frozen=True)
class Model:
    file: ModelFile
    tree: YamlTree

    @cached_property
    def extracted(self) -> dict[ExtractedKind, str]:
        """The name of each entity that extraction adds."""
        extraction = self.file.extraction
        return {kind: extraction.names.get(kind, kind) for kind in EXTRACTED_PROPERTIES} if extraction else {}

    @cached_property
    def entities(self) -> dict[str, Entity]:
        """The model's own entities, then those that extraction adds."""
        return self.file.entities | {
            name: Entity.model_construct(key=["id"], name=["name"], types=EXTRACTED_PROPERTIES[kind])
            for kind, name in self.extracted.items()
        }

    @cached_property
    def links(self) -> set[str]:
        return {relationship.through for relationship in self.file.relationships.values() if relationship.through}

    @cached_property
    def routes(self) -> list[Route]:
        routes = [
            Route(name, one.label or name, one.start.entity, one.end.entity, one.through)
            for name, one in self.file.relationships.items()
        ]
        if extraction := self.file.extraction:
            names = self.extracted
            routes += [Route(edge, edge, names[start], names[end]) for edge, (start, end) in EXTRACTED_EDGES.items()]
            routes += [Route(MENTIONS, MENTIONS, names["Document"], e) for e in dict.fromkeys(extraction.dictionaries)]
        return routes

    @cached_property
    def property_uses(self) -> list[PropertyUse]:
        return list(self._property_uses())

    def joined_by(self, end: End) -> list[str]:
        return end.by or self.entities[end.entity].key

    def known_type(self, entity: str, name: str) -> str | None:
        """None if only the source can tell."""
        definition = self.entities[entity]
        sources = (self.file.sources.get(one.source) for one in definition.all_imports.values())
        open_ended = any(source and source.has_own_types for source in sources) or definition.computes(name)
        return None if open_ended and fold(name) not in map(fold, definition.types) else definition.type_of(name)

    def spelling(self, entity: str) -> dict[str, str]:
        """The model's first spelling of each property that it names, by folded name."""
        uses = [use.name for use in self.property_uses if use.entity == entity]
        if entity in self.extracted.values():
            uses = list(self.entities[entity].types)
        return {fold(name): name for name in reversed(uses)}

    def _property_uses(self) -> Iterator[PropertyUse]:
        for name, entity in self.file.entities.items():
            for position, one in enumerate(entity.all_imports.values()):
                for column in one.columns or ():
                    yield PropertyUse(name, column, ("entities", name, "imports", position, "columns", column))
            for option in ("key", "name", "aliases"):
                for position, used in enumerate(getattr(entity, option)):
                    yield PropertyUse(name, used, ("entities", name, option, position))
            for typed in entity.types:
                yield PropertyUse(name, typed, ("entities", name, "types", typed))
            for part, used in entity.context or ():
                if used:
                    yield PropertyUse(name, used, ("entities", name, "context", part))
        for name, relationship in self.file.relationships.items():
            for side, end in relationship.ends.items():
                for used in end.by:
                    yield PropertyUse(end.entity, used, ("relationships", name, side, "by"))
                for used in end.via:
                    yield PropertyUse(relationship.through or "", used, ("relationships", name, side, "via"))
