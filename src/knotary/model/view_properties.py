"""Which properties a view shows, and which of them would give a hidden one away."""

from collections import defaultdict
from collections.abc import Collection

from knotary.model.expressions import parse_expression
from knotary.model.model import Model
from knotary.model.names import ALL_KEYS, ENGINE_KEY, fold
from knotary.v1.state_pb2 import EntityState, Property
from knotary.v1.view_pb2 import EntityView, PropertyRule, ViewDefinition

# What an extracted property repeats. A person's key is their address, and a mail's name is its title.
_REPEATED = {
    "Document": {"name": {"title"}},
    "Person": {"id": {"email"}, "name": {"names"}},
    "Organisation": {"id": {"domain"}, "name": {"names"}},
}


def made_from(model: Model, entity: str) -> dict[str, set[str]]:
    """For each property, the others that its value follows from. All names are folded."""
    definition, inputs = model.entities[entity], defaultdict[str, set[str]](set)
    if entity not in model.file.entities:
        return _REPEATED.get(model.kind_of(entity) or "", {})
    for one in definition.all_imports.values():
        for name, text in one.compute.items():
            inputs[fold(name)].update(map(fold, parse_expression(text).properties))
        readers = defaultdict[str, set[str]](set)
        for name, columns in (one.columns or {}).items():
            for column in columns:
                readers[fold(column)].add(fold(name))
        for alike in readers.values():
            for name in alike:
                inputs[name] |= alike
    for rule in definition.same:
        inputs[ALL_KEYS].update(() if rule.source else map(fold, rule.by))
    return {name: used - {name} for name, used in inputs.items()}


def entity_views(model: Model, definition: ViewDefinition) -> dict[str, EntityView]:
    """What a view shows of each of a model's entities that it has. The model may be older than the view."""
    own = {one.entity: one for one in definition.entities if not one.extracted}
    views = {name: own[name] for name in model.file.entities if name in own}
    narrowed = {one.extracted: one for one in definition.entities}
    for kind, name in model.extracted.items() if definition.documents else ():
        views[name] = narrowed.get(kind, EntityView(entity=name, extracted=kind))
    return views


def shown_properties(model: Model, name: str, view: EntityView, entity: EntityState) -> list[Property] | None:
    """The properties of an entity's nodes that a view shows. None if that leaves out its key, and so the entity."""
    nodes, inputs = entity.nodes, made_from(model, name)
    if view.rule == PropertyRule.PROPERTY_RULE_UNSPECIFIED:
        return list(nodes.properties)
    shown = {*view.shown, fold(ENGINE_KEY)}
    if entity.HasField("resolution") and ALL_KEYS not in view.hidden and inputs.get(ALL_KEYS, set()) <= shown:
        shown.add(ALL_KEYS)
    if list(nodes.key) == [ENGINE_KEY]:  # Each of its keys is a hash of all of a row's values.
        shown.discard(ALL_KEYS)
    if view.rule == PropertyRule.PROPERTY_RULE_ALL_BUT:
        while revealing := _revealing(shown, inputs):
            shown -= revealing
    if not shown.issuperset(map(fold, nodes.key)):
        return None
    return [one for one in nodes.properties if fold(one.name) in shown]


def _revealing(shown: Collection[str], inputs: dict[str, set[str]]) -> set[str]:
    return {name for name in shown if not inputs.get(name, set()).issubset(shown)}
