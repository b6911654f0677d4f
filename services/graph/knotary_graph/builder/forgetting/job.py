"""The job that forgets. Before its erasure record it changes nothing, and after it a second run ends it."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import structlog

from knotary.errors import NotFoundError, UnavailableError
from knotary.settings import Settings, has_runner
from knotary.storage.opening import open_store
from knotary.v1.build_pb2 import BuildSummary, Step
from knotary.v1.forget_pb2 import Receipt, StartForgetRequest
from knotary.v1.ledger_pb2 import EraseRequest
from knotary.v1.record_pb2 import Forgotten, RecordKind
from knotary_graph.builder.build import Builder
from knotary_graph.builder.forgetting.receipts import not_reached, receipt_in_ledger, unconfirmed
from knotary_graph.builder.running_job import RunningJob
from knotary_graph.builder.states import States
from knotary_graph.snapshot.ledger_reader import LedgerReader

if TYPE_CHECKING:
    from knotary_graph.builder.forgetting.examination import Examination

_MAX_RECEIPTS = 8
_SERVERS_SECONDS, _DELETING_SECONDS = 15, 300

log = structlog.get_logger()


class Forgetting:
    def __init__(self, settings: Settings, reader: LedgerReader, states: States, builder: Builder) -> None:
        self._settings, self._reader, self._states, self._builder = settings, reader, states, builder
        self._ledger = states.ledger
        # By job, and only in memory: that of a dry run quotes its subject.
        self._receipts: dict[str, Receipt] = {}

    @property
    def erasure(self) -> int:
        """The record of the latest erasure that is known."""
        return self._states.erasure.record

    def ask_for_erasure(self) -> None:
        self._reader.latest()  # Each answer of the ledger's names it.

    def is_unfinished(self) -> bool:
        head = self._ledger.head()
        return head.erasure > head.commit_record

    def run(self, job: RunningJob, scrub_jobs: Callable[[], object]) -> BuildSummary:
        self._states.steps.require("staging", "extraction")
        with self._states.working:
            self._states.erasure.learn(self._ledger.head().erasure)
            examination = None if job.order.finish or self._erasure_of(job.id) else self._examined_and_erased(job)
            if job.order.plan:
                return BuildSummary(notes=["Nothing was changed."])
            job.make_irrevocable()
            job.report(Step.STEP_ERASE)
            scrub_jobs()
            summary = self._builder.run(job) if self.is_unfinished() else self._builder.committed_by(job.id)
            if examination:
                state = self._states.recover(self._ledger.head().commit, job)
                examination.receipt.remaining.extend(examination.documents_with_words(state))
                self._keep(job.id, examination.receipt)
        self._await_confirmations()
        return summary or BuildSummary()

    def receipt(self, job: str, build: int) -> Receipt:
        """The receipt of a job that is done. What has not confirmed is as it stands now."""
        receipt = Receipt()
        if job in self._receipts:
            receipt.CopyFrom(self._receipts[job])
        elif erasure := self._erasure_of(job) or self._ledger.head().erasure:
            receipt = receipt_in_ledger(self._ledger, erasure)
        receipt.build = build
        receipt.not_reached.extend(not_reached())
        if receipt.erasure:
            receipt.unconfirmed.extend(unconfirmed(self._ledger.leftovers()))
        return receipt

    def has_receipt(self, job: str) -> bool:
        return job in self._receipts

    def _examined_and_erased(self, job: RunningJob) -> "Examination":
        from knotary_graph.builder.forgetting.examination import Examination  # It imports DuckDB, which is slow.

        if (asked := job.subject) is None:
            raise UnavailableError("The builder was restarted before anything was erased. Ask again.")
        job.report(Step.STEP_EXAMINE)
        if not asked.dry_run:
            open_store(self._settings).require_deletable()
        head = self._ledger.head()
        examination = Examination(self._settings, self._states, job, asked, head)
        examination.examine(head.size)
        if not (examination.receipt.records or examination.found_node):
            examination.receipt.erasure = 0 if asked.dry_run else self._earlier_erasure(examination, asked)
        elif not asked.dry_run:
            self._erase(job, examination)
        if asked.dry_run:
            examination.receipt.remaining.extend(examination.documents_with_words(self._states.load(head.commit, job)))
            self._keep(job.id, examination.receipt)
        return examination

    def _earlier_erasure(self, examination: "Examination", asked: StartForgetRequest) -> int:
        """The erasure that has already forgotten a subject that no record has. Raises if there is none."""
        now = examination.erasure.forgotten
        for index, erasure in self._ledger.erasures().by_record.items():
            if _hashes_in(now) and _hashes_in(now) <= _hashes_in(erasure.forgotten):
                return index
        # The queue stores a job's error, so this does not quote the key.
        missing = (
            f"Record {asked.record} has no content left"
            if asked.record
            else f"No record has a {asked.entity} with that key"
        )
        raise NotFoundError(f"{missing}.")

    def _erase(self, job: RunningJob, examination: "Examination") -> None:
        with self._ledger.holding_intake():
            examination.examine(self._ledger.head().size)
            job.make_irrevocable()
            job.report(Step.STEP_ERASE)
            request = EraseRequest(
                erasure=examination.erasure,
                actor=job.snapshot().actor,
                request_id=job.id,
                examined=examination.examined,
            )
            with self._states.erasure.awaited(lambda: self._ledger.head().erasure):
                self._reader.forget()
                self._receipts.clear()
                examination.receipt.erasure = self._ledger.erase(request).index
        log.info("erased", erasure=self._states.erasure.record, records=len(request.erasure.replacements))

    def _erasure_of(self, job: str) -> int:
        erasures = self._ledger.of_kind(RecordKind.RECORD_KIND_ERASURE)
        return next((one.index for one in erasures if one.request_id == job), 0)

    def _keep(self, job: str, receipt: Receipt) -> None:
        self._receipts = dict([*self._receipts.items(), (job, receipt)][-_MAX_RECEIPTS:])

    def _await_confirmations(self) -> None:
        """Gives the servers time to empty their caches, and a single machine's runner time to delete."""
        started = time.monotonic()
        while True:
            leftovers, waited = self._ledger.leftovers(), time.monotonic() - started
            deleting = leftovers.streams and has_runner() and waited < _DELETING_SECONDS
            if not (deleting or (leftovers.servers and waited < _SERVERS_SECONDS)):
                return
            time.sleep(0.05)


def _hashes_in(forgotten: Forgotten) -> set[tuple[str, bytes]]:
    """Each of its hashes, with what that is of."""
    found = {(one.entity, value) for one in forgotten.values if one.effect for value in one.hashes}
    return found | {(part, value) for part in ("persons", "documents", "files") for value in getattr(forgotten, part)}
