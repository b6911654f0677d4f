"""Ladybug, or Kuzu, which it continues. No other module imports either."""

import copy
import datetime
import importlib.util  # Kuzu uses it too, without importing it.
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from knotary.errors import BadSetupError
from knotary.model.names import ENGINE_KEY
from knotary.settings import chosen_engine
from knotary.types import type_named
from knotary.v1.state_pb2 import Property

NAME = chosen_engine()
if TYPE_CHECKING or NAME == "kuzu":
    import kuzu as engine
else:
    import ladybug as engine

try:
    VERSION = f"{NAME} {engine.__version__}"
except RuntimeError as failure:  # Ladybug loads its library only when it is first asked something.
    raise BadSetupError(
        "Ladybug, the graph engine, cannot be loaded. It needs the system's OpenSSL 3, which is the package libssl3 on"
        f" Debian and Ubuntu. The cause: {str(failure).rpartition('failed to load: ')[2]}"
    ) from None

# Unless told otherwise, each open database reserves 8 TiB of address space, and the 32nd fails to open.
_MAX_DATABASE_BYTES = 2**38
# An open database holds the index of each entity, however few its nodes: this much in all, and this much of its buffer.
ENTITY_BYTES = (6 if NAME == "kuzu" else 4) * 2**20
ENTITY_BUFFER_BYTES = 2**20
# As Ladybug spells the parts of nodes, edges and paths.
_SHOUTED = ("_ID", "_LABEL", "_NODES", "_RELS")
_FROM_TEXT: dict[str, Callable[[str], object]] = {
    "INT64": int,
    "DOUBLE": float,
    "BOOL": "True".__eq__,
    "DATE": datetime.date.fromisoformat,
    "TIMESTAMP": datetime.datetime.fromisoformat,
}
_ELEMENT_TYPE = re.compile(r"\b(NODE|REL|RECURSIVE_REL)\b")


class EngineError(Exception):
    pass


class OutOfMemoryError(EngineError):
    pass


def spare_polars() -> None:
    """Keeps the engine from importing polars, where that is installed, only to see that an Arrow table is not its.

    That takes longer than loading a small graph. Call it only in a process that has no use for polars.
    """
    stand_in = sys.modules["polars"] = importlib.util.module_from_spec(ModuleSpec("polars", None))
    vars(stand_in)["DataFrame"] = type("DataFrame", (), {})


def quoted_name(name: str) -> str:
    if "`" in name:
        raise EngineError(f"The graph engine cannot quote the name {name!r}.")
    return f"`{name}`"


