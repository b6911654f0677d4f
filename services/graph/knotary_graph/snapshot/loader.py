"""Makes what a snapshot needs from its state, in a process that can be killed and that gives its memory back.

`python -m knotary_graph.snapshot.loader` reads requests on standard input, each a line of JSON with a `folder` and
`parts`. The folder has a file `state`, and gets the parts named: the files `database`, `arrays` and `names`, the folder
`text`, and the `digest`. It writes a JSON line for each step, for each part that is made, for a request that is
finished, and for an error, which ends the process.
"""

import itertools
import json
import os
import sqlite3
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import chdir
from functools import partial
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
from knotary_graph.snapshot.checksums import checksum_of, files_in
from knotary_graph.snapshot.databases import Databases
from knotary_graph.snapshot.digest import digest_of
from knotary_graph.snapshot.engine import EngineError, spare_polars
from knotary_graph.snapshot.engine_load import check_counts, fill, start_edge_files
from knotary_graph.snapshot.index.write_arrays import write_arrays
from knotary_graph.snapshot.index.write_names import write_names
from knotary_graph.snapshot.text.write_text import write_text

# For each edge, while the index sorts them by their ends.
_SORT_BYTES = 32


def make(settings: Settings, state: State, parts: Sequence[str]) -> None:
    store, cache = open_store(settings), Databases(settings, Path())

    def write(part: str, writer: Callable[[Store, State, Path], None]) -> None:
        writer(store, state, Path(part))
        for written in {*files_in(Path(part)), Path(part)}:
            durable.sync(written)  # Now, while the engine works, and not when the file is named.
        _say(part=part, sum=checksum_of(Path(part)))

    # The engine ends each table of edges on one core. A thread that gives way to it saves its work for then.
    beside, yielding = ThreadPoolExecutor(1), ThreadPoolExecutor(1, initializer=os.nice, initargs=(4,))
    others: dict[str, tuple[Executor, Callable[[], None]]] = {
        "names": (beside, lambda: write("names", write_names)),
        "text": (
            beside,
            lambda: write("text", partial(write_text, earlier=cache.text_indexes(), sound=cache.is_sound)),
        ),
        "arrays": (yielding, lambda: write("arrays", write_arrays)),
        "digest": (yielding, lambda: _say(part="digest", sum=digest_of(store, state, lambda: None).hex())),
    }
    database = Path("database")
    edge_files = start_edge_files(store, state, beside) if "database" in parts else {}
    making = [thread.submit(work) for part, (thread, work) in others.items() if part in parts]
    if "database" in parts:
        if max((edges.edges.rows for edges in state.edges), default=0) * _SORT_BYTES > memory.build_bytes() // 4:
            wait(making)  # There is no room for the index and the engine at once.
            pa.default_memory_pool().release_unused()
        done, total = itertools.count(), len(state.graph_entities) + len(state.edges)
        fill(store, state, edge_files, database, lambda name: _say_step("process", name, next(done), total))
        _say_step("check", "", 0, 1)
        summed = beside.submit(checksum_of, database)
        check_counts(state, database)
        _say(part="database", sum=summed.result())
    for made in making:
        made.result()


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
                make(settings, State.FromString(Path("state").read_bytes()), request["parts"])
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
