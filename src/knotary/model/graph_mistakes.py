"""Mistakes in what makes edges: ends that cannot be joined, and names that clash."""

from collections.abc import Iterator

from knotary.model.extraction_mistakes import extraction_mistakes
from knotary.model.model import Model
from knotary.model.relationships import End, Relationship
from knotary.model.unknown_names import unknown, unknown_properties
from knotary.model.yaml_tree import Mistake, Place
from knotary.types import type_named

# Each takes a few MiB in every process that opens the graph.
MAX_ENTITIES = 1000


def size_mistakes(model: Model) -> list[Mistake]:
    """These stop a new build. They are apart from the others so that any model on a ledger can still be read."""
    if (count := len(model.entities.keys() - model.links)) <= MAX_ENTITIES:
        return []
    problem = (
        f"the graph would have {count:,} entities, and the most is {MAX_ENTITIES:,}. Import tables of one kind into"
        " one entity, or split the model into workspaces."
    )
    return [Mistake(("entities",), problem)]


def graph_mistakes(model: Model) -> Iterator[Mistake]:
    yield from extraction_mistakes(model)
    for name in model.file.entities:
        yield from _graph_options(model, name)
    yield from _graph_names(model)
    for name, relationship in model.file.relationships.items():
        yield from _relationship(model, ("relationships", name), relationship)
    for name in model.extracted.values():
        yield from unknown_properties(model, name, model.entities[name].types)


def _relationship(model: Model, place: Place, relationship: Relationship) -> list[Mistake]:
    through = relationship.through
    mistakes = unknown("entity", through, model.file.entities, (*place, "through")) if through else []
    for side, end in relationship.ends.items():
        mistakes += unknown("entity", end.entity, model.entities, (*place, side, "entity"))
        if end.entity in model.links:
            mistakes.append(Mistake((*place, side), f"{end.entity} is a link entity, so it has no nodes to join."))
        elif end.entity in model.entities and not (model.joined_by(end) or relationship.by_distance):
            mistakes.append(Mistake((*place, side), f"{end.entity} has no `key`. Name the property to join on."))
        if bool(end.via) != bool(through):
            mistakes.append(Mistake((*place, side), "`through` and a `via` at each end go together."))
    if relationship.properties is not None and not through:
        mistakes.append(
            Mistake((*place, "properties"), "`properties` are those of a link entity. Name it in `through`.")
        )
    if mistakes:
        return mistakes
    if relationship.by_distance:
        mistakes += _distance_join(model, place, relationship)
        if mistakes or not relationship.start.by:
            return mistakes
    for side, end in relationship.ends.items():
        types = [model.entities[end.entity].type_of(by) for by in model.joined_by(end)]
        if end.separator and types != ["text"]:
            mistakes.append(Mistake((*place, side, "separator"), "`separator` splits one text property."))
        if any(type_named(kind).item for kind in types) and len(types) > 1:
            mistakes.append(Mistake((*place, side, "by"), "a list must be the only property in `by`."))
        if through and any(type_named(model.entities[through].type_of(via)).item for via in end.via):
            mistakes.append(Mistake((*place, side, "via"), "a link row makes one edge, so `via` cannot be a list."))
        if through:
            mistakes += _unjoinable(model, (*place, side), end, End.model_construct(entity=through, by=end.via))
    return mistakes if through else [*mistakes, *_unjoinable(model, place, relationship.start, relationship.end)]


def _unjoinable(model: Model, place: Place, left: End, right: End) -> Iterator[Mistake]:
    def described(end: End) -> list[tuple[str, str | None]]:
        return [(f"{end.entity}.{by}", model.known_type(end.entity, by)) for by in model.joined_by(end)]

    ours, theirs = described(left), described(right)
    if len(ours) != len(theirs):
        names = [", ".join(name for name, _ in side) for side in (ours, theirs)]
        yield Mistake(place, f"({names[0]}) cannot equal ({names[1]}). List as many properties at each end.")
        return
    for (our_name, our_type), (their_name, their_type) in zip(ours, theirs, strict=True):
        if our_type and their_type and type_named(our_type).joins_as != type_named(their_type).joins_as:
            yield Mistake(
                place, f"{our_name} is {our_type} but {their_name} is {their_type}. Give them one type under `types`."
            )


def _graph_options(model: Model, name: str) -> Iterator[Mistake]:
    entity, place = model.entities[name], ("entities", name)
    if name in model.links and (entity.taxonomy or entity.location):
        yield Mistake(place, f"{name} is a link entity, so it has no nodes to be terms or places.")
        return
    for part, used in entity.location or ():
        if not type_named(model.known_type(name, used) or "float").is_number:
            yield Mistake((*place, "location", part), f"{used} holds degrees. Make it `float` under `types`.")
    if taxonomy := entity.taxonomy:
        if taxonomy.keywords and type_named(entity.type_of(taxonomy.keywords)).joins_as != "text":
            yield Mistake((*place, "taxonomy", "keywords"), "keywords are text or a list.")
        if taxonomy.parent and not entity.key:
            yield Mistake((*place, "taxonomy", "parent"), f"a parent is named by its key, so {name} needs a `key`.")
        elif taxonomy.parent:
            parent = End.model_construct(entity=name, by=[taxonomy.parent])
            yield from _unjoinable(model, (*place, "taxonomy", "parent"), parent, End.model_construct(entity=name))


def _distance_join(model: Model, place: Place, relationship: Relationship) -> Iterator[Mistake]:
    if relationship.through:
        yield Mistake((*place, "through"), "`within` and `nearest` join two entities, with no link entity.")
    for side, end in relationship.ends.items():
        if not model.entities[end.entity].location:
            yield Mistake((*place, side), f"{end.entity} needs a `location` to be joined by distance.")
    if bool(relationship.start.by) != bool(relationship.end.by):
        yield Mistake(place, "with `within` or `nearest`, give `by` at both ends or at neither.")


def _graph_names(model: Model) -> Iterator[Mistake]:
    """The engine keeps entities and labels in one namespace, and ignores their case."""
    taken: dict[str, str] = {}
    names: list[tuple[str, str, Place]] = [
        *(
            (name, f"the extracted entity {kind}", ("extraction", "names", kind))
            for kind, name in model.extracted.items()
        ),
        *((name, f"the entity {name}", ("entities", name)) for name in model.file.entities if name not in model.links),
        *((r.label, f"the label {r.label}", ("relationships", r.relationship, "label")) for r in model.routes),
    ]
    for name, what, place in names:
        if (first := taken.setdefault(name.casefold(), what)) != what:
            advice = " `extraction.names` renames it." if "extracted" in first else ""
            yield Mistake(place, f"{what} has the same name as {first}, letter case aside.{advice}")
    for name in model.file.relationships.keys() & {
        r.relationship for r in model.routes[len(model.file.relationships) :]
    }:
        yield Mistake(("relationships", name), f"Knotary makes {name} here. Rename this one; it may keep that `label`.")
    for name in model.links & set(model.extracted.values()):
        yield Mistake(("entities", name), f"extraction adds an entity {name}. `extraction.names` renames it.")
