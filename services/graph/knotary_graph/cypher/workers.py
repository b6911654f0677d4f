"""A pool of processes for users' Cypher. Some queries crash Kuzu or escape its limits, so the limits are kept here."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path

import psutil

from knotary.errors import BadQueryError, CancelledError, LimitError, UnavailableError
from knotary.runtime.slots import Slots
from knotary.settings import number_setting
from knotary.v1.graph_pb2 import QueryRequest, QueryResponse
from knotary_graph.cypher.frames import END, ERROR, NO_MEMORY, TOO_LARGE
from knotary_graph.snapshot.engine import ENTITY_BYTES

_WATCH_SECONDS = 0.02
_IDLE_PER_SLOT = 4


@dataclass(frozen=True)
class Limits:
    workers: int = 4
    seconds: int = 30
    memory_bytes: int = 2 * 2**30
    rows: int = 1_000_000

    @classmethod
    def from_environment(cls) -> "Limits":
        return cls(
            workers=number_setting("KNOTARY_QUERY_WORKERS", cls.workers, 1, 64),
            seconds=number_setting("KNOTARY_QUERY_SECONDS", cls.seconds, 1, 86_400),
            memory_bytes=number_setting("KNOTARY_QUERY_MIB", cls.memory_bytes // 2**20, 256, 2**20) * 2**20,
            rows=number_setting("KNOTARY_QUERY_ROWS", cls.rows, 1, 10**12),
        )


class Workers:
    def __init__(self, limits: Limits | None = None) -> None:
        self.limits = limits or Limits()
        self._slots = Slots("queries", self.limits.workers, self.limits.seconds)
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()

    def query(
        self,
        database: Path,
        request: QueryRequest,
        wanted: Callable[[], bool],
        entities: int = 0,
        served: Collection[Path] = (),
    ) -> Iterator[QueryResponse]:
        """What it takes to open a database of that many entities is not counted against the query's memory.

        A worker can open only one database. Those of the `served` ones, a graph and its views, wait for their turn.
        """
        with self._slots.taken(wanted):
            worker = self._take(database, entities, served)
            try:
                yield from worker.run(request, wanted)
            finally:
                if worker.idle:
                    with self._lock:
                        self._idle.append(worker)
                else:
                    worker.end()

    def _take(self, database: Path, entities: int, served: Collection[Path]) -> "_Worker":
        with self._lock:
            fit = [one for one in self._idle if one.database in (database, *served) and one.is_fit()]
            ready = next((worker for worker in reversed(fit) if worker.database == database), None)
            kept = [worker for worker in fit if worker is not ready][-_IDLE_PER_SLOT * self.limits.workers :]
            stale, self._idle = [worker for worker in self._idle if worker not in (ready, *kept)], kept
        for worker in stale:
            worker.end()
        return ready or _Worker(database, entities, self.limits)


def _environment() -> dict[str, str]:
    """Without the sources' secrets, and with few of malloc's arenas, since each counts against the address space."""
    kept = {
        name: text for name, text in os.environ.items() if not name.startswith(("KNOTARY_SOURCE_", "KNOTARY_TOKEN"))
    }
    return kept | {"MALLOC_ARENA_MAX": "2"}


class _Worker:
    def __init__(self, database: Path, entities: int, limits: Limits) -> None:
        self.database, self._limits, self._opening_bytes = database, limits, entities * ENTITY_BYTES
        self._pipe, theirs = Pipe()
        with theirs:
            arguments = (theirs.fileno(), database, limits.memory_bytes, 2 * limits.seconds, entities)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "knotary_graph.cypher.worker", *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                env=_environment(),
                pass_fds=[theirs.fileno()],
            )
        self._usage = psutil.Process(self._process.pid)
        self.idle = True

    def is_fit(self) -> bool:
        return self._process.poll() is None and self._memory_bytes() < self._limits.memory_bytes // 2

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        self._pipe.close()

    def run(self, request: QueryRequest, wanted: Callable[[], bool]) -> Iterator[QueryResponse]:
        self.idle, rows, deadline = False, 0, time.monotonic() + self._limits.seconds
        try:
            self._pipe.send_bytes(request.SerializeToString())
            while (frame := self._receive(deadline, wanted)) != END:
                if frame == NO_MEMORY:
                    raise self._out_of_memory()
                if frame.startswith(TOO_LARGE):
                    raise LimitError(frame[1:].decode())
                if frame.startswith(ERROR):
                    self.idle = True
                    raise self._engine_error(frame[1:].decode())
                batch = QueryResponse.FromString(frame[1:])
                rows += len(batch.rows)
                if rows > self._limits.rows:
                    raise LimitError(f"The query gives more than {self._limits.rows:,} rows. Use SKIP and LIMIT.")
                yield batch
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):
                if self._process.wait(1) in (-signal.SIGKILL, -signal.SIGTERM):  # No query does that to it.
                    raise UnavailableError("The process that ran the query was killed. Is memory short?") from None
            raise BadQueryError("The query crashed the engine. Nothing else was harmed; try another form.") from None
        self.idle = True

    def _receive(self, deadline: float, wanted: Callable[[], bool]) -> bytes:
        while True:
            if not wanted():
                raise CancelledError("Cancelled.")
            if time.monotonic() > deadline:
                raise LimitError(f"The query ran for more than {self._limits.seconds} s.")
            if self._pipe.poll(_WATCH_SECONDS):
                return self._pipe.recv_bytes()
            if self._memory_bytes() > self._limits.memory_bytes:
                raise self._out_of_memory()

    def _memory_bytes(self) -> int:
        try:
            return int(self._usage.memory_info().rss) - self._opening_bytes
        except psutil.NoSuchProcess:
            return 0

    def _out_of_memory(self) -> LimitError:
        return LimitError(f"The query needs more than {self._limits.memory_bytes // 2**20:,} MiB of memory.")

    def _engine_error(self, message: str) -> Exception:
        if message.startswith("Buffer manager exception") or "bad_alloc" in message:
            self.idle = False
            return self._out_of_memory()
        return BadQueryError(message)
