"""The steps of a build, in order. Nothing that readers or the next build see changes before the commit record.

DuckDB, Arrow and the model are imported where they are used: a process that only serves reads starts without them.
"""

import secrets
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from typing import TYPE_CHECKING

import structlog

from knotary.errors import (
    BadRequestError,
    CancelledError,
    CheckFailedError,
    DamagedError,
    KnotaryError,
    UnavailableError,
)
from knotary.ledger.client import Appender, LedgerClient
from knotary.runtime.process import Process
from knotary.storage.state import save_state
from knotary.v1.build_pb2 import BuildSummary, Step
from knotary.v1.graph_pb2 import QueryRequest, QueryResponse
from knotary.v1.ledger_pb2 import Head, RecordHeader
from knotary.v1.record_pb2 import Commit, Envelope, Pin, RecordKind
from knotary.v1.state_pb2 import Progress, State
from knotary.v1.view_pb2 import ViewDefinition
from knotary.versions import RULES_VERSION
from knotary_graph.builder.edge_advice import lighter_edges
from knotary_graph.builder.replay import replay_all
from knotary_graph.builder.rollback import rollback_notes
from knotary_graph.builder.running_job import RunningJob
from knotary_graph.builder.states import States
from knotary_graph.builder.steps import makes_snapshot
from knotary_graph.builder.summary import summarise
from knotary_graph.builder.view_definitions import committed_views, modelled_definitions, recorded_definitions
from knotary_graph.builder.views import view_notes
from knotary_graph.cypher.workers import Workers
from knotary_graph.snapshot.databases import Databases
from knotary_graph.snapshot.layout import graph_fingerprint, graph_totals
from knotary_graph.snapshot.loader_process import Loader
from knotary_graph.snapshot.worked_out import digest_now, worked_out_note

if TYPE_CHECKING:
    from knotary.model.model import Model

_APPEND_ATTEMPTS = 3
_PLAN_SAMPLES, _MAX_PLAN_SAMPLES = 5, 50

log = structlog.get_logger()


