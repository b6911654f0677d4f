"""Mistakes in sources and entities."""

from collections.abc import Iterator

from knotary.model.entities import Entity
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.model.references import unknown, unknown_properties
from knotary.model.yaml_tree import Mistake, Place


def entity_mistakes(model: Model) -> Iterator[Mistake]:
    yield from _sources(model)
    for name, entity in model.file.entities.items():
        yield from _entity(model, name, entity)
        imports = entity.all_imports.values()
        if imports and all(one.columns for one in imports):
            yield from unknown_properties(model, name, [column for one in imports for column in one.columns or ()])
    if not model.entities:
        yield Mistake(("entities",), "the model makes nothing. Add `entities` or `extraction`.")


def _sources(model: Model) -> Iterator[Mistake]:
    for name, source in model.file.sources.items():
        if bool(source.path) == source.push:
            yield Mistake(("sources", name), f"the source {name} needs either `path` or `push: true`.")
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
        yield from unknown("source", one.source, model.file.sources, (*here, "from"))
        if one.mode == "merge" and (source := model.file.sources.get(one.source)) and source.push:
            yield Mistake((*here, "mode"), "a pushed batch is never the whole table, so it cannot be merged.")
        if one.columns is not None:
            folded = {fold(column) for column in one.columns}
            if len(folded) < len(one.columns) or not folded or not all(one.columns.values()):
                yield Mistake((*here, "columns"), "`columns` must name each property once, with its column.")
            for part in entity.key:
                if fold(part) not in folded:
                    yield Mistake((*here, "columns"), f"`columns` leaves out the key property {part!r}.")
