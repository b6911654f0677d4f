"""Loads a state into a fresh database, opens and counts it, and meanwhile writes its index.

It is a process of its own, so that it can be killed. `python -m knotary_graph.loader STORE FOLDER PART...` reads a
State on standard input, makes the parts named (`database`, `arrays`, `names`) in the folder, and writes one JSON line
for each table and for an error.
"""

import json
import os
import sqlite3
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from knotary.errors import DamagedError, KnotaryError, UnavailableError, explain
from knotary.model.names import ENGINE_KEY, NODE_PROVENANCE, value_column
from knotary.state import table_path
from knotary.store import Store
from knotary.v1.state_pb2 import EdgeState, Property, State, Table
from knotary_graph.columns import engine_type, for_engine, framed_key
from knotary_graph.engine import Database, EngineError
from knotary_graph.index.write_arrays import write_arrays
from knotary_graph.index.write_names import write_names
from knotary_graph.layout import edges_by_label, engine_key, label_properties, node_tables


def load(store: Store, state: State, path: Path) -> None:
    database, entities = Database(path, writable=True), node_tables(state)
    total, keys = len(entities) + len(state.edges), dict[str, pa.Array]()
    for name, nodes in entities.items():
        _say(step="process", subject=name, done=len(keys), total=total)
        keys[name] = _load_nodes(store, database, name, nodes)
    done = len(keys)
    for label, sharing in edges_by_label(state).items():
        properties = label_properties(sharing)
        database.create_label(label, dict.fromkeys((one.from_entity, one.to_entity) for one in sharing), properties)
        for edges in sharing:
            _say(step="process", subject=edges.relationship, done=done, total=total)
            done += 1
            if edges.edges.rows:
                database.copy_edges(
                    label, edges.from_entity, edges.to_entity, _edge_rows(store, edges, properties, keys)
                )
    database.close()


def check(state: State, path: Path) -> None:
    _say(step="check", subject="", done=0, total=1)
    database, expected = Database(path), Counter[tuple[str, str, str]]()
    for edges in state.edges:
        expected[edges.label, edges.from_entity, edges.to_entity] += edges.edges.rows
    counts = [(name, nodes.rows, database.count_nodes(name)) for name, nodes in node_tables(state).items()]
    counts += [(route[0], rows, database.count_edges(*route)) for route, rows in expected.items()]
    database.close()
    for name, rows, loaded in counts:
        if rows != loaded:
            raise DamagedError(f"The new database has {loaded:,} of {name}, but its table has {rows:,}.")


def _read(store: Store, table: Table, more: list[str]) -> pa.Table:
    with pq.ParquetFile(table_path(store, table)) as file:
        return file.read(columns=[*(value_column(one.name) for one in table.properties), *more])


def _positional(columns: list[pa.ChunkedArray]) -> pa.Table:
    return pa.table(columns, names=[f"c{position}" for position in range(len(columns))])


def _load_nodes(store: Store, database: Database, name: str, nodes: Table) -> pa.Array:
    """Returns the engine's key of each node, by row number."""
    key = engine_key(nodes)
    ours = NODE_PROVENANCE | ({ENGINE_KEY: "text"} if key == ENGINE_KEY else {})
    database.create_entity(name, [*nodes.properties, *(Property(name=n, type=t) for n, t in ours.items())], key)
    if not nodes.rows:
        return pa.nulls(0)
    rows = _read(store, nodes, list(NODE_PROVENANCE))
    columns = {column: for_engine(rows[column]) for column in rows.column_names}
    parts = [columns[value_column(part)] for part in nodes.key]
    if key == ENGINE_KEY:
        columns[key] = framed_key(parts)
    database.copy_nodes(name, _positional(list(columns.values())))
    return (columns[key] if key == ENGINE_KEY else parts[0]).combine_chunks()


def _edge_rows(store: Store, edges: EdgeState, properties: list[Property], keys: dict[str, pa.Array]) -> pa.Table:
    rows = _read(store, edges.edges, ["_from", "_to"])
    ends = [
        pa.chunked_array(keys[entity].take(chunk) for chunk in rows[column].chunks)
        for entity, column in ((edges.from_entity, "_from"), (edges.to_entity, "_to"))
    ]
    values = [
        for_engine(rows[column])
        if (column := value_column(one.name)) in rows.column_names
        else pa.nulls(len(rows), engine_type(one.type))
        for one in properties
    ]
    return _positional([*ends, *values])


def _say(**event: object) -> None:
    print(json.dumps(event), flush=True)


def main() -> None:
    store, folder, parts = Store(Path(sys.argv[1])), Path(sys.argv[2]), sys.argv[3:]
    state, beside = State.FromString(sys.stdin.buffer.read()), ThreadPoolExecutor(1)
    writers = {"arrays": write_arrays, "names": write_names}
    try:
        indexing = [beside.submit(writers[part], store, state, folder / part) for part in parts if part in writers]
        if "database" in parts:
            load(store, state, folder / "database")
            check(state, folder / "database")
        for written in indexing:
            written.result()
    except (KnotaryError, EngineError, OSError, sqlite3.OperationalError) as cause:
        error = (
            explain(cause)
            if isinstance(cause, KnotaryError | OSError)
            else UnavailableError(f"The graph could not be loaded: {cause}")
        )
        _say(reason=error.reason, error=str(error))
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main()
