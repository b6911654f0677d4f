"""What the screen looks for in the rows of one source, under one model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from knotary.model.entities import Entity, Import
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.screening.hashes import salted, salted_caseless
from knotary.screening.references import sources_of, with_references
from knotary.v1.record_pb2 import Forgotten, ForgottenValues, ScreenEffect


@dataclass
class Target:
    """Some properties, as one import reads them, and the values that they must not have."""

    # For the types of the properties that `compute` and `where` use.
    entity: Entity
    rules: Import
    properties: Sequence[str]
    types: Sequence[str]
    caseless: bool
    separator: str
    # Otherwise the cells behind the properties are emptied.
    removes_row: bool
    # A row that fails the import's `where` is still screened, unless it passes that of one of these: the imports by
    # which other entities take their own rows from the source.
    spared_by: Sequence[tuple[Entity, Import]]
    salt: str
    hashes: set[bytes] = field(default_factory=set)

    def matches(self, parts: Sequence[str | None]) -> bool:
        """Whether a row's value is forgotten. Each part is the text that DuckDB casts a value of its type to."""
        return (salted_caseless if self.caseless else salted)(self.salt, parts) in self.hashes


def targets_in(model: Model, source: str, forgotten: Forgotten) -> list[Target]:
    """What to look for in a source's rows. The values of all erasures in one place make one target."""
    targets: dict[object, Target] = {}
    known = (renamed for values in forgotten.values for renamed in _under_its_name(model, values))
    for values in (one for one in with_references(model, known) if one.effect):
        entity = model.entities[values.entity]
        for place, rules, properties in _readers(entity, values):
            if rules.source != source:
                continue
            removes_row = values.effect == ScreenEffect.SCREEN_EFFECT_REMOVE_ROW
            how = (tuple(properties), tuple(values.types), values.caseless, values.separator, removes_row)
            spared_by = _other_conditions(model, values.entity, source) if rules.where else []
            target = targets.setdefault(
                (values.entity, place, how), Target(entity, rules, *how, spared_by, forgotten.salt)
            )
            target.hashes.update(values.caseless_hashes if values.caseless else values.hashes)
    return list(targets.values())


def _under_its_name(model: Model, values: ForgottenValues) -> Iterator[ForgottenValues]:
    """The values, for the entity as this model calls it.

    One that has another name here is known by its sources, and for a key's values by that key.
    """
    if values.entity in model.entities:
        yield values
        return
    properties = set(map(fold, values.properties))
    for name, entity in model.file.entities.items():
        keyed_alike = properties <= set(map(fold, entity.key)) or not entity.key
        emptied = values.effect == ScreenEffect.SCREEN_EFFECT_EMPTY_CELLS and not keyed_alike
        if set(values.sources) & set(sources_of(model, name)) and (keyed_alike or emptied):
            renamed = ForgottenValues()
            renamed.CopyFrom(values)
            renamed.entity = name
            yield renamed


def _readers(entity: Entity, values: ForgottenValues) -> Iterator[tuple[object, Import, Sequence[str]]]:
    """The entity's imports and, for its key, each key in its crosswalks: a name for it, its rules, its properties."""
    yield from ((label, rules, values.properties) for label, rules in entity.all_imports.items())
    key, wanted = [fold(part) for part in entity.key], [fold(name) for name in values.properties]
    for number, rule in enumerate(entity.same if set(wanted) <= set(key) else ()):
        for start in range(0, len(rule.keys), len(key)):
            columns = [rule.keys[start + key.index(name)] for name in wanted]
            yield (number, start), Import.model_construct(source=rule.source, compute=rule.compute), columns


def _other_conditions(model: Model, entity: str, source: str) -> list[tuple[Entity, Import]]:
    return [
        (other, rules)
        for name, other in model.file.entities.items()
        for rules in other.all_imports.values()
        if name != entity and rules.source == source and rules.where
    ]
