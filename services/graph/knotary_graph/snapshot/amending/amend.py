"""Amends a copy of an earlier database, where that is safe and saves time."""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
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

    def copy() -> bool:
        shutil.copyfile(earlier.database, path)
        return cache.is_sound(earlier.database)  # Or its damage would get a good checksum.

    try:
        if earlier.lineage.has_outgrown(earlier.database):
            return False
        with ThreadPoolExecutor(1) as beside:
            copied, plan = beside.submit(copy), plan_of(store, tables, state)
        plan = plan if copied.result() else None
    except (DamagedError, FileNotFoundError):  # The earlier snapshot is no longer kept.
        plan = None
    if not plan:
        path.unlink(missing_ok=True)
        return False
    pa.default_memory_pool().release_unused()
    apply(store, tables, state, plan, path, report)
    check(store, state, plan, path)
    return True
