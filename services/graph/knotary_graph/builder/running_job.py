"""A job in memory: its build reports progress to it, and callers watch or cancel it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from knotary.errors import CancelledError
from knotary.v1.build_pb2 import Job, JobState, Step
from knotary.v1.forget_pb2 import StartForgetRequest
from knotary.v1.state_pb2 import Progress

log = structlog.get_logger()


class RunningJob:
    def __init__(self, job: Job, subject: StartForgetRequest | None = None) -> None:
        self.id, self.order = job.id, job.order
        # Whom a job is to forget. It is never stored.
        self.subject = subject
        self._job = job
        self._changed = threading.Condition()
        self._version = 0
        self.cancelled = self.began_to_commit = self.is_irrevocable = False
        self._stop: Callable[[], object] | None = None

    def report(self, step: Step.ValueType, progress: Progress | None = None) -> None:
        self.check_cancelled()
        with self.changing() as job:
            if entered := not job.steps or job.steps[-1].step != step:
                end_step(job)
                job.steps.add(step=step).started.GetCurrentTime()
            if progress:
                job.steps[-1].progress.CopyFrom(progress)
        if entered:
            self.began_to_commit |= step == Step.STEP_SWAP
            log.info("step", step=_name_of(step))

    def step_seconds(self) -> dict[str, float]:
        """How long each step has taken, for the log. None is less than 0, even if the clock was set back."""
        seconds, job = defaultdict[str, float](float), self.snapshot()
        end_step(job)
        for one in job.steps:
            seconds[_name_of(one.step)] += max(0, one.ended.ToNanoseconds() - one.started.ToNanoseconds()) / 1e9
        return {name: round(spent, 3) for name, spent in seconds.items()}

    def pause(self, seconds: float) -> None:
        woken = threading.Event()
        with self.stoppable(woken.set):
            woken.wait(seconds)

    def restart_steps(self) -> None:
        with self.changing() as job:
            del job.steps[:]

    @property
    def ended(self) -> bool:
        return self._job.state >= JobState.JOB_STATE_DONE

    def check_cancelled(self) -> None:
        if self.cancelled:
            raise CancelledError("The job was cancelled.")

    @contextmanager
    def stoppable(self, stop: Callable[[], object]) -> Iterator[None]:
        """Inside, cancelling the job calls `stop`, and whatever failure that causes counts as the cancellation."""
        self._stop = stop
        try:
            if self.cancelled:
                stop()
            yield
        finally:
            self._stop = None
            self.check_cancelled()

    def make_irrevocable(self) -> None:
        """Raises if the job has been cancelled. From here on, it cannot be."""
        with self._changed:
            self.check_cancelled()
            self.is_irrevocable = True

    def cancel(self) -> None:
        with self._changed:
            self.cancelled = not self.is_irrevocable
        if self.cancelled and (stop := self._stop):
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


def _name_of(step: Step.ValueType) -> str:
    return Step.Name(step).removeprefix("STEP_").lower()


def end_step(job: Job) -> None:
    if job.steps:
        job.steps[-1].ended.GetCurrentTime()
