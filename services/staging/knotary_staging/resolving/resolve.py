"""The resolve step, between processing an entity's rows and relating its nodes.

Imports and processing work on rows that no join or correction has touched. An entity's `resolution` keeps those, so
that a changed rule, a split or a retraction can always take a node apart again.
"""

from collections.abc import Mapping
from dataclasses import replace

from knotary.model.model import Model
from knotary.model.names import ALL_KEYS, fold
from knotary.model.yaml_tree import Mistake
from knotary.pipeline.pinned import Pinned
from knotary.pipeline.rules import fingerprint
from knotary.pipeline.steps import Step
from knotary.tables.joined_rows import member_keys
from knotary.tables.keys import same_key
from knotary.tables.sql import commas, value
from knotary.tables.workbench import Workbench
from knotary.v1.record_pb2 import DecisionKind, Pin
from knotary.v1.state_pb2 import EntityState, Resolution, State, Table, TakenDecision
from knotary_staging.resolving.compounding import compounded
from knotary_staging.resolving.decisions import mark_changed_sources, standing_decisions
from knotary_staging.resolving.grouping import Grouper
from knotary_staging.resolving.joined_nodes import KEYS_PROPERTY, JoinedNodes
from knotary_staging.resolving.notes import decision_notes, join_notes


def unresolve(state: State) -> None:
    """Puts each entity's rows back in the place of the nodes that were made of them."""
    for entity in state.entities.values():
        if entity.HasField("resolution"):
            entity.nodes.CopyFrom(entity.resolution.rows)
            entity.ClearField("uncounted")


def rejoined(bench: Workbench, old: EntityState, new: EntityState) -> bool:
    """Whether an entity's joins or decisions have changed, so that its edges cannot be carried over by key."""
    were, are = old.resolution.members, new.resolution.members
    if _from_ledger(old.resolution) != _from_ledger(new.resolution) or were.rows != are.rows:
        return True
    if not are.rows or (were.sha256 == are.sha256 and old.nodes.sha256 == new.nodes.sha256):
        return False
    return not same_key(were, are) or bool(
        bench.row(f"from {member_keys(bench, old)} except from {member_keys(bench, new)}")
    )


