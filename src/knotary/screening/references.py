"""Follows a model's relationships from forgotten values to every property that holds them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from knotary.model.model import Model
from knotary.model.names import fold
from knotary.v1.record_pb2 import ForgottenValues, ScreenEffect


class Side(NamedTuple):
    """The properties of one entity that a join compares."""

    entity: str
    properties: Sequence[str]
    separator: str = ""


class Join(NamedTuple):
    relationship: str
    near: Side
    far: Side
    caseless: bool


def joins_of(model: Model) -> Iterator[Join]:
    """Every join on equal values, once from each of its sides. A relationship through a link entity has two."""
    for route in model.routes:
        if (definition := model.definition(route)) is None or definition.by_distance:
            continue
        ends = list(definition.ends.values())
        sides = [Side(end.entity, model.joined_by(end), end.separator or "") for end in ends]
        if link := definition.through:
            pairs = [(side, Side(link, end.via)) for side, end in zip(sides, ends, strict=True)]
        else:
            pairs = [(sides[0], sides[1])]
        for one, other in pairs:
            yield Join(route.relationship, one, other, definition.match == "caseless")
            yield Join(route.relationship, other, one, definition.match == "caseless")


def across(model: Model, values: ForgottenValues, join: Join) -> ForgottenValues | None:
    """The same values as the far side of a join has them. None unless the join compares all their properties."""
    near = [fold(name) for name in join.near.properties]
    if join.near.entity != values.entity or not all(fold(name) in near for name in values.properties):
        return None
    entity = join.far.entity
    properties = [join.far.properties[near.index(fold(name))] for name in values.properties]
    in_key = set(map(fold, properties)) & set(map(fold, model.entities[entity].key))
    whole = in_key or entity in model.links
    return ForgottenValues(
        entity=entity,
        properties=properties,
        types=values.types,
        hashes=values.hashes,
        caseless_hashes=values.caseless_hashes,
        caseless=join.caseless,
        separator=join.far.separator,
        effect=ScreenEffect.SCREEN_EFFECT_REMOVE_ROW if whole else ScreenEffect.SCREEN_EFFECT_EMPTY_CELLS,
        sources=sources_of(model, entity),
    )


def with_references(model: Model, forgotten: Iterable[ForgottenValues]) -> list[ForgottenValues]:
    """The values, and then each place that refers to them, directly or through another such place."""
    found, joins = list(forgotten), list(joins_of(model))
    seen = set(map(_identity, found))
    # A join leads back to where it came from too. There, case is no more ignored than it was.
    origins = {_identity(one)[:3] for one in found}
    for values in found:
        for further in filter(None, (across(model, values, join) for join in joins)):
            # A cell that refers to the subject may be joined to a second entity too. That one's row is a stranger's.
            if values.effect and is_whole_key(model, further) and not is_whole_key(model, values):
                continue
            if (identity := _identity(further)) not in seen and identity[:3] not in origins:
                seen.add(identity)
                found.append(further)
    return found


def is_whole_key(model: Model, side: Side | ForgottenValues) -> bool:
    """Whether some properties are all of the key of an entity that has nodes."""
    key = model.entities[side.entity].key
    return side.entity not in model.links and set(map(fold, side.properties)) == set(map(fold, key))


def sources_of(model: Model, entity: str) -> list[str]:
    """The names and the paths of the sources that feed an entity."""
    names = [one.source for one in model.entities[entity].all_imports.values()]
    return [*names, *filter(None, (model.file.sources[name].path for name in names))]


def _identity(values: ForgottenValues) -> tuple[object, ...]:
    return values.entity, tuple(map(fold, values.properties)), tuple(values.hashes), values.caseless, values.separator
