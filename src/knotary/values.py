"""Between Python's values and the API's."""

import datetime
from decimal import Decimal
from typing import Any

from knotary.v1.value_pb2 import Value

# The engine's own numbering of nodes and edges, which differs from one load to the next.
_ENGINE_FIELDS = ("_id", "_src", "_dst", "_key")


def as_utc(moment: datetime.datetime) -> datetime.datetime:
    return moment.astimezone(datetime.UTC) if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)


def to_value(item: object) -> Value:
    value = Value()
    write_value(value, item)
    return value


def write_value(value: Value, item: object) -> None:
    match item:
        case None:
            value.SetInParent()
        case str():
            value.text = item
        case bool():
            value.boolean = item
        case int() if -(2**63) <= item < 2**63:
            value.integer = item
        case float():
            value.real = item
        case int() | Decimal():
            value.decimal = f"{Decimal(item):f}"
        case datetime.datetime():
            value.timestamp.FromDatetime(as_utc(item))
        case datetime.date():
            value.date = item.isoformat()
        case list() | tuple():
            value.list.SetInParent()
            for part in item:
                write_value(value.list.values.add(), part)
        case dict():
            value.map.SetInParent()
            for name, part in item.items():
                if not (name in _ENGINE_FIELDS and "_label" in item):
                    value.map.names.append(str(name))
                    write_value(value.map.values.add(), part)
        case bytes():
            value.text = item.hex()
        case _:
            value.text = str(item)


def from_value(value: Value, *, naive: bool = False) -> Any:
    """With `naive`, a time is in UTC without saying so: Kuzu drops the offset of a parameter."""
    match kind := value.WhichOneof("kind"):
        case None:
            return None
        case "decimal":
            return Decimal(value.decimal)
        case "date":
            return datetime.date.fromisoformat(value.date)
        case "timestamp":
            return value.timestamp.ToDatetime(None if naive else datetime.UTC)
        case "list":
            return [from_value(part, naive=naive) for part in value.list.values]
        case "map":
            return {
                name: from_value(part, naive=naive)
                for name, part in zip(value.map.names, value.map.values, strict=True)
            }
        case _:
            return getattr(value, kind)
