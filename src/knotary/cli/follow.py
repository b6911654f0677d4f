"""Starts a build and follows it: progress bars in a terminal, and a line for each step elsewhere."""

import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from knotary.cli.session import Session
from knotary.cli.terminal import printable, say
from knotary.client.building import outcome_of
from knotary.errors import UnavailableError
from knotary.runtime.rpc.channel import await_service, calling
from knotary.v1 import build_pb2 as pb
from knotary.v1.build_pb2_grpc import BuildServiceStub

_RECONNECTIONS = 5


def run_build(session: Session, order: pb.BuildOrder) -> pb.BuildSummary:
    return follow(session, start_build(session, order))


def start_build(session: Session, order: pb.BuildOrder) -> pb.Job:
    with calling("graph"):
        return (
            BuildServiceStub(session.channel)
            .StartBuild(pb.StartBuildRequest(request_id=uuid.uuid4().hex, order=order))
            .job
        )


def follow(session: Session, job: pb.Job) -> pb.BuildSummary:
    """Shows a job's progress until it ends, and gives its summary or raises its error. Ctrl-C cancels the job."""
    builds = BuildServiceStub(session.channel)
    with calling("graph"), _display() as display:
        try:
            job = _watch_through_restarts(session, job, display)
        except KeyboardInterrupt:
            builds.CancelJob(pb.CancelJobRequest(id=job.id))
            job = _watch(builds, job, display)
    return outcome_of(job)


def await_job(session: Session, job_id: str) -> None:
    """Waits for a job that a read started. A reader may not cancel jobs, so Ctrl-C only stops the waiting."""
    with calling("graph"), _display() as display:
        outcome_of(_watch_through_restarts(session, pb.Job(id=job_id), display))


def _watch_through_restarts(session: Session, job: pb.Job, display: Callable[[pb.Job], None]) -> pb.Job:
    """Watches a job to its end. Services that last are waited for if they restart, since the queue survives that."""
    builds = BuildServiceStub(session.channel)
    for _ in range(_RECONNECTIONS if session.lasting else 0):
        try:
            with calling("graph"):
                return _watch(builds, job, display)
        except UnavailableError:
            say(f"Waiting for the graph service to come back. The job is {job.id}.")
            await_service(session.channel, "graph", lambda: time.sleep(0.2))
    return _watch(builds, job, display)


def _watch(builds: BuildServiceStub, job: pb.Job, display: Callable[[pb.Job], None]) -> pb.Job:
    for reply in builds.WatchJob(pb.WatchJobRequest(id=job.id)):
        job = reply.job
        display(job)
    return job


def step_name(step: pb.StepProgress) -> str:
    return pb.Step.Name(step.step).removeprefix("STEP_").lower()


def _finished(job: pb.Job) -> int:
    """How many steps ended well."""
    return len(job.steps) if job.state == pb.JobState.JOB_STATE_DONE else max(0, len(job.steps) - 1)


@contextmanager
def _display() -> Iterator[Callable[[pb.Job], None]]:
    if sys.stderr.isatty():
        with _bars() as bars:
            yield bars
        return
    told = 0

    def lines(job: pb.Job) -> None:
        nonlocal told
        for step in job.steps[told : _finished(job)]:
            say(f"{step_name(step):<8} {(step.ended.ToDatetime() - step.started.ToDatetime()).total_seconds():6.2f} s")
        told = max(told, _finished(job))

    yield lines


@contextmanager
def _bars() -> Iterator[Callable[[pb.Job], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (
        SpinnerColumn(finished_text="✓"),
        TextColumn("{task.description:<8}"),
        BarColumn(30),
        TimeElapsedColumn(),
        TextColumn("{task.fields[subject]}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        progress.add_task("queued", total=None, subject="")

        def bars(job: pb.Job) -> None:
            for gone in progress.task_ids[max(1, len(job.steps)) :]:
                progress.remove_task(gone)
            for number, step in enumerate(job.steps):
                if number == len(progress.tasks):
                    progress.add_task("", total=None, subject="")
                ended = number < _finished(job)
                progress.update(
                    progress.task_ids[number],
                    description=step_name(step),
                    total=1 if ended else step.progress.total or None,
                    completed=1 if ended else step.progress.done,
                    subject="" if ended else printable(step.progress.subject),
                )

        yield bars
