"""The jobs, latest first, beside the one that is looked at."""

from functools import partial

from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.errors import KnotaryError
from knotary.v1.build_pb2 import Job, JobState, ListJobsRequest
from knotary_console.advice import error_text
from knotary_console.api import Api
from knotary_console.jobs.progress import follow_job, job_path, job_title, outcome_badge
from knotary_console.region import Region
from knotary_console.widgets import box, empty, header, named, text
from knotary_console.wording import time_text

_POLL_SECONDS = 1


async def queue_page(api: Api, query: QueryParams) -> None:
    queue = _Queue(api)
    if job_id := query.get("job"):
        queue.choose(job_id)
    await queue.refresh()
    ui.timer(_POLL_SECONDS, queue.refresh, immediate=False)


class _Queue:
    def __init__(self, api: Api) -> None:
        self._api, self._chosen = api, ""
        self._rows: dict[str, ui.element] = {}
        self._states: dict[str, JobState.ValueType] = {}
        with header("Queue") as self._count:
            pass
        with box("split left wider fill"):
            self._list = named(box("card panel choices", "section"), "Jobs")
            self._detail = Region("card stack panel")
            named(self._detail, "Job").props("role=region")
        with self._detail:
            empty("o_pending_actions", "No jobs yet", "Builds, previews and runs of workflows appear here.")

    def choose(self, job_id: str) -> None:
        self._chosen = job_id
        self._mark_chosen()
        self._detail.show(partial(follow_job, self._api, job_id))
        ui.navigate.history.replace(job_path(job_id))

    async def refresh(self) -> None:
        try:
            jobs = (await self._api.call(self._api.builds.ListJobs, ListJobsRequest())).jobs
        except KnotaryError as error:
            self._count.set_text(error_text(error))
            return
        for gone in self._rows.keys() - {job.id for job in jobs}:
            self._rows.pop(gone).delete()
        for position, job in enumerate(jobs):
            if self._states.get(job.id) != job.state:
                self._draw_row(job, position)
        self._states = {job.id: job.state for job in jobs}
        states = list(self._states.values())
        running, waiting = states.count(JobState.JOB_STATE_RUNNING), states.count(JobState.JOB_STATE_QUEUED)
        self._count.set_text(f"{running} running · {waiting} waiting · {len(states) - running - waiting} ended")
        if jobs and not self._chosen:
            self.choose(jobs[0].id)
        self._mark_chosen()

    def _draw_row(self, job: Job, position: int) -> None:
        if job.id not in self._rows:
            with self._list:
                self._rows[job.id] = box("choice", "button").on("click", partial(self.choose, job.id))
            self._rows[job.id].move(target_index=position)
        self._rows[job.id].clear()
        with self._rows[job.id]:
            with box("grow"):
                text(job_title(job), "strong clip")
                text(time_text(job.queued), "muted")
            outcome_badge(job)

    def _mark_chosen(self) -> None:
        for job_id, row in self._rows.items():
            row.props(f"aria-current={str(job_id == self._chosen).lower()}")
