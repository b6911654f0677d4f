"""The states of builds: made again from the ledger when they are missing, and deleted when nothing keeps them."""

import threading
import time
from collections.abc import Iterable

import structlog

from knotary.errors import DamagedError, NotFoundError
from knotary.ledger.client import LedgerClient
from knotary.runtime.lease import check_lease
from knotary.runtime.process import Process
from knotary.storage.state import (
    STATES,
    TABLES,
    later_view_name,
    save_later_view,
    save_replayed_state,
    state_names,
    table_name,
    tables_in,
)
from knotary.v1.build_pb2 import Job
from knotary.v1.record_pb2 import Commit, Pin
from knotary.v1.state_pb2 import State, WorkedOut
from knotary_graph.builder.retention import Retention
from knotary_graph.builder.running_job import RunningJob
from knotary_graph.builder.steps import Steps, makes_snapshot
from knotary_graph.builder.view_definitions import recorded_definitions
from knotary_graph.builder.views import Views
from knotary_graph.snapshot.databases import Databases
from knotary_graph.snapshot.latest_erasure import LatestErasure
from knotary_graph.snapshot.stored_states import StoredStates
from knotary_graph.snapshot.worked_out import digest_now, why_unchecked, worked_out_note

log = structlog.get_logger()


class States(StoredStates):
    def __init__(self, process: Process, ledger: LedgerClient, databases: Databases, erasure: LatestErasure) -> None:
        super().__init__(process.store, databases, erasure)
        self.ledger, self.steps = ledger, Steps(process)
        self.views = Views(self.steps, process.store)
        self.retention = Retention(process.settings, process.store, ledger)
        # Held by whatever writes tables that no commit names yet, or deletes such tables.
        self.working = threading.RLock()
        self.erasure.listeners.append(self._discard)

    def load(self, commit: Commit, job: RunningJob | None = None) -> State:
        try:
            return self._as_stored(commit)
        except DamagedError:
            return self.recover(commit, job)

    def whole(self, commit: Commit) -> State | None:
        """The state, if it is sound. Tables that the bucket has lost are put back from this machine's copies."""
        state = super().whole(commit)
        for table in tables_in(state or State()):
            self._store.mend_from_copy(table_name(table.sha256), table.sha256)
        return state

    def recover(self, commit: Commit, job: RunningJob | None = None) -> State:
        """Replays the builds that led to a commit, from the latest whose state is whole."""
        if (state := self.whole(commit)) is not None:
            return state
        with self.working:
            self.erasure.learn(self.ledger.head().erasure)
            chain, earlier = [], commit
            while (state := self.whole(earlier)) is None:
                pin = Pin.FromString(self.ledger.content(earlier.pin))
                chain.append((earlier, pin))
                before = pin.restores or earlier.parent
                earlier = Commit.FromString(self.ledger.content(before)) if before else Commit()
            if chain:
                log.warning("replaying builds whose states are missing", builds=len(chain))
            for replayed, pin in reversed(chain):
                state = self.replay(job or RunningJob(Job()), replayed, pin, state)
            if chain and (note := worked_out_note(commit, state)):
                log.warning("builds were worked out", cause=note)
            return state

    def replay(self, job: RunningJob, commit: Commit, pin: Pin, start: State) -> State:
        """Makes one build's state again. It must give its recorded digest, unless it can only be worked out."""
        from knotary_graph.snapshot.digest import digest_of  # Arrow is slow to import, and a reader has no use for it.

        job.restart_steps()
        reason = why_unchecked(commit, erasure := self.erasure.record)
        state = self.steps.derive(job, self.ledger.envelope(commit.pin), pin, start, working_out=bool(reason))
        state.erasure = erasure
        digest = (
            digest_of(self._store, state, job.check_cancelled) if makes_snapshot(pin) else digest_now(commit, start)
        )
        definitions = recorded_definitions(self.ledger, commit)
        self.views.make(job, state, definitions, new_graph=makes_snapshot(pin), lenient=True)
        if reason:
            set_aside = start.worked_out.set_aside + sum(one.rejected for one in state.imports)
            state.worked_out.CopyFrom(WorkedOut(build=commit.build, reason=reason, digest=digest, set_aside=set_aside))
        elif digest != commit.digest:
            raise DamagedError(
                f"Build {commit.build} replays to the digest {digest.hex()}, but the ledger records"
                f" {commit.digest.hex()}. That graph is not served."
            )
        elif differing := [one.name for one in commit.views if state.views[one.name].digest != one.digest]:
            raise DamagedError(
                f"The view {differing[0]} of build {commit.build} does not replay to its recorded digest."
            )
        save_replayed_state(self._store, commit, state)
        self.collect(also=[state])
        return state

    def make_view(self, commit: Commit, name: str) -> None:
        with self.working, self.held(commit):
            latest, state = self.ledger.head().commit, self.recover(commit)
            if not (today := next((one for one in latest.views if one.name == name), None)):
                raise NotFoundError(f"The latest build has no view {name}.")
            if self.stored_view(commit, state, today) is None:
                definitions = [one for one in recorded_definitions(self.ledger, latest) if one.name == name]
                self.views.make(RunningJob(Job()), state, definitions, new_graph=True, lenient=True)
                save_later_view(self._store, commit, state.views[name])

    def _discard(self, erasure: int) -> None:
        check_lease()
        self._store.discard_derived(erasure)

    def collect(self, also: Iterable[State] = ()) -> None:
        """Deletes what no kept build and no reader needs.

        The files are listed before the commits, and each is deleted only if it is still as listed and the lease still
        holds. A builder that is paused in between can thus delete one file too many, which is then replayed.
        """
        with self.working:
            now, stored = time.time(), self._store.versions(STATES) | self._store.versions(TABLES)
            commits, waypoints = self.retention.commits()
            at_waypoints = list(self._readable(waypoints))
            with self._holding:
                commits += map(Commit.FromString, self._held)
                views = self._views_of(commits)
                states = [*also, *self._readable(commits), *(view.graph for view in views)]
                names = {name for commit in (*commits, *waypoints) for name in state_names(commit)}
                names |= {
                    table_name(table.sha256) for one in (*states, *at_waypoints, *views) for table in tables_in(one)
                }
                names |= {later_view_name(commit, view.definition) for commit in commits for view in views}
                for name in stored.keys() - names:
                    check_lease()
                    self._store.delete(name, stored[name])
                self._databases.keep_only({self._databases.path_of(state) for state in states}, now)
