"""How a route's edges differ between two snapshots. Both tables are sorted, so they are read side by side."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from knotary_graph.snapshot.amending.comparing import as_pair, differing, unreached

# Both ends of an edge as one number, by the rows that those nodes have now.
_PAIR = "pair"
_PAST_ALL_PAIRS = 2**63 - 1


class EdgeChanges(NamedTuple):
    """Each has `_from`, `_to` and the values. `removed` and `replaced` are rows of the earlier table."""

    added: pa.Table
    changed: pa.Table
    # As `changed` was.
    replaced: pa.Table
    # If it has an edge, it has all those parallel to it, since the engine is told only the ends. Some are added again.
    removed: pa.Table


def edge_changes(
    old: Iterator[pa.Table], new: Iterator[pa.Table], starts_moved: pa.Array | None, ends_moved: pa.Array | None
) -> Iterator[EdgeChanges]:
    """The changes in one stretch of the tables after another. `old` and `new` each give at least one batch."""
    cut_off: list[pa.Table] = []

    def still_joined() -> Iterator[pa.Table]:
        for rows in old:
            paired = _paired(rows, starts_moved, ends_moved)
            if paired[_PAIR].null_count:
                cut_off.append(paired.filter(paired[_PAIR].is_null()))
                paired = paired.filter(paired[_PAIR].is_valid())
            yield paired

    sides = [_Side(still_joined()), _Side(_paired(rows, None, None) for rows in new)]
    while unread := [side for side in sides if side.last < _PAST_ALL_PAIRS]:
        min(unread, key=lambda side: side.last).read()
        changes = _compared(*(side.take_below(min(side.last for side in sides)) for side in sides))
        changes = changes._replace(removed=pa.concat_tables([changes.removed, *cut_off]))
        cut_off.clear()
        yield EdgeChanges(*(rows.drop_columns(_PAIR) for rows in changes))


def _paired(rows: pa.Table, starts_moved: pa.Array | None, ends_moved: pa.Array | None) -> pa.Table:
    starts, ends = (
        rows[end] if moved is None else moved.take(rows[end]).cast(pa.int64())
        for end, moved in (("_from", starts_moved), ("_to", ends_moved))
    )
    return rows.append_column(_PAIR, as_pair(starts, ends))


class _Side:
    """The edges of one table that have been read, and not yet compared."""

    def __init__(self, batches: Iterator[pa.Table]) -> None:
        self._batches, self._held = batches, next(batches)
        # No pair below this is still to be read.
        self.last = -1

    def read(self) -> None:
        if (rows := next(self._batches, None)) is None:
            self.last = _PAST_ALL_PAIRS
        elif len(rows):
            self._held, self.last = pa.concat_tables([self._held, rows]), rows[_PAIR][-1].as_py()

    def take_below(self, pair: int) -> pa.Table:
        count = pc.sum(pc.less(self._held[_PAIR], pair), min_count=0).as_py()
        taken, self._held = self._held[:count], self._held[count:]
        return taken


def _compared(old: pa.Table, new: pa.Table) -> EdgeChanges:
    nothing = new.schema.empty_table()
    if old[_PAIR].equals(new[_PAIR]):
        was, now, added, gone = old, new, nothing, nothing
    elif not (len(old) and len(new)):
        return EdgeChanges(new, nothing, nothing, old)
    else:
        partners = _partners(old[_PAIR].combine_chunks(), new[_PAIR].combine_chunks())
        was, now = old.take(partners.drop_null()), new.filter(partners.is_valid())
        added, gone = new.filter(partners.is_null()), old.filter(unreached(partners, len(old)))
    values = [name for name in new.column_names if name not in ("_from", "_to", _PAIR)]
    differences = [rows for name in values if (rows := differing(was[name], now[name])) is not None]
    replaced = changed = nothing
    if differences:
        differs = reduce(pc.or_, differences)
        replaced, changed = was.filter(differs), now.filter(differs)
    if not (len(gone) or len(changed)):
        return EdgeChanges(added, nothing, nothing, nothing)
    # One of several parallel edges cannot be picked out, so those are all removed, and added as they are now.
    pairs = old[_PAIR]
    parallel = pairs[1:].filter(pc.equal(pairs[1:], pairs[:-1]))
    anew = pa.chunked_array([*gone[_PAIR].chunks, *_among(changed, parallel)[_PAIR].chunks], pa.int64())
    added = pa.concat_tables([_apart_from(added, anew), _among(new, anew)])
    return EdgeChanges(added, _apart_from(changed, anew), _apart_from(replaced, anew), _among(old, anew))


def _partners(old: pa.Array, new: pa.Array) -> pa.Array:
    """For each new pair, its row among the old ones, or null. Parallel edges are matched in their order."""
    rows = pc.search_sorted(old, new).cast(pa.int64())
    if pc.any(pc.equal(new[1:], new[:-1])).as_py():
        rows = pc.add(rows, pc.subtract(pa.arange(0, len(new)), pc.search_sorted(new, new).cast(pa.int64())))
    rows = pc.if_else(pc.less(rows, len(old)), rows, None)
    return pc.if_else(pc.equal(old.take(rows), new), rows, None)


def _among(rows: pa.Table, pairs: pa.ChunkedArray) -> pa.Table:
    return rows.filter(pc.is_in(rows[_PAIR], pairs.combine_chunks())) if len(pairs) else rows.schema.empty_table()


def _apart_from(rows: pa.Table, pairs: pa.ChunkedArray) -> pa.Table:
    return rows.filter(pc.invert(pc.is_in(rows[_PAIR], pairs.combine_chunks())))
