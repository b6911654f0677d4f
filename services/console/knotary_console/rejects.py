"""What a build could not use: the rows that it set aside, and the values that found no partner."""

from collections.abc import Mapping
from functools import partial
from urllib.parse import urlencode

from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.errors import NoSnapshotError, NotFoundError, counted
from knotary.v1.graph_pb2 import GetSchemaRequest
from knotary.v1.staging_pb2 import ListRejectsRequest, ListUnmatchedRequest
from knotary_console.advice import note
from knotary_console.api import Api
from knotary_console.nights import night_field, number_or_time
from knotary_console.region import Region, offer_more
from knotary_console.widgets import box, button, card, header, table, text

_PAGE_ROWS = 500


async def rejects_page(api: Api, query: QueryParams) -> None:
    def choose() -> None:
        ui.navigate.to(f"/rejects?{urlencode({'build': field.value})}")

    with header("Rejects") as standing:
        field = night_field("Build or date", query.get("build", "")).on("keydown.enter", choose)
        button("Show", choose)
    number, as_of = number_or_time(field.value)
    first = await api.call(api.staging.ListRejects, ListRejectsRequest(snapshot=number, as_of=as_of, page_size=1))
    standing.set_text(f"Build {first.build} · {counted(first.total, 'rejected row')}")
    if first.worked_out:
        note(first.worked_out)
    with card("Rejected rows"):
        Region().show(partial(show_rejects, api, first.build))
    with card("Unmatched values"):
        Region().show(partial(_find_unmatched, api, first.build))


async def show_rejects(api: Api, build: int, page_token: str = "") -> None:
    request = ListRejectsRequest(snapshot=build, page_size=_PAGE_ROWS, page_token=page_token)
    reply = await api.call(api.staging.ListRejects, request)
    if not reply.total:
        text("No row was set aside.", "muted")
        return
    rows = ([one.entity, one.path or one.source, one.line, one.reason, one.text] for one in reply.rejects)
    table(["Entity", "File", "Line", "Reason", "Row"], rows)
    if reply.next_page_token:
        offer_more(f"More of the {reply.total:,} rows", partial(show_rejects, api, build, reply.next_page_token))


def offer_unmatched(api: Api, build: int, amounts: Mapping[str, str]) -> None:
    """Offers a button for each relationship, with how much is unmatched, that lists its values."""
    choices, values = box("line tight"), Region()
    with choices:
        for name, amount in amounts.items():
            button(f"{name} · {amount}", partial(values.show, partial(_show_unmatched, api, build, name)))


async def _find_unmatched(api: Api, build: int) -> None:
    try:
        schema = await api.call(api.graph.GetSchema, GetSchemaRequest(snapshot=build))
    except (NotFoundError, NoSnapshotError):
        text("This build made no snapshot, so it joined nothing.", "muted")
        return
    amounts = {}
    for name in dict.fromkeys(one.name for one in schema.relationships):
        request = ListUnmatchedRequest(snapshot=build, relationship=name, page_size=1)
        if total := (await api.call(api.staging.ListUnmatched, request)).total:
            amounts[name] = counted(total, "value")
    offer_unmatched(api, build, amounts)
    if not amounts:
        text("Every value found a partner.", "muted")


async def _show_unmatched(api: Api, build: int, relationship: str, page_token: str = "") -> None:
    request = ListUnmatchedRequest(
        snapshot=build, relationship=relationship, page_size=_PAGE_ROWS, page_token=page_token
    )
    reply = await api.call(api.staging.ListUnmatched, request)
    rows = ([one.value, f"{one.side} {one.entity}", one.rows] for one in reply.values)
    table([f"Value without a partner in {relationship}", "End", "Rows"], rows)
    if reply.next_page_token:
        rest = partial(_show_unmatched, api, build, relationship, reply.next_page_token)
        offer_more(f"More of the {reply.total:,} values", rest)
