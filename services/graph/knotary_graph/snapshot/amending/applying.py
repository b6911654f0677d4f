"""Carries out a plan on a copy of the earlier database."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from knotary.storage.store import Store
from knotary.v1.state_pb2 import State
from knotary_graph.snapshot.amending.comparing import as_pair
from knotary_graph.snapshot.amending.plan import Plan
from knotary_graph.snapshot.amending.statements import AmendableDatabase
from knotary_graph.snapshot.engine_load import add_edges, add_nodes, buffer_bytes, in_openings, start_edge_files
from knotary_graph.snapshot.engine_tables import by_position, node_keys
from knotary_graph.snapshot.index import ROW_BITS, ROW_MASK
from knotary_graph.snapshot.layout import Route


def apply(store: Store, earlier: State, state: State, plan: Plan, path: Path, report: Callable[[str], None]) -> None:
    """Edges are removed before their nodes, and added after them."""
    opened = partial(AmendableDatabase, path, writable=True, buffer_bytes=buffer_bytes(state))

    @cache
    def keys(entity: str, *, now: bool) -> pa.Array:
        return node_keys(store, (state if now else earlier).entities[entity].nodes)

    def keyed(route: Route, edges: pa.Table, *, now: bool) -> pa.Table:
        starts, ends, *values = edges.columns
        return by_position([keys(route.start, now=now).take(starts), keys(route.end, now=now).take(ends), *values])

    if plan.reloaded_labels or any(len(changes.removed) for changes in plan.edges.values()):
        with closing(opened()) as database:
            for label in sorted(plan.reloaded_labels):
                database.drop(label)
            for route, changes in plan.edges.items():
                if len(changes.removed):
                    database.delete_edges(route, keyed(route, _distinct_ends(changes.removed), now=False))
    with ThreadPoolExecutor(1) as beside:
        files = start_edge_files(store, state, beside, plan.reloaded_labels)
        for entities in in_openings([*plan.nodes, *sorted(plan.reloaded_entities)]):
            with closing(opened(compressed=False)) as database:
                _amend_nodes(database, store, state, plan, entities, report)
        with closing(opened()) as database:
            for number, (route, changes) in enumerate(plan.edges.items()):
                report(route.label)
                if len(changes.changed):
                    database.set_edges(route, keyed(route, changes.changed, now=True))
                if len(changes.added):
                    pq.write_table(keyed(route, changes.added, now=True), added := Path(f"added-{number}.parquet"))
                    database.copy_edges(*route, added)
            add_edges(database, state, files, report, plan.reloaded_labels)


def _distinct_ends(edges: pa.Table) -> pa.Table:
    pairs = pc.unique(as_pair(edges["_from"], edges["_to"]))
    return by_position([pc.shift_right(pairs, ROW_BITS), pc.bit_wise_and(pairs, ROW_MASK)])


def _amend_nodes(
    database: AmendableDatabase,
    store: Store,
    state: State,
    plan: Plan,
    entities: Iterable[str],
    report: Callable[[str], None],
) -> None:
    for name in entities:
        report(name)
        if changes := plan.nodes.get(name):
            database.delete_nodes(name, changes.removed)
            database.set_nodes(name, changes.changed)
            if len(changes.added):
                database.copy_nodes(name, changes.added)
        else:
            database.drop(name)
            add_nodes(database, store, name, state.entities[name].nodes)
