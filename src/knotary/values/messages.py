"""Between Python's values and the API's."""

import datetime
from decimal import Decimal
from typing import Any

from knotary.errors import BadRequestError, LimitError, quoted
from knotary.v1.value_pb2 import Value

# Each level is two messages, and protobuf's readers refuse more than 100.
MAX_DEPTH = 40


def as_utc(moment: datetime.datetime) -> datetime.datetime:
    return moment.astimezone(datetime.UTC) if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)


def to_value(item: object) -> Value:
    value = Value()
    try:
        write_value(value, item)
    except (ValueError, OverflowError) as error:
        raise BadRequestError(f"That value cannot be sent: {str(error)[:200]}.") from None
    return value


def write_value(value: Value, item: object, depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise LimitError(f"A value may nest {MAX_DEPTH} levels deep.")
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
                write_value(value.list.values.add(), part, depth + 1)
        case dict():
            value.map.SetInParent()
            for name, part in item.items():
                value.map.names.append(str(name))
                write_value(value.map.values.add(), part, depth + 1)
        case bytes():
            value.text = item.hex()
        case _:
            value.text = str(item)


def from_value(value: Value, *, naive: bool = False) -> Any:
    """A value of the API as Python's.

    With `naive`, a time is in UTC without saying so: Kuzu drops the offset of a parameter.
    """
    try:
        return _read(value, naive)
    except (ValueError, ArithmeticError):
        kind = value.WhichOneof("kind") or "value"
        raise BadRequestError(f"{quoted(getattr(value, kind))} is not a well-formed {kind}.") from None


def _read(value: Value, naive: bool) -> Any:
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
