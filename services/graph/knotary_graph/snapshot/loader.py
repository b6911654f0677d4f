"""Makes what a snapshot needs from its state, in a process that can be killed and that gives its memory back.

`python -m knotary_graph.snapshot.loader` reads requests on standard input, each a line of JSON with `folder`, `parts`
and `may_amend`. The folder has a file `state`. It gets a `lineage`, and the parts named: the files `database`, `arrays`
and `names`, the folder `text`, and the `digest`. The loader writes a JSON line for each step, for each part that is
made, as it starts or gives up amending, for a finished request, and for an error, which ends the process.
"""

import itertools
import json
import os
import sqlite3
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import chdir
from pathlib import Path

import pyarrow as pa

from knotary.errors import KnotaryError, UnavailableError, explain
from knotary.runtime.priority import give_way_to_readers
from knotary.settings import Settings
from knotary.storage import durable
from knotary.storage.opening import open_store
from knotary.storage.store import Store
from knotary.tables import memory
from knotary.v1.state_pb2 import State
from knotary_graph.snapshot.amending.amend import amend
from knotary_graph.snapshot.checksums import checksum_of, files_in
from knotary_graph.snapshot.databases import Databases, Predecessor
from knotary_graph.snapshot.digest import digest_of
from knotary_graph.snapshot.engine import EngineError, spare_polars
from knotary_graph.snapshot.engine_load import EdgeFiles, check_counts, fill, start_edge_files
from knotary_graph.snapshot.index.write_arrays import write_arrays
from knotary_graph.snapshot.index.write_names import write_names
from knotary_graph.snapshot.layout import edges_by_label, graph_totals
from knotary_graph.snapshot.lineage import Lineage
from knotary_graph.snapshot.text.write_text import write_text

# For each edge, while the index sorts them by their ends.
_SORT_BYTES = 32
_DATABASE = Path("database")
# Its last two arguments are the earlier files that it may reuse, and what tells whether one is sound.
_Writer = Callable[[Store, State, Path, Iterable[Path], Callable[[Path], bool]], None]


class _Request:
    """Makes the parts of one state, in the working folder."""

    def __init__(self, settings: Settings, state: State) -> None:
        self._state, self._store, self._cache = state, open_store(settings), Databases(settings, Path())
        self._earlier, self._lineage = self._cache.predecessor(state), Lineage.of(state)
        self._done = itertools.count()

    def make(self, parts: Sequence[str], *, may_amend: bool) -> None:
        earlier, state = self._earlier, self._state
        afresh = "database" in parts and not (may_amend and earlier)
        # The engine ends each table of edges on one core. A thread that gives way to it saves its work for then.
        beside, yielding = ThreadPoolExecutor(1), ThreadPoolExecutor(1, initializer=os.nice, initargs=(6,))
        # With two cores, the arrays and the digest alone would be done too soon to fill that time.
        for_names = yielding if afresh and pa.cpu_count() <= 2 else beside
        others: dict[str, tuple[Executor, Callable[[], None]]] = {
            "names": (for_names, lambda: self._write("names", write_names, earlier.names if earlier else [])),
            # Where there are documents, this takes longest. So it waits for no other part.
            "text": (ThreadPoolExecutor(1), lambda: self._write("text", write_text, self._cache.text_indexes())),
            "arrays": (yielding, lambda: self._write("arrays", write_arrays, earlier.arrays if earlier else [])),
            "digest": (yielding, self._digest),
        }
        edge_files = self._edge_files(beside) if afresh else None
        making = [thread.submit(work) for part, (thread, work) in others.items() if part in parts]
        if "database" in parts:
            if max((edges.edges.rows for edges in state.edges), default=0) * _SORT_BYTES > memory.build_bytes() // 4:
                wait(making)  # There is no room for the index and the engine at once.
                pa.default_memory_pool().release_unused()
            if not (may_amend and earlier and self._amend(earlier)):
                self._fill(edge_files or self._edge_files(ThreadPoolExecutor(1)))
            self._finish_database()
        for made in making:
            made.result()
        self._lineage.write(Path("lineage"))

    def _write(self, part: str, writer: _Writer, earlier: Iterable[Path]) -> None:
        writer(self._store, self._state, Path(part), earlier, self._cache.is_sound)
        for written in {*files_in(Path(part)), Path(part)}:
            durable.sync(written)  # Now, while the engine works, and not when the file is named.
        _say(part=part, sum=checksum_of(Path(part)))

    def _digest(self) -> None:
        if self._earlier:
            self._lineage.table_hashes |= self._earlier.lineage.table_hashes
        _say(part="digest", sum=digest_of(self._store, self._state, lambda: None, self._lineage.table_hashes).hex())

    def _edge_files(self, thread: Executor) -> EdgeFiles:
        return start_edge_files(self._store, self._state, thread, edges_by_label(self._state))

    def _amend(self, earlier: Predecessor) -> bool:
        _say(amending=True)
        amended = amend(self._store, self._cache, earlier, self._state, _DATABASE, self._report)
        _say(amending=amended)
        if amended:
            self._lineage.bytes_per_row = earlier.lineage.bytes_per_row
            self._lineage.amendments = earlier.lineage.amendments + 1
        return amended

    def _fill(self, edge_files: EdgeFiles) -> None:
        fill(self._store, self._state, edge_files, _DATABASE, self._report)
        self._lineage.bytes_per_row = _DATABASE.stat().st_size / max(1, sum(graph_totals(self._state)))

    def _finish_database(self) -> None:
        _say_step("check", "", 0, 1)
        with ThreadPoolExecutor(1) as beside:
            summed = beside.submit(checksum_of, _DATABASE)
            check_counts(self._state, _DATABASE)
            durable.sync(_DATABASE)
        _say(part="database", sum=summed.result())

    def _report(self, table: str) -> None:
        _say_step("process", table, next(self._done), len(self._state.graph_entities) + len(self._state.edges))


def _say_step(step: str, subject: str, done: int, total: int) -> None:
    _say(step=step, subject=subject, done=done, total=total)


def _say(**event: object) -> None:
    sys.stdout.write(json.dumps(event) + "\n")  # In one piece, since two threads speak.
    sys.stdout.flush()


def main() -> None:
    give_way_to_readers()
    spare_polars()
    try:
        settings = Settings.from_environment()
        for request in map(json.loads, sys.stdin):
            with chdir(request["folder"]):
                state = State.FromString(Path("state").read_bytes())
                _Request(settings, state).make(request["parts"], may_amend=request["may_amend"])
            _say(finished=True)
            pa.default_memory_pool().release_unused()
    except (KnotaryError, EngineError, OSError, sqlite3.OperationalError) as cause:
        error = (
            explain(cause)
            if isinstance(cause, KnotaryError | OSError)
            else UnavailableError(f"The graph could not be loaded: {cause}")
        )
        _say(reason=error.reason, error=str(error))
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main()