class Resolver:
    def __init__(
        self,
        step: Step,
        build: Pinned,
        model: Model,
        state: State,
        decisions: Mapping[str, list[TakenDecision]] | None = None,
    ) -> None:
        """`decisions` are those to apply, by entity; by default, all that stand in the ledger."""
        self._step, self._model, self._state = step, model, state
        # A source that this build does not collect stands as it was last pinned.
        earlier = [files for name, files in sorted(state.sources.items()) if not build.collects(name)]
        self._build = replace(build, pin=Pin(cards=build.pin.cards, sources=[*build.pin.sources, *earlier]))
        self._decisions = standing_decisions(step, build, state) if decisions is None else decisions

    def resolve(self, name: str, before: EntityState) -> list[str]:
        """Turns the rows that stand as an entity's nodes into its nodes, and returns notes.

        `before` is the entity after the last build. Without a card, it changes only for a decision or a retraction.
        """
        entity, card, earlier = self._state.entities[name], self._build.card(name), before.resolution
        crosswalks = self._model.entities[name].crosswalks
        now = Resolution(
            rows=entity.nodes,
            decisions=self._decisions.get(name, []),
            retracted=[one.record for one in self._build.retracted if one.source in crosswalks],
        )
        emptied = now.rows.rows != earlier.rows.rows and before.HasField("resolution")
        due = (card and card.process) or emptied or _from_ledger(now) != _from_ledger(earlier)
        if due and not self._applies_to(name):
            entity.ClearField("resolution")
        elif due and (inputs := self._inputs(name, now)) != earlier.inputs:
            now.inputs = inputs
            self._make_nodes(name, now, before.nodes)
            entity.resolution.CopyFrom(now)
            mark_changed_sources(self._step.bench, entity)
        if entity.HasField("resolution"):
            entity.resolution.rows.CopyFrom(now.rows)  # They have the model's present spellings.
            made = entity.resolution.nodes
            entity.nodes.sha256, entity.nodes.rows = made.sha256, made.rows
            if KEYS_PROPERTY in made.properties and KEYS_PROPERTY not in entity.nodes.properties:
                entity.nodes.properties.append(KEYS_PROPERTY)
        if not due:
            return []
        joins = join_notes(self._step.bench, name, before, entity)
        return [*joins, *entity.resolution.notes, *decision_notes(name, entity.resolution.decisions)]

    def linkable(self, name: str, rows: Table) -> Table:
        """The rows that documents can be linked to, each under the key of its node.

        So a name or an address that only the rows of one node share is not ambiguous. Their other keys stay as rows
        with no values, for the patterns that find a key.
        """
        if not (rows.rows and self._applies_to(name)):
            return rows
        grouping = self._grouper(name, rows).group(self._decisions.get(name, []))
        key, touched = [value(part) for part in rows.key], grouping.touched
        return self._step.bench.save(
            f"""select * exclude (_rank, _spare) from (
                select *, false as _spare from {grouping.rows} anti join {touched} using (_rank)
                union all by name
                select own.* exclude (_head, _size, _from) replace ({commas(f"head.{part} as {part}" for part in key)}),
                    false as _spare
                from {touched} own join {touched} head on own._head = head._rank
                union all by name
                select _rank, {commas(key)}, true as _spare from {touched} where _rank <> _head)
            order by _rank, _spare""",
            rows.properties,
            rows.key,
        )

    def _applies_to(self, name: str) -> bool:
        entity = self._model.entities[name]
        return bool(entity.same or entity.prefer or name in self._decisions)

    def _grouper(self, name: str, rows: Table) -> Grouper:
        crosswalks = {source: self._content(source) for source in self._model.entities[name].crosswalks}
        return Grouper(self._step, self._model, name, rows, self._state.entities[name], crosswalks)

    def _content(self, source: str) -> list[int]:
        pushed = self._model.file.sources[source].push
        return self._build.batches(self._step.ledger, source, 0) if pushed else self._build.files(source)

    def _inputs(self, name: str, now: Resolution) -> str:
        entity, grouper = self._model.entities[name], self._grouper(name, now.rows)
        return fingerprint(
            self._step.working_out,  # So that a real build refuses what was only left out.
            [now.rows.sha256, list(now.rows.key), [(fold(one.name), one.type) for one in now.rows.properties]],
            _from_ledger(now),
            entity.model_dump_json(include={"same", "prefer", "taxonomy"}),
            list(entity.all_imports),
            {label: (one.layer.sha256, one.keeps_keys) for label, one in grouper.state.imports.items()},
            [self._model.file.sources[source].model_dump_json() for source in entity.crosswalks],
            grouper.crosswalks,
        )

    def _make_nodes(self, name: str, now: Resolution, before: Table) -> None:
        bench, entity, rows = self._step.bench, self._model.entities[name], now.rows
        merges = any(one.decision.kind == DecisionKind.DECISION_KIND_MERGE for one in now.decisions)
        keyed = bool(entity.same or merges) and name not in self._model.links
        if keyed and any(fold(one.name) == ALL_KEYS for one in rows.properties):
            if not self._step.working_out:
                problem = f"joined nodes list their keys in {ALL_KEYS}, so give that column another name in `columns`."
                raise self._model.tree.error([Mistake(("entities", name), problem)])
            keyed = False
        if not rows.rows:
            now.nodes.properties.extend([*rows.properties, *([KEYS_PROPERTY] if keyed else [])])
            for taken in now.decisions:
                taken.idle = True
            return
        grouping = self._grouper(name, rows).group(now.decisions)
        now.notes.extend(grouping.links.notes)
        evidence = compounded(bench, self._model, self._state, name, rows, grouping)
        parent = entity.taxonomy.parent if entity.taxonomy else None
        JoinedNodes(bench, rows, grouping, keyed, evidence, parent).save(now, before, self._build.time_micros)
        bench.drop_all()


def _from_ledger(resolution: Resolution) -> list[list[int]]:
    """What a resolution takes from the ledger whether or not its entity has a card."""
    return [[one.record for one in resolution.decisions], list(resolution.retracted)]
