"""A job, as the build that it runs and those who watch it share it."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise

import structlog

from knotary.errors import CancelledError
from knotary.v1.build_pb2 import Job, JobState, Step
from knotary.v1.state_pb2 import Progress

log = structlog.get_logger()


class Running:
    def __init__(self, job: Job) -> None:
        self.id, self.order = job.id, job.order
        self._job = job
        self._changed = threading.Condition()
        self._version = 0
        self.cancelled = self.began_to_commit = False
        self._step_starts: list[tuple[str, float]] = []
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
            self._step_starts.append((name := Step.Name(step).removeprefix("STEP_").lower(), time.monotonic()))
            log.info("step", step=name)

    def step_seconds(self) -> dict[str, float]:
        seconds = defaultdict[str, float](float)
        for (name, start), (_, end) in pairwise([*self._step_starts, ("", time.monotonic())]):
            seconds[name] += end - start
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

    def cancel(self) -> None:
        self.cancelled = True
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


def end_step(job: Job) -> None:
    if job.steps:
        job.steps[-1].ended.GetCurrentTime()
