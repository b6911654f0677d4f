"""The statements that amend a database of Ladybug's, and those that sum up what it holds."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from knotary_graph.snapshot.engine import Database, quoted_name
from knotary_graph.snapshot.index import ROW_BITS
from knotary_graph.snapshot.layout import Route

# How many rows there are, and the sum of their hashes, which does not depend on their order.
Tally = tuple[int, int]

_ARROW_BATCH_ROWS = 2**16


class AmendableDatabase(Database):
    """The columns of each table that it is given are c0, c1 and so on. Keys come first."""

    def drop(self, label: str) -> None:
        self._change(f"DROP TABLE {quoted_name(label)}")

    def delete_nodes(self, entity: str, keys: pa.Table) -> None:
        """Fails if one of them still has an edge."""
        self._change(f"LOAD FROM $rows MATCH {self._node('x', entity, 'c0')} DELETE x", keys)

    def set_nodes(self, entity: str, rows: pa.Table) -> None:
        """Column c0 has the keys. Any other, `cN`, has new values of the entity's property number N - 1."""
        self._change(f"LOAD FROM $rows MATCH {self._node('x', entity, 'c0')} {self._set(entity, rows, 1)}", rows)

    def delete_edges(self, route: Route, ends: pa.Table) -> None:
        """Deletes all the edges between each pair of nodes."""
        self._change(f"LOAD FROM $rows MATCH {self._edge(route)} DELETE x", ends)

    def set_edges(self, route: Route, rows: pa.Table) -> None:
        self._change(f"LOAD FROM $rows MATCH {self._edge(route)} {self._set(route.label, rows, 2)}", rows)

    def places(self, entity: str) -> pa.Table:
        """Each node's key, and the number by which edges refer to it."""
        connection: Any = self._connection  # Kuzu's has no such call.
        cypher = f"MATCH (x:{quoted_name(entity)}) RETURN x.{self._key(entity)} AS key, offset(id(x)) AS place"
        with connection.query_as_arrow(cypher, _ARROW_BATCH_ROWS) as result:
            return result.get_as_arrow()

    def tally_nodes(self, entity: str) -> Tally:
        return self._tally(f"MATCH (x:{quoted_name(entity)})", self._cells(entity))

    def tally_edges(self, route: Route, *, backward: bool) -> Tally:
        """The engine stores each edge twice, once with each end. This reads one of the two."""
        ends = f"offset(id(a)) * {2**ROW_BITS} + offset(id(b))"
        return self._tally(edge_scan(route, backward=backward), [(ends, False), *self._cells(route.label)])

    def tally_rows(self, rows: pa.Table) -> Tally:
        """What a table of the database would give if it held just these rows. An edge's ends are one number."""
        cells = [(one.name, pa.types.is_list(one.type)) for one in rows.schema]
        return self._tally("LOAD FROM $rows", cells, {"rows": rows}) if len(rows) else (0, 0)

    def _tally(self, scan: str, cells: Iterable[tuple[str, bool]], parameters: dict[str, Any] | None = None) -> Tally:
        # The engine hashes an empty list as it does a null.
        parts = [part for cell, is_list in cells for part in (cell, f"{cell} IS NULL")[: 1 + is_list]]
        with self._run(f"{scan} RETURN count(*), CAST(sum({_hash(parts)}) AS STRING)", parameters) as result:
            count, total = result.get_next()
        return count, int(total or 0)

    def _cells(self, label: str) -> list[tuple[str, bool]]:
        """Each property of `x`, and whether it is a list."""
        return [(f"x.{quoted_name(name)}", kind.endswith("[]")) for name, kind, _ in self.columns_of(label)]

    def _key(self, entity: str) -> str:
        return next(quoted_name(name) for name, _, is_key in self.columns_of(entity) if is_key)

    def _node(self, variable: str, entity: str, key: str) -> str:
        return f"({variable}:{quoted_name(entity)} {{{self._key(entity)}: {key}}})"

    def _edge(self, route: Route) -> str:
        start, end = self._node("a", route.start, "c0"), self._node("b", route.end, "c1")
        # Given one pattern, the engine would first gather every edge with the keys of its ends.
        return f"{start} WITH * MATCH {end} WITH * MATCH (a)-[x:{quoted_name(route.label)}]->(b)"

    def _set(self, label: str, rows: pa.Table, keys: int) -> str:
        cells = self._cells(label)
        columns: Sequence[str] = rows.column_names[keys:]
        return "SET " + ", ".join(f"{cells[int(column[1:]) - keys][0]} = {column}" for column in columns)

    def _change(self, cypher: str, rows: pa.Table | None = None) -> None:
        if rows is None or len(rows):
            # In one piece, since the engine takes an empty batch for the end of a table.
            self._run(cypher, None if rows is None else {"rows": rows.combine_chunks()}).close()
            self._run("CHECKPOINT").close()  # Closing does that too, but would hide a failure.


def _hash(parts: Sequence[str]) -> str:
    """Hashes values two by two. In the engine's hash of a larger map, equal values would cancel each other."""
    if len(parts) == 1:
        return f"hash({parts[0]})"
    halves = (parts[: len(parts) // 2], parts[len(parts) // 2 :])
    first, second = (half[0] if len(half) == 1 else _hash(half) for half in halves)
    return f"hash({{one: {first}, other: {second}}})"


def edge_scan(route: Route, *, backward: bool) -> str:
    label, start, end = map(quoted_name, route)
    order = "(b JOIN x) JOIN a" if backward else "(a JOIN x) JOIN b"
    return f"MATCH (a:{start})-[x:{label}]->(b:{end}) HINT {order}"
