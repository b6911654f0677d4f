"""Finds the commit that a read means: by its snapshot, by a time, or by its pin."""

from bisect import bisect_right
from collections.abc import Callable
from datetime import UTC, date, datetime, time

import grpc

from knotary.errors import BadRequestError, NoSnapshotError, NotFoundError, NotKeptError, UnavailableError, quoted
from knotary.runtime.rpc.channel import calling
from knotary.v1.build_pb2 import ReopenBuildRequest
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary.v1.ledger_pb2 import Committed
from knotary.v1.record_pb2 import Commit
from knotary.values.messages import as_utc
from knotary_graph.snapshot.ledger_reader import LedgerReader
from knotary_graph.snapshot.stored_states import StoredStates

_QUEUEING_SECONDS = 30


def moment_of(as_of: str) -> datetime:
    """Reads a time. A date alone means its end, and both are in UTC unless they say otherwise."""
    try:
        try:
            return datetime.combine(date.fromisoformat(as_of), time.max, UTC)
        except ValueError:
            return as_utc(datetime.fromisoformat(as_of))
    except (ValueError, OverflowError):
        raise BadRequestError(f"{quoted(as_of)} is not a time such as 2026-04-03 or 2026-04-03T14:05:00Z.") from None


class Timeline:
    def __init__(self, ledger: LedgerReader, states: StoredStates, builder: grpc.Channel, kept_builds: int) -> None:
        self._ledger, self._states, self._kept = ledger, states, kept_builds
        self._builder = BuildServiceStub(builder)

    def kept(self) -> list[Commit]:
        """The commits of the last few builds, latest first."""
        return [one.commit for one in self._ledger.commits(limit=self._kept)]

    def readable_snapshot(self, number: int) -> Commit:
        """A commit whose state has that snapshot, or the latest for 0. Raises NotKeptError until it can be read."""
        kept = self.kept()
        if not kept or not kept[0].snapshot:
            raise NoSnapshotError("There is no graph yet. Run `knotary build`.")
        if commit := next((one for one in kept if number in (0, one.snapshot)), None):
            return commit
        if number > kept[0].build or (own := self._ledger.commit_of(number).commit).snapshot != number:
            raise NotFoundError(f"There is no snapshot {number}. `knotary snapshots` lists them.")
        return self._at_hand(own)

    def readable_build(self, number: int) -> Commit:
        """A build's commit, or the latest for 0. Raises NotKeptError until it can be read."""
        if not (kept := self.kept()):
            raise NotFoundError("There is no build yet. Run `knotary build`.")
        commit = next((one for one in kept if number in (0, one.build)), None)
        return commit or self._at_hand(self._ledger.commit_of(number).commit)

    def as_of(self, written: str) -> Commit:
        """The commit that was the latest at a time; an empty one if there had been none."""
        moment = moment_of(written)

        def is_later(one: Committed) -> bool:
            if not one.HasField("envelope"):
                raise UnavailableError("The ledger does not answer, and only it knows when that build was made.")
            return one.envelope.time.ToDatetime(UTC) > moment

        return self._last_before(is_later)

    def of_pin(self, pin: int) -> Commit:
        return self._last_before(lambda one: one.commit.pin > pin)

    def _last_before(self, is_later: Callable[[Committed], bool]) -> Commit:
        builds = range(1, self._ledger.latest().build + 1)
        last = bisect_right(builds, False, key=lambda build: is_later(self._ledger.commit_of(build)))
        return self._ledger.commit_of(last).commit if last else Commit()

    def _at_hand(self, commit: Commit) -> Commit:
        """The commit, if the store has its state. Otherwise the builder is asked to work that out."""
        if self._states.stored(commit) is not None:
            return commit
        with calling("builder"):
            job = self._builder.ReopenBuild(ReopenBuildRequest(build=commit.build), timeout=_QUEUEING_SECONDS).job
        raise NotKeptError(
            f"Snapshot {commit.build} is no longer kept, so the job {job.id} is working it out. It can be read when"
            " that has ended, and what is served does not change."
        )
