"""MySQL and MariaDB, through PyMySQL. It is told to convert nothing, so values arrive as the server spells them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from knotary.errors import KnotaryError, suggest
from knotary.formats.native import plain_numbers
from knotary.model.sources import Source
from knotary_staging.sources.databases.database import Columns, DatabaseError, Declared, ForeignKey, Sink, one_statement
from knotary_staging.sources.databases.server_url import CONNECT_SECONDS, SILENCE_SECONDS, ServerUrl
from knotary_staging.sources.databases.spelling import ROWS_PER_BATCH, decimal_type, plain_times

_SETTINGS = (
    "set time_zone = '+00:00', sql_select_limit = 18446744073709551615",
    "set session transaction isolation level repeatable read, read only",
    "start transaction with consistent snapshot",
)
# The protocol's numbers for types, and one of its flags.
_TINY, _TIMESTAMP, _BIT, _DECIMAL, _UNSIGNED = 1, 7, 16, 246, 32
_TYPES = {4: "float", 5: "float", 10: "date", 12: "timestamp", _TIMESTAMP: "timestamp"}
_TYPES |= dict.fromkeys([_TINY, 2, 3, 8, 9, 13, _BIT], "integer")
_RELATIONS = """select table_schema, table_name, table_schema = database(), table_type not like '%VIEW'
    and table_type != 'SEQUENCE' from information_schema.tables order by 1, 2"""
_KEYS = """
    select table_name, constraint_name, column_name, referenced_table_name, referenced_column_name
    from information_schema.key_column_usage
    where table_schema = database() and (constraint_name = 'PRIMARY' or referenced_table_schema = database())
    order by 1, 2, ordinal_position"""


class MySql:
    def __init__(self, url: str, project: Path, check_cancelled: Callable[[], None]) -> None:
        try:
            import pymysql
        except ImportError:
            raise DatabaseError("MySQL needs the extra `mysql` of Knotary, which installs PyMySQL.") from None
        self._check_cancelled = check_cancelled
        server = ServerUrl.of(url, ["charset"])  # Often there, but the server can always send UTF-8.
        if not server.database:
            raise DatabaseError("its URL names no database, as mysql://user@host/database does.")
        tls = server.tls(project)
        with self._reporting():
            self._db = pymysql.connect(
                host=None if server.is_socket else server.host,
                port=server.port or 3306,
                unix_socket=(server.host or "/run/mysqld/mysqld.sock") if server.is_socket else None,
                user=server.user,
                password=server.password.encode(),  # PyMySQL would take text for Latin-1.
                database=server.database,
                ssl=tls or None,
                ssl_disabled=tls is False,
                charset="utf8mb4",
                conv={},
                autocommit=None,
                cursorclass=pymysql.cursors.SSCursor,
                connect_timeout=CONNECT_SECONDS,
                read_timeout=SILENCE_SECONDS,
                program_name="knotary",
            )
            for statement in _SETTINGS:
                self._rows(statement)
            self._relations = self._rows(_RELATIONS)

    def close(self) -> None:
        with suppress(Exception):
            if self._db._result:  # Or PyMySQL would try to read the rest of a result from the closed socket.
                self._db._result.unbuffered_active = False
            self._db.close()

    def tables(self) -> list[Declared]:
        keys, foreign = defaultdict[str, list[str]](list), defaultdict[str, dict[str, ForeignKey]](dict)
        with self._reporting():
            for table, constraint, column, target, target_column in self._rows(_KEYS):
                if target is None:
                    keys[table].append(column)
                else:
                    known = foreign[table].get(constraint, ForeignKey([], target, []))
                    foreign[table][constraint] = ForeignKey(
                        [*known.columns, column], target, [*known.targets, target_column]
                    )
        own = [name for _, name, is_own, is_table in self._relations if is_own == is_table == "1"]
        return [Declared(name, keys[name], list(foreign[name].values())) for name in own]

    def read(self, source: Source, sink: Sink) -> Columns:
        # Inside another, a statement can only be a query, and cannot write a file on the server.
        rows_from = f"({one_statement(source.query)}) as q" if source.query else self._table(source.table or "")
        with self._reporting():
            cursor = self._db.cursor()
            cursor.execute(f"select * from {rows_from}")
            fields = cursor._result.fields  # `description` lacks the flags.
            types = list(map(_property_type, fields))
            while rows := cursor.fetchmany(ROWS_PER_BATCH):
                self._check_cancelled()
                columns = list(map(_texts, zip(*rows, strict=True), fields))
                for position, column in enumerate(columns):
                    if types[position] == "boolean" and pc.match_substring_regex(column, "[^01]|..").true_count:
                        types[position] = "integer"
                sink(columns)
        return Columns([field.name for field in fields], types)

    def _table(self, name: str) -> str:
        known = {
            table if is_own == "1" else f"{schema}.{table}": (schema, table)
            for schema, table, is_own, _ in self._relations
        }
        spellings = known | {".".join(parts): parts for parts in known.values()}
        alike = [parts for spelt, parts in spellings.items() if spelt.lower() == name.lower()]
        if parts := spellings.get(name) or (alike[0] if len(alike) == 1 else None):
            return ".".join("`" + part.replace("`", "``") + "`" for part in parts)
        raise DatabaseError(f"there is no table {name!r}.{suggest(name, list(known))}")

    def _rows(self, statement: str) -> list[Any]:
        with self._db.cursor() as cursor:
            cursor.execute(statement)
            return [[one.decode() if isinstance(one, bytes) else one for one in row] for row in cursor.fetchall()]

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (KnotaryError, DatabaseError):
            raise
        except Exception as error:  # PyMySQL raises all kinds if what answers is not MySQL.
            raise DatabaseError(f"MySQL says: {str(error.args[-1] if error.args else error).rstrip('.')}.") from None


def _property_type(field: Any) -> str:
    if field.type_code == _DECIMAL:  # Its length counts the point and the sign.
        return decimal_type(field.length - bool(field.scale) - (not field.flags & _UNSIGNED), field.scale)
    # BOOLEAN is only another name for TINYINT(1).
    return "boolean" if field.type_code in (_TINY, _BIT) and field.length == 1 else _TYPES.get(field.type_code, "text")


def _texts(values: Sequence[str | bytes | None], field: Any) -> pa.Array:
    spell: Callable[[bytes], str] = (lambda bits: str(int.from_bytes(bits))) if field.type_code == _BIT else bytes.hex
    texts = pa.array([spell(one) if isinstance(one, bytes) else one for one in values], pa.string())
    kind = _TYPES.get(field.type_code)
    if kind == "timestamp":
        return pc.binary_join_element_wise(plain_times(texts), "Z" * (field.type_code == _TIMESTAMP), "")
    if kind in ("integer", "float") or field.type_code == _DECIMAL:
        return plain_numbers(pc.replace_substring_regex(texts, r"^0+(\d)", r"\1"))  # ZEROFILL pads numbers.
    return texts
