"""A node's identity as text, for addresses and drawings."""

import json
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlencode

from knotary.errors import BadRequestError
from knotary.v1.value_pb2 import Value
from knotary.values.messages import to_value
from knotary_console.wording import value_text

DAMAGED_LINK = "This link is damaged, or was cut short. Choose Exploration to start afresh."


def packed(*parts: object) -> str:
    return json.dumps(list(map(str, parts)), ensure_ascii=False, separators=(",", ":"))


def unpacked(written: str, count: int | None = None) -> list[str]:
    """The parts that were packed. Raises unless there are `count` of them or, without that, some."""
    try:
        parts = json.loads(written)
    except (ValueError, RecursionError):
        parts = None
    if not (isinstance(parts, list) and parts and count in (None, len(parts))):
        raise BadRequestError(DAMAGED_LINK)
    return list(map(str, parts))


class NodeId(NamedTuple):
    entity: str
    parts: tuple[str, ...]

    @classmethod
    def of(cls, entity: str, key: Iterable[Value]) -> "NodeId":
        return cls(entity, tuple(map(value_text, key)))

    @classmethod
    def parse(cls, written: str) -> "NodeId":
        entity, *parts = unpacked(written)
        return cls(entity, tuple(parts))

    def __str__(self) -> str:
        return packed(self.entity, *self.parts)

    @property
    def key(self) -> list[Value]:
        return [to_value(part) for part in self.parts]

    @property
    def key_text(self) -> str:
        return ", ".join(self.parts)

    @property
    def path(self) -> str:
        """Where to explore it, in the snapshot being served."""
        return f"/explore?{urlencode({'open': str(self), 'node': str(self)})}"
