"""Looks a node up by its key."""

import datetime
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from knotary.errors import BadRequestError, NotFoundError, listed, quoted, suggest
from knotary.model.names import ENGINE_KEY
from knotary.v1.graph_pb2 import Node, Value
from knotary.v1.state_pb2 import Property
from knotary.values import as_utc, from_value, write_value
from knotary_graph.layout import engine_key, key_properties
from knotary_graph.server.snapshots import Snapshot


def _integer(text: str) -> int:
    if not -(2**63) <= int(text) < 2**63:
        raise ValueError(text)
    return int(text)


_PARSERS: dict[str, Callable[[str], object]] = {
    "text": str,
    "integer": _integer,
    "float": lambda text: float(text) + 0.0,
    "decimal": lambda text: float(text) + 0.0,
    "boolean": lambda text: {"true": True, "false": False}[text.lower()],
    "date": datetime.date.fromisoformat,
    "timestamp": lambda text: as_utc(datetime.datetime.fromisoformat(text)).replace(tzinfo=None),
}


def get_node(snapshot: Snapshot, entity: str, key: Sequence[Value]) -> Node:
    if entity not in snapshot.state.graph_entities:
        raise NotFoundError(f"There is no entity {entity!r}.{suggest(entity, snapshot.state.graph_entities)}")
    nodes = snapshot.state.entities[entity].nodes
    parts = key_properties(nodes)
    if len(key) != len(parts):
        raise BadRequestError(f"The key of {entity} is ({listed(nodes.key)}): give one value for each part.")
    typed = [_typed(part, given) for part, given in zip(parts, key, strict=True)]
    indexed = engine_key(nodes)
    found = snapshot.database.node(entity, indexed, _framed(parts, typed) if indexed == ENGINE_KEY else typed[0])
    if found is None:
        raise NotFoundError(f"Snapshot {snapshot.number} has no {entity} with the key ({listed(map(quoted, typed))}).")

    node = Node(entity=entity, record=found["_record"], records=found["_records"])
    node.first_seen.FromDatetime(found["_first_seen"])
    node.last_changed.FromDatetime(found["_last_changed"])
    for one in nodes.properties:
        write_value(node.properties[one.name], _exact(one, found[one.name]))
    node.key.extend(node.properties[part.name] for part in parts)
    return node


def _typed(part: Property, given: Value) -> object:
    value = from_value(given)
    try:
        if value is None:
            raise ValueError(value)
        return _PARSERS[part.type.partition("(")[0]](str(value))
    except (ValueError, KeyError, OverflowError):
        raise BadRequestError(f"{part.name} is {part.type}, which {quoted(value)} is not.") from None


def _framed(parts: Sequence[Property], typed: Sequence[object]) -> str:
    import pyarrow as pa  # Slow to import, and only needed for such keys.

    from knotary_graph.columns import engine_type, framed_key

    columns = [pa.array([value], engine_type(part.type)) for part, value in zip(parts, typed, strict=True)]
    return str(framed_key(columns)[0].as_py())


def _exact(of: Property, value: Any) -> Any:
    """A decimal has at most 15 digits, so its double gives them all back."""
    if value is None or not of.type.startswith("decimal"):
        return value
    scale = int(of.type.rstrip(")").partition(",")[2])
    return Decimal(f"{Decimal(repr(value)):.{scale}f}")
