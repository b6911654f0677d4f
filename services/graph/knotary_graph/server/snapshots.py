"""The swap. A request holds one snapshot from start to end, and its files are let go when its last holder leaves."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import structlog

from knotary.errors import BehindError, DamagedError
from knotary.runtime.lease import stand_down
from knotary.settings import Settings
from knotary.v1.record_pb2 import Commit
from knotary.v1.state_pb2 import State, View
from knotary.v1.view_pb2 import CommittedView
from knotary_graph.server.timeline import Timeline
from knotary_graph.snapshot.checksums import remove
from knotary_graph.snapshot.databases import Databases
from knotary_graph.snapshot.index.graph import Graph
from knotary_graph.snapshot.index.names import Names
from knotary_graph.snapshot.ledger_reader import LedgerReader
from knotary_graph.snapshot.stored_states import StoredStates
from knotary_graph.snapshot.text.passages import Passages

_RETRY_SECONDS = 1
_OLDER_OPEN = 3
_CATCH_UP_SECONDS = 10
_OPENING_SECONDS = 5

log = structlog.get_logger()


@dataclass(frozen=True, eq=False)
class Snapshot:
    commit: Commit
    state: State
    path: Path
    graph: Graph
    names: Names
    # None if it has no documents.
    passages: Passages | None
    # Closed when the last holder leaves.
    resources: ExitStack
    # Set if this is a view of a snapshot. All of the above but `commit` and `state` are then the view's.
    view: View | None
    defined: CommittedView | None
    # Its views that are open, by definition. They close with it.
    views: dict[str, "Snapshot"] = field(default_factory=dict)
    opening_views: threading.Lock = field(default_factory=threading.Lock)

    @property
    def number(self) -> int:
        return self.commit.snapshot


def _opened(databases: Databases, state: State) -> tuple[Graph, Names, Passages | None]:
    """Opens the index. Only workers open the database: the loader has tried it, and its checksum guards it."""
    files = databases.files_of(state)
    graph = Graph(files.arrays, state)
    passages = Passages(files.text, graph.documents) if graph.documents and graph.documents.count else None
    return graph, Names(files.names), passages


class Snapshots:
    def __init__(
        self, settings: Settings, states: StoredStates, databases: Databases, ledger: LedgerReader, timeline: Timeline
    ) -> None:
        self._states, self._databases, self._ledger, self._timeline = states, databases, ledger, timeline
        self._lasting = not settings.transient
        self._current: Snapshot | None = None
        # The latest commit whose snapshot is the current one.
        self._served = Commit()
        self._switching = threading.Lock()
        # Earlier snapshots that are open, least recently opened first.
        self._older: dict[int, Snapshot] = {}
        self._holders = Counter[Snapshot]()
        self._holding = threading.Lock()
        self._swapped = threading.Condition(self._holding)
        if self._lasting:
            threading.Thread(target=self._follow, name="swap", daemon=True).start()

    @contextmanager
    def opened(self, number: int = 0) -> Iterator[Snapshot]:
        """Holds the snapshot being served, or an earlier one, with its index open."""
        self.begin()
        snapshot = self._hold(number) or self._open_older(number)
        try:
            yield snapshot
        finally:
            self._release(snapshot)

    def view_of(self, snapshot: Snapshot, today: CommittedView) -> Snapshot:
        """A view of a snapshot that the caller holds, as it is defined today."""
        if today.definition not in snapshot.views:
            with snapshot.opening_views:
                if today.definition not in snapshot.views:
                    # A later build that made no snapshot may have defined the view, and so have its tables.
                    same = [one for one in (snapshot.commit, self._served) if one.snapshot == snapshot.number]
                    view = self._open(max(same, key=lambda commit: commit.build), today)
                    snapshot.resources.enter_context(view.resources)
                    snapshot.views[today.definition] = view
        return snapshot.views[today.definition]

    def latest(self) -> Commit:
        """The latest commit that this server has got to. Its views are those that govern every snapshot."""
        with self._holding:
            served = self._served
        return served if served.build else self._ledger.latest()

    def served_databases(self) -> list[Path]:
        return [one.path for one in (current, *current.views.copy().values())] if (current := self._current) else []

    def commit_of(self, number: int) -> Commit:
        """The commit of a snapshot that can be read; for 0, of the one being served."""
        if (served := self._served).snapshot and number in (0, served.snapshot):
            return served
        return self._timeline.readable_snapshot(number)

    def database_of(self, snapshot: Snapshot) -> Path:
        """The file of a snapshot's database. It is made again if the cache was deleted under the server."""
        if snapshot.path.exists():
            return snapshot.path
        return self._state_and_database(snapshot.commit, snapshot.defined)[2]

    def await_swap(self, after: int, seconds: float) -> bool:
        """Whether a later snapshot than `after` came to be served within the time."""
        self.begin()
        with self._swapped:
            return bool(self._swapped.wait_for(lambda: self._current and self._current.number > after, seconds))

    def require_build(self, build: int) -> None:
        """Waits a little for this server to get to a build, or raises BehindError."""
        self.begin()
        self.await_build(build, _CATCH_UP_SECONDS if self._lasting else 0)

    def await_build(self, build: int, seconds: float, wanted: Callable[[], bool] = lambda: True) -> None:
        deadline = time.monotonic() + seconds
        with self._swapped:
            while self._served.build < build:
                if time.monotonic() >= deadline or not wanted():
                    raise BehindError(f"This server is at build {self._served.build}, and has not got to {build}.")
                self._swapped.wait(0.2)

    def advance(self, commit: Commit) -> None:
        """Serves a new commit. Services that one command started for itself open none until they are asked to read."""
        if self._lasting or self._current:
            self._switch(commit)
        else:
            self._ledger.remember(commit)

    def begin(self) -> None:
        """Opens the latest snapshot, unless one is being served."""
        if self._current is None:
            self._switch(self._ledger.latest())

    def _switch(self, commit: Commit) -> None:
        """Opens a commit's snapshot, then switches to it. If it cannot be opened, the old one is still served."""
        # The builder and the follower both come here, and one of them is enough. Yet neither may wait for ever: to
        # replay a lost state, the follower needs the builder to be done.
        alone = self._switching.acquire(timeout=_OPENING_SECONDS)
        try:
            if commit.build > self._served.build:
                new = self._open_with_views(commit) if commit.snapshot > self._served.snapshot else None
                self._ledger.remember(commit)
                self._replace(commit, new)
        finally:
            if alone:
                self._switching.release()

    def _replace(self, commit: Commit, new: Snapshot | None) -> None:
        leaving = []
        with self._swapped:
            if new:
                self._holders[new] += 1
                leaving = [new]
            if new and commit.snapshot > self._served.snapshot:
                leaving = [one for one in (self._current, *self._older.values()) if one]
                self._current, self._older = new, {}
                log.info("swapped", snapshot=new.number, built_at=new.state.time.ToSeconds())
            self._served = max(self._served, commit, key=lambda one: one.build)
            self._swapped.notify_all()
        for snapshot in leaving:
            self._release(snapshot)
        if new:
            self._states.let_go()

    def _hold(self, number: int) -> Snapshot | None:
        """Holds a snapshot that is open. One that was opened before the latest erasure is never read again."""
        erasure = self._states.erasure.record
        with self._holding:
            number = number or self._served.snapshot
            for snapshot in (self._current, self._older.get(number)):
                if snapshot and snapshot.number == number and snapshot.state.erasure >= erasure:
                    self._holders[snapshot] += 1
                    return snapshot
        return None

    def _open_older(self, number: int) -> Snapshot:
        snapshot, leaving = self._open(self.commit_of(number)), []
        with self._holding:
            self._holders[snapshot] += 1
            if snapshot.number not in self._older:
                self._holders[snapshot] += 1
                self._older[snapshot.number] = snapshot
                leaving = [self._older.pop(old) for old in list(self._older)[:-_OLDER_OPEN]]
        for old in leaving:
            self._release(old)
            self._states.let_go()
        return snapshot

    def _state_and_database(self, commit: Commit, today: CommittedView | None) -> tuple[State, View | None, Path]:
        def with_database(state: State) -> tuple[State, View | None, Path]:
            view = self._states.view(commit, state, today) if today else None
            return state, view, self._states.database_of(commit, state, view)

        state = self._states.load(commit)
        try:
            return with_database(state)
        except DamagedError:
            return with_database(self._states.recover(commit))

    def _open_with_views(self, commit: Commit) -> Snapshot:
        """Opens a snapshot that is to be served, so that its views swap with it. A command opens only what it reads."""
        snapshot = self._open(commit)
        with ExitStack() as on_failure:
            on_failure.callback(snapshot.resources.close)
            for today in commit.views if self._lasting else ():
                self.view_of(snapshot, today)
            on_failure.pop_all()
        return snapshot

    def _open(self, commit: Commit, today: CommittedView | None = None) -> Snapshot:
        with ExitStack() as resources:
            resources.enter_context(self._states.held(commit))
            state, view, path = self._state_and_database(commit, today)
            try:
                graph, names, passages = _opened(self._databases, view.graph if view else state)
            except DamagedError as error:
                log.warning("the cached index does not open", cause=str(error))
                for file in self._databases.files_of(view.graph if view else state):
                    remove(file)
                state, view, path = self._state_and_database(commit, today)
                graph, names, passages = _opened(self._databases, view.graph if view else state)
            resources.callback(names.close)
            return Snapshot(commit, state, path, graph, names, passages, resources.pop_all(), view, today)

    def _release(self, snapshot: Snapshot) -> None:
        with self._holding:
            self._holders[snapshot] -= 1
            if self._holders[snapshot]:
                return
            del self._holders[snapshot]
        snapshot.resources.close()

    def _require_on_the_ledger(self, served: Commit) -> None:
        """Stops this process if the ledger lacks what it serves, as after a restore from an earlier copy."""
        head = self._ledger.head()
        if not head.damage and head.commit.build <= served.build and head.commit != served:
            self._ledger.forget()
            stand_down(f"the ledger does not have build {served.build}, which it served")

    def _follow(self) -> None:
        while True:
            try:
                for head in self._ledger.watch_head():
                    self._ledger.heard()
                    if head.commit.build <= self._served.build and head.commit != self._served:
                        self._require_on_the_ledger(self._served)
                    self._switch(head.commit)
            except Exception as error:
                log.warning("not following the ledger", cause=str(error))
                time.sleep(_RETRY_SECONDS)
