"""Amends a copy of an earlier database, where that is safe and saves time."""

import shutil
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from knotary.errors import DamagedError
from knotary.storage.store import Store
from knotary.v1.state_pb2 import State
from knotary_graph.snapshot.amending.applying import apply
from knotary_graph.snapshot.amending.checking import check
from knotary_graph.snapshot.amending.plan import plan_of
from knotary_graph.snapshot.databases import Databases, Predecessor


def amend(
    store: Store, cache: Databases, earlier: Predecessor, state: State, path: Path, report: Callable[[str], None]
) -> bool:
    """Makes the database at `path`, or returns False and leaves nothing there. It raises if the result is in doubt."""
    tables = earlier.lineage.state
    try:
        if earlier.lineage.has_outgrown(earlier.database) or not (plan := plan_of(store, tables, state)):
            return False
        shutil.copyfile(earlier.database, path)
    except (DamagedError, FileNotFoundError):  # The earlier snapshot is no longer kept.
        return False
    if not cache.is_sound(earlier.database):  # Or its damage would get a good checksum.
        path.unlink()
        return False
    pa.default_memory_pool().release_unused()
    apply(store, tables, state, plan, path, report)
    check(store, state, plan, path)
    return True
