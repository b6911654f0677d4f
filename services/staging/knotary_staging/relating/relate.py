"""The relate step: selects the rows that will be nodes, and joins those of the relationships in scope."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from knotary.errors import BadInputError, BadModelError, BadRequestError, counted
from knotary.model.model import BROADER, Model, Route
from knotary.model.names import ENGINE_KEY, fold
from knotary.model.relationships import Relationship
from knotary.model.yaml_tree import Mistake
from knotary.pipeline.pinned import Pinned
from knotary.pipeline.rules import fingerprint
from knotary.pipeline.steps import Step
from knotary.tables.keys import key_properties, same_key
from knotary.tables.sql import value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.v1.staging_pb2 import Related
from knotary.v1.state_pb2 import EdgeState, Property, State, Table
from knotary_staging.relating.distance_joins import DISTANCE, make_distance_edges, off_the_globe
from knotary_staging.relating.hierarchy import check_hierarchy
from knotary_staging.relating.join_size import EdgeLimit
from knotary_staging.relating.joins import Join, Side, carry_edges, make_edges
from knotary_staging.relating.mention_counts import count_evidence, uncount_evidence
from knotary_staging.relating.nodes import count_unstaged, describe, naming, process
from knotary_staging.relating.replaced_values import keep_superseded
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
        if route.relationship in in_scope:
            tasks.append(partial(_join_or_set_aside, step, model, state, route, edges))
        else:
            emptied = not cleared.isdisjoint([route.start, route.end, route.through])
            tasks.append(partial(_carry, before, state, edges, cleared=emptied))
    tasks.append(partial(keep_superseded, before, state))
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


def _join_or_set_aside(
    step: Step, model: Model, state: State, route: Route, edges: EdgeState, bench: Workbench
) -> str | None:
    """Makes a relationship's edges. A build that is being worked out gets a note in place of a refusal."""
    try:
        _make_anew(step, model, state, route, edges, bench)
    except (BadInputError, BadModelError, BadRequestError) as refusal:
        if not step.working_out:
            raise
        return f"{route.relationship} has {counted(edges.edges.rows, 'edge')}, and a build today would stop: {refusal}"
    return None


def _make_anew(step: Step, model: Model, state: State, route: Route, edges: EdgeState, bench: Workbench) -> None:
    start, end = state.entities[route.start].nodes, state.entities[route.end].nodes
    relationship, locations = model.definition(route), [model.entities[e].location for e in (route.start, route.end)]
    if relationship is None:
        ends = (route.relationship, route.start, route.end)
        found = (one for one in state.extraction.edges if (one.relationship, one.from_entity, one.to_entity) == ends)
        links = next((one.links for one in found), Table())
    elif relationship.by_distance:
        links = Table(properties=DISTANCE)
    else:
        links = _link_rows(state, route, relationship) or Table()
    inputs = fingerprint(
        relationship and relationship.model_dump(),
        [location and location.model_dump() for location in locations],
        [
            (table.sha256, list(table.key), [(p.name, p.type) for p in table.properties])
            for table in (start, end, links)
        ],
        [state.entities[name].resolution.members.sha256 for name in (route.start, route.end)],
    )
    if inputs == edges.inputs:
        return
    for outdated in ("edges", "unmatched", "inputs", "start_key", "end_key"):
        edges.ClearField(outdated)
    join = (
        _declared_join(bench, model, state, route, relationship)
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
        table, unmatched = make_edges(bench, join, limit)
    edges.edges.CopyFrom(table)
    listed = relationship and relationship.properties is not None
    edges.start_key, edges.end_key = join.repeated_keys if join and not listed else ("", "")
    if unmatched:
        edges.unmatched.CopyFrom(unmatched)
    if relationship and route.relationship == BROADER and BROADER not in model.file.relationships:
        check_hierarchy(replace(step, bench=bench), start, relationship.start.by[0], edges)
    edges.inputs = inputs


def _link_rows(state: State, route: Route, relationship: Relationship) -> Table | None:
    """The rows of a relationship's link entity, with only the properties that the edges are to have."""
    if not route.through:
        return None
    links, kept = state.entities[route.through].nodes, relationship.properties
    own = (one for one in links.properties if one.name != ENGINE_KEY)
    properties = [one for one in own if kept is None or fold(one.name) in map(fold, kept)]
    return Table(sha256=links.sha256, rows=links.rows, key=links.key, properties=properties)


def _declared_join(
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
    return Join(sides[0], sides[1], bench.scan(links), links.properties, drop_loops=merged_ends, found=True)
