"""The dialogs in which a steward corrects, merges or splits a node."""

import uuid
from collections.abc import Awaitable, Callable
from functools import partial

from nicegui import ui

from knotary.access.keys import Role
from knotary.errors import BadRequestError
from knotary.v1.build_pb2 import DecideRequest
from knotary.v1.graph_pb2 import GetSchemaRequest
from knotary.v1.node_pb2 import GetNodeRequest
from knotary.v1.record_pb2 import Correction, Decision, DecisionKind
from knotary.v1.search_pb2 import SearchRequest
from knotary.v1.trace_pb2 import TraceRequest
from knotary_console.api import Api
from knotary_console.nodes import NodeId
from knotary_console.region import Region
from knotary_console.widgets import box, button, dialog, text
from knotary_console.wording import value_text

_CANDIDATES = 20

# Draws a dialog's own fields, and returns what reads the decision from them.
_Form = Callable[[], Awaitable[Callable[[], Decision]]]


def decision_text(decision: Decision) -> str:
    node = f"{decision.entity} {', '.join(decision.key)}"
    if decision.kind == DecisionKind.DECISION_KIND_MERGE:
        return f"Merge {node} into {', '.join(decision.into)}"
    if decision.kind == DecisionKind.DECISION_KIND_SPLIT:
        return f"Split {node} from its node"
    values = (f"{one.property} is {one.value if one.HasField('value') else 'empty'}" for one in decision.corrections)
    return f"Correct {node}: {'; '.join(values)}"


def offer_decisions(api: Api, node: NodeId, name: str, on_decided: Callable[[], None] = lambda: None) -> None:
    if api.may(Role.STEWARD):
        forms: dict[str, _Form] = {
            "Correct": partial(_correction, api, node),
            "Merge": partial(_merge, api, node, name),
            "Split": partial(_split, api, node),
        }
        for action, form in forms.items():
            button(action, partial(_ask, api, action, f"{name} ({node.key_text})", form, on_decided), kind="quiet")


def _ask(api: Api, action: str, subject: str, form: _Form, on_decided: Callable[[], None]) -> None:
    async def draw() -> None:
        read = await form()
        reason = ui.input("Reason").props('hint="The ledger keeps it, with your name"')
        outcome = Region()
        with actions:
            button(action, partial(outcome.attempt, partial(decide, read, reason)), kind="primary")

    async def decide(read: Callable[[], Decision], reason: ui.input) -> None:
        decision = read()
        decision.reason = reason.value
        reply = await api.call(api.builds.Decide, DecideRequest(decision=decision, request_id=uuid.uuid4().hex))
        ui.notify(f"That is record {reply.record}. The next build applies it, and Decisions can undo it.")
        asking.close()
        on_decided()

    with dialog(f"{action} {subject}") as asking:
        fields = Region("stack scrolls")
        with box("line end") as actions:
            button("Cancel", asking.close)
    fields.show(draw)


async def _correction(api: Api, node: NodeId) -> Callable[[], Decision]:
    def read() -> Decision:
        if not chosen.value:
            raise BadRequestError("Choose the property to correct.")
        corrections = [Correction(property=chosen.value, value=value.value)]
        kind = DecisionKind.DECISION_KIND_CORRECT
        return Decision(kind=kind, entity=node.entity, key=node.parts, corrections=corrections)

    found = await api.call(api.graph.GetNode, GetNodeRequest(entity=node.entity, key=node.key))
    schema = await api.call(api.graph.GetSchema, GetSchemaRequest(snapshot=found.snapshot))
    [entity] = (one for one in schema.entities if one.name == node.entity)
    now = {name: value_text(one) if one.WhichOneof("kind") else "" for name, one in found.node.properties.items()}
    names = [one.name for one in entity.properties if one.name not in entity.key and not one.name.startswith("_")]
    text("Your value stands whatever later exports say.", "muted")
    chosen = ui.select(names, label="Property")
    value = ui.input("Value").props('hint="Leave it empty for no value"')
    chosen.on_value_change(lambda event: value.set_value(now.get(event.value, "")))
    return read


async def _merge(api: Api, node: NodeId, name: str) -> Callable[[], Decision]:
    async def find() -> None:
        request = SearchRequest(text=words.value, entities=[node.entity], limit=_CANDIDATES)
        found = await api.call(api.graph.Search, request)
        others = {NodeId.of(one.entity, one.key): one.name for one in found.hits}
        choice.set_options({str(one): f"{called} · {one.key_text}" for one, called in others.items() if one != node})
        if found.next_page_token or not choice.options:
            text("There are more. Type the key." if choice.options else "No other node has that name or key.", "muted")

    def read() -> Decision:
        if not choice.value:
            raise BadRequestError("Choose the node to merge it into.")
        into = NodeId.parse(choice.value).parts
        return Decision(kind=DecisionKind.DECISION_KIND_MERGE, entity=node.entity, key=node.parts, into=into)

    text("The two become one node, which has the other's key.", "muted")
    words = ui.input("Name or key of the other", value=name).props("debounce=200")
    choice = ui.radio({}).props("dense").classes("options")
    finding = Region()
    finding.show(find)
    words.on_value_change(partial(finding.show, find))
    return read


async def _split(api: Api, node: NodeId) -> Callable[[], Decision]:
    trace = await api.call(api.graph.Trace, TraceRequest(entity=node.entity, key=node.key))
    rows = sorted({NodeId(node.entity, tuple(key)) for join in trace.joins for key in (join.key, join.other)})
    if not rows:
        raise BadRequestError("This node has only one row, so there is nothing to split.")
    text("Choose the row that becomes a node of its own. Only a later merge joins it again.", "muted")
    other = next(one for one in rows if one != node)
    choice = ui.radio({str(one): one.key_text for one in rows}, value=str(other)).props("dense").classes("options")
    kind = DecisionKind.DECISION_KIND_SPLIT
    return lambda: Decision(kind=kind, entity=node.entity, key=NodeId.parse(choice.value).parts)
