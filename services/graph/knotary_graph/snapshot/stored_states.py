"""The states of builds as the store has them. What is done about a lost one differs for a builder and a server."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from knotary.errors import DamagedError, UnavailableError
from knotary.storage.state import load_later_view, load_state, table_name, table_path, tables_in
from knotary.storage.store import Store
from knotary.v1.record_pb2 import Commit
from knotary.v1.state_pb2 import State, View
from knotary.v1.view_pb2 import CommittedView
from knotary_graph.snapshot.checksums import remove
from knotary_graph.snapshot.databases import Databases
from knotary_graph.snapshot.latest_erasure import LatestErasure


class StoredStates(ABC):
    def __init__(self, store: Store, databases: Databases, erasure: LatestErasure) -> None:
        self._store, self._databases, self.erasure = store, databases, erasure
        self._held, self._holding = Counter[bytes](), threading.Lock()
        erasure.listeners.append(lambda _record: databases.loaders.forget())
        self._checked: tuple[Commit, State, list[int]] | None = None

    @abstractmethod
    def recover(self, commit: Commit) -> State:
        """The state, once it and all its tables match their hashes."""

    @abstractmethod
    def make_view(self, commit: Commit, name: str) -> None:
        """Sees to it that the store has one of today's views of an earlier build."""

    def view(self, commit: Commit, state: State, today: CommittedView) -> View:
        """A view of a build's state, as it is defined today. It is made if the build had none that was defined so."""
        if (view := self.stored_view(commit, state, today)) is None:
            self.make_view(commit, today.name)
            if (view := self.stored_view(commit, state, today)) is None:
                raise UnavailableError(f"The view {today.name} has just been changed. Try again.")
        return view

    def stored_view(self, commit: Commit, state: State, today: CommittedView) -> View | None:
        if (own := state.views.get(today.name)) and own.definition == today.definition:
            return own
        with suppress(DamagedError):
            later = load_later_view(self._store, commit, today.definition)
            for table in tables_in(later):
                table_path(self._store, table)
            return later
        return None

    def load(self, commit: Commit) -> State:
        try:
            return self._as_stored(commit)
        except DamagedError:
            return self.recover(commit)

    def database_of(self, commit: Commit, state: State, view: View | None = None) -> Path:
        """The database of a build's state, or of a view of it."""
        database = self._databases.ensure(graph := view.graph if view else state)
        if commit.build and self.erasure.outdates(state):  # The cache may have been emptied while it was loaded.
            for file in self._databases.files_of(graph):
                remove(file)
            raise DamagedError(f"The database of build {commit.build} is from before an erasure.")
        return database

    def let_go(self) -> None:  # noqa: B027
        """Called when a snapshot has been closed, so that a server on its own can delete that one's database."""

    def stored(self, commit: Commit) -> State | None:
        """The state if the store has it, without a look at its tables and without making it again."""
        return next(self._readable([commit]), None)

    @contextmanager
    def held(self, commit: Commit) -> Iterator[None]:
        """Keeps this process from collecting a state, its tables and its database."""
        key = commit.SerializeToString()
        with self._holding:
            self._held[key] += 1
        try:
            yield
        finally:
            with self._holding:
                self._held -= Counter([key])

    def whole(self, commit: Commit) -> State | None:
        """The state, if it and all its tables match their hashes."""
        with suppress(DamagedError):
            state = self._as_stored(commit)
            for table in tables_in(state):
                table_path(self._store, table)
            return state
        return None

    def checked(self, commit: Commit) -> State:
        """A sound state for readers. They hash each table that they use, so this hashes all only if one was touched."""
        if (last := self._checked) and last[0] == commit and not self.erasure.outdates(last[1]):
            with suppress(DamagedError, OSError):
                if last[2] == self._stamps_of(last[1]):
                    return last[1]
        state = self.recover(commit)
        self._checked = commit, state, self._stamps_of(state)
        return state

    def doubt(self) -> None:
        """Makes the next `checked` hash every table."""
        self._checked = None

    def _as_stored(self, commit: Commit) -> State:
        """A state from before the latest erasure counts as missing, so it is worked out again."""
        erasure = self.erasure.record  # First, since that waits while states are being discarded.
        if (state := load_state(self._store, commit)).erasure < erasure and commit.build:
            raise DamagedError(f"The stored state of build {commit.build} is from before an erasure.")
        return state

    def _stamps_of(self, state: State) -> list[int]:
        return [self._store.local(table_name(table.sha256)).stat().st_mtime_ns for table in tables_in(state)]

    def _views_of(self, commits: Sequence[Commit]) -> list[View]:
        """The stored views of some builds, as the latest of those defines them."""
        standing = max(commits, key=lambda commit: commit.build, default=Commit()).views
        return [
            view
            for commit in (commits if standing else ())
            for state in self._readable([commit])
            for today in standing
            if (view := self.stored_view(commit, state, today))
        ]

    def _readable(self, commits: Iterable[Commit]) -> Iterator[State]:
        for commit in commits:
            with suppress(DamagedError):
                yield self._as_stored(commit)
