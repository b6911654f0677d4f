"""The two steps that make views, before and after extraction has looked at their documents."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial

from knotary.ledger.records import from_ranges, to_ranges
from knotary.model.load import recorded_model
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.pipeline.pinned import Pinned
from knotary.pipeline.steps import Step
from knotary.tables.sql import origin, value
from knotary.tables.workbench import Workbench
from knotary.v1.record_pb2 import Pin
from knotary.v1.state_pb2 import (
    EdgeState,
    EntityState,
    ExtractionState,
    Naming,
    State,
    Table,
    TakenDecision,
    ViewBatch,
    ViewWork,
)
from knotary_staging.relating.mention_counts import count_evidence, uncount_evidence
from knotary_staging.relating.nodes import describe
from knotary_staging.relating.replaced_values import keep_superseded
from knotary_staging.resolving.resolve import Resolver
from knotary_staging.views.joined_rows import drop_joining_values, linkable_rows
from knotary_staging.views.narrowing import Narrower
from knotary_staging.views.shown_edges import links_with_ends, shown_edges, shown_routes


def narrow_views(step: Step, batch: ViewBatch) -> ViewBatch:
    return _for_each(step, batch, _ViewMaker.narrow)


def relate_views(step: Step, batch: ViewBatch) -> ViewBatch:
    return _for_each(step, batch, _ViewMaker.relate)


def _for_each(step: Step, batch: ViewBatch, make: Callable[["_ViewMaker"], None]) -> ViewBatch:
    model = recorded_model(step.records.content(step.records.entry(batch.state.model)))
    uncount_evidence(batch.state)

    def made(given: ViewWork, bench: Workbench) -> ViewWork:
        # Copies, since one message is not safe from several threads.
        whole, work = deepcopy(batch.state), deepcopy(given)
        # No guard or limit applies to a view.
        make(_ViewMaker(replace(step, bench=bench, working_out=True), model, whole, work, lenient=batch.lenient))
        return work

    done = ViewBatch()
    for work in step.bench.side_by_side([partial(made, work) for work in batch.views]):
        step.report(f"view {work.definition.name}", len(done.views), len(batch.views))
        done.views.append(work)
    return done


class _ViewMaker:
    def __init__(self, step: Step, model: Model, whole: State, work: ViewWork, *, lenient: bool) -> None:
        self._step, self._bench, self._model, self._whole = step, step.bench, model, whole
        self._work, self._graph = work, work.view.graph
        self._narrower = Narrower(step.bench, model, whole, work, lenient=lenient)

    def narrow(self) -> None:
        """Selects the nodes of the model's own entities, and the rows that documents can be linked to."""
        for name, view in self._narrower.views.items():
            if not (view.extracted or self._whole.entities[name].link):
                self._add(name, self._whole.entities[name])
        mentionable = {
            name
            for route in self._model.routes
            if not self._model.definition(route)
            for name in (route.start, route.end)
        }
        for name in mentionable & self._graph.entities.keys() if self._work.definition.documents else ():
            entity, parts = self._graph.entities[name], self._model.entities[name].name
            # Half a name, such as a first name, would be found where someone else is meant.
            whole_name = {fold(one.name) for one in entity.nodes.properties}.issuperset(map(fold, parts))
            self._work.linkable[name].CopyFrom(linkable_rows(self._bench, entity, [] if whole_name else parts))

    def relate(self) -> None:
        graph, whole = self._graph, self._whole
        graph.pin = whole.pin
        self._add_extracted()
        graph.graph_entities[:] = [name for name in whole.graph_entities if name in graph.entities]
        for name in graph.graph_entities:
            graph.naming[name].CopyFrom(_shown_naming(whole.naming[name], graph.entities[name].nodes))
        self._add_edges()
        for entity in graph.entities.values():
            drop_joining_values(self._bench, entity)
        self._add_earlier_values()
        count_evidence(self._bench, self._model, graph)
        cited = {*from_ranges(self._work.earlier.cited), *self._cited_records()}
        self._work.view.cited.extend(to_ranges(sorted(cited)))

    def _add(self, name: str, entity: EntityState) -> None:
        if (shown := self._narrower.shown(name, entity)) is not None:
            self._graph.entities[name].CopyFrom(self._narrower.narrowed(name, entity, shown))

    def _add_extracted(self) -> None:
        """Adds the nodes that the view's documents give, with those decisions applied whose rows they have."""
        if not (names := [name for name, view in self._narrower.views.items() if view.extracted]):
            return
        found = self._work.view.extraction
        self._graph.extraction.CopyFrom(
            ExtractionState(
                batches=found.batches,
                edges=found.edges,
                mentions=found.mentions,
                statements=found.statements,
                moved=found.moved,
                reading=dict.fromkeys(self._work.definition.documents, ""),
            )
        )
        decisions = {
            name: [TakenDecision(record=one.record, decision=one.decision) for one in taken]
            for name in names
            if (taken := self._whole.entities[name].resolution.decisions)
        }
        unnarrowed = State(
            extraction=found, entities={name: EntityState(nodes=self._work.view.found[name]) for name in names}
        )
        build = Pinned(self._whole.pin, self._whole.time.ToMicroseconds(), Pin(), [])
        resolver = Resolver(self._step, build, self._model, unnarrowed, decisions)
        for name in names:
            describe(self._model, name, unnarrowed.entities[name].nodes)
            resolver.resolve(name, EntityState())
            self._add(name, unnarrowed.entities[name])

    def _add_edges(self) -> None:
        narrower, graph, whole = self._narrower, self._graph, self._whole
        links = {
            name: shown
            for name in narrower.views
            if whole.entities[name].link and (shown := narrower.shown(name, whole.entities[name])) is not None
        }
        nodes = {name: list(graph.entities[name].nodes.properties) for name in graph.graph_entities}
        routes = shown_routes(self._model, whole, nodes | links)
        for name, shown in links.items():
            its_routes = [route for route in routes if route.through == name]
            with_ends = links_with_ends(self._bench, self._model, whole, graph, its_routes)
            graph.entities[name].CopyFrom(narrower.narrowed(name, whole.entities[name], shown, with_ends))
        earlier = {(one.relationship, one.from_entity, one.to_entity): one for one in narrower.earlier.edges}
        for route, made in routes.items():
            had = earlier.get((route.relationship, route.start, route.end), EdgeState())
            filtered = bool(route.through and narrower.views[route.through].where)
            graph.edges.append(shown_edges(self._step, self._model, whole, graph, route, made, had, filtered=filtered))

    def _add_earlier_values(self) -> None:
        """A narrowed entity's earlier values are those that the view itself had, so none is from a hidden time."""
        graph, earlier, before = self._graph, self._narrower.earlier, State()
        for name in graph.entities:
            source = self._whole if self._narrower.is_whole(name) else earlier
            if name in source.superseded:
                graph.superseded[name].CopyFrom(source.superseded[name])
            if source is earlier and name in earlier.entities:
                before.entities[name].CopyFrom(earlier.entities[name])
        keep_superseded(before, graph, self._bench)

    def _cited_records(self) -> Iterator[int]:
        graph, scan = self._graph, self._bench.scan
        tables = [*graph.extraction.batches, *(edges.edges for edges in graph.edges)]
        tables += [table for entity in graph.entities.values() for table in (entity.nodes, *entity.reissued.values())]
        queries = [f"select _record from {scan(table)}" for table in tables if table.rows]
        queries += [
            f"select {origin(one.name)}.record from {scan(entity.nodes)} where {value(one.name)} is not null"
            for entity in graph.entities.values()
            for one in entity.nodes.properties
            if entity.nodes.rows
        ]
        for query in queries:
            yield from (record for (record,) in self._bench.rows(f"select distinct * from ({query})") if record)


def _shown_naming(naming: Naming, nodes: Table) -> Naming:
    shown = {one.name for one in nodes.properties}
    return Naming(
        name=[part for part in naming.name if part in shown],
        aliases=[alias for alias in naming.aliases if alias in shown],
        ground=naming.ground,
        context={part: used for part, used in naming.context.items() if used in shown},
        extracted=naming.extracted,
        location=naming.location if shown.issuperset(naming.location) else [],
    )
