"""SQLite. A column has the type that it was declared with, or else that of its values."""

import itertools
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from knotary.errors import suggest
from knotary.formats.native import plain_number, plain_numbers
from knotary.model.sources import Source
from knotary.tables.sql import identifier
from knotary_staging.sources.databases.database import Columns, DatabaseError, Declared, ForeignKey, Sink, one_statement

_ROWS_PER_BATCH = 10_000
_STEPS_BETWEEN_CHECKS = 1_000_000
_DECLARED = {
    r"^(BOOL|BIT$)": "boolean",
    r"DATETIME|TIMESTAMP": "timestamp",
    r"^DATE$": "date",
    r"INT(EGER|\d|\b)": "integer",
    r"CHAR|CLOB|TEXT": "text",
    r"REAL|FLOA|DOUB": "float",
}
# Not SQLite's own, nor a virtual table such as a search index, nor those that hold one's data.
_USERS_TABLES = """type = 'table' and name not glob 'sqlite_*' and not exists (select 1 from sqlite_master v
    where v.sql like 'create virtual table%' and instr(sqlite_master.name || '_', v.name || '_') = 1)"""


class Sqlite:
    def __init__(self, path: Path, check_cancelled: Callable[[], None]) -> None:
        self._check_cancelled = check_cancelled
        with self._reporting():
            self._db = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None, timeout=30)
            self._db.set_progress_handler(check_cancelled, _STEPS_BETWEEN_CHECKS)
            self._db.execute("begin")

    def close(self) -> None:
        self._db.close()

    def tables(self) -> list[Declared]:
        tables = []
        with self._reporting():
            for table in self._names(_USERS_TABLES):
                key = self._db.execute("select name from pragma_table_info(?) where pk order by pk", [table])
                parts = self._db.execute(
                    'select id, "table", "from", "to" from pragma_foreign_key_list(?) order by id desc, seq', [table]
                )
                foreign = [
                    ForeignKey([one[2] for one in rows], target, [one[3] for one in rows if one[3]])
                    for (_, target), group in itertools.groupby(parts, lambda part: part[:2])
                    for rows in [list(group)]
                ]
                tables.append(Declared(table, [name for (name,) in key], foreign))
        return tables

    def read(self, source: Source, sink: Sink) -> Columns:
        with self._reporting():
            known = self._names("type in ('table', 'view')")
            if source.table and source.table.lower() not in map(str.lower, known):
                raise DatabaseError(f"there is no table {source.table!r}.{suggest(source.table, known)}")
            query = one_statement(source.query or f"select * from main.{identifier(source.table or '')}")
            # A view can be nothing but a SELECT, and tells the declared types of its columns.
            self._db.execute(f"create temp view knotary_source as {query}")
            declared = [kind for (kind,) in self._db.execute("select type from pragma_table_info('knotary_source')")]
            self._db.execute("drop view temp.knotary_source")
            cursor = self._db.execute(query)
            held: list[set[type]] = [set() for _ in declared]
            while rows := cursor.fetchmany(_ROWS_PER_BATCH):
                sink(list(map(_texts, zip(*rows, strict=True), held)))
            return Columns([one[0] for one in cursor.description], list(map(_property_type, declared, held)))

    def _names(self, condition: str) -> list[str]:
        return [name for (name,) in self._db.execute(f"select name from sqlite_master where {condition} order by 1")]

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, ValueError) as error:
            self._check_cancelled()
            raise DatabaseError(f"SQLite says: {error}.") from None


def _texts(values: Sequence[Any], held: set[type]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    held |= kinds
    if kinds <= {str} or kinds == {int}:
        return pa.array(values).cast(pa.string())
    if kinds == {float}:
        return plain_numbers(pa.array(values).cast(pa.string()))
    spellings: dict[type, Callable[[Any], str]] = {bytes: bytes.hex, float: lambda real: plain_number(repr(real))}
    return pa.array([None if one is None else spellings.get(type(one), str)(one) for one in values], pa.string())


def _property_type(declared: str, held: set[type]) -> str:
    if digits := re.fullmatch(r"(?:DECIMAL|NUMERIC) *\( *(\d+) *(?:, *(\d+) *)?\)", declared.upper()):
        scale = min(int(digits[2] or 0), 38)
        return f"decimal({min(max(int(digits[1]), scale, 1), 38)},{scale})"
    if kind := next((kind for pattern, kind in _DECLARED.items() if re.search(pattern, declared.upper())), None):
        return kind
    if held - {int, float}:
        return "text"
    # SQLite keeps 2.0 as 2 in a column of these types, so whole values say nothing of those to come.
    if float in held or re.search("DECIMAL|MONEY", declared.upper()):
        return "float"
    return "integer" if held else ""
