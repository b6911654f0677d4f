"""The key that a request names a node by, read as its entity's types."""

from collections.abc import Sequence

from knotary.errors import BadRequestError, NotFoundError, listed, quoted, suggest
from knotary.tables.keys import key_properties
from knotary.types import type_named
from knotary.v1.state_pb2 import Property, State
from knotary.v1.value_pb2 import Value
from knotary.values.messages import from_value


def typed_key(state: State, entity: str, key: Sequence[Value]) -> list[object]:
    if entity not in state.graph_entities:
        raise NotFoundError(f"There is no entity {entity!r}.{suggest(entity, state.graph_entities)}")
    return typed_parts(entity, key_properties(state.entities[entity].nodes), [from_value(part) for part in key])


def typed_parts(entity: str, parts: Sequence[Property], key: Sequence[object]) -> list[object]:
    if len(key) != len(parts):
        names = listed(part.name for part in parts)
        raise BadRequestError(f"The key of {entity} is ({names}): give one value for each part.")
    return [_typed(part, given) for part, given in zip(parts, key, strict=True)]


def no_such_node(snapshot: int, entity: str, key: Sequence[object]) -> NotFoundError:
    return NotFoundError(f"Snapshot {snapshot} has no {entity} with the key ({listed(map(quoted, key))}).")


def _typed(part: Property, value: object) -> object:
    try:
        if value is None:
            raise ValueError(value)
        return type_named(part.type).from_key(str(value))
    except (ValueError, OverflowError):
        raise BadRequestError(f"{part.name} is {part.type}, which {quoted(value)} is not.") from None
