"""What every kind of database offers, inside one transaction that only reads."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import pyarrow as pa

from knotary.model.sources import Source


class DatabaseError(Exception):
    """A failure to read a database. Its message may hold a secret until `Address.scrubbed` has seen it."""


class Columns(NamedTuple):
    names: Sequence[str]
    # Property types; empty for a column whose type is unknown.
    types: Sequence[str]


class ForeignKey(NamedTuple):
    columns: Sequence[str]
    table: str
    # Empty for that table's primary key.
    targets: Sequence[str]


class Declared(NamedTuple):
    table: str
    key: Sequence[str]
    foreign_keys: Sequence[ForeignKey]


# Takes some rows, as columns of text in the spellings of the typed encoding.
Sink = Callable[[Sequence[pa.Array]], None]


class Database(Protocol):
    def tables(self) -> list[Declared]: ...
    def read(self, source: Source, sink: Sink) -> Columns: ...
    def close(self) -> None: ...


def one_statement(query: str) -> str:
    """A user's query, made ready to stand inside another statement, even if it ends in a semicolon or a comment."""
    return query.rstrip("; \t\r\n") + "\n"
