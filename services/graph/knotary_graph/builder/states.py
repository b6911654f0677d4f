"""The states of builds: kept for the last few, replayed from the ledger when lost, and collected when old."""

import itertools
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack

import structlog

from knotary.errors import DamagedError
from knotary.ledger.client import LedgerClient
from knotary.pipeline.rules import RULES_VERSION
from knotary.runtime.lease import check_lease
from knotary.runtime.process import Process
from knotary.storage.state import (
    STATES,
    TABLES,
    load_state,
    save_replayed_state,
    state_names,
    table_name,
    tables_in,
)
from knotary.v1.build_pb2 import Job
from knotary.v1.ledger_pb2 import Committed
from knotary.v1.record_pb2 import Commit, Pin
from knotary.v1.state_pb2 import State
from knotary_graph.builder.archived_states import archive_state, unarchive_state
from knotary_graph.builder.running import Running
from knotary_graph.builder.steps import Steps, makes_snapshot
from knotary_graph.snapshot.databases import Databases
from knotary_graph.snapshot.stored_states import StoredStates

log = structlog.get_logger()


class States(StoredStates):
    def __init__(self, process: Process, ledger: LedgerClient, databases: Databases) -> None:
        super().__init__(process.store, databases)
        self.ledger = ledger
        self._kept, self.steps = process.settings.kept_builds, Steps(process)
        # Held by whatever writes tables that no commit names yet, or deletes such tables.
        self.working = threading.RLock()

    def load(self, commit: Commit, job: Running | None = None) -> State:
        try:
            return load_state(self._store, commit)
        except DamagedError:
            return self.recover(commit, job)

    def whole(self, commit: Commit) -> State | None:
        """For other machines too: this one may have sound copies of tables that the bucket has lost."""
        state = super().whole(commit)
        for table in tables_in(state or State()):
            self._store.mend_from_copy(table_name(table.sha256), table.sha256)
        return state

    def recover(self, commit: Commit, job: Running | None = None) -> State:
        """Replays the builds that led to a commit, from the latest whose state is whole."""
        if (start := self.whole(commit)) is not None:
            return start
        with self.working:
            chain = []
            while (start := self.whole(commit)) is None and (start := self._archived(commit)) is None:
                pin = Pin.FromString(self.ledger.content(commit.pin))
                chain.append((commit, pin))
                before = pin.restores or commit.parent
                commit = Commit.FromString(self.ledger.content(before)) if before else Commit()
            if chain:
                log.warning("replaying lost state", builds=len(chain))
            for commit, pin in reversed(chain):
                start = self._replay(job or Running(Job()), commit, pin, start)
            return start

    def replay_all(self, job: Running) -> tuple[Commit, State]:
        """Works out every build of this rules version again, whatever is stored, and holds each to its digest."""
        commits: list[Committed] = []
        while page := self.ledger.commits(before=commits[-1].commit.build if commits else 0):
            commits += page
        current = list(itertools.takewhile(lambda one: one.commit.rules_version == RULES_VERSION, commits))
        base = commits[len(current)].commit if len(commits) > len(current) else Commit()
        commit, state = base, self.recover(base, job)
        builds = [(one.commit, Pin.FromString(self.ledger.content(one.commit.pin))) for one in reversed(current)]
        restored = {pin.restores for _, pin in builds}
        targets = {one.envelope.index: one.commit for one in commits if one.envelope.index in restored}
        with ExitStack() as holding:
            for target in targets.values():  # Or each rollback would replay its target from nothing.
                holding.enter_context(self.held(target))
            for commit, pin in builds:
                start = self.recover(targets[pin.restores], job) if pin.restores else state
                state = self._replay(job, commit, pin, start)
        start_from = (
            f"the archived state of build {base.build}, the last under earlier rules" if base.build else "nothing"
        )
        state.notes[:] = [f"Replayed {len(current):,} builds from {start_from}. Each gave its recorded digest."]
        return commit, state

    def keep_if_last_of_its_rules(self, commit: Commit) -> None:
        """Later rules cannot work it out again, so the archive must have it before they build on it."""
        if commit.build and commit.rules_version != RULES_VERSION:
            archive_state(self._store, commit, self.recover(commit))

    def collect(self, also: Iterable[State] = ()) -> None:
        """Deletes what no kept build and no reader needs.

        The files are listed before the commits, and each is deleted only if it is still as listed and the lease still
        holds. A builder that is paused in between can thus delete one file too many, which is then replayed.
        """
        with self.working:
            now, stored = time.time(), self._store.versions(STATES) | self._store.versions(TABLES)
            commits = [one.commit for one in self.ledger.commits(limit=self._kept)]
            with self._holding:
                commits += map(Commit.FromString, self._held)
                states = [*also, *self._readable(commits)]
                names = {name for commit in commits for name in state_names(commit)}
                names |= {table_name(table.sha256) for state in states for table in tables_in(state)}
                for name in stored.keys() - names:
                    check_lease()
                    self._store.delete(name, stored[name])
                self._databases.keep_only({self._databases.path_of(state) for state in states}, now)

    def _archived(self, commit: Commit) -> State | None:
        if commit.rules_version == RULES_VERSION:
            return None
        unarchive_state(self._store, commit)
        return load_state(self._store, commit)

    def _replay(self, job: Running, commit: Commit, pin: Pin, start: State) -> State:
        from knotary_graph.snapshot.digest import digest_of  # Arrow is slow to import, and a reader has no use for it.

        job.restart_steps()
        state = self.steps.derive(job, self.ledger.envelope(commit.pin), pin, start)
        if makes_snapshot(pin) and (digest := digest_of(self._store, state, job.check_cancelled)) != commit.digest:
            raise DamagedError(
                f"Build {commit.build} replays to the digest {digest.hex()}, but the ledger records"
                f" {commit.digest.hex()}. That graph is not served."
            )
        save_replayed_state(self._store, commit, state)
        self.collect(also=[state])
        return state
