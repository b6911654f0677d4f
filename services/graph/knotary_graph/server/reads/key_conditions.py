"""SQL that picks the rows with a key, or with a value."""

from collections.abc import Sequence

from knotary.tables.keys import key_properties
from knotary.tables.sql import commas, literal, sql_type, value
from knotary.v1.state_pb2 import Property, Table


def is_key(nodes: Table, key: Sequence[object]) -> str:
    parts = zip(key_properties(nodes), key, strict=True)
    return " and ".join(equals(part, given) for part, given in parts)


def equals(one: Property, given: object) -> str:
    return f"{value(one.name)} is not distinct from {_constant(one.type, given)}"


def key_in_text(nodes: Table, key: Sequence[object]) -> str:
    """A key as the tables of mentions and of replaced values hold it."""
    parts = zip(key_properties(nodes), key, strict=True)
    return f"[{commas(f'{_constant(part.type, given)}::varchar' for part, given in parts)}]"


def _constant(kind: str, given: object) -> str:
    return f"try_cast({'null' if given is None else literal(str(given))} as {sql_type(kind)})"
