"""What a finished job did, or what a plan would do."""

from functools import partial

from knotary.access.keys import Role
from knotary.errors import counted
from knotary.model.modes import name_of_mode
from knotary.v1.build_pb2 import BuildOrder, BuildSummary, Job
from knotary.v1.diff_pb2 import ChangePage, GraphDiff
from knotary_console.api import Api
from knotary_console.diffs import show_diff
from knotary_console.receipts import show_receipt_of
from knotary_console.region import Region
from knotary_console.rejects import offer_unmatched, show_rejects
from knotary_console.widgets import box, figure, link, table, text, titled
from knotary_console.wording import NOT_BUILT, NOTHING

_COUNTS = ("read", "added", "updated", "unchanged", "skipped", "removed", "rejected", "kept")


async def show_summary(api: Api, job: Job) -> None:
    summary = job.summary
    if job.order.forget and api.may(Role.ADMIN):
        await show_receipt_of(api, job.id)
    if job.order.reopen or job.order.forget:
        return
    if job.order.plan:
        titled("h3", "Changes to the graph")
        more = partial(_more_changes, api, job.order) if api.caller.may_build else None
        show_diff(summary.planned, "The graph would not change.", more)
    else:
        _show_totals(summary)
    if summary.imports:
        titled("h3", "Imports")
        table(
            ["Entity", "Import", "Mode", *map(str.title, _COUNTS)],
            (
                [i.entity, i.id, name_of_mode(i.mode), *(getattr(i, count) for count in _COUNTS)]
                for i in summary.imports
            ),
        )
    if not job.order.plan:
        if any(one.rejected for one in summary.entities):
            titled("h3", "Rejected rows")
            Region().show(partial(show_rejects, api, summary.build))
        if unmatched := _unmatched_rows(summary):
            titled("h3", "Unmatched values")
            offer_unmatched(api, summary.build, unmatched)
    titled("h3", "Totals")
    with box("halves apart"):
        rows = ([one.name, one.staged, NOTHING if one.link else one.nodes] for one in summary.entities)
        table(["Entity", "Staged", "Nodes"], rows)
        edges = ([one.name, NOT_BUILT if one.never_built else one.edges] for one in summary.relationships)
        table(["Relationship", "Edges"], edges)


def _show_totals(summary: BuildSummary) -> None:
    with box("line"):
        figure(str(summary.build), "build")
        figure(str(summary.snapshot or NOTHING), "snapshot")
        figure(f"{sum(one.nodes for one in summary.entities):,}", "nodes")
        figure(f"{sum(one.edges for one in summary.relationships):,}", "edges")
        figure(f"{sum(one.rejected for one in summary.entities):,}", "rejected rows")
        if summary.snapshot:
            link("Explore", f"/explore?snapshot={summary.snapshot}", icon="o_travel_explore", classes="button")
    if summary.digest:
        text(f"Digest {summary.digest}", "code muted")


async def _more_changes(api: Api, order: BuildOrder, page: ChangePage) -> GraphDiff:
    """Plans again, since a job keeps only a few changes of each table."""
    again = BuildOrder.FromString(order.SerializeToString())
    again.changes.CopyFrom(page)
    return (await api.await_job((await api.start(again)).id)).summary.planned


def _unmatched_rows(summary: BuildSummary) -> dict[str, str]:
    rows = {one.name: one.unmatched_from + one.unmatched_to - one.unmatched_both for one in summary.relationships}
    return {name: counted(count, "row") for name, count in rows.items() if count}
