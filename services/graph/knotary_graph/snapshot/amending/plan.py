"""Decides for each table whether it is left alone, amended or loaded again, by what would cost least."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from knotary.storage.store import Store
from knotary.v1.state_pb2 import Property, State, Table
from knotary_graph.snapshot.amending.edge_changes import EdgeChanges, edge_changes
from knotary_graph.snapshot.amending.node_changes import NodeChanges, node_changes
from knotary_graph.snapshot.amending.shared_groups import shared_groups
from knotary_graph.snapshot.engine_tables import edge_rows
from knotary_graph.snapshot.layout import Route, edges_by_route, graph_totals, label_properties, node_tables

# Costs, as measured on Ladybug, in rows that could be loaded in the same time.
_CHANGED_NODE, _REMOVED_NODE, _TOUCHED_EDGE, _NEW_TABLE = 4, 8, 45, 2000
# To change or remove an edge, the engine looks through all the edges of both its ends.
_NEIGHBOURING_EDGE = 0.01
# If more of a graph's rows than this must be loaded again, the rest is not worth a copy and a check.
_MOST_RELOADED = 0.75


@dataclass
class Plan:
    nodes: dict[str, NodeChanges] = field(default_factory=dict)
    edges: dict[Route, EdgeChanges] = field(default_factory=dict)
    reloaded_entities: set[str] = field(default_factory=set)
    reloaded_labels: set[str] = field(default_factory=set)


def plan_of(store: Store, earlier: State, state: State) -> Plan | None:
    """How to get from one state's database to another's with the same schema. None if that is best loaded afresh."""
    plan, routes = Plan(), edges_by_route(state)
    label_rows = dict.fromkeys((route.label for route in routes), 0)
    for edges in state.edges:
        label_rows[edges.label] += edges.edges.rows

    def reloads_too_much() -> bool:
        rows = sum(state.entities[name].nodes.rows for name in plan.reloaded_entities)
        rows += sum(label_rows[label] for label in plan.reloaded_labels)
        return rows > _MOST_RELOADED * sum(graph_totals(state))

    for name, nodes in node_tables(state).items():
        if nodes.sha256 != earlier.entities[name].nodes.sha256:
            changes = node_changes(store, earlier.entities[name].nodes, nodes)
            labels = {route.label for route in routes if name in (route.start, route.end)}
            cost = len(changes.added) + _CHANGED_NODE * len(changes.changed) + _REMOVED_NODE * len(changes.removed)
            if cost <= _NEW_TABLE + nodes.rows + sum(label_rows[label] for label in labels):
                plan.nodes[name] = changes
            else:  # Its edges cannot outlive it.
                plan.reloaded_entities.add(name)
                plan.reloaded_labels |= labels
            if reloads_too_much():
                return None
    budgets = {label: float(_NEW_TABLE + rows) for label, rows in label_rows.items()}
    earlier_routes, properties = edges_by_route(earlier), label_properties(state)
    for route, sharing in routes.items():
        old, new = ([one.edges for one in held] for held in (earlier_routes.get(route, []), sharing))
        moved = [plan.nodes[name].moved if name in plan.nodes else None for name in (route.start, route.end)]
        if route.label in plan.reloaded_labels or (old == new and all(rows is None for rows in moved)):
            continue
        if len(old) == len(new) == 1:
            held = properties[route.label]
            plan.edges[route], spent = _affordable(store, held, old[0], new[0], moved, budgets[route.label])
            budgets[route.label] -= spent
        if len(old) > 1 or len(new) > 1 or budgets[route.label] < 0:  # The engine cannot tell whose an edge is.
            plan.reloaded_labels.add(route.label)
            if reloads_too_much():
                return None
    plan.edges = {route: one for route, one in plan.edges.items() if route.label not in plan.reloaded_labels}
    return None if state.view and _leaves_rows_behind(plan) else plan


def _leaves_rows_behind(plan: Plan) -> bool:
    """Whether the file's freed pages could hold rows that are gone. A view's query worker can open that file."""
    removed = [*(one.removed for one in plan.nodes.values()), *(one.removed for one in plan.edges.values())]
    return bool(plan.reloaded_entities or plan.reloaded_labels or any(map(len, removed)))


def _affordable(
    store: Store, properties: Sequence[Property], old: Table, new: Table, moved: list[pa.Array | None], budget: float
) -> tuple[EdgeChanges, float]:
    """A route's changes, and their cost. If that is over the budget, they may be only some."""
    stretches, cost = [], 0.0
    # The last shared group is compared too, since it may hold edges parallel to one that has changed.
    first = max(0, shared_groups(store, old, new) - 1) if all(rows is None for rows in moved) else 0
    before, after = (edge_rows(store, table, properties, first_group=first) for table in (old, new))
    for stretch in edge_changes(before, after, *moved):
        stretches.append(stretch)
        cost += len(stretch.added) + _TOUCHED_EDGE * (len(stretch.changed) + len(stretch.removed))
        if cost > budget:
            return stretch, cost
    changes = EdgeChanges(*map(pa.concat_tables, zip(*stretches, strict=True)))
    if len(touched := pa.concat_tables([changes.replaced, changes.removed])):
        cost += _NEIGHBOURING_EDGE * _neighbours(touched, edge_rows(store, old, []))
    return changes, cost


def _neighbours(touched: pa.Table, edges: Iterator[pa.Table]) -> int:
    """For each touched edge, how many edges share its start and how many its end, added up."""
    weights = {}
    for end in ("_from", "_to"):
        nodes, counts = pc.value_counts(touched[end]).flatten()
        weights[end] = pc.scatter(counts, nodes, max_index=pc.max(nodes).as_py() + 1).fill_null(0)
    return sum(
        pc.sum(by_node.take(pc.min_element_wise(rows[end], len(by_node) - 1)), min_count=0).as_py()
        for rows in edges
        for end, by_node in weights.items()
    )
