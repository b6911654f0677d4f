"""What the ledger keeps of a subject, as salted hashes, and the words by which text is searched for it."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from knotary.errors import listed
from knotary.model.model import Model
from knotary.model.names import ALL_KEYS, ENGINE_KEY, fold
from knotary.screening.hashes import salted, salted_caseless
from knotary.screening.references import Side, across, joins_of, sources_of, with_references
from knotary.types import type_named
from knotary.v1.forget_pb2 import SubjectWord
from knotary.v1.record_pb2 import Forgotten, ForgottenValues, ScreenEffect
from knotary_graph.builder.forgetting.identifying import Identifying
from knotary_graph.builder.forgetting.nodes import Key
from knotary_graph.builder.forgetting.subject import Subject

_ADDRESS = re.compile(r"[^\s@,;<>]{1,64}@[^\s@,;<>]{1,200}\.\w+")
_REMOVE_ROW = ScreenEffect.SCREEN_EFFECT_REMOVE_ROW

Values = Collection[Sequence[str | None]]


def forgotten_of(subject: Subject, salt: str, earlier_models: Iterable[Model]) -> Forgotten:
    hasher, model = _Hasher(subject, salt), subject.model
    values = [one for entity, keys in subject.keys.items() if keys for one in hasher.of_nodes(entity, keys)]
    # Earlier versions of a file have rows of the other ends that are no longer in the graph.
    joins = [join for join in joins_of(model) if join.relationship in subject.relationships]
    for own in [
        one for one in values if one.entity in subject.own and subject.own[one.entity] == subject.keys[one.entity]
    ]:
        for far in filter(None, (across(model, own, join) for join in joins)):
            far.effect = _REMOVE_ROW
            values.append(far)
    values = with_references(model, values)
    for earlier in earlier_models:
        values += [one for one in hasher.under_earlier_keys(earlier) if one not in values]
    return Forgotten(
        salt=salt,
        values=[one for one in values if one.entity not in model.extracted.values() or hasher.is_joined(one.entity)],
        persons=sorted({salted_caseless(salt, [person]) for person in subject.persons}),
        documents=sorted(salted(salt, [document]) for document in subject.documents),
    )


def joins_in_doubt(subject: Subject) -> list[str]:
    """A sentence for each join that may refer to the subject, and whose cells stay because that is not sure."""
    hasher = _Hasher(subject, "")
    return [one for entity, keys in subject.own.items() for one in hasher.in_doubt(entity, keys)]


def words_of(subject: Subject) -> list[SubjectWord]:
    """The subject's own keys, names and addresses, those that it once had among them."""
    nodes, words = subject.nodes, {("address", one) for one in subject.persons if _ADDRESS.fullmatch(one)}
    for name, keys in subject.own.items():
        entity, properties = subject.model.entities[name], nodes.properties(name)
        words |= {("key", max(key, key=len)) for key in keys if key[0] not in subject.persons}
        naming = [entity.name, *([alias] for alias in entity.aliases)]
        names = [" ".join(filter(None, parts)) for by in naming for parts in nodes.values(name, keys, by)]
        earlier, whole = nodes.earlier_values(name, keys), [fold(by[0]) for by in naming if len(by) == 1]
        names += [text for held, text in earlier if held in whole]
        words |= {("name", text) for text in names if text not in subject.persons}
        if subject.model.kind_of(name) != "Document":
            texts = [text for one in properties for (text,) in nodes.values(name, keys, [one]) if text]
            words |= {("address", text) for text in (*texts, *(text for _, text in earlier)) if _is_address(text)}
    return [SubjectWord(kind=kind, text=text) for kind, text in sorted(words)]


