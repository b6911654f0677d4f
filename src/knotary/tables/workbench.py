"""A DuckDB session for one step of a build. It reads and writes the store's tables, and keeps nothing else."""

import contextvars
import glob
import itertools
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from knotary.errors import CancelledError, LimitError, UnavailableError
from knotary.model.names import fold
from knotary.storage.state import save_table, table_path
from knotary.storage.store import Store
from knotary.tables import memory
from knotary.tables.sql import commas, literal, origin, sql_type, value
from knotary.v1.state_pb2 import Property, Table

ORIGIN_TYPE = "struct(record bigint, line bigint)"
ROW_PROVENANCE = {
    "_record": "bigint",
    "_line": "bigint",
    "_records": "bigint",
    "_first_seen": "timestamp",
    "_last_changed": "timestamp",
    "_missing_since": "timestamp",
}
# Building a dictionary of more values than this takes longer than writing them out.
_PARQUET = "format parquet, compression snappy, write_bloom_filter false, dictionary_size_limit 2048"
# More than the cores, since much of the reading of a file keeps only one busy.
_SIDE_BY_SIDE = min(8, 2 + (os.cpu_count() or 1))
_INTERRUPT_SECONDS = 0.02

T = TypeVar("T")


def _only(path: Path) -> str:
    """A pattern for just that file. With a backslash in it, DuckDB finds no match, and takes it literally."""
    return str(path) if "\\" in str(path) else glob.escape(str(path))


