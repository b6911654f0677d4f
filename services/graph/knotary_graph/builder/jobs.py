"""The queue of jobs. One runs at a time, in order, and the queue outlasts the process."""

import hashlib
import secrets
import threading
import time
from collections import deque
from contextlib import suppress

import structlog

from knotary.errors import (
    CancelledError,
    KnotaryError,
    LimitError,
    NotFoundError,
    RequestIdReusedError,
    UnavailableError,
    explain,
)
from knotary.runtime.rpc.server import work_for
from knotary.settings import Settings
from knotary.v1.build_pb2 import BuildOrder, BuildSummary, Job, JobState
from knotary.v1.error_pb2 import Error, ErrorReason
from knotary.v1.forget_pb2 import StartForgetRequest
from knotary_graph.builder.build import Builder
from knotary_graph.builder.forgetting.job import Forgetting
from knotary_graph.builder.forgetting.scrubbing import scrub
from knotary_graph.builder.queue_stream import QueueStream
from knotary_graph.builder.retention import MAX_REOPENED
from knotary_graph.builder.running_job import RunningJob, end_step

MAX_QUEUED = 100
MAX_ENDED = 200
# A job that takes the builder down with it must not hold up the queue for ever.
MAX_STARTS = 3
_PAUSE_SECONDS = (0.5, 5)
_FINISH_SECONDS = 60
_MAX_ORDER_BYTES = 2**18
_IN_DOUBT = "Its commit had been sent, and may yet take effect: `knotary snapshots` shows whether it has."
_ERASURE_GOES_ON = "If `knotary log` shows the erasure, it stands, and is finished as soon as it can be."
_OUTCOME_LOST = "How the job ended was not stored. `knotary snapshots` shows whether it committed."

log = structlog.get_logger()


