"""A snapshot's tables as Arrow columns, in the shapes that the engine takes."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

# Arrow sorts integers that lie within so short a range by counting them, which is many times quicker.
COUNTED_VALUES = 4096
_TYPES = {
    "text": pa.string(),
    "integer": pa.int64(),
    "float": pa.float64(),
    "decimal": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "list": pa.list_(pa.string()),
}


def engine_type(property_type: str) -> pa.DataType:
    return _TYPES[property_type.partition("(")[0]]


def for_engine(column: pa.ChunkedArray) -> pa.ChunkedArray:
    # By way of text, since Arrow's own cast does not always give the nearest double.
    return column.cast(pa.string()).cast(pa.float64()) if pa.types.is_decimal(column.type) else column


def framed_key(parts: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """One text for a key that the engine cannot index. Each part follows its length, so no two keys meet."""
    texts = [part.cast(pa.string()) for part in parts]
    return pc.binary_join_element_wise(
        *(x for text in texts for x in (pc.binary_length(text).cast(pa.string()), text)), ":"
    )


def raw_bytes(array: pa.Array) -> pa.Buffer:
    """The values of an array of fixed width, as they lie in memory."""
    width = array.type.byte_width
    return array.buffers()[1].slice(array.offset * width, len(array) * width)
