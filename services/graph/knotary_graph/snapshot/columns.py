"""A snapshot's tables as Arrow columns, in the shapes that the engine takes."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

# Arrow sorts integers that lie within so short a range by counting them, which is many times quicker.
COUNTED_VALUES = 4096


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
