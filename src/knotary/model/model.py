"""A model that has been checked, and what follows from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from knotary.model.entities import Entity
from knotary.model.extraction import ExtractedKind
from knotary.model.model_file import ModelFile
from knotary.model.names import fold, property_name
from knotary.model.relationships import End, Relationship
from knotary.model.yaml_tree import Place, YamlTree

_EVIDENCE = {"names": "list", "documents": "integer", "first_seen": "timestamp", "last_seen": "timestamp"}
EXTRACTED_PROPERTIES: dict[ExtractedKind, dict[str, str]] = {
    "Document": {
        "id": "text",
        "name": "text",
        "title": "text",
        "format": "text",
        "date": "timestamp",
        "text": "text",
        "superseded": "boolean",
        "unread": "text",
    },
    "Person": {
        "id": "text",
        "name": "text",
        "email": "text",
        "basis": "text",
        "roles": "list",
        "phones": "list",
        **_EVIDENCE,
    },
    "Organisation": {"id": "text", "name": "text", "domain": "text", **_EVIDENCE},
    "Asset": {"id": "text", "name": "text", "kind": "text", **_EVIDENCE},
    "Event": {"id": "text", "name": "text", "kind": "text", "date": "timestamp", **_EVIDENCE},
}
# None stands for anything that a document can mention.
EXTRACTED_EDGES: dict[str, tuple[ExtractedKind, ExtractedKind | None]] = {
    "SENT": ("Person", "Document"),
    "SENT_TO": ("Document", "Person"),
    "REPLY_TO": ("Document", "Document"),
    "ATTACHED_TO": ("Document", "Document"),
    "SUPERSEDES": ("Document", "Document"),
    "MEMBER_OF": ("Person", "Organisation"),
    "NAMESAKE_OF": ("Person", "Person"),
    "MENTIONS": ("Document", None),
    "INVOLVES": ("Event", None),
}
ABOUT = "ABOUT"
BROADER = "BROADER"


class Identity(NamedTuple):
    """One entry of `identify`. An extracted node is the node of `entity` whose `theirs` equals its `ours`."""

    kind: ExtractedKind
    ours: str
    entity: str
    theirs: str
    place: Place


class PropertyUse(NamedTuple):
    """A place where the model names a property."""

    entity: str
    name: str
    place: Place


class Route(NamedTuple):
    """The edges of one relationship between two entities. Those that Knotary adds may have several."""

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
            name: Entity.model_construct(
                key=["id"],
                name=["name"],
                aliases=[] if kind == "Document" else ["names"],
                types=EXTRACTED_PROPERTIES[kind],
            )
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
        for name, entity in self.file.entities.items():
            if entity.taxonomy and entity.taxonomy.parent:
                routes.append(Route(BROADER, BROADER, name, name))
        if self.file.extraction:
            own = {name.casefold() for one in routes for name in (one.relationship, one.label)}
            own |= {name.casefold() for name in self.entities}
            for edge, (start, end) in EXTRACTED_EDGES.items():
                # Models of 0.1.0 were free to use these names, and must still replay.
                if edge in ("SUPERSEDES", "NAMESAKE_OF") and edge.casefold() in own:
                    continue
                ends = self._standing_for(end) if end else self._mentionable(but=start)
                routes += [Route(edge, edge, a, b) for a in self._standing_for(start) for b in ends]
            routes += [Route(ABOUT, ABOUT, self.extracted["Document"], name) for name in self.keyworded]
        return routes

    @cached_property
    def keyworded(self) -> list[str]:
        """The taxonomies that documents can be about."""
        return [name for name, entity in self.file.entities.items() if entity.taxonomy and entity.taxonomy.keywords]

    @cached_property
    def identities(self) -> list[Identity]:
        identities = []
        for found, targets in self.file.extraction.identify.items() if self.file.extraction else ():
            name, _, ours = found.partition(".")
            for entity, _, theirs in (target.partition(".") for target in targets):
                if (kind := self.kind_of(name)) and entity in self.file.entities:
                    theirs = property_name(theirs) or next(iter(self.file.entities[entity].key), "")
                    identities.append(Identity(kind, fold(ours), entity, theirs, ("extraction", "identify", found)))
        return identities

    def kind_of(self, name: str) -> ExtractedKind | None:
        """Which extracted entity a name means, if any.

        The model may call an extracted entity by its new name or by its usual one.
        """
        return next((kind for kind, called in self.extracted.items() if name in (called, kind)), None)

    def definition(self, route: Route) -> Relationship | None:
        """How the edges are joined, unless extraction finds them."""
        if route.relationship in self.file.relationships:
            return self.file.relationships[route.relationship]
        if route.relationship == BROADER and (taxonomy := self.entities[route.start].taxonomy):
            return Relationship.model_validate({"from": f"{route.start}.{taxonomy.parent}", "to": route.end})
        return None

    def _standing_for(self, kind: ExtractedKind) -> list[str]:
        return list(dict.fromkeys([self.extracted[kind], *(one.entity for one in self.identities if one.kind == kind)]))

    def _mentionable(self, but: ExtractedKind) -> list[str]:
        assert self.file.extraction
        found = [name for kind in self.extracted if kind not in ("Document", but) for name in self._standing_for(kind)]
        linked = [rule.links for rule in self.file.extraction.rules if rule.links]
        return list(dict.fromkeys([*found, *self.file.extraction.dictionaries, *linked]))

    @cached_property
    def _uses_by_entity(self) -> dict[str, list[PropertyUse]]:
        uses: dict[str, list[PropertyUse]] = {}
        for use in self._property_uses():
            uses.setdefault(use.entity, []).append(use)
        return uses

    @cached_property
    def _routes_by_entity(self) -> dict[str | None, list[Route]]:
        routes: dict[str | None, list[Route]] = {}
        for route in self.routes:
            for entity in {route.start, route.end, route.through}:
                routes.setdefault(entity, []).append(route)
        return routes

    def property_uses(self, entity: str) -> list[PropertyUse]:
        return self._uses_by_entity.get(entity, [])

    def routes_of(self, entity: str) -> list[Route]:
        """The routes that start at, end at or go through an entity."""
        return self._routes_by_entity.get(entity, [])

    def joined_by(self, end: End) -> list[str]:
        return end.by or self.entities[end.entity].key

    def required_properties(self, entity: str) -> list[str]:
        """What every file of an entity must give: its key or, for a link entity without one, what joins its ends."""
        vias = (use.name for use in self.property_uses(entity) if use.place[-1] == "via")
        return self.entities[entity].key or list(vias)

    def known_type(self, entity: str, name: str) -> str | None:
        """A property's type as the model gives it. None if only the source can tell."""
        definition = self.entities[entity]
        sources = (self.file.sources.get(one.source) for one in definition.all_imports.values())
        open_ended = any(source and source.has_own_types for source in sources) or definition.computes(name)
        return None if open_ended and fold(name) not in map(fold, definition.types) else definition.type_of(name)

    def spelling(self, entity: str) -> dict[str, str]:
        """The model's first spelling of each property that it names, by folded name."""
        uses = [use.name for use in self.property_uses(entity)]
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
            for option in ("taxonomy", "location"):
                for part, used in getattr(entity, option) or ():
                    if used and part != "separator":
                        yield PropertyUse(name, used, ("entities", name, option, part))
        for identity in self.identities:
            yield PropertyUse(identity.entity, identity.theirs, identity.place)
        for name, relationship in self.file.relationships.items():
            for side, end in relationship.ends.items():
                for used in end.by:
                    yield PropertyUse(end.entity, used, ("relationships", name, side, "by"))
                for used in end.via:
                    yield PropertyUse(relationship.through or "", used, ("relationships", name, side, "via"))
            for used in relationship.properties or ():
                yield PropertyUse(relationship.through or "", used, ("relationships", name, "properties"))
