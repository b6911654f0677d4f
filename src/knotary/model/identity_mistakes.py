"""Mistakes in `same` and `prefer`. Whether a property exists is known only once the rows are read."""

from collections.abc import Iterator

from knotary.model.identity import Same
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.model.unknown_names import unknown
from knotary.model.yaml_tree import Mistake, Place

_CROSSWALK_OPTIONS = {"keys", "compute", "where", "types"}


def identity_mistakes(model: Model) -> Iterator[Mistake]:
    for name, entity in model.file.entities.items():
        place: Place = ("entities", name)
        if entity.same and name in model.links:
            yield Mistake((*place, "same"), f"{name} is a link entity, so it has no nodes to join.")
        for position, rule in enumerate(entity.same):
            yield from _rule(model, (*place, "same", position), rule, entity.key)
        for preferred, imports in entity.prefer.items():
            here = (*place, "prefer", preferred)
            if fold(preferred) in map(fold, entity.key):
                yield Mistake(here, "a joined node has the least key of its last import. Order `imports` to choose.")
            for label in imports:
                yield from unknown("import", label, entity.all_imports, here)


def _rule(model: Model, place: Place, rule: Same, key: list[str]) -> Iterator[Mistake]:
    if not rule.source:
        if not rule.by:
            yield Mistake(place, "a rule of `same` needs `by`, or `from` and `keys`.")
        for option in sorted(rule.model_fields_set & _CROSSWALK_OPTIONS):
            yield Mistake((*place, option), f"`{option}` is about a crosswalk. Name its source in `from`.")
        return
    yield from unknown("source", rule.source, model.file.sources, (*place, "from"))
    if not key:
        yield Mistake(place, "a crosswalk names keys, so the entity needs a `key`.")
    elif len(rule.keys) % len(key):
        yield Mistake((*place, "keys"), f"the key has {len(key)} parts, so each key here needs {len(key)} columns.")
    elif len(rule.keys) < len(key) * (1 if rule.by else 2):
        yield Mistake((*place, "keys"), "`keys` needs the columns of two keys to pair, or of one with `by` to group.")
