"""A snapshot's nodes, edges and mentions, read from its index."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from knotary.errors import NotFoundError, quoted, suggest
from knotary.model.names import KEY_SEPARATOR
from knotary.tables.keys import key_properties
from knotary.v1.state_pb2 import EdgeState, State, Table
from knotary_graph.snapshot.index import ROW_BITS, ROW_MASK
from knotary_graph.snapshot.index.arrays import Arrays, Column
from knotary_graph.snapshot.index.words import spelled
from knotary_graph.snapshot.layout import document_entity, naming_of


class _Columns(dict[str, Column]):
    """By property. One that is absent reads as null, since reads name properties of documents that a view may hide."""

    def __missing__(self, name: str) -> Column:
        return lambda _row: None


def _columns(arrays: Arrays, prefix: str, table: Table) -> dict[str, Column]:
    return _Columns({one.name: arrays.column(f"{prefix}/{at}", one.type) for at, one in enumerate(table.properties)})


def _run(ordered: memoryview, row: int) -> range:
    first = bisect_left(ordered, row)
    return range(first, bisect_right(ordered, row, first))


def _row_with(key_columns: Sequence[Column], count: int, key: Sequence[object]) -> int | None:
    """Searches rows that are sorted by key."""

    def key_of(row: int) -> list[Any]:
        return [column(row) for column in key_columns]

    row = bisect_left(range(count), list(key), key=key_of)
    return row if row < count and key_of(row) == list(key) else None


class Nodes:
    """The nodes of one entity, by row."""

    def __init__(self, arrays: Arrays, state: State, position: int) -> None:
        self.entity, self.position, self.base = state.graph_entities[position], position, position << ROW_BITS
        table, self.naming = state.entities[self.entity].nodes, naming_of(state, self.entity)
        self._arrays, self._prefix = arrays, f"nodes/{position}"
        self.count, self.key = table.rows, key_properties(table)
        self.properties = _columns(arrays, self._prefix, table)
        self.types = {one.name: one.type for one in table.properties}
        self.key_columns = [self.properties[part] for part in table.key]
        self._member_keys = [arrays.column(f"members/{position}/{n}", one.type) for n, one in enumerate(self.key)]
        self._member_nodes = arrays[f"members/{position}/node"]
        self._name_columns = [self.properties[part] for part in self.naming.name]
        self._property_positions = {name: at for at, name in enumerate(self.properties)}
        self.first_seen, self.last_changed, self.record, self.records = (
            arrays[f"{self._prefix}/{name}"] for name in ("_first_seen", "_last_changed", "_record", "_records")
        )

    def find(self, typed: Sequence[object]) -> int | None:
        """The node with a key, or with a row that has it."""
        if (row := _row_with(self.key_columns, self.count, typed)) is not None:
            return self.base | row
        member = _row_with(self._member_keys, len(self._member_nodes), typed)
        return None if member is None else self.base | self._member_nodes[member]

    def addressed(self, address: str) -> Iterator[int]:
        """The nodes that have an address as their contact, or in a property with "mail" in its name."""
        for name, position in self._property_positions.items():
            if self.types[name] == "text" and ("mail" in name.lower() or name == self.naming.context.get("contact")):
                yield from map(self.base.__or__, self._arrays.rows_with(f"{self._prefix}/{position}", address))

    def key_of(self, row: int) -> list[Any]:
        return [column(row) for column in self.key_columns]

    def name_of(self, row: int) -> str:
        name = spelled([column(row) for column in self._name_columns])
        return name or KEY_SEPARATOR.join(map(str, self.key_of(row)))

    def record_of(self, name: str, row: int) -> int:
        """The record that a property's value came from."""
        own = f"{self._prefix}/{self._property_positions.get(name)}/record"
        return int((self._arrays[own] and self._arrays.column(own, "integer")(row)) or self.record[row])

    def missing_since(self, row: int) -> datetime | None:
        """When a build first missed the row in its source, if the node is kept without it."""
        name = f"{self._prefix}/_missing_since"
        return self._arrays.column(name, "timestamp")(row) if self._arrays[name] else None

    def text_start(self, name: str, row: int, characters: int) -> str:
        if name not in self.properties:
            return ""
        return self._arrays.text_start(f"{self._prefix}/{self._property_positions[name]}", row, characters)

    def mentions(self, row: int, document: int) -> Iterator[tuple[int, int]]:
        """The start and end of each mention of a node in the text of a document, which is given by its row."""
        node, documents, start, end = (
            self._arrays[f"mentions/{self.position}/{name}"] for name in ("node", "document", "start", "end")
        )
        run = _run(node, row)
        first = bisect_left(documents, document, run.start, run.stop)
        return ((start[at], end[at]) for at in range(first, bisect_right(documents, document, first, run.stop)))


