"""The relate step: selects the rows that will be nodes, and joins those of the relationships in scope."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from knotary.errors import counted
from knotary.model.model import Model
from knotary.pipeline.pinned import Pinned
from knotary.pipeline.steps import Step
from knotary.tables.keys import same_key
from knotary.tables.workbench import Workbench
from knotary.v1.staging_pb2 import Related
from knotary.v1.state_pb2 import EdgeState, RowChanges, State, Table
from knotary_staging.relating.distance_joins import off_the_globe
from knotary_staging.relating.joins import carry_edges
from knotary_staging.relating.mention_counts import count_evidence, uncount_evidence
from knotary_staging.relating.nodes import count_unstaged, describe, naming, process
from knotary_staging.relating.replaced_values import keep_superseded
from knotary_staging.relating.route_edges import LastBuild, join_or_set_aside
from knotary_staging.relating.row_changes import only_imported, row_changes
from knotary_staging.relating.shared_labels import check_shared_labels
from knotary_staging.resolving.resolve import Resolver, rejoined, unresolve


def relate(step: Step, state: State) -> Related:
    """Makes the nodes of the cards that process, and then the edges. It works on the state that it is given."""
    build = Pinned.read(step.records, state.pin)
    model, before = build.model(step.records), State()
    uncount_evidence(state)
    before.CopyFrom(state)
    unresolve(state)
    cards, notes = [card for card in build.pin.cards if card.process], list[str]()

    for name in sorted(state.entities.keys() - model.entities.keys()):
        if rows := max(state.entities[name].nodes.rows, state.entities[name].staged.rows):
            notes.append(
                f"{name} is no longer in the model, so its {counted(rows, 'row has', 'rows have')} left the graph."
            )
        del state.entities[name]
    for name, entity in state.entities.items():
        if entity.link != (name in model.links):
            entity.ClearField("nodes")
            entity.link = name in model.links
    for card in cards:
        entity = state.entities[card.entity]
        process(step.bench, card, entity)
        if unstaged := count_unstaged(step.bench, entity):
            nodes = counted(unstaged, "node has", "nodes have")
            notes.append(f"{card.entity}: {nodes} no staged row. A merge or --clear-graph removes such nodes.")
    for name, entity in state.entities.items():
        describe(model, name, entity.nodes)
    resolver, moved = Resolver(step, build, model, state), set[str]()
    for name in model.entities:
        notes.extend(resolver.resolve(name, before.entities[name]))
        if rejoined(step.bench, before.entities[name], state.entities[name]):
            moved.add(name)
    state.naming.clear()
    for name in model.entities.keys() - model.links:
        state.naming[name].CopyFrom(naming(model, name, state.entities[name].nodes))
        notes.extend(_misplaced(step, model, name, state.entities[name].nodes))
    state.graph_entities[:] = [name for name in model.entities if name not in model.links]

    last = LastBuild(before, _changes(step.bench, before, state, build.time_micros))
    in_scope = {name for card in cards for name in card.relationships}
    in_scope |= {route.relationship for route in model.routes if moved & {route.start, route.end, route.through}}
    cleared = {card.entity for card in cards if card.clear_graph}
    earlier = {(edges.relationship, edges.from_entity, edges.to_entity): edges for edges in before.edges}
    del state.edges[:]
    tasks: list[Callable[[Workbench], str | None]] = []
    for route in model.routes:
        edges = state.edges.add()
        if (kept := earlier.get((route.relationship, route.start, route.end))) is not None:
            edges.CopyFrom(kept)
        edges.relationship, edges.label, edges.from_entity, edges.to_entity = route[:4]
        edges.never_built = route.relationship not in in_scope and (kept is None or kept.never_built)
        if route.relationship in in_scope:
            tasks.append(partial(join_or_set_aside, step, model, state, route, edges, last=last))
        else:
            emptied = not cleared.isdisjoint([route.start, route.end, route.through])
            tasks.append(partial(_carry, before, state, edges, cleared=emptied))
    tasks.append(partial(keep_superseded, before, state, known=last.changes))
    with closing(step.bench.side_by_side(tasks)) as finished:
        for done, route in enumerate(model.routes):
            step.report(route.relationship, done, len(model.routes))
            notes.extend(filter(None, [next(finished)]))
        next(finished)
    notes.extend(check_shared_labels(step, model, state.edges))
    count_evidence(step.bench, model, state)
    return Related(
        entities=state.entities,
        edges=state.edges,
        graph_entities=state.graph_entities,
        naming=state.naming,
        superseded=state.superseded,
        notes=notes,
    )


def _changes(bench: Workbench, before: State, state: State, time_micros: int) -> dict[str, RowChanges]:
    """The changed rows of each entity that only its imports have changed. It also sets their `most_removed`."""
    tasks = {}
    for name, entity in state.entities.items():
        entity.ClearField("most_removed")
        if only_imported(was := before.entities[name], entity):
            entity.most_removed = was.removed.rows
            if was.nodes.sha256 != entity.nodes.sha256:
                tasks[name] = partial(row_changes, was, entity, time_micros)
    found = list(bench.side_by_side(list(tasks.values())))
    return {name: changes for name, changes in zip(tasks, found, strict=True) if changes}


def _misplaced(step: Step, model: Model, name: str, nodes: Table) -> Iterator[str]:
    """A note on the nodes whose coordinates are off the globe.

    Real registers have a few, and such a row keeps its node.
    """
    if (location := model.entities[name].location) and (stray := off_the_globe(step.bench, nodes, location)):
        count, record, line, lat, lon = stray
        envelope = step.records.entry(record).envelope
        yield (
            f"{name}: {count:,} with coordinates off the globe are left out of the location index, such as"
            f" {envelope.path or envelope.source}, line {line}: {location.lat} {lat:g}, {location.lon} {lon:g}."
        )


def _carry(before: State, state: State, edges: EdgeState, bench: Workbench, *, cleared: bool) -> None:
    ends = [(before.entities[name].nodes, state.entities[name].nodes) for name in (edges.from_entity, edges.to_entity)]
    carried = Table(properties=edges.edges.properties) if cleared else carry_edges(bench, edges.edges, *ends)
    if not all(same_key(old, new) for old, new in ends):
        edges.start_key = edges.end_key = edges.inputs = ""
    if carried != edges.edges:
        edges.edges.CopyFrom(carried)
        edges.inputs = ""