class _Hasher:
    def __init__(self, subject: Subject, salt: str) -> None:
        self._subject, self._model, self._nodes, self._salt = subject, subject.model, subject.nodes, salt
        self._joins, self._identifying = list(joins_of(self._model)), Identifying(self._model, self._nodes)

    def is_joined(self, entity: str) -> bool:
        return any(join.near.entity == entity for join in self._joins)

    def of_nodes(self, entity: str, keys: set[Key]) -> Iterator[ForgottenValues]:
        """Their keys, and the other values that tell them from all other nodes and that rows are joined by."""
        definition = self._model.entities[entity]
        if definition.key:
            yield self._hashed(entity, definition.key, keys, _REMOVE_ROW)
        else:
            added = (fold(ENGINE_KEY), fold(ALL_KEYS))
            names = [one.name for name, one in self._nodes.properties(entity).items() if name not in added]
            yield self._hashed(entity, names, self._nodes.values(entity, keys, names), _REMOVE_ROW)
        # By these, a later row would have become part of the node.
        same = [rule.by for rule in definition.same if rule.by and not rule.source]
        same += [[one.theirs] for one in self._model.identities if one.entity == entity]
        for name in sorted({by[0] for by in same if len(by) == 1}):
            if addresses := self._own_addresses(entity, keys, name):
                yield self._hashed(entity, [name], addresses, _REMOVE_ROW, caseless=True)
        for side in filter(self._identifying.identifies, self._other_sides(entity)):
            if values := self._own_values(side, keys):
                yield self._hashed(entity, side.properties, values)

    def in_doubt(self, entity: str, keys: set[Key]) -> Iterator[str]:
        for side in self._other_sides(entity) if entity in self._model.file.entities else ():
            settled = self._identifying.identifies(side) or self._identifying.refers_elsewhere(side)
            if not settled and self._own_values(side, keys):
                names = ", ".join(side.properties)
                yield (
                    f"The cells that {listed(self._identifying.relationships_on(side))} joins to the {names} of this"
                    f" {entity}, since they may be strangers'. If that is always one {entity}'s alone, build with"
                    f" `same: {{by: [{names}]}}` before you forget, and they are emptied."
                )

    def under_earlier_keys(self, earlier: Model) -> Iterator[ForgottenValues]:
        """The nodes as a model with other keys knew them. A key whose properties are gone is taken to be renamed."""
        for entity, keys in self._subject.keys.items():
            now, then = (
                self._model.entities[entity].key,
                earlier.entities[entity].key if entity in earlier.entities else [],
            )
            if keys and then and list(map(fold, then)) != list(map(fold, now)):
                if set(map(fold, then)) <= self._nodes.properties(entity).keys():
                    if self._nodes.is_unique(entity, then):
                        yield self._hashed(entity, then, self._nodes.values(entity, keys, then), _REMOVE_ROW)
                elif len(then) == len(now):
                    renamed = self._hashed(entity, now, keys, _REMOVE_ROW)
                    renamed.properties[:] = then
                    yield renamed

    def _other_sides(self, entity: str) -> list[Side]:
        """The entity's sides of the joins that are not on its key."""
        key = set(map(fold, self._model.entities[entity].key))
        sides = {join.near._replace(properties=tuple(join.near.properties)) for join in self._joins}
        return sorted(
            one for one in sides if one.entity == entity and not (key and key <= set(map(fold, one.properties)))
        )

    def _own_values(self, side: Side, keys: set[Key]) -> Values:
        """What these nodes have on one side of a join, and no other: an address, or a value that is never shared."""
        entity, names, separator = side
        if len(names) == 1 and (addresses := self._own_addresses(entity, keys, names[0], separator)):
            return addresses
        if separator or entity in self._model.links or not self._nodes.is_unique(entity, names):
            return []
        return [one for one in self._nodes.values(entity, keys, names) if all(one)]

    def _own_addresses(self, entity: str, keys: set[Key], name: str, separator: str = "") -> Values:
        cells = {cell for (cell,) in self._nodes.values(entity, keys, [name]) if cell}
        cells |= {cell for held, cell in self._nodes.earlier_values(entity, keys) if held == fold(name)}
        cells -= self._nodes.shared(entity, keys, name, cells)
        items = (item.strip() for cell in cells for item in (cell.split(separator) if separator else [cell]))
        return [[item] for item in items if _is_address(item)]

    def _hashed(
        self,
        entity: str,
        names: Sequence[str],
        values: Values,
        effect: ScreenEffect.ValueType = ScreenEffect.SCREEN_EFFECT_UNSPECIFIED,
        *,
        caseless: bool = False,
    ) -> ForgottenValues:
        held, definition = self._nodes.properties(entity), self._model.entities[entity]
        types = [held[fold(name)].type if fold(name) in held else definition.type_of(name) for name in names]
        if len(types) == 1 and (item := type_named(types[0]).item):
            types = [str(item)]
        return ForgottenValues(
            entity=entity,
            properties=names,
            types=types,
            hashes=sorted({salted(self._salt, one) for one in values}),
            caseless_hashes=sorted({salted_caseless(self._salt, one) for one in values}),
            caseless=caseless,
            effect=effect,
            sources=sources_of(self._model, entity),
        )


def _is_address(text: str | None) -> bool:
    return bool(text and _ADDRESS.fullmatch(text))
