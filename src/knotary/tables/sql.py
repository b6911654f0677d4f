"""The only ways in which names and values enter SQL."""

from collections.abc import Iterable

from knotary.model.names import origin_column, value_column
from knotary.types import type_named
from knotary.v1.state_pb2 import Property
from knotary.values.sql import commas as commas
from knotary.values.sql import literal as literal


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def value(name: str) -> str:
    """The column that holds a property."""
    return identifier(value_column(name))


def origin(name: str) -> str:
    return identifier(origin_column(name))


def sql_type(property_type: str) -> str:
    return type_named(property_type).sql


def each_as_text(one: Property) -> str:
    """A property's value as text; for a list, one row for each item."""
    return f"unnest({value(one.name)})" if type_named(one.type).item else f"{value(one.name)}::varchar"


def caseless(text: str) -> str:
    """Text as it is compared without regard to case. Upper comes first, so that both Greek sigmas end as one."""
    return f"replace(lower(upper({text})), 'ß', 'ss')"


def micros(time_micros: int) -> str:
    return f"make_timestamp({time_micros:d})"


def ranked(rows: str) -> str:
    """Some rows with `_rank`, each row's number from 0. In a table of nodes, that is what an edge's ends hold."""
    return f"(select row_number() over () - 1 as _rank, * from {rows})"


def on_key(key: Iterable[str]) -> str:
    """Joins the rows called `old` to those called `new`. Nulls match, as they must where every column is the key."""
    return " and ".join(f"old.{value(part)} is not distinct from new.{value(part)}" for part in key)


def key_as_text(key: Iterable[str], prefix: str = "") -> str:
    """A key as the tables of mentions and of replaced values hold it, whatever its types."""
    return f"[{commas(f'{prefix}{value(part)}::varchar' for part in key)}]"
