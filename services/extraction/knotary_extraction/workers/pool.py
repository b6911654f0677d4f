"""Reads documents on all cores, in processes of their own: one that crashes on a document costs only that document."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from typing import TypeVar

from knotary.errors import BadSetupError, CancelledError, UnavailableError
from knotary.runtime.hangs import killed_if_hung
from knotary_extraction.document import Outcome
from knotary_extraction.formats.files import Raw
from knotary_extraction.formats.unread import set_aside

MAX_CPU_SECONDS = 300
# A worker gets documents in groups, so that it seldom waits for the next. It takes a while to start, so a second
# one starts only for a second group.
_GROUP_DOCUMENTS = 64
_GROUP_BYTES = 128 * 2**10
_MAX_WAITING_BYTES = 256 * 2**20
_GROUPS_PER_WORKER = 16
_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP)

T = TypeVar("T")


def worker_count() -> int:
    if not (chosen := os.environ.get("KNOTARY_WORKERS")):
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not (chosen.isdecimal() and len(chosen) < 4 and int(chosen)):
        raise BadSetupError(f"KNOTARY_WORKERS is {chosen!r}. Give a number from 1 to 999.")
    return int(chosen)


def in_groups(items: Iterable[T], size: Callable[[T], int], most: int, full_bytes: int) -> Iterator[list[T]]:
    group, group_bytes = list[T](), 0
    for item in items:
        group.append(item)
        group_bytes += size(item)
        if len(group) == most or group_bytes >= full_bytes:
            yield group
            group, group_bytes = [], 0
    if group:
        yield group


class _Worker:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", "knotary_extraction.workers.process"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def read(self, group: Sequence[Raw]) -> list[Outcome]:
        """Reads some documents, up to the one that ends the process, if one does."""
        assert self.process.stdin
        assert self.process.stdout
        outcomes: list[Outcome] = []
        try:
            with killed_if_hung(self.process):
                pickle.dump(group, self.process.stdin)
                self.process.stdin.flush()
                while len(outcomes) < len(group):
                    outcomes.append(pickle.load(self.process.stdout))
        except (OSError, EOFError, pickle.UnpicklingError):
            outcomes.append(set_aside(raw := group[len(outcomes)], self._cause_of_end(raw)))
        return outcomes

    def close(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            pass

    def _cause_of_end(self, raw: Raw) -> str:
        status = self.process.wait()
        if status == -signal.SIGPROF:
            return f"reading it takes more than {MAX_CPU_SECONDS} seconds"
        if -status in _CRASHES:
            return "it is damaged in a way that crashes the reader"
        # No fault of the document, so it must not change the graph.
        raise UnavailableError(f"The process that was reading {raw.name} ended with status {status}.")


class Pool:
    """Processes that read documents.

    They start as they are needed, and stay until the pool is closed. It can be used again after that.
    """

    def __init__(self) -> None:
        self._most = worker_count()
        self._threads = ThreadPoolExecutor(self._most)
        self._started: list[_Worker] = []
        self._idle = queue.SimpleQueue[_Worker]()
        self._starting, self._closing = threading.Lock(), False

    def read_all(
        self, documents: Iterable[tuple[T, Raw]], check_cancelled: Callable[[], None]
    ) -> Generator[tuple[T, Outcome], None, None]:
        """Reads documents, and gives their outcomes in the order given, however many workers there are."""
        waiting = deque[tuple[Sequence[T], int, Future[list[Outcome]]]]()

        def oldest() -> Iterator[tuple[T, Outcome]]:
            labels, _, future = waiting.popleft()
            while not wait([future], timeout=0.1).done:
                check_cancelled()
            return zip(labels, future.result(), strict=True)

        try:
            for group in in_groups(documents, lambda one: len(one[1].content), _GROUP_DOCUMENTS, _GROUP_BYTES):
                labels, raws = zip(*group, strict=True)
                waiting.append((labels, sum(len(raw.content) for raw in raws), self._threads.submit(self._read, raws)))
                while len(waiting) > self._most * _GROUPS_PER_WORKER or sum(w[1] for w in waiting) > _MAX_WAITING_BYTES:
                    yield from oldest()
            while waiting:
                yield from oldest()
        except BaseException:
            self.close()  # Or they would go on with documents that nobody wants.
            raise

    def close(self) -> None:
        with self._starting:
            self._closing = True
        for worker in self._started:
            worker.process.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._started:
            worker.close()
        self._threads, self._idle = ThreadPoolExecutor(self._most), queue.SimpleQueue()
        self._started, self._closing = [], False

    def _read(self, group: Sequence[Raw]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        while len(outcomes) < len(group):
            worker = self._idle_worker()
            outcomes += worker.read(group[len(outcomes) :])
            self._idle.put(worker)
        return outcomes

    def _idle_worker(self) -> _Worker:
        with self._starting:
            if self._closing:
                raise CancelledError("Cancelled.")
            while not self._idle.empty():
                if (worker := self._idle.get()).process.poll() is None:
                    return worker
                self._started.remove(worker)
                worker.close()
            self._started.append(worker := _Worker())
            return worker


def read_all(
    documents: Iterable[tuple[T, Raw]], check_cancelled: Callable[[], None] = lambda: None
) -> Generator[tuple[T, Outcome], None, None]:
    with closing(Pool()) as pool:
        yield from pool.read_all(documents, check_cancelled)
