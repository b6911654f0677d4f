"""Who or what is to be forgotten: a node, the rows that are one with it, and the nodes that go with it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from knotary.errors import BadRequestError, suggest
from knotary.model.model import Model
from knotary.v1.record_pb2 import Decision, DecisionKind
from knotary_graph.builder.forgetting.nodes import Key, Nodes

# The edges by which a person sent, received or is named in a document.
_OF_PERSONS = ("SENT", "SENT_TO", "MENTIONS")
_NAMESAKE_OF = "NAMESAKE_OF"


class Subject:
    def __init__(self, model: Model, nodes: Nodes, unbuilt: Sequence[Decision]) -> None:
        """`unbuilt` has the decisions that stand, and that no build has applied yet."""
        self.model, self.nodes, self._unbuilt = model, nodes, unbuilt
        self._person, self._document = (model.extracted.get(kind, "") for kind in ("Person", "Document"))
        # By entity: the keys of the subject itself, and of all that goes.
        self.own: dict[str, set[Key]] = {}
        self.keys = defaultdict[str, set[Key]](set)
        # The ids and addresses by which documents know its persons.
        self.persons: set[str] = set()
        self.relationships: Collection[str] = ()

    def find(self, entity: str, key: Key, relationships: Collection[str]) -> None:
        self._check(entity, relationships)
        self.relationships = relationships
        self._take(entity, {key})
        self.own = {name: set(keys) for name, keys in self.keys.items()}
        for name, keys in self.own.items():
            for other, reached in self.nodes.neighbours(name, keys, relationships).items():
                self._take(other, reached)
        for name, keys in list(self.keys.items()):
            if self._are_persons(name) and (documents := self._documents_of(name, keys)):
                self._take(self._document, documents)
        while attachments := self.nodes.own_attachments(self.documents) - self.documents:
            self._take(self._document, {(one,) for one in attachments})

    @property
    def documents(self) -> set[str]:
        return {key[0] for key in self.keys.get(self._document, ())}

    def documents_of_namesakes(self) -> set[str]:
        """The documents that stay, though they name someone by the name that the subject has."""
        found: set[Key] = set()
        for name, keys in self.own.items():
            for other, namesakes in self.nodes.neighbours(name, keys, [_NAMESAKE_OF]).items():
                found |= self._documents_of(other, namesakes)
        return {key[0] for key in found} - self.documents

    def _check(self, entity: str, relationships: Collection[str]) -> None:
        twins = {entity, *(one for one in self.model.entities if self._are_persons(one) and self._are_persons(entity))}
        routes = [route for route in self.model.routes if twins & {route.start, route.end}]
        known = sorted({name for route in routes for name in (route.relationship, route.label)})
        for name in set(relationships) - set(known):
            raise BadRequestError(f"{entity} has no relationship {name!r}.{suggest(name, known)}")
        if entity in set(self.model.extracted.values()) - {self._person, self._document} and not relationships:
            raise BadRequestError(f"{entity} comes from documents, and goes only with them: add `--with MENTIONS`.")

    def _take(self, entity: str, keys: set[Key]) -> None:
        if not (keys := self._one_with(entity, keys) - self.keys[entity]):
            return
        self.keys[entity] |= keys
        if entity == self._person:
            emails = {email for (email,) in self.nodes.values(entity, keys, ["email"]) if email}
            self.persons |= {key[0] for key in keys} | emails - self.nodes.shared(entity, keys, "email", emails)
        # `identify` makes one node of a person in documents and a row of a table.
        for identity in self.model.identities:
            if identity.kind != "Person" or identity.ours not in ("id", "email"):
                continue
            if entity == identity.entity:
                addresses = {text for (text,) in self.nodes.values(entity, keys, [identity.theirs]) if text}
                self.persons |= addresses - self.nodes.shared(entity, keys, identity.theirs, addresses)
            for person in keys if entity == self._person else ():
                if len(rows := self.nodes.keys_where(identity.entity, identity.theirs, person)) == 1:
                    self._take(identity.entity, rows)

    def _one_with(self, entity: str, keys: set[Key]) -> set[Key]:
        """The keys of all rows that make one node with some, as the next build would have it."""
        decisions = [one for one in self._unbuilt if one.entity == entity]
        split = {tuple(one.key) for one in decisions if one.kind == DecisionKind.DECISION_KIND_SPLIT}
        merges = [{tuple(one.key), tuple(one.into)} for one in decisions if one.into]
        while True:
            more = keys.union(self.nodes.with_mates(entity, keys - split) - split, *_touching(merges, keys))
            if more == keys:
                return keys
            keys = more

    def _are_persons(self, entity: str) -> bool:
        identified = (one.entity for one in self.model.identities if one.kind == "Person")
        return entity == self._person or entity in identified

    def _documents_of(self, entity: str, keys: Collection[Key]) -> set[Key]:
        return self.nodes.neighbours(entity, keys, _OF_PERSONS).get(self._document, set())


def _touching(groups: Iterable[set[Key]], keys: set[Key]) -> list[set[Key]]:
    return [group for group in groups if group & keys]
