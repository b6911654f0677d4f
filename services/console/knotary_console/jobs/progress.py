"""One job, followed until it ends."""

from urllib.parse import urlencode

from nicegui import ui

from knotary.errors import listed
from knotary.v1.build_pb2 import CancelJobRequest, Job, JobState, Step, StepProgress, WatchJobRequest
from knotary_console.api import Api
from knotary_console.jobs.summary import show_summary
from knotary_console.widgets import box, button, problem, text, titled
from knotary_console.wording import time_text

_ICONS = {
    "waiting": "radio_button_unchecked",
    "running": "pending",
    "done": "check_circle",
    "failed": "error",
    "cancelled": "cancel",
    "skipped": "remove_circle_outline",
}


def job_path(job_id: str) -> str:
    return f"/queue?{urlencode({'job': job_id})}"


def state_name(state: JobState.ValueType) -> str:
    return JobState.Name(state).removeprefix("JOB_STATE_").lower()


def state_badge(state: JobState.ValueType) -> ui.label:
    return text(state_name(state).capitalize(), f"badge {state_name(state)}")


def job_title(job: Job) -> str:
    order = job.order
    if job.workflow:
        return f"Workflow {job.workflow}"
    if order.reopen:
        return f"Reopening of snapshot {order.reopen}"
    if order.rollback:
        return f"Rollback to build {order.rollback}"
    if order.clear_entire_graph or order.replay:
        return "Replay" if order.replay else "Clear entire graph"
    return (
        f"{'Plan' if order.plan else 'Build'} of {listed((card.entity for card in order.cards), 3) or 'every entity'}"
    )


async def follow_job(api: Api, job_id: str) -> None:
    view, job = None, Job()
    async for reply in api.stream(api.builds.WatchJob, WatchJobRequest(id=job_id)):
        job = reply.job
        view = view or _Progress(api, job)
        view.update(job)
    if job.state == JobState.JOB_STATE_DONE:
        await show_summary(api, job)
    elif job.state == JobState.JOB_STATE_FAILED:
        problem(job.error.message)
    elif job.state == JobState.JOB_STATE_CANCELLED:
        text("It was cancelled, and changed nothing.", "notice")


class _Progress:
    """A job's state and steps. They are changed, not redrawn, so that Cancel keeps the pointer and the focus."""

    def __init__(self, api: Api, job: Job) -> None:
        with box("line"):
            with box("grow"):
                titled("h2", job_title(job))
                text(f"Queued {time_text(job.queued)} by {job.actor or 'its schedule'} · job {job.id}", "muted")
            self._state = box().props("role=status")
            self._actions = box()
        if api.caller.may_build:
            with self._actions:
                button("Cancel", lambda: api.call(api.builds.CancelJob, CancelJobRequest(id=job.id))).classes("warns")
        with box("steps", "ol"):
            building = [step for step in Step.values() if 0 < step <= Step.STEP_SWAP]
            forgetting = [Step.STEP_EXAMINE, Step.STEP_ERASE, Step.STEP_PIN, Step.STEP_PROCESS, Step.STEP_SWAP]
            self._steps = {step: _StepView(step) for step in (forgetting if job.order.forget else building)}

    def update(self, job: Job) -> None:
        self._state.clear()
        with self._state:
            state_badge(job.state)
        self._actions.set_visibility(job.state < JobState.JOB_STATE_DONE)
        started = {one.step: one for one in job.steps}
        for step, view in self._steps.items():
            if step in started:
                view.update(state_name(job.state) if step == job.steps[-1].step else "done", started[step])
            else:
                passed = job.state >= JobState.JOB_STATE_DONE or step < max(started, default=0)
                view.update("skipped" if passed else "waiting", StepProgress())


class _StepView:
    def __init__(self, step: Step.ValueType) -> None:
        with box("step", "li") as self._item:
            self._bar = box("bar")
            with box("line tight"):
                self._icon = ui.icon(_ICONS["waiting"])
                text(Step.Name(step).removeprefix("STEP_").capitalize(), "strong")
            self._detail = text("", "muted clip")

    def update(self, state: str, step: StepProgress) -> None:
        progress, detail, part = step.progress, state, float(step.HasField("started"))
        if state == "running":
            part = progress.done / progress.total if progress.total else 0
            detail = f"{progress.subject} {progress.done:,}/{progress.total:,}" if progress.total else state
        elif state == "done" and step.HasField("ended"):
            detail = f"{(step.ended.ToDatetime() - step.started.ToDatetime()).total_seconds():.2f} s"
        self._item.classes(replace=f"step {state}")
        self._bar.style(f"--part: {part:.0%}")
        self._icon.set_name(_ICONS.get(state, _ICONS["waiting"]))
        self._detail.set_text(detail)
        self._detail.props["title"] = detail
