"""Holds each table that was amended or loaded again to the stored one, without relying on the changes found."""

from contextlib import closing
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from knotary.errors import DamagedError
from knotary.storage.store import Store
from knotary.v1.state_pb2 import State
from knotary_graph.snapshot.amending.comparing import as_pair
from knotary_graph.snapshot.amending.plan import Plan
from knotary_graph.snapshot.amending.statements import AmendableDatabase, Tally
from knotary_graph.snapshot.engine_load import buffer_bytes
from knotary_graph.snapshot.engine_tables import by_position, edge_rows, node_keys, node_rows
from knotary_graph.snapshot.layout import Route, edges_by_route, label_properties


def check(store: Store, state: State, plan: Plan, path: Path) -> None:
    """Raises unless every value of every such node and edge is there, and nothing else."""
    if left := [file.name for file in path.parent.glob(f"{path.name}.*")]:
        raise DamagedError(f"The engine has left changes in {left[0]}.")
    with closing(AmendableDatabase(path, buffer_bytes=buffer_bytes(state))) as database:

        @cache
        def places(entity: str) -> pa.Array:
            """The engine's number for each of an entity's rows."""
            held, keys = database.places(entity), node_keys(store, state.entities[entity].nodes)
            held_keys, numbers = held["key"].cast(keys.type).combine_chunks(), held["place"].combine_chunks()
            return numbers if held_keys.equals(keys) else numbers.take(pc.index_in(keys, held_keys))

        for name in (*plan.nodes, *plan.reloaded_entities):
            _hold(name, database.tally_nodes(name), [database.tally_rows(node_rows(store, state.entities[name].nodes))])
        properties = label_properties(state)

        def expected_of(route: Route, rows: pa.Table) -> Tally:
            ends = as_pair(places(route.start).take(rows["_from"]), places(route.end).take(rows["_to"]))
            return database.tally_rows(by_position([ends, *rows.columns[2:]]))

        for route, sharing in edges_by_route(state).items():
            if route in plan.edges or route.label in plan.reloaded_labels:
                batches = (rows for one in sharing for rows in edge_rows(store, one.edges, properties[route.label]))
                expected = [expected_of(route, rows) for rows in batches if len(rows)]
                _hold(route.label, database.tally_edges(route, backward=False), expected)
                _hold(f"{route.label}, read backwards,", database.tally_edges(route, backward=True), expected)


def _hold(name: str, found: Tally, parts: list[Tally]) -> None:
    if found != (sum(count for count, _ in parts), sum(total for _, total in parts)):
        raise DamagedError(f"In the amended database, {name} differs from its table.")
