"""Holds each table that was amended or loaded again to the stored one, without relying on the changes found."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from pathlib import Path

import pyarrow as pa

from knotary.errors import DamagedError
from knotary.storage.store import Store
from knotary.v1.state_pb2 import State
from knotary_graph.snapshot.amending.comparing import as_pair, rows_among
from knotary_graph.snapshot.amending.plan import Plan
from knotary_graph.snapshot.amending.statements import AmendableDatabase, Tally
from knotary_graph.snapshot.engine_load import buffer_bytes
from knotary_graph.snapshot.engine_tables import by_position, edge_rows, node_keys, node_rows
from knotary_graph.snapshot.layout import Route, edges_by_route, label_properties


def check(store: Store, state: State, plan: Plan, path: Path) -> None:
    """Raises unless every value of every such node and edge is there, and nothing else."""
    if left := [file.name for file in path.parent.glob(f"{path.name}.*")]:
        raise DamagedError(f"The engine has left changes in {left[0]}.")
    entities = [*plan.nodes, *plan.reloaded_entities]
    routes = [route for route in edges_by_route(state) if route in plan.edges or route.label in plan.reloaded_labels]
    with (
        closing(AmendableDatabase(path, buffer_bytes=buffer_bytes(state))) as database,
        database.connected_again() as again,
        ThreadPoolExecutor(1) as beside,  # Reading the stored tables keeps only one core busy.
    ):
        finding = beside.submit(_found, again, entities, routes)
        expected = list(_expected(store, state, database, entities, routes))
        for (name, found), tally in zip(finding.result(), expected, strict=True):
            if found != tally:
                raise DamagedError(f"In the amended database, {name} differs from its table.")


def _found(database: AmendableDatabase, entities: list[str], routes: list[Route]) -> list[tuple[str, Tally]]:
    tallies = [(name, database.tally_nodes(name)) for name in entities]
    for route in routes:
        tallies.append((route.label, database.tally_edges(route, backward=False)))
        tallies.append((f"{route.label}, read backwards,", database.tally_edges(route, backward=True)))
    return tallies


def _expected(
    store: Store, state: State, database: AmendableDatabase, entities: list[str], routes: list[Route]
) -> Iterator[Tally]:
    """What `_found` should find, in its order."""

    @cache
    def places(entity: str) -> pa.Array:
        """The engine's number for each of an entity's rows."""
        held, keys = database.places(entity), node_keys(store, state.entities[entity].nodes)
        held_keys, numbers = held["key"].cast(keys.type).combine_chunks(), held["place"].combine_chunks()
        return numbers if held_keys.equals(keys) else numbers.take(rows_among(keys, held_keys))

    def tally_of(route: Route, rows: pa.Table) -> Tally:
        ends = as_pair(places(route.start).take(rows["_from"]), places(route.end).take(rows["_to"]))
        return database.tally_rows(by_position([ends, *rows.columns[2:]]))

    for name in entities:
        yield database.tally_rows(node_rows(store, state.entities[name].nodes))
    properties, sharing = label_properties(state), edges_by_route(state)
    for route in routes:
        batches = (rows for one in sharing[route] for rows in edge_rows(store, one.edges, properties[route.label]))
        parts = [tally_of(route, rows) for rows in batches if len(rows)]
        yield from 2 * [(sum(count for count, _ in parts), sum(total for _, total in parts))]
