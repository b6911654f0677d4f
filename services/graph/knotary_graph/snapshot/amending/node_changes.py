"""How an entity's nodes differ between two snapshots."""

from functools import reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from knotary.storage.store import Store
from knotary.v1.state_pb2 import Table
from knotary_graph.snapshot.amending.comparing import copied, differing, unreached
from knotary_graph.snapshot.engine_tables import by_position, key_position, node_rows


class NodeChanges(NamedTuple):
    added: pa.Table
    # Each node's key, and only those columns in which some node has changed.
    changed: pa.Table
    removed: pa.Table
    # For each earlier row its row now, or null. None if every one is still where it was.
    moved: pa.Array | None


def node_changes(store: Store, earlier: Table, now: Table) -> NodeChanges:
    old, new, key = node_rows(store, earlier), node_rows(store, now), key_position(now)
    if old[key].equals(new[key][: len(old)]):
        moved, added, removed = None, new[len(old) :], old[key][:0]
        new = new[: len(old)]
    else:
        moved = pc.index_in(old[key], new[key]).combine_chunks()
        added, removed = new.filter(unreached(moved, len(new))), old[key].filter(moved.is_null())
        old, new = old.filter(moved.is_valid()), new.take(moved.drop_null())
    differences = {at: rows for at in range(new.num_columns) if (rows := differing(old[at], new[at])) is not None}
    changed = pa.table({"c0": new[key]} | {f"c{at + 1}": new[at] for at in differences})
    changed = changed.filter(reduce(pc.or_, differences.values())) if differences else changed[:0]
    return NodeChanges(copied(added), copied(changed), copied(by_position([removed])), moved)
