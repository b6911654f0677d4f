"""What a finished job did, or what a plan would do."""

from functools import partial

from knotary.model.modes import name_of_mode
from knotary.v1.build_pb2 import BuildSummary, Job
from knotary.v1.staging_pb2 import ListRejectsRequest, ListUnmatchedRequest
from knotary_console.api import Api
from knotary_console.diffs import show_diff
from knotary_console.widgets import Region, box, button, figure, link, problem, table, text, titled
from knotary_console.wording import NOTHING, counted

_COUNTS = ("read", "added", "updated", "unchanged", "skipped", "removed", "rejected", "kept")
_MAX_LISTED = 500


async def show_summary(api: Api, job: Job) -> None:
    summary = job.summary
    for check in summary.failed_checks:
        problem(check)
    for note in summary.notes:
        text(note, "notice")
    if job.order.reopen:
        return
    if job.order.plan:
        titled("h3", "Changes to the graph")
        show_diff(summary.planned, "The graph would not change.")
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
            Region().show(partial(_show_rejects, api, summary.build))
        _offer_unmatched(api, summary)
    titled("h3", "Totals")
    with box("halves apart"):
        rows = ([one.name, one.staged, NOTHING if one.link else one.nodes] for one in summary.entities)
        table(["Entity", "Staged", "Nodes"], rows)
        table(["Relationship", "Edges"], ([one.name, one.edges] for one in summary.relationships))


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


async def _show_rejects(api: Api, build: int) -> None:
    reply = await api.call(api.staging.ListRejects, ListRejectsRequest(snapshot=build, page_size=_MAX_LISTED))
    rows = ([one.entity, one.path or one.source, one.line, one.reason, one.text] for one in reply.rejects)
    table(["Entity", "File", "Line", "Reason", "Row"], rows)
    _note_rest(reply.total, f"knotary rejects --snapshot {build}")


def _offer_unmatched(api: Api, summary: BuildSummary) -> None:
    async def show_values(relationship: str) -> None:
        request = ListUnmatchedRequest(snapshot=summary.build, relationship=relationship, page_size=_MAX_LISTED)
        reply = await api.call(api.staging.ListUnmatched, request)
        rows = ([one.value, f"{one.side} {one.entity}", one.rows] for one in reply.values)
        table([f"Value without a partner in {relationship}", "End", "Rows"], rows)
        _note_rest(reply.total, f"knotary unmatched {relationship} --snapshot {summary.build}")

    counts = {one.name: rows for one in summary.relationships if (rows := one.unmatched_from + one.unmatched_to)}
    if counts:
        titled("h3", "Unmatched values")
        choices, values = box("line tight"), Region()
        with choices:
            for name, count in counts.items():
                button(f"{name} · {counted(count, 'row')}", partial(values.show, partial(show_values, name)))


def _note_rest(total: int, command: str) -> None:
    if total > _MAX_LISTED:
        text(f"These are the first {_MAX_LISTED} of {total:,}. {command} --json lists them all.", "muted")
