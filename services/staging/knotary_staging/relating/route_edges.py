"""Makes the edges of one route, unless the tables that they are joined from are the same as before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from knotary.errors import BadInputError, BadModelError, BadRequestError, counted
from knotary.model.model import BROADER, Model, Route
from knotary.model.names import ENGINE_KEY, fold
from knotary.model.relationships import Relationship
from knotary.model.yaml_tree import Mistake
from knotary.pipeline.rules import fingerprint
from knotary.pipeline.steps import Step
from knotary.tables.keys import key_properties
from knotary.tables.sql import value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.v1.state_pb2 import EdgeState, Property, RowChanges, State, Table
from knotary_staging.relating.amended_edges import EarlierJoin, amend_edges
from knotary_staging.relating.distance_joins import DISTANCE, make_distance_edges
from knotary_staging.relating.hierarchy import check_hierarchy
from knotary_staging.relating.join_size import EdgeLimit
from knotary_staging.relating.joins import Join, Side, make_edges
from knotary_staging.relating.row_changes import leaves_alone


@dataclass(frozen=True)
class LastBuild:
    state: State
    # By entity, where they are known: how its nodes have changed since.
    changes: Mapping[str, RowChanges]


def join_or_set_aside(
    step: Step,
    model: Model,
    state: State,
    route: Route,
    edges: EdgeState,
    bench: Workbench,
    *,
    counting_strays: bool = True,
    last: LastBuild | None = None,
) -> str | None:
    """Makes a relationship's edges. A build that is being worked out gets a note in place of a refusal."""
    try:
        _make_anew(replace(step, bench=bench), model, state, route, edges, last, counting_strays=counting_strays)
    except (BadInputError, BadModelError, BadRequestError) as refusal:
        if not step.working_out:
            raise
        return f"{route.relationship} has {counted(edges.edges.rows, 'edge')}, and a build today would stop: {refusal}"
    return None


def _links_of(model: Model, state: State, route: Route) -> Table:
    """The table whose rows become a route's edges. One with no rows gives only their properties."""
    if (relationship := model.definition(route)) is None:
        ends = (route.relationship, route.start, route.end)
        found = (one for one in state.extraction.edges if (one.relationship, one.from_entity, one.to_entity) == ends)
        return next((one.links for one in found), Table())
    if relationship.by_distance:
        return Table(properties=DISTANCE)
    return _link_rows(state, route, relationship) or Table()


def edge_inputs(model: Model, state: State, route: Route) -> str:
    """A hash of the definition and the tables that a route's edges are made from."""
    start, end = state.entities[route.start].nodes, state.entities[route.end].nodes
    relationship, locations = model.definition(route), [model.entities[e].location for e in (route.start, route.end)]
    links = _links_of(model, state, route)
    return fingerprint(
        relationship and relationship.model_dump(),
        [location and location.model_dump() for location in locations],
        [
            (table.sha256, list(table.key), [(p.name, p.type) for p in table.properties])
            for table in (start, end, links)
        ],
        [state.entities[name].resolution.members.sha256 for name in (route.start, route.end)],
    )


def _make_anew(
    step: Step,
    model: Model,
    state: State,
    route: Route,
    edges: EdgeState,
    last: LastBuild | None,
    *,
    counting_strays: bool,
) -> None:
    if (inputs := edge_inputs(model, state, route)) == edges.inputs:
        return
    start, end = state.entities[route.start].nodes, state.entities[route.end].nodes
    relationship, locations = model.definition(route), [model.entities[e].location for e in (route.start, route.end)]
    bench, links = step.bench, _links_of(model, state, route)
    if last and not _follows(model, state, route, edges, last):
        last = None
    earlier = _earlier_join(state, route, edges, last) if last else None
    if last and relationship and _joins_as_before(bench, model, state, route, relationship, last):
        edges.inputs = inputs
        return
    for outdated in ("edges", "unmatched", "inputs", "start_key", "end_key"):
        edges.ClearField(outdated)
    join = (
        declared_join(bench, model, state, route, relationship)
        if relationship
        else _found_join(bench, state, route, links)
    )
    limit = None
    if relationship and not step.working_out:
        limit = EdgeLimit.of(route.relationship, relationship.max_edges, start.rows + end.rows + links.rows)
    if join is None:
        table, unmatched = Table(properties=links.properties), None
    elif relationship and relationship.by_distance and locations[0] and locations[1]:
        table, unmatched = make_distance_edges(bench, join, relationship, (locations[0], locations[1]), limit)
    else:
        amend = partial(amend_edges, bench, join, earlier) if earlier else None
        table, unmatched = make_edges(bench, join, limit, counting_strays=counting_strays, amend=amend)
    edges.edges.CopyFrom(table)
    listed = relationship and relationship.properties is not None
    edges.start_key, edges.end_key = join.repeated_keys if join and not listed else ("", "")
    if unmatched:
        edges.unmatched.CopyFrom(unmatched)
    if relationship and route.relationship == BROADER and BROADER not in model.file.relationships:
        check_hierarchy(step, start, relationship.start.by[0], edges)
    edges.inputs = inputs


def _follows(model: Model, state: State, route: Route, edges: EdgeState, last: LastBuild) -> bool:
    """Whether a route's edges are up to date with the last build's tables, and neither end has joined nodes."""
    joined = any(_members(one, end) for one in (last.state, state) for end in (route.start, route.end))
    return not joined and edges.inputs == edge_inputs(model, last.state, route)


def _joins_as_before(
    bench: Workbench, model: Model, state: State, route: Route, relationship: Relationship, last: LastBuild
) -> bool:
    """Whether only such values of the ends have changed as the edges are not made from."""

    def is_unchanged(name: str) -> bool:
        return last.state.entities[name].nodes == state.entities[name].nodes

    if relationship.by_distance or (route.through and not is_unchanged(route.through)):
        return False
    return all(
        is_unchanged(end.entity)
        or (end.entity in last.changes and leaves_alone(bench, last.changes[end.entity], model.joined_by(end)))
        for end in relationship.ends.values()
    )