class Builder:
    def __init__(
        self,
        process: Process,
        ledger: LedgerClient,
        states: States,
        databases: Databases,
        workers: Workers,
        on_commit: Callable[[Commit], None],
    ) -> None:
        self._process, self._ledger, self._states = process, ledger, states
        self._databases, self._workers, self._on_commit = databases, workers, on_commit

    def run(self, job: RunningJob) -> BuildSummary:
        order = job.order
        kinds = [order.cards or order.plan, order.clear_entire_graph, order.rollback, order.replay, order.reopen]
        if sum(map(bool, kinds)) > 1:
            raise BadRequestError(
                "A rollback, a replay, a reopening and a clearing of the graph take no cards or plan."
            )
        with self._states.working:
            try:
                self._states.erasure.learn(self._ledger.head().erasure)
                if order.reopen:
                    return self._reopen(job)
                return replay_all(self._states, job) if order.replay else self._until_settled(job)
            finally:
                with suppress(KnotaryError, OSError):
                    self._states.collect()

    def committed_by(self, job: str) -> BuildSummary | None:
        """The summary of a job that was cut short, if the latest commit is its own."""
        for last in self._ledger.commits(limit=1):
            if last.envelope.request_id.startswith(f"{job}-"):
                return summarise(last.commit, self._states.load(last.commit))
        return None

    def _reopen(self, job: RunningJob) -> BuildSummary:
        """Makes an earlier build's state again and keeps it for a while. Nothing is appended or swapped."""
        commit = self._ledger.commit_of(job.order.reopen).commit
        with self._states.held(commit):
            state = self._states.recover(commit, job)
            self._states.retention.note_reopened(commit.build)
        return BuildSummary(notes=filter(None, [f"Build {commit.build} can be read.", worked_out_note(commit, state)]))

    def _until_settled(self, job: RunningJob) -> BuildSummary:
        """Builds or plans. It starts again after repairing damage, or when another build has committed first."""
        recovered = False
        while True:
            job.restart_steps()
            if (head := self._ledger.head()).damage:
                self._ledger.repair()  # Raises, unless the file has been put back since.
                continue
            try:
                if job.order.plan:
                    return self._plan(job, head)
                with self._databases.loaders.lent() as loader:
                    return self._build(job, head, loader)
            except CancelledError:
                raise
            except KnotaryError as error:
                if self._ledger.head().commit_record != head.commit_record:
                    if summary := self.committed_by(job.id):
                        return summary
                    log.info("another build committed first")
                elif isinstance(error, DamagedError) and not recovered:
                    recovered = True
                    self._states.recover(head.commit, job)
                else:
                    raise

    def _build(self, job: RunningJob, head: Head, loader: Loader) -> BuildSummary:
        parent = start = self._states.load(head.commit, job)
        start_note = worked_out_note(head.commit, parent)
        if job.order.forget:
            restores = head.commit_record if head.commit.snapshot else 0
            pin = Pin(parent=head.commit_record, model=parent.model, restores=restores, erasure=head.erasure)
        elif job.order.rollback:
            target = self._ledger.commit_of(job.order.rollback)
            start = self._states.recover(target.commit, job)
            start_note = worked_out_note(target.commit, start)
            pin = Pin(parent=head.commit_record, model=start.model, restores=target.envelope.index)
        elif job.order.clear_entire_graph:
            pin = Pin(parent=head.commit_record, model=parent.model, clear_entire_graph=True)
        else:
            pin = self._states.steps.collect(job, head.commit_record, parent)

        job.report(Step.STEP_PIN)
        pinned = self._append(RecordKind.RECORD_KIND_PIN, job, pin)
        if makes_snapshot(pin) and pinned.index > head.commit_record + 1:  # New records most likely change the graph.
            loader.start()
        with ThreadPoolExecutor(1) as beside:  # The first model that a process parses takes it a while.
            model = beside.submit(_parsed, self._ledger.content(pin.model)) if pin.cards else None
            state = self._states.steps.derive(job, pinned, pin, start)
        state.erasure = head.erasure
        definitions = self._make_views(job, head.commit, model.result() if model else None, pin, state)
        nodes, edges = graph_totals(state)
        commit = Commit(
            parent=head.commit_record,
            pin=pinned.index,
            build=head.commit.build + 1,
            snapshot=head.commit.snapshot,
            digest=digest_now(head.commit, parent),
            rules_version=RULES_VERSION,
            nodes=nodes,
            edges=edges,
            views=committed_views(head.commit, definitions, state),
        )
        if makes_snapshot(pin):
            unchanged = graph_fingerprint(state) == graph_fingerprint(parent)
            commit.digest = self._load(job, loader, state, commit.digest if unchanged else b"")
            commit.snapshot = commit.build
            if start_note:
                state.notes.append(f"{start_note} This build starts from that.")
            if model:
                state.notes.extend(lighter_edges(model.result(), state))
        if model and (failures := self._check(job, self._ledger, model.result(), pin, parent, state)):
            raise CheckFailedError("\n".join([*failures, "Nothing was changed."]))
        if job.order.rollback:
            state.notes.extend(rollback_notes(self._ledger, parent, start))

        job.report(Step.STEP_SWAP)
        commit.state = save_state(self._process.store, state)
        self._append(RecordKind.RECORD_KIND_COMMIT, job, commit)
        self._on_commit(commit)
        return summarise(commit, state)

    def _plan(self, job: RunningJob, head: Head) -> BuildSummary:
        from knotary.ledger.draft import Draft
        from knotary_graph.snapshot.diff import diff_of

        parent = self._states.load(head.commit, job)
        with Draft.begun(self._process.settings, job.id, head.size) as folder:
            pin = self._states.steps.collect(job, head.commit_record, parent)
            draft = Draft(folder, self._ledger)
            pinned = draft.append(RecordHeader(kind=RecordKind.RECORD_KIND_PIN), pin.SerializeToString())
            state = self._states.steps.derive(job, pinned, pin, parent)
            drafted = pin.model >= draft.first
            model = (
                draft.entries[pin.model - draft.first].record.content if drafted else self._ledger.content(pin.model)
            )
            self._make_views(job, head.commit, _parsed(model), pin, state)
        summary = summarise(Commit(), state)
        summary.failed_checks.extend(self._check(job, draft, _parsed(model), pin, parent, state))
        with self._states.steps.bench(job) as bench:
            page = job.order.changes
            limit, offset = min(page.limit or _PLAN_SAMPLES, _MAX_PLAN_SAMPLES), min(page.offset, 2**48)
            summary.planned.CopyFrom(diff_of(bench, parent, state, limit, offset, only=page.table, brief=True))
        return summary

    def _make_views(
        self, job: RunningJob, parent: Commit, model: "Model | None", pin: Pin, state: State
    ) -> list[ViewDefinition]:
        """Gives a state its views. Without a model, those of the parent stand, so a rollback never widens one."""
        definitions = recorded_definitions(self._ledger, parent)
        if model:
            definitions = modelled_definitions(model, state, definitions)
        self._states.views.make(job, state, definitions, new_graph=makes_snapshot(pin), lenient=not model)
        state.notes.extend(view_notes(state))
        return definitions

    def _check(
        self, job: RunningJob, ledger: Appender, model: "Model", pin: Pin, parent: State, state: State
    ) -> list[str]:
        from knotary_graph.builder.checks import Checks

        def query(cypher: str) -> Generator[QueryResponse, None, None]:
            database, request = self._databases.ensure(state), QueryRequest(cypher=cypher)
            yield from self._workers.query(database, request, lambda: not job.cancelled, len(state.graph_entities))

        job.report(Step.STEP_CHECK)
        with ExitStack() as opened:
            bench = cache(lambda: opened.enter_context(self._states.steps.bench(job)))
            return Checks(bench, ledger, query, model, pin, parent, state).failures(force=job.order.force)

    def _load(self, job: RunningJob, loader: Loader, state: State, known_digest: bytes) -> bytes:
        """Makes the databases of a state and its views, unless the cache has them. Gives the state's digest."""

        def report(step: str, progress: Progress) -> None:
            job.report(Step.Value(f"STEP_{step.upper()}"), progress)

        job.report(Step.STEP_PROCESS)
        digests = [known_digest]
        with job.stoppable(loader.kill):
            if not (known_digest and self._databases.has(state)):
                self._databases.load(state, loader, report, None if known_digest else digests.append)
            for view in state.views.values():
                if not self._databases.has(view.graph):
                    self._databases.load(view.graph, loader)
        if not loader.is_worth_keeping():
            loader.close()  # The checks may need its memory.
        return digests[-1]

    def _append(self, kind: RecordKind.ValueType, job: RunningJob, content: Pin | Commit) -> Envelope:
        header = RecordHeader(kind=kind, request_id=f"{job.id}-{secrets.token_hex(4)}")
        for _ in range(_APPEND_ATTEMPTS - 1):
            with suppress(UnavailableError):  # It may have arrived, and the request id then finds it.
                return self._ledger.append(header, content.SerializeToString())
        return self._ledger.append(header, content.SerializeToString())


def _parsed(model: bytes) -> "Model":
    from knotary.model.load import parse_model

    return parse_model(model)
