"""The history of snapshots: growth, differences, rollback, and the ledger's checkpoint."""

from collections.abc import Sequence
from functools import partial

from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.v1.build_pb2 import BuildOrder
from knotary.v1.graph_pb2 import DiffRequest, ListSnapshotsRequest, SnapshotInfo
from knotary.v1.ledger_pb2 import GetCheckpointRequest
from knotary_console.api import Api
from knotary_console.diffs import show_diff
from knotary_console.jobs.progress import job_path
from knotary_console.widgets import Region, box, button, card, confirmed, copy, empty, header, link, named, text
from knotary_console.wording import counted, time_text

_MAX_SNAPSHOTS = 5000
_ROWS_PER_PAGE = 10
# The chart cannot read the theme's variables. These stand out on light and on dark.
_SERIES = {"nodes": "#1a9c8c", "edges": "#c9822b"}
_INK, _RULE = "#7d8890", "#7d889030"


async def snapshots_page(api: Api, query: QueryParams) -> None:
    page = await api.call(api.graph.ListSnapshots, ListSnapshotsRequest())
    history = list(page.snapshots)
    while page.next_before and len(history) < _MAX_SNAPSHOTS:
        page = await api.call(api.graph.ListSnapshots, ListSnapshotsRequest(before=page.next_before))
        history += page.snapshots
    with header("Snapshots", ("The latest " if page.next_before else "") + counted(len(history), "snapshot")):
        pass
    if not history:
        empty("o_history", "There is no snapshot yet", "Each build that processes an entity makes one.")
        return
    with box("halves major"):
        with card("Growth"):
            _plot(history[::-1])
        with card("Ledger checkpoint"):
            Region().show(partial(_show_checkpoint, api))
    with card("History"):
        _show_history(api, history)
    with card("Compare"):
        _compare(api, [one.snapshot for one in history])


def _plot(history: Sequence[SnapshotInfo]) -> None:
    axis = {"axisLabel": {"color": _INK}, "axisLine": {"lineStyle": {"color": _RULE}}}
    options = {
        "animation": False,
        "color": list(_SERIES.values()),
        "grid": {"left": 8, "right": 8, "top": 32, "bottom": 26},
        "legend": {"top": 0, "right": 0, "textStyle": {"color": _INK}},
        "tooltip": {"trigger": "axis", "renderMode": "richText"},
        "xAxis": axis | {"type": "category", "data": [f"#{one.snapshot}" for one in history]},
        "yAxis": axis | {"type": "value", "minInterval": 1, "splitLine": {"lineStyle": {"color": _RULE}}},
        "series": [
            {
                "type": "line",
                "name": what.capitalize(),
                "symbolSize": 7,
                "data": [getattr(one, what) for one in history],
            }
            for what in _SERIES
        ],
    }
    named(ui.echart(options, renderer="svg").classes("chart").props("role=img"), "Nodes and edges of each snapshot")


async def _show_checkpoint(api: Api) -> None:
    signed = await api.call(api.ledger.GetCheckpoint, GetCheckpointRequest())
    text(
        f"It covers {counted(signed.size, 'record')}. Keep a copy elsewhere: with it, knotary verify shows that"
        " nothing was cut off or rewritten.",
        "muted",
    )
    text(signed.note.strip(), "code verbatim")
    with box("line"):
        button("Download checkpoint", lambda: ui.download.content(signed.note, "checkpoint.txt"), icon="o_download")
        button("Copy verifier key", lambda: copy(signed.verifier_key, "The key"), kind="quiet")


def _show_history(api: Api, history: Sequence[SnapshotInfo]) -> None:
    def draw(page: int) -> None:
        rows.clear()
        with rows:
            for one in history[(page - 1) * _ROWS_PER_PAGE : page * _ROWS_PER_PAGE]:
                _show_snapshot(api, one, served=one is history[0])

    rows = box("rows", "ul")
    if (pages := -(-len(history) // _ROWS_PER_PAGE)) > 1:
        ui.pagination(1, pages, direction_links=True, on_change=lambda event: draw(event.value)).props("max-pages=9")
    draw(1)


def _show_snapshot(api: Api, one: SnapshotInfo, *, served: bool) -> None:
    async def roll_back() -> None:
        consequence = "Staging and the graph return to how that build left them, as a new build. The ledger keeps all."
        if await confirmed(f"Roll back to snapshot {one.snapshot}?", consequence, "Roll back"):
            ui.navigate.to(job_path((await api.start(BuildOrder(rollback=one.snapshot))).id))

    with box("snapshot", "li"):
        with box("line"):
            text(f"Snapshot {one.snapshot}", "strong")
            if served:
                text("Served", "badge done")
        text(time_text(one.time), "muted")
        text(f"{counted(one.nodes, 'node')} · {counted(one.edges, 'edge')}")
        text(one.digest[:12], "code muted").props["title"] = f"Digest {one.digest}"
        with box("line end"):
            if api.caller.may_build and not served:
                button("Roll back", roll_back, icon="undo", kind="quiet")
            link("Explore", f"/explore?snapshot={one.snapshot}", classes="button")


def _compare(api: Api, numbers: list[int]) -> None:
    async def draw() -> None:
        reply = await api.call(api.graph.Diff, DiffRequest(from_snapshot=earlier.value, to_snapshot=later.value))
        show_diff(reply.diff, "These two are the same.")

    if len(numbers) < 2:
        text("After the next build there will be two snapshots to compare.", "muted")
        return
    options = {number: f"Snapshot {number}" for number in numbers}
    with box("line"):
        earlier = ui.select(options, label="From", value=numbers[1]).classes("narrow")
        later = ui.select(options, label="To", value=numbers[0]).classes("narrow")
        button("Compare", lambda: result.show(draw), icon="o_difference")
    result = Region()