def _earlier_join(state: State, route: Route, edges: EdgeState, last: LastBuild) -> EarlierJoin | None:
    """What a route through a link entity was joined from."""
    if not route.through:
        return None
    start, end, links = (last.state.entities[name].nodes for name in (route.start, route.end, route.through))
    changes = last.changes.get(route.through)
    if links == state.entities[route.through].nodes:
        changes = RowChanges(left=(none := Table(properties=links.properties, key=links.key)), arrived=none)
    if changes is None:
        return None
    had_strays = bool(edges.unmatched.from_rows or edges.unmatched.to_rows)
    return EarlierJoin(Table.FromString(edges.edges.SerializeToString()), had_strays, start, end, changes)


def _link_rows(state: State, route: Route, relationship: Relationship) -> Table | None:
    """The rows of a relationship's link entity, with only the properties that the edges are to have."""
    if not route.through:
        return None
    links, kept = state.entities[route.through].nodes, relationship.properties
    own = (one for one in links.properties if one.name != ENGINE_KEY)
    properties = [one for one in own if kept is None or fold(one.name) in map(fold, kept)]
    return Table(sha256=links.sha256, rows=links.rows, key=links.key, properties=properties)


def declared_join(
    bench: Workbench, model: Model, state: State, route: Route, relationship: Relationship
) -> Join | None:
    links = _link_rows(state, route, relationship)
    sides = []
    for end in relationship.ends.values():
        by = _as_modelled(model, state, route, end.entity, end.by if relationship.by_distance else model.joined_by(end))
        via = _as_modelled(model, state, route, route.through, end.via) if route.through else []
        sides.append(Side(state.entities[end.entity].nodes, by, end.separator, [value(one.name) for one in via]))
        if route.through and not _joinable(model, state, route, (end.entity, by), (route.through, via)):
            return None
    if not relationship.by_distance:
        # A node points at a key with the value that it has. Any other join finds it by the values of all its rows.
        pointing = [not route.through and other.by_key and not side.by_key for side, other in (sides, sides[::-1])]
        sides = [
            side if points else replace(side, members=_members(state, name))
            for side, points, name in zip(sides, pointing, (route.start, route.end), strict=True)
        ]
    if links is None and not _joinable(model, state, route, (route.start, sides[0].by), (route.end, sides[1].by)):
        return None
    rows, identity = None, []
    if links is not None and route.through:
        vias = _as_modelled(model, state, route, route.through, [*relationship.start.via, *relationship.end.via])
        whole = state.entities[route.through].nodes
        identity = [one for one in key_properties(whole) if one.name != ENGINE_KEY]
        needed = {fold(one.name): one for one in [*identity, *vias, *links.properties]}
        rows = bench.entity_rows(whole, list(needed.values()))
    return Join(
        start=sides[0],
        end=sides[1],
        links=rows,
        link_rows=links.rows if links is not None else 0,
        properties=links.properties if links is not None else [],
        caseless=relationship.match == "caseless",
        drop_loops=not relationship.loops and route.start == route.end,
        identity=[value(one.name) for one in identity],
    )


def _members(state: State, entity: str) -> Table | None:
    members = state.entities[entity].resolution.members
    return members if members.rows else None


def _joinable(model: Model, state: State, route: Route, *ends: tuple[str, Sequence[Property]]) -> bool:
    """Whether the ends have types that can be joined. It raises if they differ and both have rows.

    Where a source brings its own types, only now can they be compared. Until it has rows, they are unknown.
    """
    (left, ours), (right, theirs) = ends
    for our, their in zip(ours, theirs, strict=True):
        if type_named(our.type).joins_as != type_named(their.type).joins_as:
            if not (state.entities[left].nodes.rows and state.entities[right].nodes.rows):
                return False
            problem = f"{left}.{our.name} is {our.type} but {right}.{their.name} is {their.type}."
            declared = route.relationship in model.file.relationships
            place = ("relationships", route.relationship) if declared else ("entities", left, "taxonomy")
            raise model.tree.error([Mistake(place, f"{problem} Give them one type under `types`.")])
    return True


def _as_modelled(model: Model, state: State, route: Route, entity: str, names: Sequence[str]) -> list[Property]:
    """The properties to join on. Nodes that no card has processed since their type changed cannot be joined."""
    nodes = state.entities[entity].nodes
    types = {fold(one.name): one.type for one in nodes.properties} if nodes.rows else {}
    properties = [
        Property(name=name, type=model.known_type(entity, name) or types.get(fold(name), "text")) for name in names
    ]
    for one in properties:
        if types.get(fold(one.name), one.type) != one.type:
            raise BadRequestError(
                f"{route.relationship} joins on {entity}.{one.name}, whose type has changed."
                f" Add {entity} to this build."
            )
    return properties


def _found_join(bench: Workbench, state: State, route: Route, links: Table) -> Join | None:
    """The join for edges that extraction found.

    Extraction names each end by its key, in the columns `from_0`, `to_0`, `to_1`, ...
    """
    if not links.rows:
        return None
    sides = []
    for side, name in (("from", route.start), ("to", route.end)):
        nodes = state.entities[name].nodes
        via = [f"{side}_{n}" for n in range(len(nodes.key))]
        sides.append(Side(nodes, key_properties(nodes), via=via, members=_members(state, name)))
    merged_ends = route.start == route.end and bool(sides[0].members)
    return Join(sides[0], sides[1], bench.scan(links), links.rows, links.properties, drop_loops=merged_ends, found=True)
