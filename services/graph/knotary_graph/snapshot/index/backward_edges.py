"""Sorts edges by their ends, so that they can be followed backwards."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from knotary_graph.snapshot.columns import COUNTED_VALUES, raw_bytes
from knotary_graph.snapshot.index.arrays import Arrays

# With more new edges than this share of all, sorting all of them is as quick as putting each in its place.
_MOST_MERGED = 0.03


class Backward(NamedTuple):
    """Edges in the order of their ends, as pieces of arrays. Those with one end keep their stored order."""

    starts: Iterable[memoryview]
    ends: Iterable[memoryview]
    # Each one's place in the stored order.
    rows: Iterable[memoryview]


def backward(starts: pa.Array, ends: pa.Array, earlier: Arrays | None, prefix: str) -> Backward:
    """If the edges are those that an earlier index has under `prefix` and then a few more, only those are sorted."""
    if earlier and (count := len(earlier[f"{prefix}/to"])) >= (1 - _MOST_MERGED) * len(ends):
        old = [earlier[f"{prefix}/back/{name}"] for name in ("from", "to", "row")]
        old_starts, old_ends, sorted_ends = (
            pa.Array.from_buffers(pa.uint32(), count, [None, pa.py_buffer(earlier[f"{prefix}/{name}"])])
            for name in ("from", "to", "back/to")
        )
        if old_starts.equals(starts[:count]) and old_ends.equals(ends[:count]):
            if count == len(ends):
                return Backward(*([array] for array in old))
            new = _sorted(starts, ends, count)
            return _merged(old, new, pc.search_sorted(sorted_ends, new[1], side="right"))
    return Backward(*([_viewed(array)] for array in _sorted(starts, ends, 0)))


def _sorted(starts: pa.Array, ends: pa.Array, first: int) -> tuple[pa.Array, pa.Array, pa.Array]:
    """The edges from one row on. They are sorted by one digit of their ends after another, from the last."""
    order, unit = _by_digit(ends := ends[first:], 1).cast(pa.uint32()), COUNTED_VALUES
    ends, largest = ends.take(order), pc.max(ends).as_py()
    while unit <= largest:
        # This moves long runs of neighbours, so it is much quicker than going back to the stored order.
        moved = _by_digit(ends, unit)
        order, ends, unit = order.take(moved), ends.take(moved), unit * COUNTED_VALUES
    return starts[first:].take(order), ends, pc.add(order, _number(first)) if first else order


def _by_digit(ends: pa.Array, unit: int) -> pa.Array:
    digits = pc.shift_right(ends, _number(unit.bit_length() - 1))
    return pc.sort_indices(pc.bit_wise_and(digits, _number(COUNTED_VALUES - 1)))


def _merged(old: Sequence[memoryview], new: Sequence[pa.Array], places: pa.Array) -> Backward:
    """Puts the new edges among the old ones, each before the one at its place. Neither is copied."""
    runs = pc.run_end_encode(places)
    old_cuts, new_cuts = ([0, *cuts.to_pylist()] for cuts in (runs.values, runs.run_ends))

    def pieces(earlier: memoryview, added: memoryview) -> Iterator[memoryview]:
        for at in range(len(runs.values)):
            yield earlier[old_cuts[at] : old_cuts[at + 1]]
            yield added[new_cuts[at] : new_cuts[at + 1]]
        yield earlier[old_cuts[-1] :]

    return Backward(*map(pieces, old, map(_viewed, new)))


def _viewed(array: pa.Array) -> memoryview:
    return memoryview(raw_bytes(array)).cast("I")


def _number(value: int) -> pa.Scalar:
    return pa.scalar(value, pa.uint32())
