"""A pool of processes for users' Cypher. Some queries crash Kuzu or escape its limits, so the limits are kept here."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path

import psutil

from knotary.errors import BadQueryError, CancelledError, LimitError
from knotary.v1.graph_pb2 import QueryRequest, QueryResponse
from knotary_graph.server.worker import END, ERROR

_WATCH_SECONDS = 0.02


@dataclass(frozen=True)
class Limits:
    workers: int = 4
    seconds: int = 30
    memory_bytes: int = 2 * 2**30
    rows: int = 1_000_000


class Workers:
    def __init__(self, limits: Limits | None = None) -> None:
        self._limits = limits or Limits()
        self._places = threading.Semaphore(self._limits.workers)
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()

    def query(self, database: Path, request: QueryRequest, wanted: Callable[[], bool]) -> Iterator[QueryResponse]:
        if not self._places.acquire(timeout=self._limits.seconds):
            raise LimitError(f"All {self._limits.workers} query workers have been busy for {self._limits.seconds} s.")
        worker = None
        try:
            worker = self._take(database)
            yield from worker.run(request, wanted)
        finally:
            if worker and worker.idle:
                with self._lock:
                    self._idle.append(worker)
            elif worker:
                worker.end()
            self._places.release()

    def _take(self, database: Path) -> "_Worker":
        with self._lock:
            stale = [worker for worker in self._idle if not worker.can_read(database)]
            self._idle = [worker for worker in self._idle if worker not in stale]
            ready = self._idle.pop() if self._idle else None
        for worker in stale:
            worker.end()
        return ready or _Worker(database, self._limits)


class _Worker:
    def __init__(self, database: Path, limits: Limits) -> None:
        self._database, self._limits = database, limits
        self._pipe, theirs = Pipe()
        with theirs:
            arguments = (theirs.fileno(), database, limits.memory_bytes * 3 // 4, 2 * limits.seconds)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "knotary_graph.server.worker", *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        self._usage = psutil.Process(self._process.pid)
        self.idle = True

    def can_read(self, database: Path) -> bool:
        alive = self._process.poll() is None
        return database == self._database and alive and self._memory_bytes() < self._limits.memory_bytes // 2

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        self._pipe.close()

    def run(self, request: QueryRequest, wanted: Callable[[], bool]) -> Iterator[QueryResponse]:
        self.idle, rows, deadline = False, 0, time.monotonic() + self._limits.seconds
        try:
            self._pipe.send_bytes(request.SerializeToString())
            while (frame := self._receive(deadline, wanted)) != END:
                if frame.startswith(ERROR):
                    self.idle = True
                    raise self._engine_error(frame[1:].decode())
                batch = QueryResponse.FromString(frame[1:])
                rows += len(batch.rows)
                if rows > self._limits.rows:
                    raise LimitError(f"The query gives more than {self._limits.rows:,} rows. Use SKIP and LIMIT.")
                yield batch
        except (EOFError, ConnectionError):
            raise BadQueryError("The query crashed Kuzu. Nothing else was harmed; try it in another form.") from None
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
            return int(self._usage.memory_info().rss)
        except psutil.NoSuchProcess:
            return 0

    def _out_of_memory(self) -> LimitError:
        return LimitError(f"The query needs more than {self._limits.memory_bytes // 2**20:,} MiB of memory.")

    def _engine_error(self, message: str) -> Exception:
        if message.startswith("Buffer manager exception") or "bad_alloc" in message:
            return self._out_of_memory()
        if message.startswith("Parser exception"):
            message += "\nA name that is also a keyword, such as Order, needs `backticks`."
        return BadQueryError(message)
