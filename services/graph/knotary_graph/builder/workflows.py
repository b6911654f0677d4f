"""Runs the model's workflows when they are due, and again when they fail."""

import datetime
import threading
import time
import zoneinfo
from collections.abc import Callable
from typing import TYPE_CHECKING

import structlog
from cronsim import CronSim

from knotary.errors import KnotaryError, NotFoundError, suggest
from knotary.model.last_sound import LastSoundModel
from knotary.settings import Settings
from knotary.v1.build_pb2 import BuildOrder, Job, JobState, Workflow
from knotary_graph.builder.jobs import Jobs
from knotary_graph.builder.queue_stream import QueueStream

if TYPE_CHECKING:
    from knotary.model import workflows as written

_TICK_SECONDS = 1
_RETRY_SECONDS = (10, 60, 300, 900)

log = structlog.get_logger()


def next_run(cron: str, timezone: str, after: datetime.datetime) -> datetime.datetime:
    """When a schedule is next due.

    As in Debian's cron, a time that the clocks skip runs when they have changed, and one that they repeat runs once.
    """
    times = (due.astimezone(datetime.UTC) for due in CronSim(cron, after.astimezone(zoneinfo.ZoneInfo(timezone))))
    return next(due for due in times if due > after)


def _retry_delay(retries_so_far: int) -> datetime.timedelta:
    return datetime.timedelta(seconds=_RETRY_SECONDS[min(retries_so_far, len(_RETRY_SECONDS) - 1)])


def _now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC)


class Workflows:
    def __init__(
        self, settings: Settings, jobs: Jobs, queue: QueueStream, clock: Callable[[], datetime.datetime] = _now
    ) -> None:
        self._settings, self._jobs, self._stream, self._clock = settings, jobs, queue, clock
        self._model = LastSoundModel(settings.project)
        self._stored: dict[str, Workflow] | None = None
        self._lock = threading.RLock()
        if not settings.transient:
            threading.Thread(target=self._keep_ticking, name="workflows", daemon=True).start()

    def all(self) -> list[Workflow]:
        with self._lock:
            definitions = self._definitions()
            for name in self._states().keys() - definitions.keys():
                self._stream.delete("workflow", name)
                del self._states()[name]
            return [self._standing(name, definition) for name, definition in definitions.items()]

    def described(self) -> list[Workflow]:
        """The workflows with their cards. Those are the model's, so they are not stored."""
        with self._lock:
            workflows, definitions = self.all(), self._definitions()
        for workflow in (one for one in workflows if one.name in definitions):
            workflow.cards.extend(card.as_card() for card in definitions[workflow.name].cards)
        return workflows

    def run(self, name: str, request_id: str, actor: str) -> Job:
        with self._lock:
            definition = self._definition(name)
            return self._start(self._standing(name, definition), definition, request_id, Job(actor=actor))

    def pause(self, name: str, paused: bool) -> None:
        with self._lock:
            workflow = self._standing(name, self._definition(name))
            if workflow.paused != paused:
                workflow.paused = paused
                workflow.ClearField("next_retry")
                self._schedule(workflow)
                self._save(workflow)

    def tick(self) -> None:
        with self._lock:
            for workflow in self.all():
                self._advance(workflow, self._definition(workflow.name))

    def _advance(self, workflow: Workflow, definition: "written.Workflow") -> None:
        now = self._clock()
        if workflow.paused or workflow.last_state == JobState.JOB_STATE_QUEUED:
            return
        if (due := workflow.next_run.ToDatetime(datetime.UTC)) <= now:
            # However many runs were missed, the next is counted from now. The id makes this safe to repeat.
            self._schedule(workflow)
            self._start(workflow, definition, f"{workflow.name} {due.isoformat()}", Job())
        elif workflow.HasField("next_retry") and workflow.next_retry.ToDatetime(datetime.UTC) <= now:
            self._start(workflow, definition, f"retry of {workflow.last_job}", Job(retry=workflow.retry + 1))

    def _start(self, workflow: Workflow, definition: "written.Workflow", request_id: str, job: Job) -> Job:
        job.workflow = workflow.name
        job.order.CopyFrom(BuildOrder(cards=[card.as_card() for card in definition.cards]))
        job = self._jobs.start(request_id, job)
        workflow.last_job, workflow.last_state, workflow.retry = job.id, JobState.JOB_STATE_QUEUED, job.retry
        workflow.last_run.CopyFrom(job.queued)
        workflow.ClearField("next_retry")
        self._save(workflow)
        return job

    def _standing(self, name: str, definition: "written.Workflow") -> Workflow:
        """A copy of a workflow's state, brought up to date with the model and with its last job."""
        stored, workflow = self._states().get(name), Workflow(name=name)
        if stored:
            workflow.CopyFrom(stored)
        if (workflow.cron, workflow.timezone) != (definition.cron, definition.timezone):
            workflow.cron, workflow.timezone = definition.cron, definition.timezone
            self._schedule(workflow)
        if JobState.JOB_STATE_UNSPECIFIED < workflow.last_state < JobState.JOB_STATE_DONE:
            self._note_outcome(workflow, definition)
        if workflow != stored:
            self._save(workflow)
        return workflow

    def _note_outcome(self, workflow: Workflow, definition: "written.Workflow") -> None:
        try:
            job = self._jobs.get(workflow.last_job).snapshot()
        except NotFoundError:
            job = Job()
        workflow.last_state = job.state
        if job.state == JobState.JOB_STATE_FAILED and not job.transient:
            if job.retry < definition.retries and not workflow.paused:
                workflow.next_retry.FromDatetime(self._clock() + _retry_delay(job.retry))
            else:
                from knotary_graph.builder.webhook import report_failure

                threading.Thread(target=report_failure, args=(self._settings.workspace, job), daemon=True).start()

    def _schedule(self, workflow: Workflow) -> None:
        workflow.ClearField("next_run")
        if not workflow.paused:
            workflow.next_run.FromDatetime(next_run(workflow.cron, workflow.timezone, self._clock()))

    def _save(self, workflow: Workflow) -> None:
        self._stream.put("workflow", workflow.name, workflow)
        self._states()[workflow.name] = Workflow.FromString(workflow.SerializeToString())

    def _states(self) -> dict[str, Workflow]:
        if self._stored is None:
            self._stored = {one.name: one for one in self._stream.load("workflow", Workflow)}
        return self._stored

    def _definition(self, name: str) -> "written.Workflow":
        if name not in (defined := self._definitions()):
            raise NotFoundError(f"The model has no workflow {name!r}.{suggest(name, defined)}")
        return defined[name]

    def _definitions(self) -> dict[str, "written.Workflow"]:
        """The model's workflows. While it has a mistake the last sound ones stand, so their runs fail and say so."""
        return self._model.read().file.workflows

    def _keep_ticking(self) -> None:
        complaint = ""
        while True:
            time.sleep(_TICK_SECONDS)
            try:
                self.tick()
                complaint = ""
            except Exception as error:
                if complaint != (complaint := str(error)):
                    log.warning(
                        "workflows are not running", cause=complaint, exc_info=not isinstance(error, KnotaryError)
                    )
