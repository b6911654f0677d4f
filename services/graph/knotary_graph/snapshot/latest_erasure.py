"""The latest erasure that this process knows of. All that was derived before it is discarded, and worked out again."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from knotary.storage import durable
from knotary.v1.state_pb2 import State


class LatestErasure:
    def __init__(self, cache: Path) -> None:
        self._cache, self._note = cache, cache / "erasure"
        self._lock, self._record = threading.RLock(), 0
        # Set while an erasure may be in the ledger that this process has not heard of. It asks the ledger.
        self._ask: Callable[[], int] | None = None
        # Each is told of a later erasure, before anything is derived from the records as that left them.
        self.listeners: list[Callable[[int], None]] = []

    @property
    def record(self) -> int:
        """Its index; 0 if there is none. This waits while one is being appended, or the cache is being emptied."""
        with self._lock:
            if self._ask:
                self.learn(self._ask())
                self._ask = None
            return self._record

    def outdates(self, state: State) -> bool:
        return state.erasure < self.record

    def learn(self, record: int) -> None:
        if record <= self._record:
            return
        with self._lock:
            if record > self._record:
                for listener in self.listeners:
                    listener(record)
                self._empty_cache(record)
                self._record = record

    @contextmanager
    def awaited(self, ask: Callable[[], int]) -> Iterator[None]:
        """Inside, an erasure is appended. Readers wait, and should its answer be lost, they first ask the ledger."""
        with self._lock:
            self._ask = ask
            yield

    def _empty_cache(self, record: int) -> None:
        """Deletes every folder in the cache, once for each erasure. Its loose files hold only envelopes and commits."""
        if self._note.is_file() and self._note.read_bytes() == b"%d" % record:
            return
        for folder in [path for path in self._cache.glob("*") if path.is_dir()]:
            with suppress(FileNotFoundError):  # Another process may be at it too.
                shutil.rmtree(folder)
        durable.write(self._note, b"%d" % record, replace=True)
