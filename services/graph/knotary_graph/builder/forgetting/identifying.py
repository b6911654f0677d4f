"""Tells whether rows refer to a node by a join that is not on its key.

Such a join may be on an account number, or as well on a town. That no other node has the value proves nothing, since in
a small table that happens by chance. So the model must say it, or the columns' names.
"""

import re

from knotary.model.model import Model
from knotary.model.names import fold
from knotary.screening.references import Side, is_whole_key, joins_of
from knotary_graph.builder.forgetting.nodes import Nodes

_OWN_ADDRESS = re.compile(r"e?mail(address|addr)?")
_AFTER_ENTITY = "(id|no|nr|num|number|code|key|ref|name|email)?"


class Identifying:
    def __init__(self, model: Model, nodes: Nodes) -> None:
        self._model, self._nodes, self._joins = model, nodes, list(joins_of(model))

    def identifies(self, side: Side) -> bool:
        """Whether a value that only one node has on this side of a join stands for that node."""
        if self._is_declared(side):
            return True
        if self.refers_elsewhere(side):
            return False
        others = self._joined_to(side)
        naming = [side, *(one for one in others if one.entity != side.entity)]
        named_after = re.escape(_letters(side.entity)) + _AFTER_ENTITY
        if any(re.fullmatch(named_after, _called(one)) for one in naming):
            return True
        return bool(_OWN_ADDRESS.fullmatch(_called(side))) and all(self._outclaims(side, one) for one in others)

    def refers_elsewhere(self, side: Side) -> bool:
        """Whether the values are known to be other nodes' own, as those of a foreign key are."""
        others = self._joined_to(side)
        further = (far for one in others for far in self._joined_to(one))
        return any(is_whole_key(self._model, one) or self._is_declared(one) for one in (*others, *further))

    def relationships_on(self, side: Side) -> list[str]:
        return sorted({join.relationship for join in self._joins if _same_side(join.near, side)})

    def _is_declared(self, side: Side) -> bool:
        """Whether `same` or `identify` says that equal values mean one node."""
        declared = [rule.by for rule in self._model.entities[side.entity].same if rule.by and not rule.source]
        declared += [[one.theirs] for one in self._model.identities if one.entity == side.entity]
        declared += [["email"]] if self._model.extracted.get("Person") == side.entity else []
        return any(set(map(fold, by)) <= set(map(fold, side.properties)) for by in declared)

    def _outclaims(self, side: Side, other: Side) -> bool:
        """Whether an address is rather this side's. A customer has a name and an address once, and their orders not."""
        if not _OWN_ADDRESS.fullmatch(_called(other)):
            return True
        return self._claims(side) > self._claims(other)

    def _claims(self, side: Side) -> set[str]:
        has = {
            "name": bool(self._model.entities[side.entity].name),
            "once": side.entity in self._nodes.state.entities and self._nodes.is_unique(side.entity, side.properties),
        }
        return {claim for claim, holds in has.items() if holds}

    def _joined_to(self, side: Side) -> list[Side]:
        """The sides that it is compared with, in the model's own entities: forgetting empties no other."""
        far = (join.far for join in self._joins if _same_side(join.near, side))
        return [one for one in far if one.entity in self._model.file.entities]


def _same_side(one: Side, other: Side) -> bool:
    return one.entity == other.entity and list(map(fold, one.properties)) == list(map(fold, other.properties))


def _called(side: Side) -> str:
    return _letters(side.properties[0]) if len(side.properties) == 1 else ""


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(name))
