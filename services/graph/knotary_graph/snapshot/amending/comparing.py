"""Compares columns, cell by cell."""

import pyarrow as pa
import pyarrow.compute as pc

from knotary_graph.snapshot.index import ROW_BITS

_SAMPLE_STEP = 256


def differing(old: pa.ChunkedArray, new: pa.ChunkedArray) -> pa.Array | None:
    """Which rows of two columns differ; None if none does. A null equals a null."""
    old, new = _comparable(old), _comparable(new)
    if old.equals(new):
        return None
    return pc.coalesce(pc.not_equal(old, new), pc.xor(old.is_null(), new.is_null())).combine_chunks()


def _comparable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type):  # By their bits, so that 0.0 is not -0.0.
        return pa.chunked_array([chunk.view(pa.int64()) for chunk in column.chunks], pa.int64())
    if pa.types.is_list(column.type):  # No stored text holds that character.
        lengths = pc.list_value_length(column).cast(pa.string())
        return pc.binary_join_element_wise(lengths, pc.binary_join(column, "\0"), "\0")
    return column


def rows_among(keys: pa.Array, others: pa.Array) -> pa.Array:
    """The row of each key among some others, or null. Neither has a key twice.

    Most keys follow the same key in both. So only a sample is looked up, and then those that are not where it suggests.
    """
    rows = pa.arange(0, len(keys))
    sampled = pc.multiply(pc.index_in(keys, others[::_SAMPLE_STEP]).cast(pa.int64()), _SAMPLE_STEP)
    guesses = pc.add(rows, pc.fill_null_forward(pc.subtract(sampled, rows)))
    guesses = pc.if_else(pc.less(guesses, len(others)), guesses, None)
    missed = pc.not_equal(others.take(guesses), keys).fill_null(True)
    free = pc.indices_nonzero(unreached(guesses.filter(pc.invert(missed)), len(others))).cast(pa.int64())
    return pc.replace_with_mask(guesses, missed, free.take(pc.index_in(keys.filter(missed), others.take(free))))


def unreached(rows: pa.Array, count: int) -> pa.Array:
    """For each of so many rows, whether its number is missing from `rows`."""
    return pc.inverse_permutation(rows.cast(pa.int64()), max_index=count).is_null()[:count]


def as_pair(starts: pa.ChunkedArray, ends: pa.ChunkedArray) -> pa.ChunkedArray:
    """The numbers of each edge's two ends as one, which sorts as they do."""
    return pc.add(pc.multiply(starts, 2**ROW_BITS), ends)
