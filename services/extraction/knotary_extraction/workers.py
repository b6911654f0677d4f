"""Reads documents on all cores, in processes of their own: one that crashes on a document costs only that document."""

import os
import pickle
import queue
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TypeVar

from knotary.errors import BadSetupError, UnavailableError
from knotary_extraction.document import Outcome
from knotary_extraction.formats.files import Raw

MAX_CPU_SECONDS = 300
# A worker takes a while to start, so each must have this much to read.
_BYTES_PER_WORKER = 128 * 2**10
_MAX_WAITING_BYTES = 256 * 2**20
_WAITING_PER_WORKER = 64
_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP)

T = TypeVar("T")


def worker_count() -> int:
    if not (chosen := os.environ.get("KNOTARY_WORKERS")):
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not (chosen.isdecimal() and len(chosen) < 4 and int(chosen)):
        raise BadSetupError(f"KNOTARY_WORKERS is {chosen!r}. Give a number from 1 to 999.")
    return int(chosen)


class _Worker:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", "knotary_extraction.worker"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def read(self, raw: Raw) -> Outcome:
        assert self._process.stdin
        assert self._process.stdout
        try:
            pickle.dump(raw, self._process.stdin)
            self._process.stdin.flush()
            outcome: Outcome = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            status = self._process.wait()
            if status == -signal.SIGPROF:
                return Outcome(problems=[f"reading it takes more than {MAX_CPU_SECONDS} seconds"])
            if -status in _CRASHES:
                return Outcome(problems=["it is damaged in a way that crashes the reader"])
            # No fault of the document, so it must not change the graph.
            raise UnavailableError(f"The process that was reading {raw.name} ended with status {status}.") from None
        return outcome

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._process:
            pass


class _Pool:
    def __init__(self, most: int) -> None:
        self._most, self._threads = most, ThreadPoolExecutor(most)
        self._started: list[_Worker] = []
        self._idle = queue.SimpleQueue[_Worker]()
        self._size = self._bytes = 0
        self._closing = False

    def submit(self, raw: Raw) -> Future[Outcome]:
        if self._size < min(self._most, 1 + self._bytes // _BYTES_PER_WORKER):
            self._size += 1
            self._idle.put(self._start())
        self._bytes += len(raw.content)
        return self._threads.submit(self._read, raw)

    def close(self) -> None:
        self._closing = True
        for worker in self._started:
            worker.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._started:
            worker.close()

    def _start(self) -> _Worker:
        self._started.append(worker := _Worker())
        return worker

    def _read(self, raw: Raw) -> Outcome:
        worker = self._idle.get()
        try:
            if not (worker.alive or self._closing):
                worker = self._start()
            return worker.read(raw)
        finally:
            self._idle.put(worker)


def read_all(
    documents: Iterable[tuple[T, Raw]], check_cancelled: Callable[[], None] = lambda: None
) -> Generator[tuple[T, Outcome], None, None]:
    """In the order given, however many workers there are."""
    most = worker_count()
    pool, waiting, waiting_bytes = _Pool(most), deque[tuple[T, int, Future[Outcome]]](), 0

    def oldest() -> tuple[T, Outcome]:
        nonlocal waiting_bytes
        label, size, future = waiting.popleft()
        waiting_bytes -= size
        while not wait([future], timeout=0.1).done:
            check_cancelled()
        return label, future.result()

    try:
        for label, raw in documents:
            waiting.append((label, len(raw.content), pool.submit(raw)))
            waiting_bytes += len(raw.content)
            while len(waiting) > most * _WAITING_PER_WORKER or waiting_bytes > _MAX_WAITING_BYTES:
                yield oldest()
        while waiting:
            yield oldest()
    finally:
        pool.close()
