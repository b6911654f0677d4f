"""Bounds the calls that hold one of the server's threads for long, so that they cannot starve the others."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from knotary.errors import CancelledError, LimitError

_MAX_WAITING = 32
_POLL_SECONDS = 0.05


class Slots:
    def __init__(self, what: str, count: int, wait_seconds: float = 0) -> None:
        self._busy = f"{count} {what} are already running. Try again later."
        self._wait_seconds = wait_seconds
        self._running, self._admitted = threading.Semaphore(count), threading.Semaphore(count + _MAX_WAITING)

    @contextmanager
    def taken(self, wanted: Callable[[], bool]) -> Iterator[None]:
        if not self._admitted.acquire(blocking=False):
            raise LimitError(self._busy)
        try:
            deadline = time.monotonic() + self._wait_seconds
            while not self._running.acquire(timeout=_POLL_SECONDS):
                if not wanted():
                    raise CancelledError("Cancelled.")
                if time.monotonic() > deadline:
                    raise LimitError(self._busy)
            try:
                yield
            finally:
                self._running.release()
        finally:
            self._admitted.release()
