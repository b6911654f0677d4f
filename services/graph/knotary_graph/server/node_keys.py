"""The key that a request names a node by, read as its entity's types."""

import datetime
from collections.abc import Callable, Sequence

from knotary.errors import BadRequestError, NotFoundError, listed, quoted, suggest
from knotary.v1.state_pb2 import Property, State
from knotary.v1.value_pb2 import Value
from knotary.values import as_utc, from_value
from knotary_graph.layout import key_properties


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


def typed_key(state: State, entity: str, key: Sequence[Value]) -> list[object]:
    if entity not in state.graph_entities:
        raise NotFoundError(f"There is no entity {entity!r}.{suggest(entity, state.graph_entities)}")
    nodes = state.entities[entity].nodes
    if len(key) != len(nodes.key):
        raise BadRequestError(f"The key of {entity} is ({listed(nodes.key)}): give one value for each part.")
    return [_typed(part, given) for part, given in zip(key_properties(nodes), key, strict=True)]


def no_such_node(snapshot: int, entity: str, key: Sequence[object]) -> NotFoundError:
    return NotFoundError(f"Snapshot {snapshot} has no {entity} with the key ({listed(map(quoted, key))}).")


def _typed(part: Property, given: Value) -> object:
    value = from_value(given)
    try:
        if value is None:
            raise ValueError(value)
        return _PARSERS[part.type.partition("(")[0]](str(value))
    except (ValueError, KeyError, OverflowError):
        raise BadRequestError(f"{part.name} is {part.type}, which {quoted(value)} is not.") from None
