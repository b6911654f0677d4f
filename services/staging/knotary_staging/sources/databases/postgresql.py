"""PostgreSQL, through pg8000. The server writes the rows as CSV, and Arrow splits them."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import parse_qsl, unquote, urlsplit

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from knotary.errors import KnotaryError, suggest
from knotary.formats.layout import ROW_TOO_LONG
from knotary.formats.native import plain_numbers
from knotary.formats.table_header import MAX_ROW_BYTES
from knotary.ledger.records import MAX_CONTENT_BYTES
from knotary.model.sources import Source
from knotary.tables.sql import commas
from knotary_staging.sources.databases.database import Columns, DatabaseError, Declared, ForeignKey, Sink, one_statement

_CONNECT_SECONDS = 15
_SILENCE_SECONDS = 3600
_SSL_MODES = ("disable", "prefer", "require", "verify-full")
_SETTINGS = """
    set client_encoding = 'UTF8'; set timezone = 'UTC'; set datestyle = 'ISO, YMD'; set intervalstyle = 'iso_8601';
    set extra_float_digits = 3; begin isolation level repeatable read read only"""
_BYTEA, _MONEY, _TIMESTAMPTZ, _NUMERIC = 17, 790, 1184, 1700
_TYPES = {16: "boolean", 1082: "date", 1114: "timestamp", _TIMESTAMPTZ: "timestamp", _MONEY: "decimal(19,4)"}
_TYPES |= dict.fromkeys([20, 21, 23], "integer") | dict.fromkeys([700, 701], "float")
_RELATIONS = """
    select c.oid::regclass::text, n.nspname || '.' || c.relname,
        case when pg_table_is_visible(c.oid) then c.relname end,
        c.relkind in ('r', 'p') and not c.relispartition and has_table_privilege(c.oid, 'select')
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.relkind in ('r', 'p', 'v', 'm', 'f') and n.nspname !~ '^pg_|^information_schema$' order by 2"""
_COLUMNS_OF = """array(select attname::text from unnest({}) with ordinality k(number, place)
    join pg_attribute on attrelid = {} and attnum = number order by place)"""
_CONSTRAINTS = f"""
    select conrelid::regclass::text, confrelid::regclass::text, contype = 'p',
        {_COLUMNS_OF.format("conkey", "conrelid")}, {_COLUMNS_OF.format("confkey", "confrelid")}
    from pg_constraint where contype in ('p', 'f') and conparentid = 0 order by conkey"""


class PostgreSql:
    def __init__(self, url: str, folder: Path, check_cancelled: Callable[[], None]) -> None:
        try:
            from pg8000 import native
        except ImportError:
            raise DatabaseError("PostgreSQL needs the extra `postgresql` of Knotary, which installs pg8000.") from None
        self._csv, self._check_cancelled = folder / "rows.csv", check_cancelled
        with self._reporting():
            self._db = native.Connection(**_connection_options(url))
            # pg8000 has one timeout for connecting and for every reply, and a query may take long.
            self._db._usock.settimeout(_SILENCE_SECONDS)
            self._db.run(_SETTINGS)
            self._relations = self._db.run(_RELATIONS)

    def close(self) -> None:
        with suppress(Exception):
            self._db.close()

    def tables(self) -> list[Declared]:
        names = {quoted: short or full for quoted, full, short, is_table in self._relations if is_table}
        with self._reporting():
            constraints = self._db.run(_CONSTRAINTS)
        keys = {table: columns for table, _, primary, columns, _ in constraints if primary}
        foreign: dict[str, list[ForeignKey]] = {table: [] for table in names}
        for table, target, primary, columns, targets in constraints:
            if not primary and table in names and target in names:
                foreign[table].append(ForeignKey(columns, names[target], targets))
        return [Declared(name, keys.get(table, []), foreign[table]) for table, name in names.items()]

    def read(self, source: Source, sink: Sink) -> Columns:
        query = one_statement(source.query or f"select * from {self._table(source.table or '')}")
        with self._reporting(), self._csv.open("wb") as out:
            arrays = {oid for (oid,) in self._db.run("select oid from pg_type where typcategory = 'A'")}
            # The extended protocol takes one statement only, and this call leaves a colon in it alone.
            fields = self._db.execute_unnamed(f"select * from ({query}) q limit 0").columns
            if not fields:
                raise DatabaseError("it has no columns.")
            oids = [field["type_oid"] for field in fields]
            labels = [f"c{position}" for position in range(len(fields))]
            cells = commas(_cell(label, oid, oid in arrays) for label, oid in zip(labels, oids, strict=True))
            copy = f"copy (select {cells} from ({query}) q({commas(labels)})) to stdout (format csv)"
            self._db.execute_unnamed(copy, stream=_Rows(out, self._check_cancelled))
        types = ["list" if field["type_oid"] in arrays else _property_type(field) for field in fields]
        for batch in _batches(self._csv, labels):
            sink(list(map(_respelt, batch.columns, oids)))
        self._csv.unlink()
        return Columns([field["name"] for field in fields], types)

    def _table(self, name: str) -> str:
        for spelt in (name, name.lower()):
            if found := [quoted for quoted, full, short, _ in self._relations if spelt in (quoted, full, short)]:
                return str(found[0])
        known = [short or full for _, full, short, _ in self._relations]
        raise DatabaseError(f"there is no table {name!r}.{suggest(name, known)}")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (KnotaryError, DatabaseError):
            raise
        except Exception as error:  # pg8000 raises all kinds if what answers is not PostgreSQL.
            said = error.args[0] if error.args else None
            cause = (
                f"PostgreSQL says: {said['M']}"
                if isinstance(said, dict)
                else f"PostgreSQL did not answer: {error.__cause__ or error}"
            )
            raise DatabaseError(f"{cause.rstrip('.')}.") from None


class _Rows:
    """The file that pg8000 writes rows to, one at a time. It holds them to the limits."""

    def __init__(self, out: BinaryIO, check_cancelled: Callable[[], None]) -> None:
        self._out, self._check_cancelled, self._size = out, check_cancelled, 0

    def write(self, row: bytes) -> None:
        self._check_cancelled()
        self._size += self._out.write(row)
        if len(row) > MAX_ROW_BYTES:
            raise DatabaseError(f"{ROW_TOO_LONG} Leave the column out with a `query`.")
        if self._size > MAX_CONTENT_BYTES:
            raise DatabaseError(f"its rows take more than {MAX_CONTENT_BYTES // 2**30} GiB.")


def _connection_options(url: str) -> dict[str, Any]:
    try:
        parts = urlsplit(url)
        host, port, query = parts.hostname, parts.port or 5432, dict(parse_qsl(parts.query))
    except ValueError:
        host = None
    # An unescaped character in a password moves part of it to where an error would show it.
    if not (host and parts.username) or "@" in parts.path + parts.query + parts.fragment:
        raise DatabaseError(
            "its URL is not postgresql://user:password@host/database. Write @ / ? # in a password as %XX."
        )
    password, mode = query.pop("password", unquote(parts.password or "")), query.pop("sslmode", "prefer")
    if query or mode not in _SSL_MODES:
        raise DatabaseError(f"its URL takes only the option sslmode, which is one of {', '.join(_SSL_MODES)}.")
    contexts = {"disable": False, "prefer": None, "require": True}
    return {
        "host": host,
        "port": port,
        "timeout": _CONNECT_SECONDS,
        "user": unquote(parts.username),
        "password": password,
        "database": unquote(parts.path.lstrip("/")) or None,
        "ssl_context": contexts[mode] if mode in contexts else ssl.create_default_context(),
        "application_name": "knotary",
    }


def _cell(label: str, oid: int, is_array: bool) -> str:
    if is_array:
        return f"to_json({label}::text[])"
    return {_BYTEA: f"encode({label}, 'hex')", _MONEY: f"{label}::numeric"}.get(oid, f"{label}::text")


def _property_type(field: dict[str, Any]) -> str:
    if field["type_oid"] != _NUMERIC:
        return _TYPES.get(field["type_oid"], "text")
    if field["type_modifier"] < 0:
        return "decimal(38,15)"
    precision, scale = divmod(field["type_modifier"] - 4, 2**16)
    return f"decimal({min(precision, 38)},{scale})" if scale <= min(precision, 38) else "decimal(38,15)"


def _batches(path: Path, labels: list[str]) -> Iterator[pa.RecordBatch]:
    if size := path.stat().st_size:
        yield from csv.open_csv(
            path,
            csv.ReadOptions(column_names=labels, block_size=min(size, MAX_ROW_BYTES) + 1),
            csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=dict.fromkeys(labels, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )


def _respelt(column: pa.Array, oid: int) -> pa.Array:
    if oid == _TIMESTAMPTZ:
        return pc.replace_substring(column, "+00", "Z")
    return plain_numbers(column) if oid in (_NUMERIC, _MONEY) or _TYPES.get(oid) == "float" else column
