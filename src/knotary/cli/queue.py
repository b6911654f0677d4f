"""Commands for jobs and workflows."""

import uuid
from typing import TYPE_CHECKING, Any

import click

from knotary.cli.options import json_option, with_target
from knotary.cli.session import READING, Target, connect
from knotary.cli.summary import show_imports, show_summary, summary_json
from knotary.cli.terminal import rfc3339, show, show_json, show_table
from knotary.errors import KnotaryError, NeedsEveryServiceError, UnavailableError

if TYPE_CHECKING:
    from knotary.v1.build_pb2 import Job


def _state(state: Any) -> str | None:
    from knotary.v1.build_pb2 import JobState

    return JobState.Name(state).removeprefix("JOB_STATE_").lower() if state else None


def _time(message: Any, field: str) -> str | None:
    return rfc3339(getattr(message, field).ToDatetime(), "seconds") if message.HasField(field) else None


def _asked(job: "Job") -> str:
    order = job.order
    if job.workflow:
        return f"workflow {job.workflow}" + (f", retry {job.retry}" if job.retry else "")
    if order.forget:
        return "forget --dry-run" if order.plan else "forget --finish" if order.finish else "forget"
    if order.reopen:
        return f"reopen {order.reopen}"
    if order.rollback or order.clear_entire_graph or order.replay:
        return f"rollback {order.rollback}" if order.rollback else "replay" if order.replay else "clear-graph"
    return " ".join(["plan" if order.plan else "build", *(card.entity for card in order.cards)])


def _job_json(job: "Job") -> dict[str, Any]:
    from knotary.cli.follow import step_name

    return {
        "id": job.id,
        "state": _state(job.state),
        "queued": _time(job, "queued"),
        "asked": _asked(job),
        "actor": job.actor or None,
        "step": step_name(job.steps[-1]) if job.steps else None,
        "build": job.summary.build or None,
        "summary": summary_json(job.summary) if job.HasField("summary") else None,
        "error": job.error.message or None,
    }


@click.command()
@click.argument("job_id", metavar="[JOB]", required=False)
@json_option
@with_target
def jobs(target: Target, job_id: str | None, as_json: bool) -> None:
    """List the jobs, or show one with its summary or error."""
    from knotary.runtime.rpc.channel import calling
    from knotary.v1.build_pb2 import ListJobsRequest, WatchJobRequest
    from knotary.v1.build_pb2_grpc import BuildServiceStub

    try:
        with connect(target, READING, peeking=True) as session, calling("graph"):
            builds = BuildServiceStub(session.channel)
            found = (
                [next(builds.WatchJob(WatchJobRequest(id=job_id))).job]
                if job_id
                else builds.ListJobs(ListJobsRequest()).jobs[::-1]
            )
    except UnavailableError as error:
        # The command whose services these were may just have ended.
        raise (error if target.thorough or target.server else NeedsEveryServiceError(error)) from None
    described = list(map(_job_json, found))
    if as_json:
        show_json(described[0] if job_id else described)
        return
    rows = ([*(job[name] for name in ("id", "queued", "asked", "state")), _outcome(job)] for job in described)
    show_table(["Job", "Queued", "Asked", "State", "Outcome"], rows)
    if job_id and found[0].error.message:
        show(f"\n{found[0].error.message}")
    elif job_id and found[0].HasField("summary"):
        show()
        show_summary(found[0].summary, as_json=False) if found[0].summary.build else show_imports(found[0].summary)


def _outcome(job: dict[str, Any]) -> str:
    if job["state"] == "running":
        return job["step"] or ""
    return f"build {job['build']}" if job["build"] else (job["error"] or "").split("\n")[0][:80]


@click.command()
@click.argument("job_id", metavar="JOB")
@json_option
@with_target
def cancel(target: Target, job_id: str, as_json: bool) -> None:
    """Stop a job that waits or runs. It leaves nothing behind."""
    from knotary.runtime.rpc.channel import calling
    from knotary.v1.build_pb2 import CancelJobRequest, WatchJobRequest
    from knotary.v1.build_pb2_grpc import BuildServiceStub

    def cancelled(*, peeking: bool) -> "Job":
        with connect(target, READING, peeking=peeking) as session, calling("graph"):
            builds = BuildServiceStub(session.channel)
            changes = builds.WatchJob(WatchJobRequest(id=job_id))
            first = next(changes)
            builds.CancelJob(CancelJobRequest(id=job_id))
            return [first, *changes][-1].job

    try:
        job = cancelled(peeking=True)
    except UnavailableError:  # The command whose job it was may stop its services before they have answered us.
        job = cancelled(peeking=False)
    if (state := _state(job.state)) != "cancelled":
        raise KnotaryError(f"Job {job_id} had already ended, as {state}.")
    show_json(_job_json(job)) if as_json else show(f"Job {job_id} is cancelled.")


@click.command()
@click.argument(
    "action", required=False, type=click.Choice(["run", "pause", "resume"]), metavar="[run|pause|resume NAME]"
)
@click.argument("name", required=False, metavar="")
@json_option
@with_target
def workflows(target: Target, action: str | None, name: str | None, as_json: bool) -> None:
    """List the model's workflows; or run, pause or resume one. Schedules run while `knotary up` does."""
    from knotary.cli.follow import follow
    from knotary.runtime.rpc.channel import calling
    from knotary.v1 import build_pb2 as pb
    from knotary.v1.build_pb2_grpc import BuildServiceStub

    if action and not name:
        raise click.UsageError(f"Name the workflow to {action}.")
    with connect(target) if action == "run" else connect(target, READING) as session, calling("graph"):
        builds = BuildServiceStub(session.channel)
        if action == "run":
            job = builds.RunWorkflow(pb.RunWorkflowRequest(name=name or "", request_id=uuid.uuid4().hex)).job
            show_summary(follow(session, job), as_json)
            return
        if action:
            builds.PauseWorkflow(pb.PauseWorkflowRequest(name=name or "", paused=action == "pause"))
        found = [
            {"name": one.name, "cron": one.cron, "timezone": one.timezone, "paused": one.paused}
            | {field: _time(one, field) for field in ("next_run", "next_retry", "last_run")}
            | {"last_state": _state(one.last_state), "last_job": one.last_job or None}
            for one in builds.ListWorkflows(pb.ListWorkflowsRequest()).workflows
        ]
    if as_json:
        show_json(found)
    elif found:
        rows = (
            [
                w["name"],
                w["cron"],
                w["timezone"],
                w["next_retry"] or w["next_run"] or "paused",
                w["last_run"],
                w["last_state"],
            ]
            for w in found
        )
        show_table(["Workflow", "Schedule", "Time zone", "Next run", "Last run", "Its state"], rows)
        if not session.lasting:
            show("\nNo schedule is running now: `knotary up` runs them.")
    else:
        show("The model has no `workflows`.")


COMMANDS = [jobs, cancel, workflows]
