"""The one way in for reads.

Every read gets its data from a `Reading`, which knows who is asking and which snapshot they asked for: its tables
through DuckDB, the ledger's envelopes, and in a `GraphReading` also the index and the engine's database. No read opens
the store, the cache or the ledger by itself, so what a caller may see is decided here and nowhere else.

For a caller who is held to a view, the state, the index and the database are the view's. So no read need know of views.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

import grpc

from knotary.errors import (
    BadRequestError,
    CancelledError,
    DamagedError,
    LimitError,
    NotFoundError,
    WrongRoleError,
    quoted,
)
from knotary.ledger.bundles import bundle_of
from knotary.runtime.process import Process
from knotary.runtime.rpc.channel import calling
from knotary.runtime.rpc.server import current_caller, token_of
from knotary.v1.ledger_pb2 import Committed, ReadDecisionsResponse
from knotary.v1.record_pb2 import Commit, Envelope
from knotary.v1.staging_pb2 import ReadLinesRequest, ReadLinesResponse
from knotary.v1.staging_pb2_grpc import StagingServiceStub
from knotary.v1.state_pb2 import State, View
from knotary.v1.view_pb2 import CommittedView
from knotary_graph.server.snapshots import Snapshot, Snapshots
from knotary_graph.server.timeline import Timeline
from knotary_graph.snapshot.databases import Databases
from knotary_graph.snapshot.ledger_reader import LedgerReader
from knotary_graph.snapshot.stored_states import StoredStates
from knotary_graph.snapshot.worked_out import digest_now, worked_out_note

if TYPE_CHECKING:
    from knotary.tables.workbench import Workbench

_TYPED_SECONDS, _RECORD_SECONDS = 30, 120
# The whole note counts what was set aside, and compares the whole graph's digests.
_VIEW_WORKED_OUT = "This snapshot was worked out under today's rules, not checked."


class ReadRequest(Protocol):
    snapshot: int
    as_of: str
    min_build: int


class Reply(Protocol):
    snapshot: int
    worked_out: str


R = TypeVar("R", bound=Reply)


class Choice(NamedTuple):
    """Which snapshot a request asks for. With nothing set, it is the one being served."""

    snapshot: int = 0
    as_of: str = ""
    min_build: int = 0

    @classmethod
    def of(cls, request: ReadRequest) -> "Choice":
        return cls(request.snapshot, request.as_of, request.min_build)


@dataclass(frozen=True)
class Readings:
    """Opens a reading for each call. It holds one state from start to end, whatever is built meanwhile."""

    process: Process
    ledger: LedgerReader
    states: StoredStates
    databases: Databases
    snapshots: Snapshots
    timeline: Timeline

    @contextmanager
    def graph(self, choice: Choice, context: grpc.ServicerContext) -> Iterator["GraphReading"]:
        with self.snapshots.opened(self._snapshot_of(choice)) as snapshot:
            today = self.callers_view(snapshot.commit)
            yield GraphReading(self, context, self.snapshots.view_of(snapshot, today) if today else snapshot)

    def tables(self, choice: Choice, context: grpc.ServicerContext) -> AbstractContextManager["Reading"]:
        """A snapshot's tables alone, which spares an earlier one the loading of its database."""
        return self._reading(self.snapshots.commit_of(self._snapshot_of(choice)), context)

    def staging(self, choice: Choice, context: grpc.ServicerContext) -> AbstractContextManager["Reading"]:
        """The tables of a build, the latest by default, whether or not it made a snapshot."""
        build = self._commit_at(choice).build if choice.as_of else choice.snapshot
        return self._reading(self.timeline.readable_build(build), context)

    def lines_of_record(self, request: ReadLinesRequest, context: grpc.ServicerContext) -> ReadLinesResponse:
        """Has staging read a record. It gets the caller's own token, so only an admin is answered."""
        with self.process.channel("staging") as channel, calling("staging"):
            return StagingServiceStub(channel).ReadLines(request, metadata=token_of(context), timeout=_RECORD_SECONDS)

    def callers_view(self, reached: Commit) -> CommittedView | None:
        """The view that the caller is held to, as it is defined today; None if it reads everything."""
        if not (name := current_caller.get().view):
            return None
        # A read may have reached a commit that this server does not serve yet.
        latest = max(self.snapshots.latest(), reached, key=lambda commit: commit.build)
        if today := next((one for one in latest.views if one.name == name), None):
            return today
        raise NotFoundError(f"The latest build has no view {quoted(name)}.")

    def _snapshot_of(self, choice: Choice) -> int:
        if choice.as_of:
            return self._commit_at(choice, with_graph=True).snapshot
        if choice.min_build:
            _require_one(choice)
            self.snapshots.require_build(choice.min_build)
        return choice.snapshot

    def _commit_at(self, choice: Choice, *, with_graph: bool = False) -> Commit:
        _require_one(choice)
        commit = self.timeline.as_of(choice.as_of)
        if not (commit.snapshot if with_graph else commit.build):
            raise NotFoundError(f"Nothing had been built by {quoted(choice.as_of)}. `knotary snapshots` has the times.")
        return commit

    @contextmanager
    def _reading(self, commit: Commit, context: grpc.ServicerContext) -> Iterator["Reading"]:
        with self.states.held(commit):
            try:
                state, today = self.states.checked(commit), self.callers_view(commit)
                yield Reading(self, context, commit, state, today and self.states.view(commit, state, today))
            except DamagedError:
                self.states.doubt()
                raise


