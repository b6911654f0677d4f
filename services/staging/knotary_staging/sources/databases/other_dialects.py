"""Any other database, through SQLAlchemy and a dialect that the operator has installed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from knotary.errors import KnotaryError, suggest
from knotary.model.sources import Source
from knotary_staging.sources.databases.database import Columns, DatabaseError, Declared, ForeignKey, Sink, one_statement
from knotary_staging.sources.databases.spelling import ROWS_PER_BATCH, common_type, decimal_type, spelt

_TYPES = {bool: "boolean", int: "integer", float: "float", date: "date", datetime: "timestamp", str: "text"}


class OtherDialect:
    """SQL has no common way to forbid writes, so the one transaction is never committed."""

    def __init__(self, url: str, check_cancelled: Callable[[], None]) -> None:
        scheme = url.partition("://")[0]
        try:
            import sqlalchemy
        except ImportError:
            raise DatabaseError(f"{scheme}:// needs the extra `sqlalchemy` of Knotary, and a dialect.") from None
        self._check_cancelled = check_cancelled
        with self._reporting():
            try:
                parsed = sqlalchemy.make_url(url)
                engine = sqlalchemy.create_engine(parsed, poolclass=sqlalchemy.NullPool)
            except sqlalchemy.exc.NoSuchModuleError:
                raise DatabaseError(f"SQLAlchemy has no dialect {scheme}. Install one beside Knotary.") from None
            except ImportError as error:
                raise DatabaseError(f"the driver for {scheme}:// is not installed: {error}.") from None
            except (sqlalchemy.exc.ArgumentError, ValueError):  # The message can repeat a part of the password.
                raise DatabaseError(f"its URL is not one that the dialect {scheme} takes.") from None
            if "@" in (parsed.host or ""):
                raise DatabaseError("write @ in a password as %40.")
            self._db = engine.connect()
            self._inspector = sqlalchemy.inspect(self._db)

    def close(self) -> None:
        with suppress(Exception):
            self._db.close()

    def tables(self) -> list[Declared]:
        with self._reporting():
            return [
                Declared(
                    name,
                    self._inspector.get_pk_constraint(name)["constrained_columns"],
                    [
                        ForeignKey(one["constrained_columns"], one["referred_table"], one["referred_columns"])
                        for one in self._inspector.get_foreign_keys(name)
                        if one["referred_schema"] in (None, self._inspector.default_schema_name)
                    ],
                )
                for name in sorted(self._inspector.get_table_names())
            ]

    def read(self, source: Source, sink: Sink) -> Columns:
        with self._reporting():
            if source.query:
                # Inside another, a statement can only be a query. This call leaves a colon or a % in it alone.
                rows = self._db.exec_driver_sql(
                    f"select * from ({one_statement(source.query)}) q",
                    execution_options={"no_parameters": True, "stream_results": True},
                )
                declared = [""] * len(rows.keys())
            else:
                table = self._table(source.table or "")
                rows = self._db.execute(table.select(), execution_options={"stream_results": True})
                declared = [_property_type(column.type) for column in table.columns]
            held = [set[str]() for _ in declared]
            for some in rows.partitions(ROWS_PER_BATCH):
                self._check_cancelled()
                sink(list(map(spelt, zip(*some, strict=True), held)))
        types = [kind or common_type(kinds) for kind, kinds in zip(declared, held, strict=True)]
        return Columns(list(map(str, rows.keys())), types)

    def _table(self, written: str) -> Any:
        import sqlalchemy

        known = self._inspector.get_table_names()
        schema, _, name = ("", "", written) if written in known else written.rpartition(".")
        try:
            return sqlalchemy.Table(
                name, sqlalchemy.MetaData(), schema=schema or None, autoload_with=self._db, resolve_fks=False
            )
        except sqlalchemy.exc.NoSuchTableError:
            raise DatabaseError(f"there is no table {written!r}.{suggest(written, known)}") from None

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (KnotaryError, DatabaseError):
            raise
        except Exception as error:  # Each driver has errors of its own.
            said = str(getattr(error, "orig", None) or error).partition("\n")[0]
            raise DatabaseError(f"the database says: {said.rstrip('.')}.") from None


def _property_type(kind: Any) -> str:
    """The type for a declared column, or nothing if its values must tell."""
    with suppress(NotImplementedError):
        if kind.python_type is Decimal and kind.precision and getattr(kind, "scale", None) is not None:
            return decimal_type(kind.precision, kind.scale)
        return _TYPES.get(kind.python_type, "")
    return ""
