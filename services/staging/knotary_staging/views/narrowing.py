"""Narrows an entity to what a view shows. It is made anew, field by field, so that a later field starts out hidden."""

from collections.abc import Sequence
from dataclasses import replace

from knotary.model.expressions import parse_expression
from knotary.model.model import Model
from knotary.model.names import ALL_KEYS, ENGINE_KEY, fold
from knotary.model.view_properties import entity_views, shown_properties
from knotary.tables.joined_rows import text_list
from knotary.tables.reissued import carried_rows, todays_rows
from knotary.tables.sql import commas, origin, sql_type, value
from knotary.tables.view_conditions import Conditions
from knotary.tables.workbench import ORIGIN_TYPE, ROW_PROVENANCE, Workbench
from knotary.v1.state_pb2 import CarriedRows, EntityState, ImportState, Property, State, Table, ViewWork
from knotary.v1.view_pb2 import EntityView, PropertyRule
from knotary_staging.relating.mention_counts import uncount_evidence
from knotary_staging.views.filled_properties import properties_of
from knotary_staging.views.joined_rows import lists_keys, shown_resolution
from knotary_staging.views.shown_rows import (
    cited_as_before,
    stamped,
    stamped_afresh,
    with_own_key_origins,
    with_shown_origins,
    with_shown_row_keys,
)


class Narrower:
    def __init__(self, bench: Workbench, model: Model, whole: State, work: ViewWork, *, lenient: bool) -> None:
        """`whole` has its nodes as they were before mentions were counted."""
        self._bench, self._model, self._time_micros = bench, model, whole.time.ToMicroseconds()
        self._retracted = [one.record for one in whole.retracted]
        self._conditions = Conditions(bench, model, work.definition.name, lenient)
        # What the view shows of each entity that the whole graph has.
        self.views = {
            name: view
            for name, view in entity_views(model, work.definition).items()
            if name in whole.graph_entities or (name in whole.entities and whole.entities[name].link)
        }
        self._has_past, self.earlier = work.HasField("earlier"), State()
        self.earlier.CopyFrom(work.earlier.graph)
        uncount_evidence(self.earlier)

    def is_whole(self, name: str) -> bool:
        """Whether the view has all of an entity, and so can share its tables and its earlier values."""
        view = self.views[name]
        return not (view.where or view.rule or view.extracted or name in self._model.links)

    def shown(self, name: str, entity: EntityState) -> list[Property] | None:
        return shown_properties(self._model, name, self.views[name], entity)

    def narrowed(self, name: str, entity: EntityState, shown: Sequence[Property], also: str = "true") -> EntityState:
        """What the view has of an entity. `also` is one more condition, in which the rows are called `own`."""
        nodes = Table(properties=shown, key=entity.nodes.key)
        if self.is_whole(name):
            nodes = entity.nodes
        elif entity.nodes.rows:
            rows = self._bench.entity_rows(entity.nodes)
            rows = f"(from {rows} own where {self._condition(name, entity.nodes)} and {also})"
            if not self.views[name].extracted and (self.views[name].where or entity.link):
                filled = properties_of(self._bench, rows, shown, entity.files_read, self._known_properties(name))
                if empty := commas(f"{value(one.name)}, {origin(one.name)}" for one in shown if one not in filled):
                    rows, shown = f"(select * exclude ({empty}) from {rows})", filled
                    nodes = Table(properties=shown, key=nodes.key)
            rows = (
                _extracted(rows, entity.nodes, shown)
                if self.views[name].extracted
                else self._own(name, entity, rows, nodes)
            )
            order = "" if entity.link else f"order by {commas(map(value, nodes.key))}"
            nodes = self._bench.save(f"from {rows} {order}", shown, nodes.key)
            nodes = _earlier_if_equal(self._bench, nodes, self._earlier_nodes(name))
        narrowed = EntityState(nodes=nodes, staged=nodes, link=entity.link)
        if not nodes.rows:
            return narrowed
        narrowed.files_read.CopyFrom(self._files_read(entity.files_read, shown))
        for label, one in entity.imports.items():
            if one.renamings and (len(entity.imports) == 1 or _gives_a_value(one, nodes)):
                narrowed.imports[label].renamings.extend(one.renamings)
        if self._has_new_keys(name, nodes):
            return narrowed
        if entity.HasField("resolution"):
            passing, rules = (
                self._condition(name, entity.resolution.rows, lenient=True),
                self._model.entities[name].same,
            )
            narrowed.resolution.CopyFrom(shown_resolution(self._bench, entity, nodes, rules, passing))
            narrowed.staged.CopyFrom(narrowed.resolution.rows)
        for label, table in entity.reissued.items():
            if table.rows and list(table.key) == list(entity.staged.key):
                carried, whole = carried_rows(entity, label), self.is_whole(name)
                narrowed.reissued[label].CopyFrom(table if whole else self._reissued(table, carried, narrowed.staged))
                if whole and carried.stretches.rows:
                    narrowed.imports[label].carried.CopyFrom(carried)
        return narrowed

    def _condition(self, name: str, table: Table, *, lenient: bool = False) -> str:
        view = self.views[name]
        if view.extracted == "Document":  # Extraction has applied it, before it looked for anything in them.
            view = EntityView()
        conditions = replace(self._conditions, lenient=True) if lenient else self._conditions
        return conditions.sql(view, self._bench.entity_rows(table), (one.name for one in table.properties))

    def _known_properties(self, name: str) -> set[str]:
        """The properties that the model names, and those that the view has had. They tell nothing of hidden rows."""
        view, imports = self.views[name], self._model.entities[name].all_imports.values()
        names = [
            ALL_KEYS,
            ENGINE_KEY,
            *self._model.spelling(name),
            *(one for rules in imports for one in rules.compute),
        ]
        names += view.shown if view.rule == PropertyRule.PROPERTY_RULE_LISTED else ()
        names += parse_expression(view.where).properties if view.where else ()
        return {*map(fold, names), *(fold(one.name) for one in self._earlier_nodes(name).properties)}

    def _own(self, name: str, entity: EntityState, rows: str, nodes: Table) -> str:
        """The shown rows of one of the model's own entities, with the provenance that they have in the view."""
        hiding = self.views[name].rule != PropertyRule.PROPERTY_RULE_UNSPECIFIED
        if hiding:
            layered = str(len(entity.imports) > 1)
            if len(entity.imports) > 1 and entity.resolution.members.rows and lists_keys(entity.nodes):
                # A joined node's values may be from rows with other keys.
                layered = f"len({value(ALL_KEYS)}) = 1"
                rows = with_own_key_origins(rows, self._bench.entity_rows(entity.resolution.rows), nodes)
            rows = with_shown_origins(rows, nodes.properties, nodes.key, layered=layered)
            if _has_hidden_import(entity, nodes):
                rows = f"(select * replace (null::timestamp as _missing_since) from {rows})"
        earlier = self._earlier_nodes(name)
        if self._has_new_keys(name, nodes):
            rows = with_shown_row_keys(rows, nodes.properties)
            rows = cited_as_before(self._bench, rows, nodes, earlier, self._retracted)
        if not self._has_past:
            return stamped_afresh(rows, self._time_micros, hiding=hiding)
        return stamped(self._bench, rows, nodes, earlier, self._time_micros)

    def _earlier_nodes(self, name: str) -> Table:
        return self.earlier.entities[name].nodes if name in self.earlier.entities else Table()

    def _has_new_keys(self, name: str, nodes: Table) -> bool:
        return bool(self.views[name].rule) and list(nodes.key) == [ENGINE_KEY]

    def _files_read(self, files: Table, shown: Sequence[Property]) -> Table:
        if not files.rows:
            return Table()
        names = text_list([fold(one.name) for one in shown])
        return self._bench.save(f"""select first, last, header_line, source, format, sheet,
            list_intersect(properties, {names}) as properties from {self._bench.scan(files)} order by all""")

    def _reissued(self, table: Table, carried: CarriedRows, rows: Table) -> Table:
        """Today's places of the shown rows, with their shown values. An import that gives none has no places."""
        names = {fold(one.name) for one in rows.properties}
        shown = [one for one in table.properties if fold(one.name) in names]
        only_key = len(shown) == len(table.key) < len(rows.properties)
        if only_key or list(map(fold, table.key)) != list(map(fold, rows.key)):
            return Table()
        today = todays_rows(self._bench, table, carried, self._bench.scan(rows))
        values = commas(value(one.name) for one in shown)
        return self._bench.save(
            f"select _record, _line, {values} from {today} order by _record, _line", shown, table.key
        )


