"""The steps of a build, in order. Nothing that readers or the next build see changes before the commit record."""

import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from knotary.errors import KnotaryError, StaleParentError
from knotary.ledger.client import LedgerClient
from knotary.process import Process
from knotary.rpc.channel import await_service, calling
from knotary.rules import RULES_VERSION
from knotary.state import load_state, save_state
from knotary.v1.build_pb2 import BuildSummary, Step
from knotary.v1.extraction_pb2 import ExtractRequest
from knotary.v1.extraction_pb2_grpc import ExtractionServiceStub
from knotary.v1.ledger_pb2 import RecordHeader
from knotary.v1.record_pb2 import Commit, Pin, RecordKind
from knotary.v1.staging_pb2 import CollectRequest, ImportRequest, RelateRequest
from knotary.v1.staging_pb2_grpc import StagingServiceStub
from knotary.v1.state_pb2 import State
from knotary_graph.builder.jobs import Running
from knotary_graph.builder.summary import summarise
from knotary_graph.databases import Databases
from knotary_graph.layout import graph_fingerprint


class Builder:
    def __init__(
        self, process: Process, ledger: LedgerClient, databases: Databases, on_commit: Callable[[Commit], None]
    ) -> None:
        self._store, self._ledger, self._databases, self._on_commit = process.store, ledger, databases, on_commit
        self._channels = {service: process.channel(service) for service in ("staging", "extraction")}
        self._staging = StagingServiceStub(self._channels["staging"])
        self._extraction = ExtractionServiceStub(self._channels["extraction"])

    def build(self, job: Running) -> BuildSummary:
        while True:
            try:
                return self._attempt(job)
            except StaleParentError:
                continue

    def _attempt(self, job: Running) -> BuildSummary:
        job.report(Step.STEP_COLLECT)
        head = self._ledger.head()
        parent = load_state(self._store, head.commit)
        request = CollectRequest(parent=head.commit_record, state=parent, order=job.order)
        pin: Pin = self._call(job, Step.STEP_COLLECT, "staging", self._staging.Collect, request).pin

        job.report(Step.STEP_PIN)
        pin_record = self._append(RecordKind.RECORD_KIND_PIN, job, pin)
        state: State = self._call(
            job, Step.STEP_IMPORT, "staging", self._staging.Import, ImportRequest(pin=pin_record, state=parent)
        ).state
        state = self._call(
            job,
            Step.STEP_EXTRACT,
            "extraction",
            self._extraction.Extract,
            ExtractRequest(state=state, after=parent.pin),
        ).state

        commit = Commit(
            parent=head.commit_record,
            pin=pin_record,
            build=head.commit.build + 1,
            snapshot=head.commit.snapshot,
            digest=head.commit.digest,
            rules_version=RULES_VERSION,
        )
        if any(card.process for card in pin.cards):
            state = self._call(job, Step.STEP_RELATE, "staging", self._staging.Relate, RelateRequest(state=state)).state
            unchanged = bool(commit.snapshot) and graph_fingerprint(state) == graph_fingerprint(parent)
            commit.snapshot, commit.digest = (
                commit.build,
                self._process(job, state, commit.digest if unchanged else b""),
            )

        job.report(Step.STEP_SWAP)
        commit.state = save_state(self._store, state)
        self._append(RecordKind.RECORD_KIND_COMMIT, job, commit)
        self._on_commit(commit)
        return summarise(commit, state)

    def _call(self, job: Running, step: Step.ValueType, service: str, method: Any, request: object) -> Any:
        """Passes a step's progress on to the job, and returns its last reply."""
        job.report(step)
        await_service(self._channels[service], service, job.check_cancelled)
        replies, reply = method(request), None
        with job.stoppable(replies.cancel), calling(service):
            for reply in replies:
                if reply.HasField("progress"):
                    job.report(step, reply.progress)
        if reply is None or reply.HasField("progress"):
            raise KnotaryError(f"The {service} service gave no result.")
        return reply

    def _process(self, job: Running, state: State, known_digest: bytes) -> bytes:
        """Makes the database, unless the cache has it, and meanwhile works out the digest."""

        def digest() -> bytes:
            from knotary_graph.digest import digest_of  # Arrow is slow to import, and a reader has no use for it.

            return digest_of(self._store, state, job.check_cancelled)

        job.report(Step.STEP_PROCESS)
        if self._databases.path_of(state).exists():
            return known_digest or digest()
        with ThreadPoolExecutor(1) as beside, self._databases.loading(state) as load, job.stoppable(load.kill):
            computed = beside.submit(digest)
            load.follow(lambda step, progress: job.report(Step.Value(f"STEP_{step.upper()}"), progress))
            return computed.result()

    def _append(self, kind: RecordKind.ValueType, job: Running, content: Pin | Commit) -> int:
        header = RecordHeader(kind=kind, request_id=f"{job.id}-{secrets.token_hex(4)}")
        return self._ledger.append(header, content.SerializeToString()).index
