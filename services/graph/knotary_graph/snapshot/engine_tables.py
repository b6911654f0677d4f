"""A state's tables as the engine takes them: columns by position, and an edge's ends as keys."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from knotary.model.names import NODE_PROVENANCE, value_column
from knotary.storage.state import table_path
from knotary.storage.store import Store
from knotary.tables.keys import key_properties
from knotary.types import type_named
from knotary.v1.state_pb2 import EdgeState, Property, State, Table
from knotary_graph.snapshot.columns import COUNTED_VALUES, framed_key
from knotary_graph.snapshot.layout import engine_key, needs_added_key

_WINDOW_BYTES = 2**25
_BATCH_ROWS, _GROUP_ROWS = 2**18, 2**16


def by_position(columns: Sequence[pa.Array | pa.ChunkedArray]) -> pa.Table:
    return pa.table(columns, names=[f"c{position}" for position in range(len(columns))])


def node_rows(store: Store, nodes: Table, first_group: int = 0) -> pa.Table:
    rows = _read(store, nodes, _types(nodes.properties) | NODE_PROVENANCE, first_group)
    return by_position([*rows.values(), *([_keys(nodes, rows)] if needs_added_key(nodes) else [])])


def key_position(nodes: Table) -> int:
    """Which column of `node_rows` has the engine's key."""
    return -1 if needs_added_key(nodes) else [one.name for one in nodes.properties].index(engine_key(nodes))


def node_keys(store: Store, nodes: Table) -> pa.Array:
    return _keys(nodes, _read(store, nodes, _types(key_properties(nodes)))).combine_chunks()


def edge_rows(
    store: Store, edges: Table, properties: Sequence[Property], ends: int = 0, first_group: int = 0
) -> Iterator[pa.Table]:
    """Edges in batches, of which the first is empty: `_from`, `_to`, and the properties of their label.

    Other edges may share that, so some may be all null. They are in their stored order, unless `ends` says at how many
    nodes they may end: then those that end close by come together.
    """
    types = {value_column(one.name): type_named(one.type).arrow() for one in properties}
    schema = pa.schema({"_from": pa.int64(), "_to": pa.int64()} | types)
    stored = {column: kind for column, kind in _types(edges.properties).items() if column in types}
    yield schema.empty_table()
    for rows in _groups(store, edges, list(stored), ends, first_group) if edges.rows else ():
        values = [
            type_named(stored[column]).for_engine(rows[column]) if column in stored else pa.nulls(len(rows), kind)
            for column, kind in types.items()
        ]
        yield pa.table([rows["_from"], rows["_to"], *values], schema=schema)


def write_edges(store: Store, state: State, edges: EdgeState, properties: Sequence[Property], path: Path) -> Path:
    """Writes edges to a file for the engine to load. `properties` are the label's."""
    starts, ends = (node_keys(store, state.entities[name].nodes) for name in (edges.from_entity, edges.to_entity))
    # The engine stores each text once for each direction, and is slowest where many edges meet at few nodes.
    by_end = len(ends) < len(starts) and any(one.type == "text" for one in edges.edges.properties)
    batches = (
        by_position([starts.take(rows["_from"]), ends.take(rows["_to"]), *rows.columns[2:]])
        for rows in edge_rows(store, edges.edges, properties, len(ends) if by_end else 0)
    )
    schema = next(batches).schema
    with pq.ParquetWriter(path, schema, compression="none", use_dictionary=False, write_statistics=False) as out:
        for rows in batches:
            out.write_table(rows, _GROUP_ROWS)
    return path


def _groups(store: Store, edges: Table, columns: Sequence[str], ends: int, first: int) -> Iterator[pa.RecordBatch]:
    with pq.ParquetFile(table_path(store, edges)) as file:
        unpacked = sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))
        window_rows = max(1, edges.rows * _WINDOW_BYTES // unpacked) if ends else _BATCH_ROWS
        groups = range(first, file.num_row_groups)
        for window in file.iter_batches(window_rows, groups, ["_from", "_to", *columns], use_threads=False):
            if not ends:
                yield window
                continue
            order = pc.sort_indices(pc.divide(window["_to"], ends // COUNTED_VALUES + 1))
            yield from (window.take(order[at : at + _GROUP_ROWS]) for at in range(0, len(order), _GROUP_ROWS))


def _types(properties: Sequence[Property]) -> dict[str, str]:
    """The type of each property, by its column."""
    return {value_column(one.name): one.type for one in properties}


def _read(store: Store, table: Table, types: Mapping[str, str], first_group: int = 0) -> dict[str, pa.ChunkedArray]:
    if not table.rows:
        return {column: pa.chunked_array([], type_named(kind).arrow()) for column, kind in types.items()}
    with pq.ParquetFile(table_path(store, table)) as file:
        rows = file.read_row_groups(range(first_group, file.num_row_groups), list(types))
    if "_missing_since" in types.keys() - rows.column_names:  # Only a table of imported rows has this column.
        rows = rows.append_column("_missing_since", pa.nulls(len(rows), pa.timestamp("us")))
    return {column: type_named(kind).for_engine(rows[column]) for column, kind in types.items()}


def _keys(nodes: Table, rows: Mapping[str, pa.ChunkedArray]) -> pa.ChunkedArray:
    parts = [rows[value_column(part)] for part in nodes.key]
    return framed_key(parts) if needs_added_key(nodes) else parts[0]