class Jobs:
    def __init__(self, builder: Builder, queue: QueueStream, settings: Settings, forgetting: Forgetting) -> None:
        self.forgetting, self._scrubbed_for, self._next_look = forgetting, 0, 0.0
        self._builder, self._stream, self._transient = builder, queue, bool(settings.transient)
        self._jobs: dict[str, RunningJob] = {}
        self._waiting: deque[RunningJob] = deque()
        self._unstored: deque[Job] = deque(maxlen=MAX_ENDED)
        self._changed = threading.Condition()
        self._loaded = False
        self._worker = threading.Thread(target=self._work, name="builder", daemon=True)
        if not self._transient:
            self._worker.start()

    def start(self, request_id: str, job: Job, subject: StartForgetRequest | None = None) -> Job:
        job.id = hashlib.sha256(request_id.encode()).hexdigest()[:16] if request_id else secrets.token_hex(8)
        if job.ByteSize() > _MAX_ORDER_BYTES:
            raise LimitError(f"A build's cards may have {_MAX_ORDER_BYTES:,} bytes.")
        with self._changed:
            self._load()
            if job.id not in self._jobs:
                if len(self._waiting) >= MAX_QUEUED:
                    raise LimitError(f"{MAX_QUEUED} jobs are already waiting.")
                job.state, job.transient = JobState.JOB_STATE_QUEUED, self._transient
                # Later than every other, whatever the clock does, since a restart puts them in order by it.
                last = max(
                    (one.snapshot().queued.ToMicroseconds() for one in list(self._jobs.values())[-1:]), default=0
                )
                job.queued.FromMicroseconds(max(time.time_ns() // 1000, last + 1))
                self._stream.put("job", job.id, job)
                self._jobs[job.id] = RunningJob(job, subject)
                self._waiting.append(self._jobs[job.id])
                self._changed.notify()
                log.info("job queued", job=job.id, waiting=len(self._waiting))
            if self._jobs[job.id].order != job.order:
                raise RequestIdReusedError(f"The request id {request_id!r} started another job.")
            if not self._worker.is_alive():
                self._worker.start()
            return self._jobs[job.id].snapshot()

    def reopen(self, build: int, actor: str) -> Job:
        """The job that makes an earlier build readable. Any reader may ask, so only a few of these may wait."""
        with self._changed:
            self._load()
            pending = {one.order.reopen: one for one in self._jobs.values() if one.order.reopen and not one.ended}
            if build in pending:
                return pending[build].snapshot()
            if len(pending) >= MAX_REOPENED:
                raise LimitError(f"{MAX_REOPENED} earlier snapshots are already being worked out. Try again later.")
            return self.start("", Job(order=BuildOrder(reopen=build), actor=actor))

    def get(self, job_id: str) -> RunningJob:
        with self._changed:
            self._load()
            if job_id not in self._jobs:
                raise NotFoundError(f"There is no job {job_id!r}. `knotary jobs` lists them.")
            return self._jobs[job_id]

    def all(self) -> list[Job]:
        with self._changed:
            self._load()
            return [running.snapshot() for running in self._jobs.values()]

    def unscrubbed_replicas(self) -> list[str]:
        """The NATS servers that may still have jobs as they were before the latest erasure."""
        return self._stream.missed_by()

    def cancel(self, job_id: str) -> None:
        running = self.get(job_id)
        running.cancel()
        with self._changed:
            if running in self._waiting:
                self._waiting.remove(running)
                log.info("job withdrawn", job=job_id, waiting=len(self._waiting))
                self._end(running, _failed(CancelledError("The job was cancelled.")))

    def _load(self) -> None:
        """Reads the queue if it has not been read. After an erasure, no job goes on quoting what it saw before."""
        if not self._loaded:
            self.forgetting.ask_for_erasure()
            self._read_queue()
        if (erasure := self.forgetting.erasure) != self._scrubbed_for:
            if erasure != self._stream.erasure():
                for running in self._jobs.values():
                    with running.changing() as job:
                        scrub(job)
                self._renew(erasure)
            self._scrubbed_for = erasure

    def _renew(self, erasure: int) -> None:
        self._stream.renew(erasure, {name: one.snapshot() for name, one in self._jobs.items()})
        self._unstored.clear()

    def _scrub_every_replica(self) -> None:
        """Scrubs the jobs, and makes their stream anew once more if a NATS server that missed that is back."""
        with self._changed:
            self._load()
            if self._stream.missed_by() and not self._stream.absent_replicas():
                self._renew(self._scrubbed_for)

    def _finish_erasure(self) -> None:
        """Queues the end of an erasure whose own job did not get there."""
        if not (self._transient or self._waiting) and self._scrubbed_for and time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + _FINISH_SECONDS
            self._scrub_every_replica()
            if self.forgetting.is_unfinished():
                self.start("", Job(order=BuildOrder(forget=True, finish=True)))

    def _read_queue(self) -> None:
        self._jobs.clear()
        self._waiting.clear()
        stored = sorted(self._stream.load("job", Job), key=lambda job: job.queued.ToMicroseconds())
        last_started = max((position for position, job in enumerate(stored) if job.starts), default=0)
        for position, job in enumerate(stored):
            running = self._jobs[job.id] = RunningJob(job)
            if running.ended:
                continue
            if job.starts and not job.order.forget and (summary := self._builder.committed_by(job.id)):
                self._end(running, Job(state=JobState.JOB_STATE_DONE, summary=summary))
            elif position < last_started:  # To run it now would undo what came after it.
                self._end(running, _failed(UnavailableError(_OUTCOME_LOST)))
            elif job.transient:
                self._end(running, _failed(CancelledError("The command that started the job ended before it did.")))
            elif job.starts >= MAX_STARTS:
                self._end(running, _failed(UnavailableError(f"The builder stopped in this job {MAX_STARTS} times.")))
            else:
                job.state = JobState.JOB_STATE_QUEUED
                self._waiting.append(running)
        self._loaded = True
        log.info("queue loaded", waiting=len(self._waiting))

    def _work(self) -> None:
        while True:
            try:
                self._store_ends()
                self._finish_erasure()
                with self._changed:
                    self._load()
                    if not self._changed.wait_for(lambda: self._waiting, timeout=1):
                        continue
                    running = self._waiting.popleft()
            except Exception as error:
                log.warning("the queue cannot be read", cause=str(error))
                time.sleep(1)
                continue
            work_for(running.id)
            self._end(running, self._run(running))
            work_for("")
            if running.subject:
                running.subject, self._next_look = None, 0

    def _run(self, running: RunningJob) -> Job:
        log.info("job started", waiting=len(self._waiting))
        if running.order.reopen:
            structlog.contextvars.bind_contextvars(reopens=running.order.reopen)
        try:
            summary = self._despite_faults(running)
        except CancelledError as cancelled:
            log.info("job cancelled", steps=running.step_seconds())
            return _failed(cancelled)
        except Exception as cause:
            error, ours = explain(cause), not isinstance(cause, KnotaryError | OSError)
            log.warning("job failed", reason=error.reason, steps=running.step_seconds(), exc_info=ours)
            if running.order.forget and running.is_irrevocable:
                return _failed(type(error)(f"{error}\n{_ERASURE_GOES_ON}"))
            in_doubt = running.began_to_commit and isinstance(error, UnavailableError)
            return _failed(UnavailableError(f"{error}\n{_IN_DOUBT}") if in_doubt else error)
        rejected = sum(entity.rejected for entity in summary.entities) if summary.build else 0
        log.info(
            "job done", build=summary.build, digest=summary.digest, rejected=rejected, steps=running.step_seconds()
        )
        return Job(state=JobState.JOB_STATE_DONE, summary=summary)

    def _despite_faults(self, running: RunningJob) -> BuildSummary:
        """Runs a job. Where something restarts the services, it starts again if one of them failed under it."""
        while True:
            with running.changing() as job:
                job.state = JobState.JOB_STATE_RUNNING
                job.starts += 1
            try:
                self._stream.put("job", running.id, running.snapshot())
                if running.order.forget:
                    return self.forgetting.run(running, self._scrub_every_replica)
                return self._committed(running) or self._builder.run(running)
            except Exception as cause:
                with suppress(KnotaryError, OSError):
                    if summary := self._committed(running):
                        return summary
                if self._transient or job.starts >= MAX_STARTS or not isinstance(explain(cause), UnavailableError):
                    raise
                log.warning("job interrupted", starts=job.starts)
            running.pause(_PAUSE_SECONDS[job.starts - 1])

    def _committed(self, running: RunningJob) -> BuildSummary | None:
        """The job's summary if it has committed, which it may have although the ledger's answer was lost."""
        return self._builder.committed_by(running.id) if running.began_to_commit else None

    def _end(self, running: RunningJob, outcome: Job) -> None:
        # Stored first: a command stops its services as soon as it hears the end.
        ended = running.snapshot()
        end_step(ended)
        ended.MergeFrom(outcome)
        if not self._store_end(ended):
            log.warning("the job's end was not stored")
        with running.changing() as job:
            job.MergeFrom(outcome)
            del job.steps[:]
            job.steps.extend(ended.steps)
        with self._changed, suppress(Exception):  # The next job's end tries again.
            for old in [one for one in self._jobs.values() if one.ended][:-MAX_ENDED]:
                self._stream.delete("job", old.id)
                del self._jobs[old.id]

    def _store_end(self, ended: Job) -> bool:
        try:
            self._stream.put("job", ended.id, ended)
        except Exception:
            self._unstored.append(ended)
            return False
        return True

    def _store_ends(self) -> None:
        while self._unstored and self._store_end(self._unstored.popleft()):
            pass


def _failed(error: KnotaryError) -> Job:
    return Job(
        state=JobState.JOB_STATE_CANCELLED if isinstance(error, CancelledError) else JobState.JOB_STATE_FAILED,
        error=Error(reason=ErrorReason.Value(f"ERROR_REASON_{error.reason}"), message=str(error)),
    )
