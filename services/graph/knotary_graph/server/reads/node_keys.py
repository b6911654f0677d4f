"""The key that a request names a node by, read as its entity's types."""

import datetime
import math
import unicodedata
from collections.abc import Callable, Sequence

from knotary.errors import BadRequestError, NotFoundError, listed, quoted, suggest
from knotary.tables.keys import key_properties
from knotary.v1.state_pb2 import Property, State
from knotary.v1.value_pb2 import Value
from knotary.values.messages import as_utc, from_value


def _integer(text: str) -> int:
    if not -(2**63) <= int(text) < 2**63:
        raise ValueError(text)
    return int(text)


def _real(text: str) -> float:
    if math.isnan(number := float(text)):
        raise ValueError(text)
    return number + 0.0


_PARSERS: dict[str, Callable[[str], object]] = {
    "text": lambda text: unicodedata.normalize("NFC", text),
    "integer": _integer,
    "float": _real,
    "decimal": _real,
    "boolean": lambda text: {"true": True, "false": False}[text.lower()],
    "date": datetime.date.fromisoformat,
    "timestamp": lambda text: as_utc(datetime.datetime.fromisoformat(text)).replace(tzinfo=None),
}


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
        return _PARSERS[part.type.partition("(")[0]](str(value))
    except (ValueError, KeyError, OverflowError):
        raise BadRequestError(f"{part.name} is {part.type}, which {quoted(value)} is not.") from None
