"""A view's edges. They are joined anew from its own rows, so that nothing hidden decides which of them exist."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from knotary.errors import BadModelError, BadRequestError
from knotary.model.model import Model, Route
from knotary.model.names import fold
from knotary.pipeline.steps import Step
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import EdgeState, Property, State, Table
from knotary_staging.relating.joins import carry_edges, finds_both_ends, save_edges
from knotary_staging.relating.route_edges import declared_join, edge_inputs, join_or_set_aside


def shown_routes(model: Model, whole: State, shown: Mapping[str, Sequence[Property]]) -> dict[Route, EdgeState]:
    """The routes whose ends, link entity and joining properties are all shown, each with the whole graph's edges."""
    made = {(edges.relationship, edges.from_entity, edges.to_entity): edges for edges in whole.edges}
    names = {entity: {fold(one.name) for one in properties} for entity, properties in shown.items()}
    return {
        route: made[route.relationship, route.start, route.end]
        for route in model.routes
        if (route.relationship, route.start, route.end) in made
        and all(name in names and names[name] >= set(map(fold, used)) for name, used in _joined_on(model, route))
    }


def _joined_on(model: Model, route: Route) -> list[tuple[str, list[str]]]:
    """Each entity of a route, with the properties of it that decide the edges."""
    if not (relationship := model.definition(route)):
        return [(route.start, []), (route.end, [])]
    ends = relationship.ends.values()
    if relationship.by_distance:
        return [(end.entity, [*end.by, *dict(model.entities[end.entity].location or ()).values()]) for end in ends]
    vias = [(route.through, end.via) for end in ends if route.through]
    return [*((end.entity, model.joined_by(end)) for end in ends), *vias]


def links_with_ends(bench: Workbench, model: Model, whole: State, graph: State, routes: Sequence[Route]) -> str:
    """The condition that a link row, called `own`, joins two of the view's nodes by one of these routes."""
    conditions = []
    for route in routes:
        assert route.through
        ends = {name: graph.entities[name] for name in (route.start, route.end)}
        tables = State(entities=ends | {route.through: whole.entities[route.through]})
        with suppress(BadModelError, BadRequestError):  # Its types have changed, and it has not been joined since.
            if (relationship := model.definition(route)) and (
                join := declared_join(bench, model, tables, route, relationship)
            ):
                conditions.append(finds_both_ends(bench, join))
    return f"({' or '.join(conditions) or 'false'})"


def shown_edges(
    step: Step,
    model: Model,
    whole: State,
    graph: State,
    route: Route,
    made: EdgeState,
    earlier: EdgeState,
    *,
    filtered: bool,
) -> EdgeState:
    """One route's edges in a view. `made` are the whole graph's, and `earlier` those that the view had.

    `filtered` says that the view has a condition on the link rows.
    """
    edges = EdgeState()
    edges.CopyFrom(earlier)
    edges.relationship, edges.label, edges.from_entity, edges.to_entity = route[:4]
    join_or_set_aside(step, model, graph, route, edges, step.bench, counting_strays=False)
    edges.ClearField("unmatched")
    if model.definition(route) and made.inputs != edge_inputs(model, whole, route):
        edges.edges.CopyFrom(_as_carried(step.bench, whole, graph, made, edges.edges, filtered=filtered))
        edges.inputs = edges.start_key = edges.end_key = ""
    return edges


def _as_carried(
    bench: Workbench, whole: State, graph: State, made: EdgeState, joined: Table, *, filtered: bool
) -> Table:
    """The shown ones among edges that a card left out of scope, and that today's rows may no longer give."""
    ends = [(whole.entities[name].nodes, graph.entities[name].nodes) for name in (made.from_entity, made.to_entity)]
    carried = carry_edges(bench, made.edges, *ends)
    properties = [one for one in joined.properties if one in carried.properties]
    if not carried.rows or (filtered and not joined.rows):
        return Table(properties=properties)
    rows = bench.scan(carried)
    if filtered:
        rows = f"(from {rows} carried semi join {bench.scan(joined)} joined using (_from, _to, _record, _line))"
    return save_edges(bench, rows, properties)
