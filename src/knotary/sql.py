"""The only ways in which names and values enter SQL."""

from collections.abc import Iterable

from knotary.model.names import origin_column, value_column

_TYPES = {
    "text": "varchar",
    "integer": "bigint",
    "float": "double",
    "boolean": "boolean",
    "date": "date",
    "timestamp": "timestamp",
    "list": "varchar[]",
}


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """Queries are put together from fragments, which positional parameters do not survive."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def value(name: str) -> str:
    """The column that holds a property."""
    return identifier(value_column(name))


def origin(name: str) -> str:
    return identifier(origin_column(name))


def sql_type(property_type: str) -> str:
    return _TYPES.get(property_type, property_type)


def commas(parts: Iterable[str]) -> str:
    return ", ".join(parts)


def micros(time_micros: int) -> str:
    return f"make_timestamp({time_micros:d})"
