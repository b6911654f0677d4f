"""Which builds keep their states: the latest, some waypoints through history, and a few that readers reopened."""

from contextlib import suppress
from functools import lru_cache

from knotary.errors import DamagedError
from knotary.ledger.client import LedgerClient
from knotary.settings import MAX_KEPT_BUILDS, Settings
from knotary.storage.store import Store
from knotary.v1.record_pb2 import Commit

MAX_REOPENED = 4
_LEAST_SPACING = 8
_REOPENED = "state/reopened"


def waypoints(latest: int, most: int) -> range:
    """At most so many builds, evenly spaced. The spacing only ever doubles, so each was a waypoint from the start."""
    spacing = _LEAST_SPACING
    while latest // spacing > most:
        spacing *= 2
    return range(spacing, latest + 1, spacing)


class Retention:
    def __init__(self, settings: Settings, store: Store, ledger: LedgerClient) -> None:
        self._store, self._ledger = store, ledger
        self._kept, self._waypoints = settings.kept_builds, settings.kept_waypoints
        self._commit_of = lru_cache(MAX_KEPT_BUILDS)(lambda build: ledger.commit_of(build).commit)

    def commits(self) -> tuple[list[Commit], list[Commit]]:
        """Those that keep their tables and their database, and the waypoints, which keep only their tables."""
        kept = [one.commit for one in self._ledger.commits(limit=self._kept)]
        latest = kept[0].build if kept else 0
        kept += [self._commit_of(build) for build in self._reopened() if 0 < build <= latest]
        return kept, [self._commit_of(build) for build in waypoints(latest, self._waypoints)]

    def note_reopened(self, build: int) -> None:
        """Keeps a build until a few others have been reopened, through restarts too."""
        builds = [*(other for other in self._reopened() if other != build), build][-MAX_REOPENED:]
        self._store.put(_REOPENED, " ".join(map(str, builds)).encode())

    def _reopened(self) -> list[int]:
        with suppress(DamagedError, ValueError):
            return list(map(int, self._store.get(_REOPENED).split()))
        return []