def _require_one(choice: Choice) -> None:
    ways = [way for way, given in zip(("a snapshot", "a time", "a least build"), choice, strict=True) if given]
    if len(ways) > 1:
        raise BadRequestError(f"Name {ways[0]} or {ways[1]}, not both.")


class Reading:
    """One caller's read of one build's tables."""

    def __init__(
        self, readings: Readings, context: grpc.ServicerContext, commit: Commit, state: State, view: View | None
    ) -> None:
        self.caller, self.state, self.view = current_caller.get(), view.graph if view else state, view
        self._is_worked_out = state.HasField("worked_out")
        self.number, self.build = commit.snapshot, commit.build
        self._readings, self._context, self._commit = readings, context, commit
        self._deadline = time.monotonic() + _TYPED_SECONDS

    @property
    def digest(self) -> bytes:
        return self.view.digest if self.view else digest_now(self._commit, self.state)

    @property
    def worked_out(self) -> str | None:
        """What to tell the caller if the state was worked out, and not checked."""
        if self.view:
            return _VIEW_WORKED_OUT if self._is_worked_out else None
        return worked_out_note(self._commit, self.state) or None

    def stamped(self, reply: R) -> R:
        """The reply, now naming the snapshot that it came from, and saying if that was worked out."""
        reply.snapshot = self.number
        if note := self.worked_out:
            reply.worked_out = note
        return reply

    def check(self) -> None:
        """Raises if the caller has gone, or the read has taken too long. Long loops call it."""
        if not self._context.is_active():
            raise CancelledError("Cancelled.")
        if time.monotonic() > self._deadline:
            raise LimitError(f"The call ran for more than {_TYPED_SECONDS} s.")

    def envelope(self, record: int) -> Envelope:
        """A record's envelope. A view has no hash of a file, against which a guess at the rest could be tested."""
        whole = self._readings.ledger.envelope(record)
        if self.view and not self.view.proofs:
            return Envelope(index=whole.index, time=whole.time, kind=whole.kind, source=whole.source, path=whole.path)
        return whole

    def proof(self, records: Iterable[int]) -> bytes:
        """A bundle that proves some records, which the reply must already cite."""
        if self.view and not self.view.proofs:
            raise WrongRoleError(
                "A proof has the hashes and sizes of whole files, so a view gives one only if it has `proofs: true`."
            )
        return bundle_of(self._readings.ledger, records)

    def decisions(self, first: int) -> Iterator[ReadDecisionsResponse]:
        """The decisions that stand in the ledger now, from a record on, whether or not a build has taken them."""
        return self._readings.ledger.decisions(first)

    @contextmanager
    def bench(self) -> Iterator["Workbench"]:
        """A DuckDB session for the state's tables, which stops when the caller goes."""
        from knotary.tables.workbench import Workbench  # DuckDB is slow to import, and most reads use the index.

        with Workbench.opened(self._readings.process.store, self._readings.process.scratch) as bench:
            self._context.add_callback(bench.cancel)
            yield bench

    def database_for(self, engine: str) -> AbstractContextManager[Path]:
        """The graph as a fresh database of either engine, made for this read alone."""
        return self._readings.databases.made_by(engine, self.state, lambda one: self._context.add_callback(one.kill))

    def of_snapshot(self, number: int) -> AbstractContextManager["Reading"]:
        """The same caller's read of another snapshot."""
        return self._readings.tables(Choice(number), self._context)

    def kept_before(self) -> Iterator["Reading"]:
        """The same caller's reads of the kept snapshots before this one, latest first, for as long as none is lost."""
        earlier = {one.snapshot: one for one in self._readings.timeline.kept() if 0 < one.snapshot < self.number}
        states, today = self._readings.states, self._readings.callers_view(self._commit)
        for commit in earlier.values():
            if (state := states.stored(commit)) is None:
                return
            view = today and states.stored_view(commit, state, today)
            if today and not view:
                return
            yield Reading(self._readings, self._context, commit, state, view)

    def committed(self, build: int) -> Committed:
        return self._readings.ledger.commit_of(build)

    def build_of_pin(self, pin: int) -> int:
        return self._readings.timeline.of_pin(pin).build


class GraphReading(Reading):
    """A read that also has the snapshot's index, as `graph`, `names` and `passages`, and its database."""

    def __init__(self, readings: Readings, context: grpc.ServicerContext, snapshot: Snapshot) -> None:
        super().__init__(readings, context, snapshot.commit, snapshot.state, snapshot.view)
        self.graph, self.names, self._snapshot = snapshot.graph, snapshot.names, snapshot
        self.passages = snapshot.passages

    def database(self) -> Path:
        return self._readings.snapshots.database_of(self._snapshot)
