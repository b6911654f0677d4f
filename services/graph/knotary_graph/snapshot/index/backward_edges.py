"""Sorts edges by their ends, so that they can be followed backwards."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from knotary_graph.snapshot.columns import COUNTED_VALUES
from knotary_graph.snapshot.index.arrays import Arrays


class Backward(NamedTuple):
    """Edges in the order of their ends. Those with one end keep their stored order."""

    starts: pa.Array
    ends: pa.Array
    # Each one's place in the stored order.
    rows: pa.Array


def backward(starts: pa.Array, ends: pa.Array, earlier: Arrays | None, prefix: str) -> Backward:
    """If the edges begin with all those that an earlier index has under `prefix`, only the rest are sorted."""
    if not (earlier and (count := len(earlier[f"{prefix}/to"]))):
        return _sorted(starts, ends, 0)
    old_starts, old_ends, *old = (
        pa.Array.from_buffers(pa.uint32(), count, [None, pa.py_buffer(earlier[f"{prefix}/{name}"])])
        for name in ("from", "to", "back/from", "back/to", "back/row")
    )
    if not (old_starts.equals(starts[:count]) and old_ends.equals(ends[:count])):
        return _sorted(starts, ends, 0)
    return Backward(*old) if count == len(ends) else _merged(Backward(*old), _sorted(starts, ends, count))


def _sorted(starts: pa.Array, ends: pa.Array, first: int) -> Backward:
    """The edges from one row on. They are sorted by one digit of their ends after another, from the last."""
    order, largest, unit = _numbers(first, len(ends)), pc.max(ends[first:]).as_py(), 1
    while unit <= largest:
        digits = pc.divide(ends[first:] if unit == 1 else ends.take(order), pa.scalar(unit, pa.uint32()))
        order = order.take(pc.sort_indices(pc.bit_wise_and(digits, pa.scalar(COUNTED_VALUES - 1, pa.uint32()))))
        unit *= COUNTED_VALUES
    return Backward(starts.take(order), ends.take(order), order)


def _merged(old: Backward, new: Backward) -> Backward:
    """Each new edge goes after the old ones with its end."""
    count, total = len(old.rows), len(old.rows) + len(new.rows)
    places = pc.add(pc.search_sorted(old.ends, new.ends, side="right").cast(pa.int64()), pa.arange(0, len(new.rows)))
    is_new = pc.inverse_permutation(places, max_index=total - 1).is_valid()
    old_picks = pc.subtract(_numbers(0, total), pc.cumulative_sum(is_new.cast(pa.uint32())))
    picks = pc.replace_with_mask(old_picks, is_new, _numbers(count, total))
    return Backward(*(pa.concat_arrays(both).take(picks) for both in zip(old, new, strict=True)))


def _numbers(start: int, stop: int) -> pa.Array:
    return pa.arange(start, stop).cast(pa.uint32())
