"""PostgreSQL, through pg8000. The server writes the rows as CSV, and Arrow splits them."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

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
from knotary_staging.sources.databases.server_url import CONNECT_SECONDS, SILENCE_SECONDS, ServerUrl
from knotary_staging.sources.databases.spelling import WIDE_DECIMAL, common_type, decimal_type, type_of_decimals

_SOCKET_FOLDERS = ("/var/run/postgresql", "/tmp")
_HIDDEN_ROWS_ADVICE = (
    " Some rows may be hidden from this user. Read as one who bypasses the policy; or, if the rows that it lets through"
    " are the ones you want, add row_security=on to the URL."
)
_ADDRESSES = """select t.oid from pg_type t left join pg_type item on item.oid = t.typelem
    where 'inet_out'::regproc in (t.typoutput, item.typoutput)"""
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
    def __init__(self, url: str, project: Path, folder: Path, check_cancelled: Callable[[], None]) -> None:
        try:
            from pg8000 import native
        except ImportError:
            raise DatabaseError("PostgreSQL needs the extra `postgresql` of Knotary, which installs pg8000.") from None
        self._csv, self._check_cancelled = folder / "rows.csv", check_cancelled
        server = ServerUrl.of(url, ["row_security", "connect_timeout", "application_name"])
        with self._reporting():
            self._db = native.Connection(**_connection_options(server, project))
            # pg8000 has one timeout for connecting and for every reply, and a query may take long.
            self._db._usock.settimeout(SILENCE_SECONDS)
            # With `off`, a query that a policy would filter fails, where it would give fewer rows without a word.
            self._db.run(f"set row_security = {'on' if server.options.get('row_security') == 'on' else 'off'}")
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
            addresses = {oid for (oid,) in self._db.run(_ADDRESSES)}
            # The extended protocol takes one statement only, and this call leaves a colon in it alone.
            fields = self._db.execute_unnamed(f"select * from ({query}) q limit 0").columns
            if not fields:
                raise DatabaseError("it has no columns.")
            oids = [field["type_oid"] for field in fields]
            labels = [f"c{position}" for position in range(len(fields))]
            cells = commas(_cell(label, oid, arrays, addresses) for label, oid in zip(labels, oids, strict=True))
            copy = f"copy (select {cells} from ({query}) q({commas(labels)})) to stdout (format csv)"
            self._db.execute_unnamed(copy, stream=_Rows(out, self._check_cancelled))
        declared = ["list" if field["type_oid"] in arrays else _property_type(field) for field in fields]
        types = [kind or WIDE_DECIMAL for kind in declared]
        for batch in _batches(self._csv, labels):
            types = list(map(_type_for, batch.columns, types, declared))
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
            is_hiding = isinstance(said, dict) and said.get("R") == "check_enable_rls"
            raise DatabaseError(f"{cause.rstrip('.')}.{_HIDDEN_ROWS_ADVICE * is_hiding}") from None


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


def _connection_options(server: ServerUrl, project: Path) -> dict[str, Any]:
    port, patience = server.port or 5432, server.options.get("connect_timeout", "")
    sockets = [Path(folder, f".s.PGSQL.{port}") for folder in ([server.host] if server.host else _SOCKET_FOLDERS)]
    return {
        **(
            {"unix_sock": str(max(sockets, key=Path.exists))}
            if server.is_socket
            else {"host": server.host, "port": port}
        ),
        "timeout": (patience.isdecimal() and int(patience)) or CONNECT_SECONDS,
        "user": server.user,
        "password": server.password,
        "database": server.database,
        "ssl_context": server.tls(project),
        "application_name": server.options.get("application_name", "knotary"),
    }


def _cell(label: str, oid: int, arrays: Collection[int], addresses: Collection[int]) -> str:
    """SQL for a value as psql shows it. An address needs no cast, and one to text would add a /32."""
    if oid in addresses:
        return f"to_json({label})" if oid in arrays else label
    if oid in arrays:
        return f"case when array_ndims({label}) > 1 then to_json({label}) else to_json({label}::text[]) end"
    return {_BYTEA: f"encode({label}, 'hex')", _MONEY: f"{label}::numeric"}.get(oid, f"{label}::text")


def _property_type(field: dict[str, Any]) -> str:
    """A column's type, or nothing if its values must tell."""
    if field["type_oid"] != _NUMERIC:
        return _TYPES.get(field["type_oid"], "text")
    return "" if field["type_modifier"] < 0 else decimal_type(*divmod(field["type_modifier"] - 4, 2**16))


def _type_for(column: pa.Array, so_far: str, declared: str) -> str:
    """A column's type, once some more of its values are known. An array of arrays is JSON text, as in a JSON file."""
    if so_far == "list" and pc.starts_with(column, "[[").true_count:
        return "text"
    return so_far if declared else common_type([so_far, type_of_decimals(column)])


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
