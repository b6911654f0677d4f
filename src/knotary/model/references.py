"""Mistakes between the parts of a model: names that name nothing, and ends that cannot be joined."""

from collections.abc import Iterable, Iterator

from knotary.errors import suggest
from knotary.model.model import EXTRACTED_EDGES, MENTIONS, Model
from knotary.model.names import fold
from knotary.model.sections import End, Entity, Relationship
from knotary.model.yaml_tree import Mistake, Place


def find_mistakes(model: Model) -> list[Mistake]:
    mistakes = [*_sources(model), *_extraction(model), *_graph_names(model)]
    for name, entity in model.file.entities.items():
        mistakes += _entity(model, name, entity)
    for name, relationship in model.file.relationships.items():
        mistakes += _relationship(model, ("relationships", name), relationship)
    if not model.entities:
        mistakes.append(Mistake(("entities",), "the model makes nothing. Add `entities` or `extraction`."))
    for name, entity in model.entities.items():
        imports = entity.all_imports.values()
        if name in model.extracted.values():
            mistakes += unknown_properties(model, name, entity.types)
        elif imports and all(one.columns for one in imports):
            mistakes += unknown_properties(model, name, [column for one in imports for column in one.columns or ()])
    return mistakes


def unknown_properties(model: Model, entity: str, known: Iterable[str]) -> Iterator[Mistake]:
    """Where the model names a property that is not among an entity's."""
    names = {fold(name): name for name in known}
    for use in model.property_uses:
        if use.entity == entity and fold(use.name) not in names:
            yield Mistake(use.place, f"{entity} has no property {use.name!r}.{suggest(use.name, names.values())}")


def _unknown(kind: str, name: str, known: Iterable[str], place: Place) -> list[Mistake]:
    return [] if name in known else [Mistake(place, f"there is no {kind} {name!r}.{suggest(name, known)}")]


def _sources(model: Model) -> Iterator[Mistake]:
    for name, source in model.file.sources.items():
        if source.delimiter in ("", source.quote):
            yield Mistake(("sources", name, "delimiter"), "the delimiter must be one character, and not the quote.")


def _entity(model: Model, name: str, entity: Entity) -> Iterator[Mistake]:
    place: Place = ("entities", name)
    if bool(entity.source) == bool(entity.imports):
        yield Mistake(place, f"{name} needs either `from` or `imports`.")
        return
    if len(entity.all_imports) < len(entity.imports):
        yield Mistake((*place, "imports"), "two imports have the same name. Give each its own `id`.")
    if not entity.key and name not in model.links:
        yield Mistake(place, f"{name} needs a `key`.")
    if len({fold(part) for part in entity.key}) < len(entity.key):
        yield Mistake((*place, "key"), "the key names a property twice.")
    if any(entity.type_of(part) == "list" for part in entity.key):
        yield Mistake((*place, "key"), "a list cannot be part of a key.")
    if len({fold(typed) for typed in entity.types}) < len(entity.types):
        yield Mistake((*place, "types"), "a property is typed twice. Names match without regard to case or spacing.")
    for position, one in enumerate(entity.all_imports.values()):
        here = (*place, "imports", position)
        yield from _unknown("source", one.source, model.file.sources, (*here, "from"))
        if one.columns is not None:
            folded = {fold(column) for column in one.columns}
            if len(folded) < len(one.columns) or not folded or not all(one.columns.values()):
                yield Mistake((*here, "columns"), "`columns` must name each property once, with its column.")
            for part in entity.key:
                if fold(part) not in folded:
                    yield Mistake((*here, "columns"), f"`columns` leaves out the key property {part!r}.")


def _relationship(model: Model, place: Place, relationship: Relationship) -> list[Mistake]:
    through = relationship.through
    mistakes = _unknown("entity", through, model.file.entities, (*place, "through")) if through else []
    for side, end in relationship.ends.items():
        mistakes += _unknown("entity", end.entity, model.entities, (*place, side, "entity"))
        if end.entity in model.links:
            mistakes.append(Mistake((*place, side), f"{end.entity} is a link entity, so it has no nodes to join."))
        if bool(end.via) != bool(through):
            mistakes.append(Mistake((*place, side), "`through` and a `via` at each end go together."))
    if mistakes:
        return mistakes
    for side, end in relationship.ends.items():
        types = [model.entities[end.entity].type_of(by) for by in model.joined_by(end)]
        if end.separator and types != ["text"]:
            mistakes.append(Mistake((*place, side, "separator"), "`separator` splits one text property."))
        if "list" in types and len(types) > 1:
            mistakes.append(Mistake((*place, side, "by"), "a list must be the only property in `by`."))
        if through and any(model.entities[through].type_of(via) == "list" for via in end.via):
            mistakes.append(Mistake((*place, side, "via"), "a link row makes one edge, so `via` cannot be a list."))
        if through:
            mistakes += _unjoinable(model, (*place, side), end, End.model_construct(entity=through, by=end.via))
    return mistakes if through else [*mistakes, *_unjoinable(model, place, relationship.start, relationship.end)]


def _unjoinable(model: Model, place: Place, left: End, right: End) -> Iterator[Mistake]:
    def described(end: End) -> list[tuple[str, str]]:
        return [(f"{end.entity}.{by}", model.entities[end.entity].type_of(by)) for by in model.joined_by(end)]

    ours, theirs = described(left), described(right)
    if len(ours) != len(theirs):
        names = [", ".join(name for name, _ in side) for side in (ours, theirs)]
        yield Mistake(place, f"({names[0]}) cannot equal ({names[1]}). List as many properties at each end.")
        return
    for (our_name, our_type), (their_name, their_type) in zip(ours, theirs, strict=True):
        if _comparable(our_type) != _comparable(their_type):
            yield Mistake(
                place, f"{our_name} is {our_type} but {their_name} is {their_type}. Give them one type under `types`."
            )


def _comparable(kind: str) -> str:
    return "text" if kind == "list" else kind.partition("(")[0]


def _extraction(model: Model) -> Iterator[Mistake]:
    if not (extraction := model.file.extraction):
        return
    for position, source in enumerate(extraction.documents):
        yield from _unknown("source", source, model.file.sources, ("extraction", "documents", position))
    for position, name in enumerate(extraction.dictionaries):
        place = ("extraction", "dictionaries", position)
        yield from _unknown("entity", name, model.file.entities, place)
        if (entity := model.file.entities.get(name)) and (name in model.links or not (entity.name or entity.aliases)):
            yield Mistake(place, f"{name} needs nodes with a `name` or `aliases` to be a dictionary.")
    for name in model.file.relationships.keys() & {*EXTRACTED_EDGES, MENTIONS}:
        yield Mistake(("relationships", name), f"extraction makes {name}. Rename this one; it may keep that `label`.")


def _graph_names(model: Model) -> Iterator[Mistake]:
    """Kuzu keeps entities and labels in one namespace, and ignores their case."""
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
    for name in model.links & set(model.extracted.values()):
        yield Mistake(("entities", name), f"extraction adds an entity {name}. `extraction.names` renames it.")