def _earlier_if_equal(bench: Workbench, now: Table, earlier: Table) -> Table:
    """Equal rows may be written as other bytes. With the earlier file, the view keeps its edges and its database."""
    alike = now.rows and (now.rows, now.properties, now.key) == (earlier.rows, earlier.properties, earlier.key)
    equal = alike and not bench.row(f"from {bench.entity_rows(now)} except from {bench.entity_rows(earlier)}")
    return earlier if equal else now


def _extracted(rows: str, nodes: Table, shown: Sequence[Property]) -> str:
    """Extracted rows, whose provenance is already that of the view's documents.

    A hidden property keeps an empty column, since the text index and citations read a document's by name.
    """
    columns = (
        f"{value(one.name)}, {origin(one.name)}"
        if one in shown
        else f"null::{sql_type(one.type)} as {value(one.name)}, null::{ORIGIN_TYPE} as {origin(one.name)}"
        for one in nodes.properties
    )
    return f"(select {commas([*columns, *ROW_PROVENANCE])} from {rows})"


def _has_hidden_import(entity: EntityState, nodes: Table) -> bool:
    """Whether one of several imports keeps keys and gives no shown value. `_missing_since` would tell what it holds."""
    hidden = (one.keeps_keys and not _gives_a_value(one, nodes) for one in entity.imports.values())
    return len(entity.imports) > 1 and any(hidden)


def _gives_a_value(imported: ImportState, nodes: Table) -> bool:
    values = {fold(one.name) for one in nodes.properties} - set(map(fold, nodes.key))
    return not values.isdisjoint(map(fold, imported.properties))
