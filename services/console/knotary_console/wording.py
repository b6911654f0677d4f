"""Values, times and counts as the console writes them."""

import json
from collections.abc import Iterable

from google.protobuf.timestamp_pb2 import Timestamp

from knotary.v1.trace_pb2 import Origin
from knotary.v1.value_pb2 import Value
from knotary.values.messages import from_value
from knotary.values.places import place_in_words
from knotary.values.plain import plain

NOTHING = "—"
NOT_BUILT = "not built"


def value_text(value: Value) -> str:
    """A value as the console shows it. The server reads a part of a key back from this text as the same value."""
    if value.HasField("decimal"):
        return value.decimal
    item = plain(from_value(value))
    if item is None:
        return NOTHING
    return item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)


def key_text(key: Iterable[Value]) -> str:
    return ", ".join(map(value_text, key))


def time_text(moment: Timestamp) -> str:
    return f"{moment.ToDatetime():%Y-%m-%d %H:%M:%S} UTC" if moment.seconds else NOTHING


def origin_text(origin: Origin) -> str:
    if not origin.record:
        return "No source states it"
    return f"{place_in_words(origin)} · record {origin.record}".removeprefix(" · ")


def record_text(origin: Origin) -> str:
    hashed = f" SHA-256 {origin.sha256}" if origin.sha256 else ""
    return f"The ledger took record {origin.record} at {time_text(origin.time)}.{hashed}"


def shortened(words: str, most: int) -> str:
    return words if len(words) <= most else f"{words[:most]}…"
