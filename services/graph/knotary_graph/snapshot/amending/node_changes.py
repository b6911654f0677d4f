"""How an entity's nodes differ between two snapshots."""

from functools import reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from knotary.storage.store import Store
from knotary.v1.state_pb2 import Table
from knotary_graph.snapshot.amending.comparing import differing, rows_among, unreached
from knotary_graph.snapshot.amending.shared_groups import shared_groups
from knotary_graph.snapshot.engine_tables import by_position, key_position, node_rows


class NodeChanges(NamedTuple):
    added: pa.Table
    # Each node's key, and only those columns in which some node has changed.
    changed: pa.Table
    removed: pa.Table
    # For each earlier row its row now, or null. None if every one is still where it was.
    moved: pa.Array | None


def node_changes(store: Store, earlier: Table, now: Table) -> NodeChanges:
    shared = shared_groups(store, earlier, now)
    old, new, key = node_rows(store, earlier, shared), node_rows(store, now, shared), key_position(now)
    skipped = earlier.rows - len(old)
    in_place = old[key].equals(new[key][: len(old)])
    moved = pa.arange(0, len(old)) if in_place else rows_among(old[key].combine_chunks(), new[key].combine_chunks())
    kept, partners = moved.is_valid(), moved.drop_null()
    differences = {}
    for at, (was, column) in enumerate(zip(old.columns, new.columns, strict=True)):
        aligned = (was, column[: len(old)]) if in_place else (was.filter(kept), column.take(partners))
        if (rows := differing(*aligned)) is not None:
            differences[at] = rows
    changed = partners.filter(reduce(pc.or_, differences.values())) if differences else partners[:0]
    return NodeChanges(
        added=new.take(pc.indices_nonzero(unreached(moved, len(new)))),
        changed=pa.table({"c0": new[key]} | {f"c{at + 1}": new[at] for at in differences}).take(changed),
        removed=by_position([old[key].filter(moved.is_null())]),
        moved=None if in_place else pa.concat_arrays([pa.arange(0, skipped), pc.add(moved, skipped)]),
    )
