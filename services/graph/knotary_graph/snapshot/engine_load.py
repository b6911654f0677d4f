"""Fills a fresh database with a state's tables, and counts it against them."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import closing
from functools import partial
from pathlib import Path

import pyarrow as pa

from knotary.errors import DamagedError, LimitError
from knotary.model.names import ENGINE_KEY, NODE_PROVENANCE
from knotary.storage.store import Store
from knotary.tables import memory
from knotary.types import type_named
from knotary.v1.state_pb2 import Property, State, Table
from knotary_graph.snapshot.engine import ENTITY_BUFFER_BYTES, Database, OutOfMemoryError
from knotary_graph.snapshot.engine_tables import node_rows, write_edges
from knotary_graph.snapshot.layout import edges_by_label, engine_key, label_properties, needs_added_key, node_tables

# The engine keeps some 15 MiB for each entity that it has loaded, until the database is closed.
_ENTITIES_PER_OPENING = 50

# By label, and the position of the edges among those that share it.
EdgeFiles = Mapping[tuple[str, int], Future[Path]]


def start_edge_files(store: Store, state: State, beside: Executor, labels: Collection[str]) -> EdgeFiles:
    """Starts writing the files that the engine loads the edges of some labels from.

    They go in the working folder, since the engine would take a * in a longer path for a pattern.
    """
    properties = label_properties(state)
    return {
        (label, position): beside.submit(
            write_edges, store, state, edges, properties[label], Path(f"{number}-{position}.parquet")
        )
        for number, (label, sharing) in enumerate(edges_by_label(state).items())
        for position, edges in enumerate(sharing)
        if edges.edges.rows and label in labels
    }


def fill(store: Store, state: State, files: EdgeFiles, path: Path, report: Callable[[str], None]) -> None:
    """Loads the nodes and edges into a new database. If memory runs out, it tries once more on one thread.

    Each thread holds the edges of many nodes, which cannot spill to disk, so one alone needs less.
    """
    spills = not any(
        type_named(one.type).joins_as == "text" for held in label_properties(state).values() for one in held
    )
    for threads in (0, 1):
        opened = partial(
            Database, path, writable=True, buffer_bytes=buffer_bytes(state, spills=spills), threads=threads
        )
        try:
            for entities in in_openings(state.graph_entities):
                # The keys and names of nodes hardly repeat: compressing them would double the time, to save a third.
                with closing(opened(compressed=False)) as database:
                    for name in entities:
                        report(name)
                        add_nodes(database, store, name, state.entities[name].nodes)
            pa.default_memory_pool().release_unused()
            with closing(opened()) as database:
                add_edges(database, state, files, report, edges_by_label(state))
            return
        except OutOfMemoryError:
            for leftover in path.parent.glob(f"{path.name}*"):
                leftover.unlink()
    advice = "" if spills else " Text on edges cannot spill to disk; a relationship's `properties` can leave it out."
    raise LimitError(f"Loading the graph needs more memory than {memory.SETTING} or the machine gives it.{advice}")


def buffer_bytes(state: State, *, spills: bool = True) -> int:
    return memory.graph_bytes(spills=spills) + len(state.graph_entities) * ENTITY_BUFFER_BYTES


def in_openings(entities: Sequence[str]) -> list[Sequence[str]]:
    """As many entities as may be written between opening a database and closing it."""
    return [entities[first : first + _ENTITIES_PER_OPENING] for first in range(0, len(entities), _ENTITIES_PER_OPENING)]


def add_nodes(database: Database, store: Store, entity: str, nodes: Table) -> None:
    ours = NODE_PROVENANCE | ({ENGINE_KEY: "text"} if needs_added_key(nodes) else {})
    properties = [*nodes.properties, *(Property(name=name, type=kind) for name, kind in ours.items())]
    database.create_entity(entity, properties, engine_key(nodes))
    if nodes.rows:
        database.copy_nodes(entity, node_rows(store, nodes))


def add_edges(
    database: Database, state: State, files: EdgeFiles, report: Callable[[str], None], labels: Collection[str]
) -> None:
    properties = label_properties(state)
    for label, sharing in edges_by_label(state).items():
        if label not in labels:
            continue
        ends = dict.fromkeys((one.from_entity, one.to_entity) for one in sharing)
        database.create_label(label, ends, properties[label])
        for position, edges in enumerate(sharing):
            report(edges.relationship)
            if edges.edges.rows:
                database.copy_edges(label, edges.from_entity, edges.to_entity, files[label, position].result())


def check_counts(state: State, path: Path) -> None:
    """Holds the new database's counts to its tables. It opens the file as a query worker will, to try that too."""
    database, expected = Database(path, buffer_bytes=buffer_bytes(state)), Counter[tuple[str, str, str]]()
    for edges in state.edges:
        expected[edges.label, edges.from_entity, edges.to_entity] += edges.edges.rows
    counts = [(name, nodes.rows, database.count_nodes(name)) for name, nodes in node_tables(state).items()]
    counts += [(route[0], rows, database.count_edges(*route)) for route, rows in expected.items()]
    database.close()
    for name, rows, loaded in counts:
        if rows != loaded:
            raise DamagedError(f"The new database has {loaded:,} of {name}, but its table has {rows:,}.")
