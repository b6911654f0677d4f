"""The queue of builds. One runs at a time."""

import secrets
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from knotary.errors import CancelledError, KnotaryError, LimitError, NotFoundError, RequestIdReusedError, explain
from knotary.rpc.server import work_for
from knotary.rules import fingerprint
from knotary.v1.build_pb2 import BuildOrder, BuildSummary, Job, JobState, Step
from knotary.v1.error_pb2 import Error, ErrorReason
from knotary.v1.state_pb2 import Progress

MAX_QUEUED = 100
MAX_REMEMBERED = 1000

log = structlog.get_logger()


class Running:
    """A job, as the build that it runs and those who watch it share it."""

    def __init__(self, job: Job) -> None:
        self.id, self.order = job.id, job.order
        self._job = job
        self._changed = threading.Condition()
        self._version = 0
        self._cancelled = False
        self._stop: Callable[[], object] | None = None

    def report(self, step: Step.ValueType, progress: Progress | None = None) -> None:
        self.check_cancelled()
        with self.changing() as job:
            if not job.steps or job.steps[-1].step != step:
                _end_step(job)
                job.steps.add(step=step).started.GetCurrentTime()
                log.info("step", step=Step.Name(step).removeprefix("STEP_").lower())
            if progress:
                job.steps[-1].progress.CopyFrom(progress)

    def check_cancelled(self) -> None:
        if self._cancelled:
            raise CancelledError("The build was cancelled.")

    @contextmanager
    def stoppable(self, stop: Callable[[], object]) -> Iterator[None]:
        """Inside, cancelling the job calls `stop`, and whatever failure that causes counts as the cancellation."""
        self._stop = stop
        try:
            if self._cancelled:
                stop()
            yield
        finally:
            self._stop = None
            self.check_cancelled()

    def cancel(self) -> None:
        self._cancelled = True
        if stop := self._stop:
            stop()

    def watch(self, wanted: Callable[[], bool]) -> Iterator[Job]:
        seen, job = None, Job()
        while job.state < JobState.JOB_STATE_DONE and wanted():
            with self._changed:
                if self._version == seen and not self._changed.wait(1):
                    continue
                seen, job = self._version, self.snapshot()
            yield job

    def snapshot(self) -> Job:
        with self._changed:
            return Job.FromString(self._job.SerializeToString())

    @contextmanager
    def changing(self) -> Iterator[Job]:
        with self._changed:
            yield self._job
            self._version += 1
            self._changed.notify_all()


def _end_step(job: Job) -> None:
    if job.steps:
        job.steps[-1].ended.GetCurrentTime()


class Jobs:
    def __init__(self, build: Callable[[Running], BuildSummary]) -> None:
        self._build = build
        self._jobs: dict[str, Running] = {}
        self._queue: deque[Running] = deque()
        self._queued = threading.Condition()
        threading.Thread(target=self._work, name="builder", daemon=True).start()

    def start(self, request_id: str, order: BuildOrder) -> Job:
        job_id = fingerprint(request_id)[:16] if request_id else secrets.token_hex(8)
        with self._queued:
            if job_id not in self._jobs:
                if len(self._queue) >= MAX_QUEUED:
                    raise LimitError(f"{MAX_QUEUED} builds are already waiting.")
                self._jobs[job_id] = Running(Job(id=job_id, order=order, state=JobState.JOB_STATE_QUEUED))
                self._queue.append(self._jobs[job_id])
                self._queued.notify()
                if len(self._jobs) > MAX_REMEMBERED:
                    del self._jobs[next(iter(self._jobs))]
            if self._jobs[job_id].order != order:
                raise RequestIdReusedError(f"The request id {request_id!r} started another build.")
            return self._jobs[job_id].snapshot()

    def get(self, job_id: str) -> Running:
        if job_id not in self._jobs:
            raise NotFoundError(f"There is no job {job_id!r}.")
        return self._jobs[job_id]

    def cancel(self, job_id: str) -> None:
        running = self.get(job_id)
        running.cancel()
        with self._queued:
            if running in self._queue:
                self._queue.remove(running)
                self._run(running)

    def _work(self) -> None:
        while True:
            with self._queued:
                self._queued.wait_for(lambda: self._queue)
                running = self._queue.popleft()
            self._run(running)

    def _run(self, running: Running) -> None:
        work_for(running.id)
        try:
            running.check_cancelled()
            with running.changing() as job:
                job.state = JobState.JOB_STATE_RUNNING
            outcome = Job(state=JobState.JOB_STATE_DONE, summary=self._build(running))
            log.info("build done", build=outcome.summary.build, digest=outcome.summary.digest)
        except Exception as cause:
            error = explain(cause)
            state = JobState.JOB_STATE_CANCELLED if isinstance(error, CancelledError) else JobState.JOB_STATE_FAILED
            outcome = Job(
                state=state, error=Error(reason=ErrorReason.Value(f"ERROR_REASON_{error.reason}"), message=str(error))
            )
            log.warning("build failed", reason=error.reason, exc_info=not isinstance(cause, KnotaryError))
        with running.changing() as job:
            _end_step(job)
            job.MergeFrom(outcome)
