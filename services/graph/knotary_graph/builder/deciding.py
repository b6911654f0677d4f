"""Checks a decision against the latest build, and writes it as the ledger keeps it."""

from collections.abc import Sequence

from knotary.errors import BadRequestError, LimitError, NotFoundError, listed, quoted, suggest
from knotary.model.names import fold
from knotary.tables.joined_rows import source_values, unjoined_rows
from knotary.tables.keys import key_properties
from knotary.tables.sql import key_as_text, value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.types.typed_in import typed_in
from knotary.v1.record_pb2 import Correction, Decision, DecisionKind
from knotary.v1.state_pb2 import Property, State
from knotary_graph.snapshot.layout import document_entity

MAX_DECISION_BYTES = 64 * 2**10


def checked(bench: Workbench, state: State, asked: Decision) -> Decision:
    """The decision with the graph's own spelling of its keys and properties. Raises if it could not be applied."""
    _check_shape(asked)
    if asked.entity not in state.entities:
        advice = suggest(asked.entity, sorted(state.entities)) or " Build first."
        raise NotFoundError(f"There is no entity {quoted(asked.entity)}.{advice}")
    if state.entities[asked.entity].link and asked.kind != DecisionKind.DECISION_KIND_CORRECT:
        raise BadRequestError(f"{asked.entity} is a link entity, so it has no nodes to merge or split.")
    checker = _Checker(bench, state, asked.entity)
    decision = Decision(kind=asked.kind, entity=asked.entity, key=checker.key(asked.key), reason=asked.reason.strip())
    if asked.kind == DecisionKind.DECISION_KIND_MERGE:
        decision.into.extend(checker.key(asked.into))
        if decision.into == decision.key:
            raise BadRequestError("Those are one key. A merge needs two.")
    decision.corrections.extend(checker.correction(decision.key, one) for one in asked.corrections)
    if len({one.property for one in decision.corrections}) < len(decision.corrections):
        raise BadRequestError("The correction sets a property twice.")
    return decision


def _check_shape(asked: Decision) -> None:
    if asked.ByteSize() > MAX_DECISION_BYTES:
        raise LimitError(f"A decision may have {MAX_DECISION_BYTES // 2**10} KiB, with its values and its reason.")
    if not asked.kind or asked.kind not in DecisionKind.values():
        raise BadRequestError("A decision is a merge, a split or a correction.")
    if not asked.reason.strip():
        raise BadRequestError("A decision needs a reason.")
    if bool(asked.into) != (asked.kind == DecisionKind.DECISION_KIND_MERGE):
        raise BadRequestError("A merge needs the key to merge `into`, and no other decision takes one.")
    if bool(asked.corrections) != (asked.kind == DecisionKind.DECISION_KIND_CORRECT):
        raise BadRequestError("A correction needs values, and no other decision takes any.")


class _Checker:
    def __init__(self, bench: Workbench, state: State, name: str) -> None:
        self._bench, self._name, self._entity = bench, name, state.entities[name]
        self._rows, self._shown = unjoined_rows(self._entity), self._entity.nodes.properties
        self._is_document = name == document_entity(state)

    def key(self, given: Sequence[str]) -> list[str]:
        parts, found = key_properties(self._rows), None
        if self._rows.rows:
            if len(given) != len(parts):
                names = listed(part.name for part in parts)
                raise BadRequestError(f"The key of {self._name} is ({names}): give one value for each part.")
            equal = " and ".join(
                f"{value(one.name)} = {_typed(one, text)}" for one, text in zip(parts, given, strict=True)
            )
            found = self._bench.row(
                f"select {key_as_text(self._rows.key)} from {self._bench.scan(self._rows)} where {equal}"
            )
        if found is None:
            raise NotFoundError(f"The graph has no {self._name} with the key ({listed(map(quoted, given))}).")
        return list(found[0])

    def correction(self, key: Sequence[str], asked: Correction) -> Correction:
        one = next((one for one in self._shown if fold(one.name) == fold(asked.property)), None)
        if one is None:
            known = [one.name for one in self._rows.properties]
            raise NotFoundError(
                f"{self._name} has no property {quoted(asked.property)}.{suggest(asked.property, known)}"
            )
        if one.name in self._rows.key or one not in self._rows.properties:
            raise BadRequestError(
                f"{one.name} holds the key of {self._name}, which cannot be corrected. Correct the source, or merge the"
                " node into the right one."
            )
        if self._is_document and one.name in ("name", "text"):
            raise BadRequestError(f"A document's {one.name} cannot be corrected, since citations point into it.")
        [now] = source_values(self._bench, self._entity, [key], one.name)
        correction = Correction(property=one.name, source_values=now)
        if asked.value.strip():
            _typed(one, asked.value)
            correction.value = asked.value.strip()
        return correction


def _typed(one: Property, text: str) -> str:
    try:
        return typed_in(one.type, text)
    except ValueError:
        example = "; write a list as JSON" if type_named(one.type).item else ""
        example = example or "; write numbers plainly, and dates as 2026-04-03"
        raise BadRequestError(f"{one.name} is {one.type}, which {quoted(text)} is not{example}.") from None
