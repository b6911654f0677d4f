"""Finds which of an entity's rows are one node, and which of them gives that node its key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from knotary.errors import BadInputError, BadModelError, suggest
from knotary.model.identity import Same
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.model.yaml_tree import Mistake, Place
from knotary.pipeline.steps import Step
from knotary.tables.sql import ranked
from knotary.v1.state_pb2 import EntityState, Property, Table, TakenDecision
from knotary_staging.resolving.connected import connected
from knotary_staging.resolving.crosswalks import Crosswalk
from knotary_staging.resolving.decisions import Decided, corrected, decided
from knotary_staging.resolving.import_order import ImportOrder
from knotary_staging.resolving.links import Links


@dataclass(frozen=True)
class Grouping:
    # Every row, corrected, with its `_rank`.
    rows: str
    # Those that are joined or corrected, as `ImportOrder.placed` gives them. `_head` is the rank of the row whose key
    # their node has, and `_size` the number of its rows.
    touched: str
    links: Links
    imports: ImportOrder


@dataclass(frozen=True)
class Grouper:
    step: Step
    model: Model
    name: str
    # The entity's rows. There is at least one.
    table: Table
    state: EntityState
    # The records of each crosswalk, by its source.
    crosswalks: Mapping[str, Sequence[int]]

    def group(self, decisions: Sequence[TakenDecision]) -> Grouping:
        bench, entity = self.step.bench, self.model.entities[self.name]
        imports = ImportOrder(bench, entity, self.state, self.table)
        for preferred in entity.prefer:
            self._property(preferred, ("prefer", preferred))
        chosen = decided(bench, self.table, decisions, joinable=self.name not in self.model.links)
        rows = corrected(bench, imports.with_preferred(ranked(bench.entity_rows(self.table))), chosen)
        links = Links(bench, self.name, chosen)
        for position, rule in enumerate(entity.same):
            try:
                self._apply(rule, ("same", position), links, rows, imports)
            except (BadInputError, BadModelError) as refusal:
                if not self.step.working_out:
                    raise
                links.notes.append(f"{self.name}: `same` {rule.label} is left out. A build today would stop: {refusal}")
        return Grouping(rows, self._touched(rows, links, chosen, imports), links, imports)

    def _apply(self, rule: Same, place: Place, links: Links, rows: str, imports: ImportOrder) -> None:
        if rule.source:
            if len(self.table.key) == len(self.model.entities[self.name].key):  # Or its rows are yet to be restaged.
                crosswalk = Crosswalk(self.step, self.model, self.name, rule, self.crosswalks[rule.source], self.state)
                crosswalk.link(links, self.table, rows, imports)
        elif all(by := [self._property(name, (*place, "by")) for name in rule.by]):
            links.add_equal_values(rule, rows, [one for one in by if one])

    def _property(self, name: str, place: Place) -> Property | None:
        """A property that the model names. None if an import that has yet to run, or a batch, may bring it."""
        known = {fold(one.name): one for one in self.table.properties}
        imports = self.model.entities[self.name].all_imports
        awaited = any(
            self.model.file.sources[one.source].push or label not in self.state.imports
            for label, one in imports.items()
        )
        if fold(name) in known or awaited or self.step.working_out:
            return known.get(fold(name))
        problem = f"{self.name} has no property {name!r}.{suggest(name, (one.name for one in known.values()))}"
        raise self.model.tree.error([Mistake(("entities", self.name, *place), problem)])

    def _touched(self, rows: str, links: Links, chosen: Decided, imports: ImportOrder) -> str:
        bench, pairs = self.step.bench, self.step.bench.arrow(f"select a, b from {links.table}")
        group_of = {rank: rank for rank in chosen.corrected_rows}
        group_of |= connected(zip(pairs["a"].to_pylist(), pairs["b"].to_pylist(), strict=True))
        merged_into = {into: record for _, into, record in chosen.merges}
        columns = {
            "_rank": list(group_of),
            "_group": list(group_of.values()),
            "_merge": [*map(merged_into.get, group_of)],
        }
        groups = bench.append(None, pa.table({name: pa.array(cells, pa.int64()) for name, cells in columns.items()}))
        placed = imports.placed(f"(from {rows} join {groups} using (_rank))", chosen.correction_records)
        heads = """select _group, count(*) as _size,
            arg_min(_rank, (-coalesce(_merge, 0), -coalesce(list_max(_held_by), -1), _rank)) as _head
            from placed group by _group"""
        return bench.temporary(f"""with placed as materialized (from {placed})
            select * exclude (_group, _merge, _held_by) from placed join ({heads}) using (_group)""")
