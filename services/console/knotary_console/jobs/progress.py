"""One job, followed until it ends."""

import re
from functools import partial
from urllib.parse import urlencode

from nicegui import ui

from knotary.errors import listed
from knotary.v1.build_pb2 import BuildOrder, CancelJobRequest, Job, JobState, Step, StepProgress, WatchJobRequest
from knotary.v1.ledger_pb2 import RetractRequest
from knotary_console.advice import note, problem
from knotary_console.api import Api
from knotary_console.jobs.summary import show_summary
from knotary_console.widgets import box, button, confirmed, text, titled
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


def outcome_badge(job: Job) -> ui.label:
    """A job's state. A plan that has run to its end is still no success if the build would stop."""
    return text("Would stop", "badge failed") if job.summary.failed_checks else state_badge(job.state)


def job_title(job: Job) -> str:
    order = job.order
    if job.workflow:
        return f"Workflow {job.workflow}"
    if order.forget:
        return "Preview of forgetting" if order.plan else "Forgetting"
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
    failures = [job.error.message] if job.state == JobState.JOB_STATE_FAILED else job.summary.failed_checks
    for show, messages in ((problem, failures), (note, job.summary.notes)):
        for message in messages:
            with show(message):
                if api.caller.may_build:
                    _offer_remedies(api, job, message)
    if job.state == JobState.JOB_STATE_DONE:
        await show_summary(api, job)
    elif job.state == JobState.JOB_STATE_CANCELLED:
        note("It was cancelled, and changed nothing.")


def _offer_remedies(api: Api, job: Job, message: str) -> None:
    """Offers a button for each thing that a message advises doing on the command line."""

    async def force() -> None:
        consequence = "The build will go ahead even if it empties an entity, or reads a file that seems cut short."
        if await confirmed("Build anyway?", consequence, "Build"):
            order = BuildOrder.FromString(job.order.SerializeToString())
            order.force, order.plan = True, False
            ui.navigate.to(job_path((await api.start(order)).id))

    async def retract(record: int) -> None:
        consequence = "From the next build on, it counts as never appended. The ledger still holds it."
        if await confirmed(f"Retract record {record}?", consequence, "Retract"):
            await api.call(api.ledger.Retract, RetractRequest(record=record))
            ui.notify(f"Record {record} is retracted.")

    if "--force" in message:
        button("Build anyway", force, kind="quiet")
    for record in re.findall(r"`knotary retract (\d{1,18})`", message):
        button(f"Retract record {record}", partial(retract, int(record)), kind="quiet")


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
            outcome_badge(job)
        self._actions.set_visibility(job.state < JobState.JOB_STATE_DONE)
        started, order = {one.step: one for one in job.steps}, list(self._steps)
        for step, view in self._steps.items():
            if step == Step.STEP_CHECK and job.summary.failed_checks:
                view.update("failed", started[step])
            elif step in started:
                view.update(state_name(job.state) if step == job.steps[-1].step else "done", started[step])
            else:
                passed = job.state >= JobState.JOB_STATE_DONE or not started.keys().isdisjoint(
                    order[order.index(step) :]
                )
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