def _text(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _columns(properties: Iterable[Property]) -> list[str]:
    return [f"{quoted_name(one.name)} {type_named(one.type).engine}" for one in properties]


def _as_declared(value: object, kind: str) -> object:
    """A value in its declared type. Across entities, the engine widens a property to fit all of that name."""
    if isinstance(value, str) and kind in _FROM_TEXT:
        return _FROM_TEXT[kind](value)
    return int(value) if isinstance(value, float) and kind == "INT64" else value


class Database:
    def __init__(
        self, path: Path, *, writable: bool = False, buffer_bytes: int = 0, threads: int = 0, compressed: bool = True
    ) -> None:
        try:
            self._database = engine.Database(
                path,
                read_only=not writable,
                buffer_pool_size=buffer_bytes,
                max_num_threads=threads,
                compression=compressed,
                max_db_size=_MAX_DATABASE_BYTES,
            )
        except (RuntimeError, IndexError, MemoryError, ValueError) as error:
            raise EngineError(str(error)) from error
        self._connection = engine.Connection(self._database)
        self._shown: dict[str, dict[str, tuple[str, str]]] = {}

    def close(self) -> None:
        """Closes the database. Nothing may be running, since closing under a query hangs Kuzu."""
        self._connection.close()
        self._database.close()

    @contextmanager
    def connected_again(self) -> Iterator[Self]:
        """The same database for another thread, since a connection runs one statement at a time."""
        again = copy.copy(self)
        with engine.Connection(self._database) as again._connection:
            yield again

    def create_entity(self, entity: str, properties: Sequence[Property], key: str) -> None:
        columns = ", ".join(_columns(properties))
        self._run(f"CREATE NODE TABLE {quoted_name(entity)}({columns}, PRIMARY KEY({quoted_name(key)}))")

    def create_label(self, label: str, ends: Iterable[tuple[str, str]], properties: Sequence[Property]) -> None:
        pairs = [f"FROM {quoted_name(start)} TO {quoted_name(end)}" for start, end in ends]
        self._run(f"CREATE REL TABLE {quoted_name(label)}({', '.join([*pairs, *_columns(properties)])})")

    def copy_nodes(self, entity: str, arrow_table: object) -> None:
        """Loads an entity's nodes. Columns are matched by position."""
        self._run(f"COPY {quoted_name(entity)} FROM $rows", {"rows": arrow_table})

    def copy_edges(self, label: str, start: str, end: str, parquet: Path) -> None:
        """Loads edges from a file that has the keys of both ends, and then the label's properties by position."""
        self._run(f"COPY {quoted_name(label)} FROM {_text(str(parquet))} (from={_text(start)}, to={_text(end)})")

    def count_nodes(self, entity: str) -> int:
        return int(self._run(f"MATCH (:{quoted_name(entity)}) RETURN count(*)").get_next()[0])

    def count_edges(self, label: str, start: str, end: str) -> int:
        return int(
            self._run(
                f"MATCH (:{quoted_name(start)})-[:{quoted_name(label)}]->(:{quoted_name(end)}) RETURN count(*)"
            ).get_next()[0]
        )

    def labels(self, kind: str) -> list[str]:
        """The labels of one kind, which is "node" or "edge"."""
        table = "NODE" if kind == "node" else "REL"
        return [name for name, held in self._rows("CALL show_tables() RETURN name, type") if held == table]

    def columns_of(self, label: str) -> list[tuple[str, str, bool]]:
        """A label's columns: each one's name, its type, and whether it is the key."""
        return [(row[1], row[2], row[4] is True) for row in self._rows(f"CALL table_info({_text(label)}) RETURN *")]

    def ends_of(self, label: str) -> list[tuple[str, str]]:
        return [(row[0], row[1]) for row in self._rows(f"CALL show_connection({_text(label)}) RETURN *")]

    def has_loops(self, label: str) -> bool:
        """Whether any edge of that label leads from a node to itself."""
        entities = [quoted_name(start) for start, end in self.ends_of(label) if start == end]
        patterns = (f"(a:{entity})-[:{quoted_name(label)}]->(b:{entity})" for entity in entities)
        return any(self._rows(f"MATCH {pattern} WHERE id(a) = id(b) RETURN 1 LIMIT 1") for pattern in patterns)

    def has_parallels(self, label: str, arrow: str) -> bool:
        """Whether two edges of that label join the same nodes. `arrow` is ">", or empty to ignore their direction."""
        pairs = f"MATCH (a)-[:{quoted_name(label)}]-{arrow}(b) WITH id(a) AS one, id(b) AS other, count(*) AS edges"
        return bool(self._rows(f"{pairs} WHERE edges > 1 RETURN 1 LIMIT 1"))

    def functions(self) -> frozenset[str]:
        """The functions that expressions may call, in lower case. The others read files and change settings."""
        kinds = "'SCALAR FUNCTION', 'AGGREGATE FUNCTION', 'REWRITE FUNCTION'"
        rows = self._rows(f"CALL show_functions() WHERE type IN [{kinds}] RETURN DISTINCT lower(name)")
        return frozenset(name for (name,) in rows)

    def query(self, cypher: str, parameters: Mapping[str, object]) -> tuple[list[str], Iterator[list[Any]]]:
        """Runs a user's Cypher, and gives its columns and rows. Call it only in a process that can be killed.

        Each query has a connection of its own, since Kuzu leaks memory until that is closed.
        """
        connection = engine.Connection(self._database, num_threads=os.cpu_count() or 1)
        if NAME == "kuzu":  # Its zone maps find no integer that is >= 29.5.
            self._run("CALL enable_zone_map=false", on=connection).close()
        result = self._run(cypher, dict(parameters), connection, as_written=True)
        with_elements = [at for at, kind in enumerate(result.get_column_data_types()) if _ELEMENT_TYPE.search(kind)]

        def rows() -> Iterator[list[Any]]:
            with connection, result:
                while result.has_next():
                    row = result.get_next()
                    for at in with_elements:
                        row[at] = self._tidied(row[at])
                    yield row

        return result.get_column_names(), rows()

    def _tidied(self, value: Any) -> Any:
        """A value without the engine's own numbering of nodes and edges, or its nulls for other tables' properties."""
        if isinstance(value, list):
            return list(map(self._tidied, value))
        if not isinstance(value, dict):
            return value
        value = {name.lower() if name in _SHOUTED else name: part for name, part in value.items()}
        if "_label" not in value or not isinstance(value.get("_id"), dict):
            return {name: self._tidied(part) for name, part in value.items()}
        label = value["_label"]
        if label not in self._shown:
            columns = [("_label", "STRING", False), *self.columns_of(label)]
            self._shown[label] = {name.lower(): (name, kind) for name, kind, _ in columns if name != ENGINE_KEY}
        shown = self._shown[label]
        held = [(*shown[name.lower()], part) for name, part in value.items() if name.lower() in shown]
        return {name: _as_declared(part, kind) for name, kind, part in held}

    def _rows(self, cypher: str) -> list[list[Any]]:
        with self._run(cypher) as result:
            return list(result)

    def _run(
        self,
        cypher: str,
        parameters: dict[str, Any] | None = None,
        on: engine.Connection | None = None,
        *,
        as_written: bool = False,
    ) -> Any:
        connection = on or self._connection
        try:
            # Given text, Ladybug's client pastes a parameter in wherever it sees to_json($name), even within quotes.
            statement = (
                engine.PreparedStatement(connection, cypher, parameters) if as_written and parameters else cypher
            )
            return connection.execute(statement, parameters)
        except (RuntimeError, IndexError, MemoryError) as error:
            kind = OutOfMemoryError if str(error).startswith("Buffer manager exception") else EngineError
            raise kind(str(error) or "std::bad_alloc") from error
