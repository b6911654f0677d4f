"""Mistakes in the model's `views`: names that name nothing, and what would give a hidden property away."""

from collections.abc import Iterable, Iterator

from knotary.errors import suggest
from knotary.model.expressions import parse_expression
from knotary.model.model import Model
from knotary.model.names import ALL_KEYS, fold
from knotary.model.unknown_names import unknown
from knotary.model.view_properties import made_from
from knotary.model.views import ShownEntity
from knotary.model.yaml_tree import Mistake, Place

# Each has a database, and indexes that the server keeps open.
MAX_VIEWS = 100


def view_mistakes(model: Model) -> Iterator[Mistake]:
    """Finds the mistakes in views. The rest of the model is known to be sound."""
    if len(model.file.views) > MAX_VIEWS:
        yield Mistake(("views",), f"a model may have {MAX_VIEWS} views.")
    documents = model.file.extraction.documents if model.file.extraction else []
    for view_name, view in model.file.views.items():
        for position, source in enumerate(view.documents):
            yield from unknown("source of documents", source, documents, ("views", view_name, "documents", position))
        for name, shown in view.entities.items():
            place: Place = ("views", view_name, "entities", name)
            if name not in model.entities:
                yield from unknown("entity", name, model.entities, place)
            elif name not in model.file.entities and not view.documents:
                yield Mistake(place, f"{name} comes from documents. Name their sources under the view's `documents`.")
            elif shown.hide is not None and shown.properties is not None:
                yield Mistake(place, "give either `hide` or `properties`.")
            else:
                if (known := _known_properties(model, name)) is not None:
                    yield from unknown_shown(name, shown, known, place)
                yield from _leaks(model, name, shown, place)


def unknown_shown(entity: str, shown: ShownEntity, known: Iterable[str], place: Place) -> Iterator[Mistake]:
    """Where a view names a property that is not among an entity's."""
    names = {fold(name): name for name in known}
    tested = parse_expression(shown.where).properties if shown.where else ()
    for option, used in (("hide", shown.hide), ("properties", shown.properties), ("where", tested)):
        for name in used or ():
            if fold(name) not in (*names, ALL_KEYS):
                advice = suggest(name, names.values()) + " Text goes in 'single quotes'." * (option == "where")
                yield Mistake((*place, option), f"{entity} has no property {name!r}.{advice}")


def _known_properties(model: Model, name: str) -> list[str] | None:
    """An entity's properties; None if only its sources can tell."""
    entity = model.entities[name]
    if name not in model.file.entities:
        return list(entity.types)
    imports = entity.all_imports.values()
    if not all(one.columns for one in imports):
        return None
    return [named for one in imports for named in (*(one.columns or ()), *one.compute)]


def _leaks(model: Model, name: str, shown: ShownEntity, place: Place) -> Iterator[Mistake]:
    entity, inputs = model.entities[name], made_from(model, name)
    if shown.properties is not None:
        listed = set(map(fold, shown.properties))
        for part in entity.key:
            if fold(part) not in listed and (hidden := inputs.get(fold(part), set()) - listed):
                problem = f"the key {part} shows {min(hidden)}, which is hidden. List {part} too, if that is meant."
                yield Mistake((*place, "properties"), problem)
        return
    hide, here = {fold(one): one for one in shown.hide or ()}, (*place, "hide")
    keys, naming = set(map(fold, entity.key)), set(map(fold, [*entity.name, *entity.aliases]))
    instead = "list what to show under `properties`, in place of `hide`"
    for folded, spelled in hide.items():
        if folded in keys:
            yield Mistake(here, f"{spelled} is in the key of {name}, and a key cannot be hidden.")
        elif folded in naming:
            problem = f"{spelled} is a name or an alias of {name}, which documents and other rows may spell out"
            yield Mistake(here, f"{problem}. To leave it out all the same, {instead}.")
    spelling = {fold(one): one for rules in entity.all_imports.values() for one in rules.compute}
    for made, used in inputs.items():
        if made not in hide and (hidden := used & hide.keys()):
            source, called = hide[min(hidden)], spelling.get(made, made)
            how = "shows which rows were joined by" if made == ALL_KEYS else "is computed from"
            advice = f"To show it, {instead}" if made in keys | naming else f"Hide it too, or {instead}"
            yield Mistake(here, f"{name}.{called} {how} {source}, which is hidden. {advice}.")