class Edges:
    """The edges of one relationship between two entities, by row."""

    def __init__(self, arrays: Arrays, prefix: str, edges: EdgeState, start: Nodes, end: Nodes) -> None:
        self.relationship, self.label, self.start, self.end = edges.relationship, edges.label, start, end
        self.properties = _columns(arrays, prefix, edges.edges)
        self.types = {one.name: one.type for one in edges.edges.properties}
        self.record, self._starts, self._ends = (arrays[f"{prefix}/{name}"] for name in ("_record", "from", "to"))
        if edges.start_key:
            self.properties[edges.start_key] = lambda row: start.key_columns[0](self._starts[row])
        if edges.end_key:
            self.properties[edges.end_key] = lambda row: end.key_columns[0](self._ends[row])

    def ends(self, row: int) -> tuple[int, int]:
        return self.start.base | self._starts[row], self.end.base | self._ends[row]


class Side(NamedTuple):
    """Edges as seen from the nodes at one of their ends: sorted by that end, and then by the other."""

    edges: Edges
    outgoing: bool
    other: Nodes
    near: memoryview
    far: memoryview
    rows: Sequence[int]

    def run(self, node: int) -> range:
        """The positions of a node's edges."""
        return _run(self.near, node & ROW_MASK)

    def run_to(self, run: range, other: int) -> range:
        first = bisect_left(self.far, other & ROW_MASK, run.start, run.stop)
        return range(first, bisect_right(self.far, other & ROW_MASK, first, run.stop))

    def neighbours(self, run: range) -> Iterator[int]:
        return map(self.other.base.__or__, self.far[run.start : run.stop])


class Graph:
    def __init__(self, path: Path, state: State) -> None:
        arrays = Arrays(path)
        self.entities = [Nodes(arrays, state, position) for position in range(len(state.graph_entities))]
        self._by_name = {nodes.entity: nodes for nodes in self.entities}
        self.documents = self._by_name.get(document_entity(state))
        self.labels = {name for edges in state.edges for name in (edges.label, edges.relationship)}
        # By the position of the entity that they are seen from.
        self.sides: list[list[Side]] = [[] for _ in self.entities]
        for position, described in enumerate(state.edges):
            if described.edges.rows:
                start, end = self._by_name[described.from_entity], self._by_name[described.to_entity]
                edges = Edges(arrays, f"edges/{position}", described, start, end)
                starts, ends, back_starts, back_ends, back_rows = (
                    arrays[f"edges/{position}/{name}"] for name in ("from", "to", "back/from", "back/to", "back/row")
                )
                self.sides[start.position].append(Side(edges, True, end, starts, ends, range(len(starts))))
                self.sides[end.position].append(Side(edges, False, start, back_ends, back_starts, back_rows))

    def locate(self, node: int) -> tuple[Nodes, int]:
        return self.entities[node >> ROW_BITS], node & ROW_MASK

    def name_of(self, node: int) -> str:
        return self.entities[node >> ROW_BITS].name_of(node & ROW_MASK)

    def by_evidence(self, namesakes: Sequence[int]) -> Sequence[int]:
        """Nodes that share a name, those with the most edges first."""
        if len(namesakes) < 2:
            return namesakes
        return sorted(namesakes, key=lambda node: -sum(len(side.run(node)) for side in self.sides[node >> ROW_BITS]))

    def entity(self, name: str) -> Nodes:
        if name not in self._by_name:
            raise NotFoundError(f"There is no entity {quoted(name)}.{suggest(name[:200], self._by_name)}")
        return self._by_name[name]

    def positions(self, names: Iterable[str]) -> list[int]:
        """The positions of the entities named; of all, if none is."""
        return sorted({self.entity(name).position for name in names}) or list(range(len(self.entities)))
