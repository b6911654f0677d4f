"""What the formats share: a snapshot's tables as SQL relations, and names for their files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote

from knotary.model.names import NODE_PROVENANCE
from knotary.tables.sql import commas, identifier, sql_type, value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.types.property_type import PropertyType
from knotary.v1.state_pb2 import EdgeState, Property, State, Table
from knotary_graph.snapshot.layout import node_tables


class Field(NamedTuple):
    name: str
    type: PropertyType
    sql: str


class NodeTable(NamedTuple):
    entity: str
    file_stem: str
    # With `_row`, the number that edges know a node by.
    rows: str
    fields: list[Field]


class EdgeTable(NamedTuple):
    described: EdgeState
    file_stem: str
    # With `_from` and `_to`.
    rows: str
    fields: list[Field]


def nodes_of(bench: Workbench, state: State) -> Iterator[NodeTable]:
    for entity, table in node_tables(state).items():
        rows = f"(select row_number() over () - 1 as _row, * from {bench.entity_rows(table)})"
        ours = [Field(name, type_named(kind), identifier(name)) for name, kind in NODE_PROVENANCE.items()]
        yield NodeTable(entity, f"nodes-{quote(entity, safe='')}", rows, [*_fields(table.properties), *ours])


def edges_of(bench: Workbench, state: State) -> Iterator[EdgeTable]:
    sharing = Counter(edges.relationship for edges in state.edges)
    for edges in state.edges:
        ends = (edges.from_entity, edges.to_entity) if sharing[edges.relationship] > 1 else ()
        stem = "-".join(quote(part, safe="") for part in ("edges", edges.relationship, *ends))
        fields = [*_fields(edges.edges.properties), Field("_record", type_named("integer"), "_record")]
        yield EdgeTable(edges, stem, bench.scan(edges.edges) if edges.edges.rows else _no_edges(edges.edges), fields)


def _fields(properties: Iterable[Property]) -> list[Field]:
    return [Field(one.name, type_named(one.type), value(one.name)) for one in properties]


def _no_edges(table: Table) -> str:
    columns = [f"null::bigint as {name}" for name in ("_from", "_to", "_record")]
    columns += [f"null::{sql_type(one.type)} as {value(one.name)}" for one in table.properties]
    return f"(select {commas(columns)} where false)"
