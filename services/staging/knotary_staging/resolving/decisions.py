"""The decisions that a build takes, and the rows that each of them names."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from knotary.model.names import fold
from knotary.pipeline.pinned import Pinned
from knotary.pipeline.steps import Step
from knotary.tables.joined_rows import source_values, text_list
from knotary.tables.sql import commas, key_as_text, origin, ranked, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary.types import type_named
from knotary.types.typed_in import typed_in
from knotary.v1.record_pb2 import Correction, Decision, DecisionKind, RecordKind
from knotary.v1.state_pb2 import EntityState, State, Table, TakenDecision


def standing_decisions(step: Step, build: Pinned, state: State) -> dict[str, list[TakenDecision]]:
    """By entity, the decisions that came before a build and that it does not take as retracted."""
    envelopes = step.ledger.of_kind(RecordKind.RECORD_KIND_DECISION)
    earlier = {one.index for one in itertools.takewhile(lambda one: one.index < build.index, envelopes)}
    standing = sorted(earlier - {one.record for one in build.retracted})
    known = {one.record: one.decision for entity in state.entities.values() for one in entity.resolution.decisions}
    for entry in step.records.entries([record for record in standing if record not in known]):
        known[entry.envelope.index] = Decision.FromString(step.records.content(entry))
    by_entity = defaultdict(list)
    for record in standing:
        by_entity[known[record].entity].append(TakenDecision(record=record, decision=known[record]))
    return dict(by_entity)


@dataclass
class Decided:
    """What an entity's decisions come to. A row is known by its rank, which is its place among the entity's rows."""

    # The rows that were split off. No rule joins them.
    split: set[int] = field(default_factory=set)
    # A row, the row that it is merged into, and the record. Those that a later split undid are left out.
    merges: list[tuple[int, int, int]] = field(default_factory=list)
    # By folded property and then by row: SQL for the latest value, and its record.
    corrections: dict[str, dict[int, tuple[str, int]]] = field(default_factory=dict)

    @property
    def corrected_rows(self) -> set[int]:
        return {rank for by_row in self.corrections.values() for rank in by_row}

    @property
    def correction_records(self) -> set[int]:
        return {record for by_row in self.corrections.values() for _, record in by_row.values()}


def decided(bench: Workbench, rows: Table, decisions: Sequence[TakenDecision], *, joinable: bool) -> Decided:
    """Finds the rows that the decisions name, and marks those that are idle."""
    ranks, result = _ranks(bench, rows, decisions), Decided()
    split_by: dict[int, int] = {}
    for taken in decisions:
        decision = taken.decision
        rank, into = ranks.get(tuple(decision.key)), ranks.get(tuple(decision.into))
        taken.idle = True
        if rank is None:
            continue
        if decision.kind == DecisionKind.DECISION_KIND_CORRECT:
            values = {fold(one.property): _value_of(one, rows) for one in decision.corrections}
            for name, sql in values.items():
                if sql:
                    result.corrections.setdefault(name, {})[rank] = (sql, taken.record)
            taken.idle = not all(values.values())
        elif decision.kind == DecisionKind.DECISION_KIND_SPLIT:
            split_by[rank], taken.idle = taken.record, False
        elif into is not None and joinable:
            result.merges.append((rank, into, taken.record))
            taken.idle = False
    result.split = set(split_by)
    result.merges = [
        (a, b, record) for a, b, record in result.merges if record > max(split_by.get(a, 0), split_by.get(b, 0))
    ]
    return result


def _ranks(bench: Workbench, rows: Table, decisions: Sequence[TakenDecision]) -> dict[tuple[str, ...], int]:
    keys = {tuple(key) for one in decisions for key in (one.decision.key, one.decision.into) if key}
    if not (keys and rows.rows):
        return {}
    named = f"(values {commas(f'({text_list(key)})' for key in keys)}) named(key)"
    keyed = f"(select {key_as_text(rows.key)} as key, _rank from {ranked(bench.scan(rows))})"
    return {tuple(key): rank for key, rank in bench.rows(f"select key, _rank from {keyed} join {named} using (key)")}


def _value_of(correction: Correction, rows: Table) -> str | None:
    """SQL for a corrected value. None if the model has since dropped the property, retyped it, or made it the key."""
    for one in rows.properties:
        if fold(one.name) == fold(correction.property) and one.name not in rows.key:
            if not correction.HasField("value"):
                return f"null::{type_named(one.type).sql}"
            with suppress(ValueError):
                return typed_in(one.type, correction.value)
    return None


def corrected(bench: Workbench, relation: str, decisions: Decided) -> str:
    """Ranked rows with their corrections. A corrected value's origin is line 0 of its record."""
    for name, by_row in decisions.corrections.items():
        listed = commas(f"({rank}, {sql}, {record})" for rank, (sql, record) in by_row.items())
        fixes = bench.temporary(f"from (values {listed}) fixes(rank, value, record)")
        relation = f"""(
            select own.* replace (
                if(fix.record is null, own.{value(name)}, fix.value) as {value(name)},
                if(fix.record is null, own.{origin(name)}, (fix.record, 0)::{ORIGIN_TYPE}) as {origin(name)})
            from {relation} own left join {fixes} fix on own._rank = fix.rank)"""
    return relation


def mark_changed_sources(bench: Workbench, entity: EntityState) -> None:
    """Marks each correction whose sources no longer give what they gave when it was made."""
    by_property = defaultdict(list)
    for taken in entity.resolution.decisions:
        for one in () if taken.idle else taken.decision.corrections:
            by_property[fold(one.property)].append((taken, one))
    for name, corrections in by_property.items():
        now = source_values(bench, entity, [taken.decision.key for taken, _ in corrections], name)
        for (taken, one), values in zip(corrections, now, strict=True):
            taken.source_changed |= values != list(one.source_values)
