"""The decisions that stand, beside the nodes that share a name."""

from collections.abc import Callable
from functools import partial
from urllib.parse import urlencode

from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.access.keys import Role
from knotary.v1.graph_pb2 import GetSchemaRequest
from knotary.v1.identity_pb2 import DecisionStatus, ListDecisionsRequest, ListedDecision, ListNamesakesRequest
from knotary.v1.ledger_pb2 import RetractRequest
from knotary_console.api import Api
from knotary_console.nodes import NodeId
from knotary_console.region import Region, offer_more
from knotary_console.stewards.deciding import decision_text, offer_decisions
from knotary_console.widgets import box, button, card, confirmed, header, link, text, titled
from knotary_console.wording import time_text

_DECISIONS_PER_PAGE, _NAMES_PER_PAGE, _NAMESAKES_SHOWN = 50, 10, 10
_STANDINGS = {
    DecisionStatus.DECISION_STATUS_PENDING: ("Waits for a build", "changed"),
    DecisionStatus.DECISION_STATUS_APPLIED: ("Applied", "done"),
    DecisionStatus.DECISION_STATUS_IDLE: ("Its row is gone", ""),
}


async def decisions_page(api: Api, query: QueryParams) -> None:
    def redraw() -> None:
        decisions.show(partial(_show_decisions, api, redraw))

    def choose(name: str) -> None:
        ui.navigate.history.replace(f"/decisions?{urlencode({'entity': name})}")
        namesakes.show(partial(_show_namesakes, api, name, redraw))

    standing = "" if api.may(Role.STEWARD) else " Making or undoing one needs the role steward."
    with header("Decisions", f"Corrections, merges and splits outlast every new export.{standing}"):
        pass
    schema = await api.call(api.graph.GetSchema, GetSchemaRequest())
    names = [one.name for one in schema.entities if one.naming.name]
    with box("halves top"):
        with card("Decisions that stand"):
            decisions = Region("")
        with card("Namesakes"):
            entity = ui.select(names, label="Entity", on_change=lambda event: choose(event.value))
            namesakes = Region()
    redraw()
    entity.set_value(query["entity"] if query.get("entity") in names else next(iter(names), None))


async def _show_decisions(api: Api, on_undone: Callable[[], None], after: int = 0) -> None:
    page = await api.call(api.identity.ListDecisions, ListDecisionsRequest(limit=_DECISIONS_PER_PAGE, after=after))
    with box("rows", "ul"):
        for one in page.decisions:
            _show_decision(api, one, on_undone)
    if page.next_after:
        offer_more("Later decisions", partial(_show_decisions, api, on_undone, page.next_after), "")
    elif not (page.decisions or after):
        text("There are none. A steward makes them from a node's panel, or from its namesakes.", "muted")


def _show_decision(api: Api, one: ListedDecision, on_undone: Callable[[], None]) -> None:
    async def undo() -> None:
        consequence = f"{decision_text(decision)}. From the next build on, that counts as never decided."
        if await confirmed("Undo this decision?", consequence, "Undo"):
            await api.call(api.ledger.Retract, RetractRequest(record=one.record))
            ui.notify("It is undone. The graph follows at the next build.")
            on_undone()

    decision, (standing, look) = one.decision, _STANDINGS[one.status]
    with box("decision", "li"):
        with box():
            link(decision_text(decision), NodeId(decision.entity, tuple(decision.key)).path, classes="strong")
            text(decision.reason)
            text(f"{one.author} · {time_text(one.time)} · record {one.record}", "muted")
            if one.source_changed:
                text("Its source has changed since", "badge changed")
        with box("line end"):
            text(standing, f"badge {look}")
            if api.may(Role.STEWARD):
                button("Undo", undo, icon="undo", kind="quiet")


async def _show_namesakes(api: Api, entity: str, on_decided: Callable[[], None], page_token: str = "") -> None:
    request = ListNamesakesRequest(entity=entity, limit=_NAMES_PER_PAGE, page_token=page_token)
    page = await api.call(api.identity.ListNamesakes, request)
    for shared in page.namesakes:
        with box("rows", "ul"):
            titled("h3", f"{shared.name} · {shared.total:,}")
            for one in shared.nodes[:_NAMESAKES_SHOWN]:
                node = NodeId.of(entity, one.key)
                with box("decision", "li"):
                    link(f"{one.name} · {node.key_text}", node.path)
                    with box("line tight"):
                        offer_decisions(api, node, one.name, on_decided)
            if shared.total > _NAMESAKES_SHOWN:
                link(f"Search for all {shared.total:,}", f"/explore?{urlencode({'q': shared.name})}", classes="remedy")
    if page.next_page_token:
        offer_more("More names", partial(_show_namesakes, api, entity, on_decided, page.next_page_token))
    elif not (page.namesakes or page_token):
        text(f"No two nodes of {entity} share a name.", "muted")
