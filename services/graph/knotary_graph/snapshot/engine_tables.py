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
from knotary_graph.snapshot.layout import needs_added_key

_WINDOW_BYTES = 2**25
_GROUP_ROWS = 2**16


def node_rows(store: Store, nodes: Table) -> pa.Table:
    rows = _read(store, nodes, _types(nodes.properties) | NODE_PROVENANCE)
    columns = [*rows.values(), *([_keys(nodes, rows)] if needs_added_key(nodes) else [])]
    return pa.table(columns, names=[f"c{position}" for position in range(len(columns))])


def write_edges(store: Store, state: State, edges: EdgeState, properties: Sequence[Property], path: Path) -> Path:
    """Writes edges to a file for the engine to load. `properties` are the label's, which other edges may share."""
    starts, ends = (state.entities[name].nodes for name in (edges.from_entity, edges.to_entity))
    keys = {
        end: _keys(nodes, _read(store, nodes, _types(key_properties(nodes)))).combine_chunks()
        for end, nodes in (("_from", starts), ("_to", ends))
    }
    types = {end: array.type for end, array in keys.items()}
    types |= {value_column(one.name): type_named(one.type).arrow() for one in properties}
    stored = {column: one.type for one in edges.edges.properties if (column := value_column(one.name)) in types}
    # The engine stores each text once for each direction, and is slowest where many edges meet at few nodes.
    by_end = ends.rows < starts.rows and "text" in stored.values()

    def cells(rows: pa.RecordBatch, column: str) -> pa.Array:
        if column in keys:
            return keys[column].take(rows[column])
        return (
            type_named(stored[column]).for_engine(rows[column])
            if column in stored
            else pa.nulls(len(rows), types[column])
        )

    schema = pa.schema((f"c{position}", kind) for position, kind in enumerate(types.values()))
    with pq.ParquetWriter(path, schema, compression="none", use_dictionary=False, write_statistics=False) as out:
        for rows in _groups(store, edges.edges, list(stored), ends.rows if by_end else 0):
            out.write_table(pa.table([cells(rows, column) for column in types], schema=schema))
    return path


def _groups(store: Store, edges: Table, columns: Sequence[str], ends: int) -> Iterator[pa.RecordBatch]:
    """Reads edges in batches. Given how many nodes they may end at, it puts those that end close by together."""
    with pq.ParquetFile(table_path(store, edges)) as file:
        unpacked = sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))
        window_rows = max(1, edges.rows * _WINDOW_BYTES // unpacked) if ends else _GROUP_ROWS
        for window in file.iter_batches(window_rows, columns=["_from", "_to", *columns], use_threads=False):
            if not ends:
                yield window
                continue
            order = pc.sort_indices(pc.divide(window["_to"], ends // COUNTED_VALUES + 1))
            yield from (window.take(order[at : at + _GROUP_ROWS]) for at in range(0, len(order), _GROUP_ROWS))


def _types(properties: Sequence[Property]) -> dict[str, str]:
    """The type of each property, by its column."""
    return {value_column(one.name): one.type for one in properties}


def _read(store: Store, table: Table, types: Mapping[str, str]) -> dict[str, pa.ChunkedArray]:
    with pq.ParquetFile(table_path(store, table)) as file:
        rows = file.read(columns=list(types))
    if "_missing_since" in types.keys() - rows.column_names:  # Only a table of imported rows has this column.
        rows = rows.append_column("_missing_since", pa.nulls(len(rows), pa.timestamp("us")))
    return {column: type_named(kind).for_engine(rows[column]) for column, kind in types.items()}


def _keys(nodes: Table, rows: Mapping[str, pa.ChunkedArray]) -> pa.ChunkedArray:
    parts = [rows[value_column(part)] for part in nodes.key]
    return framed_key(parts) if needs_added_key(nodes) else parts[0]