class Workbench:
    def __init__(self, store: Store, folder: Path, db: duckdb.DuckDBPyConnection) -> None:
        """The folder is made, and the session set up, on first use. Most tasks of a quiet night need neither."""
        self.store, self._folder, self._connection = store, folder, db
        self._numbers = itertools.count()
        self._checked: dict[str, Path] = {}
        self._cancelled = threading.Event()
        self._branches: set[Workbench] = set()
        self._is_set_up = self._is_running = False

    @property
    def folder(self) -> Path:
        self._folder.mkdir(exist_ok=True)
        return self._folder

    @property
    def _db(self) -> duckdb.DuckDBPyConnection:
        if not self._is_set_up:
            self._connection.execute(
                "set TimeZone = 'UTC'; set Calendar = 'gregorian'; set enable_progress_bar = false"
            )
            self._is_set_up = True
        return self._connection

    @classmethod
    @contextmanager
    def opened(cls, store: Store, scratch: Path) -> Iterator["Workbench"]:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            config: dict[str, Any] = {
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": str(Path(folder) / "spill"),
                "memory_limit": f"{memory.table_bytes()} bytes",
            }
            with duckdb.connect(config=config) as db:
                yield cls(store, Path(folder), db)

    def side_by_side(self, tasks: Sequence[Callable[["Workbench"], T]]) -> Generator[T, None, None]:
        """Runs each task on a bench of its own. Results, and the first failure, come in the order of the tasks."""
        ended, above = threading.Event(), self.folder

        def perform(task: Callable[[Workbench], T], db: duckdb.DuckDBPyConnection) -> T:
            folder = above / f"task-{next(self._numbers)}"
            with db:
                branch = Workbench(self.store, folder, db)
                branch._checked = self._checked
                self._branches.add(branch)
                try:
                    if ended.is_set() or self._cancelled.is_set():
                        raise CancelledError("Cancelled.")
                    return task(branch)
                finally:
                    self._branches.discard(branch)
                    shutil.rmtree(folder, ignore_errors=True)

        with ExitStack() as ending:
            threads = ending.enter_context(ThreadPoolExecutor(_SIDE_BY_SIDE))
            ending.callback(self._cancel_branches)
            ending.callback(ended.set)
            cursor = self._connection.cursor
            running = [threads.submit(contextvars.copy_context().run, perform, one, cursor()) for one in tasks]
            yield from (one.result() for one in running)

    def cancel(self) -> None:
        """Stops whatever the bench and its branches are running. It is safe from any thread."""
        self._cancelled.set()
        self._cancel_branches()
        if self._is_running:
            threading.Thread(target=self._interrupt_until_stopped, name="interrupting", daemon=True).start()

    def _interrupt_until_stopped(self) -> None:
        """DuckDB forgets an interrupt that comes just before a statement starts."""
        with suppress(duckdb.ConnectionException):
            while self._is_running:
                self._connection.interrupt()
                time.sleep(_INTERRUPT_SECONDS)

    def _cancel_branches(self) -> None:
        for branch in self._branches.copy():
            branch.cancel()

    def check_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise CancelledError("Cancelled.")

    def run(self, statement: str) -> duckdb.DuckDBPyConnection:
        with self._explaining():
            return self._db.execute(statement)

    def arrow(self, query: str) -> Any:
        with self._explaining():
            return self._db.sql(query).to_arrow_table()

    def batches(self, query: str, rows: int) -> Iterator[Any]:
        """A query's result as Arrow batches of so many rows. The bench can run nothing else until the last."""
        with self._explaining():
            try:
                yield from self._db.sql(query).to_arrow_reader(rows)
            except OSError as error:  # Arrow passes on only the words of DuckDB's error.
                self.check_cancelled()
                kind = duckdb.OutOfMemoryException if "Out of Memory" in str(error) else duckdb.IOException
                raise kind(str(error)) from error

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        was_running, self._is_running = self._is_running, True
        try:
            self.check_cancelled()
            yield
        except duckdb.InterruptException:
            raise CancelledError("Cancelled.") from None
        except duckdb.OutOfMemoryException as error:
            cause = str(error).splitlines()[0]
            raise LimitError(f"The build needs more disk, or more memory than {memory.SETTING}: {cause}") from error
        except duckdb.IOException as error:
            raise UnavailableError(str(error)) from error
        finally:
            self._is_running = was_running

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with self._explaining():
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

    def path(self, table: Table) -> Path:
        """A stored table's file, checked against its hash."""
        if table.sha256 not in self._checked:
            self._checked[table.sha256] = table_path(self.store, table)
        return self._checked[table.sha256]

    def scan(self, *tables: Table) -> str:
        """Stored tables of one shape, as a relation that keeps their order."""
        paths = (literal(_only(self.path(table))) for table in tables)
        return f"read_parquet([{commas(paths)}], hive_partitioning = false)"

    def entity_rows(self, table: Table, properties: Sequence[Property] | None = None) -> str:
        """An entity's rows with their provenance, with nulls for the properties that the table lacks."""
        properties = table.properties if properties is None else properties
        if table.sha256:
            # Only a table of imported rows has this column.
            rows = f"(from {self.scan(table)} union all by name select null::timestamp as _missing_since where false)"
            return widened(rows, table.properties, properties)
        provenance = commas(f"null::{kind} as {name}" for name, kind in ROW_PROVENANCE.items())
        return widened(f"(select {provenance} where false)", [], properties)

    def save(self, query: str, properties: Iterable[Property] = (), key: Iterable[str] = ()) -> Table:
        return self.keep(*self.draft(query), properties, key)

    def draft(self, query: str, *, as_differences: bool = False) -> tuple[Path, int]:
        """Writes a Parquet file in scratch space. Returns it, and how many rows it has.

        With `as_differences`, each integer is stored as its difference from the one before. Arrow cannot read that
        where a 32-bit column spans over half its range, which no type of property does.
        """
        draft, version = self.folder / f"{next(self._numbers)}.parquet", "v2" if as_differences else "v1"
        [(rows,)] = self.rows(f"copy ({query}) to {literal(str(draft))} ({_PARQUET}, parquet_version {version})")
        return draft, rows

    def keep(self, draft: Path, rows: int, properties: Iterable[Property] = (), key: Iterable[str] = ()) -> Table:
        """Moves a Parquet file into the store."""
        table = Table(sha256=save_table(self.store, draft) if rows else "", rows=rows, properties=properties, key=key)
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
