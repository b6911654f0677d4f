"""A DuckDB session for one step of a build. It reads and writes the store's tables, and keeps nothing else."""

import glob
import itertools
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from knotary.errors import CancelledError, LimitError, UnavailableError
from knotary.model.names import fold
from knotary.sql import commas, literal, origin, sql_type, value
from knotary.state import save_table, table_path
from knotary.store import Store
from knotary.v1.state_pb2 import Property, Table

ORIGIN_TYPE = "struct(record bigint, line bigint)"
ROW_PROVENANCE = {
    "_record": "bigint",
    "_line": "bigint",
    "_records": "bigint",
    "_first_seen": "timestamp",
    "_last_changed": "timestamp",
}


class Workbench:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self.folder = store, folder
        self._numbers = itertools.count()
        self._checked: dict[str, Path] = {}
        self._cancelled = threading.Event()
        self._db = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": str(folder / "spill"),
            }
        )
        self.run("set TimeZone = 'UTC'; set Calendar = 'gregorian'; set enable_progress_bar = false")

    @classmethod
    @contextmanager
    def opened(cls, store: Store, scratch: Path) -> Iterator["Workbench"]:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            bench = cls(store, Path(folder))
            try:
                yield bench
            finally:
                bench._db.close()

    def cancel(self) -> None:
        """Safe from any thread."""
        self._cancelled.set()
        try:
            self._db.interrupt()
        except duckdb.ConnectionException:
            return

    def check_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise CancelledError("Cancelled.")

    def run(self, statement: str) -> duckdb.DuckDBPyConnection:
        self.check_cancelled()
        try:
            return self._db.execute(statement)
        except duckdb.InterruptException:
            raise CancelledError("Cancelled.") from None
        except duckdb.OutOfMemoryException as error:
            raise LimitError(f"The build ran out of memory and disk: {str(error).splitlines()[0]}") from error
        except duckdb.IOException as error:
            raise UnavailableError(str(error)) from error

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.run(query).fetchall()

    def row(self, query: str) -> tuple[Any, ...] | None:
        return next(iter(self.rows(f"select * from ({query}) limit 1")), None)

    def count(self, relation: str) -> int:
        return int(self.rows(f"select count(*) from {relation}")[0][0])

    def temporary(self, query: str) -> str:
        """Runs a query once, and returns the name of its result."""
        name = f"t{next(self._numbers)}"
        self.run(f"create temp table {name} as {query}")
        return name

    def append(self, name: str | None, arrow_table: object) -> str:
        """Adds Arrow rows to a temporary table, or makes one of them."""
        self._db.register("arriving", arrow_table)
        try:
            if name is None:
                return self.temporary("from arriving")
            self.run(f"insert into {name} from arriving")
            return name
        finally:
            self._db.unregister("arriving")

    def drop(self, *names: str) -> None:
        for name in names:
            self.run(f"drop table {name}")

    def drop_all(self) -> None:
        self.drop(*(name for (name,) in self.rows("select table_name from duckdb_tables() where temporary")))

    def scan(self, *tables: Table) -> str:
        """Stored tables of one shape, as a relation that keeps their order."""
        for table in tables:
            if table.sha256 not in self._checked:
                self._checked[table.sha256] = table_path(self._store, table)
        paths = (literal(glob.escape(str(self._checked[table.sha256]))) for table in tables)
        return f"read_parquet([{commas(paths)}], hive_partitioning = false)"

    def entity_rows(self, table: Table, properties: Sequence[Property] | None = None) -> str:
        """An entity's rows with their provenance, with nulls for the properties that the table lacks."""
        properties = table.properties if properties is None else properties
        if table.sha256:
            return widened(self.scan(table), table.properties, properties)
        provenance = commas(f"null::{kind} as {name}" for name, kind in ROW_PROVENANCE.items())
        return widened(f"(select {provenance} where false)", [], properties)

    def save(self, query: str, properties: Iterable[Property] = (), key: Iterable[str] = ()) -> Table:
        draft = self.folder / f"{next(self._numbers)}.parquet"
        options = "format parquet, compression snappy, write_bloom_filter false"
        [(rows,)] = self.rows(f"copy ({query}) to {literal(str(draft))} ({options})")
        table = Table(sha256=save_table(self._store, draft) if rows else "", rows=rows, properties=properties, key=key)
        draft.unlink(missing_ok=True)
        return table


def widened(rows: str, has: Iterable[Property], wanted: Iterable[Property]) -> str:
    """An entity's rows, with exactly the wanted properties."""
    present = {fold(one.name) for one in has}
    columns = [
        f"{value(one.name)}, {origin(one.name)}"
        if fold(one.name) in present
        else f"null::{sql_type(one.type)} as {value(one.name)}, null::{ORIGIN_TYPE} as {origin(one.name)}"
        for one in wanted
    ]
    return f"(select {commas([*columns, *ROW_PROVENANCE])} from {rows})"
