"""Kuzu. No other module imports it or writes Cypher for it."""

import importlib.util  # noqa: F401 Kuzu uses it without importing it.
import os
import queue
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import kuzu

from knotary.v1.state_pb2 import Property

VERSION = f"kuzu {kuzu.__version__}"

# Kuzu's own DECIMAL cannot be loaded, summed or read back when negative.
_TYPES = {
    "text": "STRING",
    "integer": "INT64",
    "float": "DOUBLE",
    "decimal": "DOUBLE",
    "boolean": "BOOL",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "list": "STRING[]",
}
# Unless told otherwise, each open database reserves 8 TiB of address space, and the 32nd fails to open.
_MAX_DATABASE_BYTES = 2**38


class EngineError(Exception):
    pass


def _name(name: str) -> str:
    if "`" in name:
        raise EngineError(f"Kuzu cannot quote the name {name!r}.")
    return f"`{name}`"


def _text(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _columns(properties: Iterable[Property]) -> list[str]:
    return [f"{_name(one.name)} {_TYPES[one.type.partition('(')[0]]}" for one in properties]


class Database:
    def __init__(self, path: Path, *, writable: bool = False, buffer_bytes: int = 0) -> None:
        try:
            self._database = kuzu.Database(
                path, read_only=not writable, buffer_pool_size=buffer_bytes, max_db_size=_MAX_DATABASE_BYTES
            )
        except (RuntimeError, IndexError, MemoryError, ValueError) as error:
            raise EngineError(str(error)) from error
        self._connection = kuzu.Connection(self._database)
        self._lookups: queue.SimpleQueue[tuple[kuzu.Connection, dict[str, Any]]] = queue.SimpleQueue()

    def close(self) -> None:
        """Nothing may be running: closing under a query hangs Kuzu."""
        while not self._lookups.empty():
            self._lookups.get()[0].close()
        self._connection.close()
        self._database.close()

    def create_entity(self, entity: str, properties: Sequence[Property], key: str) -> None:
        self._run(f"CREATE NODE TABLE {_name(entity)}({', '.join(_columns(properties))}, PRIMARY KEY({_name(key)}))")

    def create_label(self, label: str, ends: Iterable[tuple[str, str]], properties: Sequence[Property]) -> None:
        pairs = [f"FROM {_name(start)} TO {_name(end)}" for start, end in ends]
        self._run(f"CREATE REL TABLE {_name(label)}({', '.join([*pairs, *_columns(properties)])})")

    def copy_nodes(self, entity: str, arrow_table: object) -> None:
        """Columns are matched by position."""
        self._run(f"COPY {_name(entity)} FROM $rows", {"rows": arrow_table})

    def copy_edges(self, label: str, start: str, end: str, arrow_table: object) -> None:
        """The keys of both ends come first, then the label's properties by position."""
        self._run(f"COPY {_name(label)} FROM $rows (from={_text(start)}, to={_text(end)})", {"rows": arrow_table})

    def count_nodes(self, entity: str) -> int:
        return int(self._run(f"MATCH (:{_name(entity)}) RETURN count(*)").get_next()[0])

    def count_edges(self, label: str, start: str, end: str) -> int:
        return int(
            self._run(f"MATCH (:{_name(start)})-[:{_name(label)}]->(:{_name(end)}) RETURN count(*)").get_next()[0]
        )

    def node(self, entity: str, key: str, wanted: object) -> dict[str, Any] | None:
        """Safe from many threads. It prepares once, because Kuzu leaks memory on each query with parameters."""
        try:
            connection, prepared = self._lookups.get_nowait()
        except queue.Empty:
            connection, prepared = kuzu.Connection(self._database, num_threads=1), {}
        try:
            if entity not in prepared:
                lookup = f"MATCH (n:{_name(entity)}) WHERE n.{_name(key)} = $key RETURN n"
                prepared[entity] = kuzu.PreparedStatement(connection, lookup, {"key": wanted})
            result: Any = connection.execute(prepared[entity], {"key": wanted})
            with result:
                return dict(result.get_next()[0]) if result.has_next() else None
        finally:
            self._lookups.put((connection, prepared))

    def query(self, cypher: str, parameters: Mapping[str, object]) -> tuple[list[str], Iterator[list[Any]]]:
        """For users' Cypher, in a process that can be killed. A connection of its own takes Kuzu's leak with it."""
        connection = kuzu.Connection(self._database, num_threads=os.cpu_count() or 1)
        result = self._run(cypher, dict(parameters), connection)

        def rows() -> Iterator[list[Any]]:
            with connection, result:
                while result.has_next():
                    yield result.get_next()

        return result.get_column_names(), rows()

    def _run(self, cypher: str, parameters: dict[str, Any] | None = None, on: kuzu.Connection | None = None) -> Any:
        try:
            return (on or self._connection).execute(cypher, parameters)
        except (RuntimeError, IndexError, MemoryError) as error:
            raise EngineError(str(error)) from error
