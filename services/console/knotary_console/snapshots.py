"""The history of snapshots: growth, differences, rollback, and the ledger's checkpoint."""

from collections.abc import Sequence
from functools import partial
from urllib.parse import urlencode

from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.errors import counted
from knotary.v1.build_pb2 import BuildOrder
from knotary.v1.diff_pb2 import ChangePage, GraphDiff
from knotary.v1.graph_pb2 import DiffRequest, DiffResponse, ListSnapshotsRequest, SnapshotInfo
from knotary.v1.ledger_pb2 import GetCheckpointRequest
from knotary_console.advice import note
from knotary_console.api import Api
from knotary_console.diffs import CHANGES_PER_PAGE, show_diff
from knotary_console.jobs.progress import job_path
from knotary_console.nights import night_field, number_or_time, on_swap
from knotary_console.region import Region
from knotary_console.widgets import box, button, card, confirmed, copy, empty, header, link, named, text, titled
from knotary_console.wording import time_text

_MAX_SNAPSHOTS = 5000
_ROWS_PER_PAGE = 10
# The chart cannot read the theme's variables. These stand out on light and on dark.
_SERIES = {"nodes": "#1a9c8c", "edges": "#c9822b"}
_INK, _RULE = "#7d8890", "#7d889030"


async def snapshots_page(api: Api, query: QueryParams) -> None:
    async def redraw(_served: int) -> None:
        latest = await _history(api)
        count.set_text(_counted(latest))
        overview.show(partial(_show_overview, api, latest))

    history = await _history(api)
    with header("Snapshots", _counted(history)) as count:
        _offer_any_night()
    if not history:
        empty("o_history", "There is no snapshot yet", "Each build that processes an entity makes one.")
        on_swap(api, 0, lambda _served: ui.navigate.reload())
        return
    overview = Region()
    overview.show(partial(_show_overview, api, history))
    with card("Compare"):
        _compare(api, [one.snapshot for one in history])
    on_swap(api, history[0].snapshot, redraw)


async def _history(api: Api) -> list[SnapshotInfo]:
    page = await api.call(api.graph.ListSnapshots, ListSnapshotsRequest())
    history = list(page.snapshots)
    while page.next_before and len(history) < _MAX_SNAPSHOTS:
        page = await api.call(api.graph.ListSnapshots, ListSnapshotsRequest(before=page.next_before))
        history += page.snapshots
    return history


def _counted(history: Sequence[SnapshotInfo]) -> str:
    return ("The latest " if len(history) >= _MAX_SNAPSHOTS else "") + counted(len(history), "snapshot")


async def _show_overview(api: Api, history: Sequence[SnapshotInfo]) -> None:
    with box("" if api.caller.view else "halves major"):
        with card("Growth"):
            _plot(history[::-1])
        if not api.caller.view:
            with card("Ledger checkpoint"):
                Region().show(partial(_show_checkpoint, api))
    with card("History"):
        _show_history(api, history)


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
            elif not one.kept:
                text("Not kept", "badge").props["title"] = "Opening it first works it out from the ledger."
        text(time_text(one.time), "muted")
        text(f"{counted(one.nodes, 'node')} · {counted(one.edges, 'edge')}")
        text(one.digest[:12], "code muted").props["title"] = f"Digest {one.digest}"
        with box("line end"):
            if api.caller.may_build and not served:
                button("Roll back", roll_back, icon="undo", kind="quiet")
            if not api.caller.view:
                link("Rejects", f"/rejects?build={one.snapshot}", classes="remedy")
            link("Explore", f"/explore?snapshot={one.snapshot}", classes="button")


def _offer_any_night() -> None:
    def explore() -> None:
        number, as_of = number_or_time(field.value)
        ui.navigate.to(f"/explore?{urlencode({'as_of': as_of} if as_of else {'snapshot': number})}")

    field = night_field("Snapshot or date").on("keydown.enter", explore)
    button("Open", explore, icon="o_travel_explore")


def _compare(api: Api, numbers: list[int]) -> None:
    async def draw() -> None:
        (first, first_time), (second, second_time) = number_or_time(earlier.value), number_or_time(later.value)
        request = DiffRequest(
            from_snapshot=first, from_as_of=first_time, to_snapshot=second, to_as_of=second_time, limit=CHANGES_PER_PAGE
        )
        reply = await api.call(api.graph.Diff, request)
        titled("h3", f"From snapshot {reply.from_snapshot} to snapshot {reply.to_snapshot}")
        if reply.worked_out:
            note(reply.worked_out)
        show_diff(reply.diff, "These two are the same.", partial(more, reply))

    async def more(first: DiffResponse, page: ChangePage) -> GraphDiff:
        request = DiffRequest(from_snapshot=first.from_snapshot, to_snapshot=first.to_snapshot)
        request.table, request.offset, request.limit = page.table, page.offset, page.limit
        return (await api.call(api.graph.Diff, request)).diff

    with box("line"):
        earlier, later = night_field("From", str(numbers[:2][-1])), night_field("To", str(numbers[0]))
        button("Compare", lambda: result.show(draw), icon="o_difference")
    result = Region()
    for field in (earlier, later):
        field.on_value_change(result.erase).on("keydown.enter", partial(result.show, draw))
