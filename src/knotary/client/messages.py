"""Messages as dicts of Python's own values."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from knotary.client.replies import Rows
from knotary.v1.graph_pb2 import QueryResponse
from knotary.v1.value_pb2 import Value
from knotary.values.messages import from_value


def as_dict(message: Message) -> Any:
    """A message as a dict. An optional field that is not set is left out, and an enum is its name in lower case."""
    fields: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        if field.has_presence and not message.HasField(field.name):
            continue
        content = getattr(message, field.name)
        if isinstance(content, Mapping):
            fields[field.name] = {name: _native(content[name], None) for name in sorted(content)}
        elif field.is_repeated:
            fields[field.name] = [_native(item, field.enum_type) for item in content]
        else:
            fields[field.name] = _native(content, field.enum_type)
    return fields


def as_rows(batches: Iterable[QueryResponse]) -> Rows:
    last, values = QueryResponse(), []
    for last in batches:
        values += [[from_value(value) for value in row.values] for row in last.rows]
    return Rows(last.snapshot, list(last.columns), values, last.worked_out)


def _native(item: Any, enum: Any) -> Any:
    if enum:
        prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
        return enum.values_by_number.get(item, enum.values[0]).name.removeprefix(prefix).lower()
    if isinstance(item, Value):
        return from_value(item)
    if isinstance(item, Timestamp):
        return item.ToDatetime(datetime.UTC)
    return as_dict(item) if isinstance(item, Message) else item
