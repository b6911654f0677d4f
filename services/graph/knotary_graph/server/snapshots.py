"""The swap. A request holds one snapshot from start to end, and a database closes when its last holder leaves."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import structlog

from knotary.errors import KnotaryError, NoSnapshotError, NotFoundError, UnavailableError, explain
from knotary.ledger.client import LedgerClient
from knotary.state import load_state
from knotary.store import Store
from knotary.v1.record_pb2 import Commit
from knotary.v1.state_pb2 import State
from knotary_graph.databases import Databases
from knotary_graph.engine import Database, EngineError

# The server itself only looks nodes up. Users' Cypher has its own memory, in the workers.
_BUFFER_BYTES = 256 * 2**20
_RETRY_SECONDS = 1
_START_SECONDS = 60

log = structlog.get_logger()


@dataclass(frozen=True)
class Snapshot:
    number: int
    digest: bytes
    state: State
    path: Path
    database: Database


class Snapshots:
    def __init__(self, store: Store, databases: Databases, ledger: LedgerClient) -> None:
        self._store, self._databases, self._ledger = store, databases, ledger
        self._current: Snapshot | None = None
        self._failure: KnotaryError = NoSnapshotError("There is no graph yet. Run `knotary build`.")
        self._holders = Counter[Database]()
        self._holding, self._advancing = threading.Lock(), threading.Lock()
        self._heard, self._tried = threading.Event(), threading.Event()
        threading.Thread(target=self._follow, name="swap", daemon=True).start()

    @contextmanager
    def reading(self, number: int = 0) -> Iterator[Snapshot]:
        if not self._heard.wait(_START_SECONDS):
            raise UnavailableError("The ledger has not said which snapshot to serve.")
        self._tried.wait()
        with self._holding:
            if (snapshot := self._current) is None:
                raise type(self._failure)(str(self._failure))
            if number not in (0, snapshot.number):
                raise NotFoundError(f"Snapshot {number} is not being served. Snapshot {snapshot.number} is.")
            self._holders[snapshot.database] += 1
        try:
            yield snapshot
        finally:
            self._release(snapshot)

    def advance(self, commit: Commit) -> None:
        """Opens a commit's snapshot, then switches to it. If it cannot be opened, the old one is still served."""
        with self._advancing:
            old = self._current
            if commit.snapshot <= (old.number if old else 0):
                return
            new = self._open(commit, old)
            with self._holding:
                self._holders[new.database] += 1
                self._current = new
            log.info("swapped", snapshot=new.number)
            if old:
                self._release(old)

    def _open(self, commit: Commit, old: Snapshot | None) -> Snapshot:
        state = load_state(self._store, commit)
        path = self._databases.ensure(state)
        try:
            database = old.database if old and old.path == path else Database(path, buffer_bytes=_BUFFER_BYTES)
        except EngineError as error:
            log.warning("the cached database does not open", cause=str(error))
            path.unlink()
            database = Database(self._databases.ensure(state), buffer_bytes=_BUFFER_BYTES)
        return Snapshot(commit.snapshot, commit.digest, state, path, database)

    def _release(self, snapshot: Snapshot) -> None:
        with self._holding:
            self._holders[snapshot.database] -= 1
            if self._holders[snapshot.database]:
                return
            del self._holders[snapshot.database]
        snapshot.database.close()

    def _follow(self) -> None:
        while True:
            try:
                for head in self._ledger.watch_head():
                    self._heard.set()
                    self.advance(head.commit)
                    self._tried.set()
            except Exception as error:
                log.warning("not following the ledger", cause=str(error))
                if self._heard.is_set():
                    self._failure = explain(error)
                    self._tried.set()
                time.sleep(_RETRY_SECONDS)
