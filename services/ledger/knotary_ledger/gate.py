"""Holds appends back while an erasure is made, or while unused chunks are deleted."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from knotary.errors import UnavailableError

# Less than a caller waits for its answer.
_APPEND_SECONDS = 50
_HOLD_SECONDS = 300


class Gate:
    """Any number of appends pass at once, or else one caller holds it shut."""

    def __init__(self) -> None:
        self._changed, self._passing = threading.Condition(), 0
        self.is_held = False

    @contextmanager
    def passing(self) -> Iterator[None]:
        with self._changed:
            if not self._changed.wait_for(lambda: not self.is_held, _APPEND_SECONDS):
                raise UnavailableError("The ledger is erasing, and takes nothing until it has. Try again.")
            self._passing += 1
        try:
            yield
        finally:
            with self._changed:
                self._passing -= 1
                self._changed.notify_all()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Shuts the gate, and waits for the appends that are under way."""
        with self._changed:
            self._wait_until(lambda: not self.is_held)
            self.is_held = True
        try:
            with self._changed:
                self._wait_until(lambda: not self._passing)
            yield
        finally:
            with self._changed:
                self.is_held = False
                self._changed.notify_all()

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        if not self._changed.wait_for(condition, _HOLD_SECONDS):
            raise UnavailableError(f"An append, or another erasure, did not end within {_HOLD_SECONDS} s.")
