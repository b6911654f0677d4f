"""Names in the model that name nothing."""

from collections.abc import Iterable, Iterator

from knotary.errors import suggest
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.model.yaml_tree import Mistake, Place


def unknown_properties(model: Model, entity: str, known: Iterable[str]) -> Iterator[Mistake]:
    """Where the model names a property that is not among an entity's."""
    names = {fold(name): name for name in known}
    for use in model.property_uses(entity):
        if fold(use.name) not in names:
            yield Mistake(use.place, f"{entity} has no property {use.name!r}.{suggest(use.name, names.values())}")


def unknown(kind: str, name: str, known: Iterable[str], place: Place) -> list[Mistake]:
    return [] if name in known else [Mistake(place, f"there is no {kind} {name!r}.{suggest(name, known)}")]
