"""DuckDB's files. The engine runs in this process, so it is shut off from every other file, and from extensions."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from knotary.errors import suggest
from knotary.formats.native import plain_numbers
from knotary.model.sources import Source
from knotary.tables import memory
from knotary.tables.sql import commas, identifier
from knotary_staging.sources.databases.database import Columns, DatabaseError, Declared, ForeignKey, Sink, one_statement
from knotary_staging.sources.databases.spelling import ROWS_PER_BATCH, plain_times

_TYPES = {"boolean": "boolean", "date": "date", "float": "float", "double": "float"}
_TYPES |= {
    f"{sign}{size}": "integer" for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")
}
_NESTED = ("list", "array", "struct", "map", "union")
_ZONED = "timestamp with time zone"
_RELATIONS = """select table_schema, table_name, table_type = 'BASE TABLE' from information_schema.tables
    where table_catalog = current_database() order by all"""
_CONSTRAINTS = """
    select schema_name, table_name, constraint_column_names, referenced_table, referenced_column_names
    from duckdb_constraints() where constraint_type in ('PRIMARY KEY', 'FOREIGN KEY') order by constraint_index"""


class DuckDbFile:
    def __init__(self, path: Path, folder: Path, check_cancelled: Callable[[], None]) -> None:
        self._check_cancelled = check_cancelled
        with path.open("rb") as file:
            if not is_duckdb(file.read(16)):
                raise DatabaseError(f"{path.name} is not a DuckDB database.")
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": tempfile.mkdtemp(dir=folder),  # Queries may read this folder, so it holds nothing else.
            "memory_limit": f"{memory.table_bytes()} bytes",
        }
        with self._reporting():
            self._db = duckdb.connect(path, read_only=True, config=config)
            self._db.execute("""set TimeZone = 'UTC'; set Calendar = 'gregorian'; set enable_progress_bar = false;
                set enable_external_access = false; set lock_configuration = true; begin""")
            self._relations = self._db.execute(_RELATIONS).fetchall()

    def close(self) -> None:
        self._db.close()

    def tables(self) -> list[Declared]:
        keys, foreign = {}, dict[str, list[ForeignKey]]()
        with self._reporting():
            for schema, table, columns, target, targets in self._db.execute(_CONSTRAINTS).fetchall():
                if target:
                    foreign.setdefault(_name(schema, table), []).append(
                        ForeignKey(columns, _name(schema, target), targets)
                    )
                else:
                    keys[_name(schema, table)] = columns
        names = [_name(schema, table) for schema, table, is_table in self._relations if is_table]
        return [Declared(name, keys.get(name, []), foreign.get(name, [])) for name in names]

    def read(self, source: Source, sink: Sink) -> Columns:
        query = one_statement(source.query or f"from {self._table(source.table or '')}")
        with self._reporting():
            if [one.type for one in self._db.extract_statements(query)] != [duckdb.StatementType.SELECT]:
                raise DatabaseError("a query must be one statement, and a SELECT.")
            rows = self._db.sql(query)
            names, kinds = rows.columns, rows.types
            cells = rows.project(commas(_cell(f"#{number}", kind) for number, kind in enumerate(kinds, 1)))
            for batch in cells.to_arrow_reader(ROWS_PER_BATCH):
                self._check_cancelled()
                sink(list(map(_respelt, batch.columns, kinds)))
        return Columns(names, list(map(_property_type, kinds)))

    def _table(self, name: str) -> str:
        for schema, table, _ in self._relations:
            if name.lower() in (_name(schema, table).lower(), f"{schema}.{table}".lower()):
                return f"{identifier(schema)}.{identifier(table)}"
        known = [_name(schema, table) for schema, table, _ in self._relations]
        raise DatabaseError(f"there is no table {name!r}.{suggest(name, known)}")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise DatabaseError(f"DuckDB says: {str(error).splitlines()[0].rstrip('.')}.") from None


def is_duckdb(start: bytes) -> bool:
    """Whether a file that starts so is a database: a checksum, these letters, and a small version number."""
    return start[8:12] == b"DUCK" and start[14:16] == b"\0\0"


def _name(schema: str, table: str) -> str:
    return table if schema == "main" else f"{schema}.{table}"


def _property_type(kind: Any) -> str:
    if kind.id in ("list", "array") and kind.children[0][1].id not in _NESTED:
        return "list"
    if kind.id == "decimal":
        return str(kind).lower()
    return "timestamp" if kind.id.startswith("timestamp") else _TYPES.get(kind.id, "text")


def _cell(column: str, kind: Any) -> str:
    if kind.id in _NESTED:
        return f"to_json({column}{'::varchar[]' * (_property_type(kind) == 'list')})::varchar"
    return f"lower(hex({column}))" if kind.id == "blob" else f"{column}::varchar"


def _respelt(column: pa.Array, kind: Any) -> pa.Array:
    if kind.id == _ZONED:
        return pc.replace_substring(column, "+00", "Z")
    if kind.id.startswith("timestamp"):
        return plain_times(column)
    return plain_numbers(column) if kind.id in ("decimal", "float", "double") else column
