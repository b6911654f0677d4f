"""Hands out loaders, and keeps one that has done only small work: starting another would take longer than that."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from knotary.settings import Settings
from knotary_graph.snapshot import engine
from knotary_graph.snapshot.loader_process import Loader

_IDLE_SECONDS = 60


class Loaders:
    def __init__(self, settings: Settings, scratch: Path) -> None:
        self._settings, self._scratch = settings, scratch
        self._lock = threading.RLock()
        self._spare: tuple[Loader, threading.Timer] | None = None
        self._erasures = 0

    def new(self, engine_name: str = engine.NAME) -> Loader:
        return Loader(self._settings, self._scratch, engine_name)

    @contextmanager
    def lent(self) -> Iterator[Loader]:
        with self._lock:
            loader, erasures = self._take_spare() or self.new(), self._erasures
        try:
            yield loader
        finally:
            with self._lock:
                if self._spare or erasures != self._erasures or not loader.is_worth_keeping():
                    loader.close()
                else:
                    self._spare = loader, (timer := threading.Timer(_IDLE_SECONDS, self._end_spare))
                    timer.daemon = True
                    timer.start()

    def forget(self) -> None:
        """Sees to it that no loader stays, since its memory may hold what has been erased."""
        with self._lock:
            self._erasures += 1
            self._end_spare()

    def _end_spare(self) -> None:
        if loader := self._take_spare():
            loader.close()

    def _take_spare(self) -> Loader | None:
        with self._lock:
            if not self._spare:
                return None
            (loader, timer), self._spare = self._spare, None
        timer.cancel()
        return loader
