"""Forgetting a node or a record: a preview, a confirmation, and the receipt."""

import uuid
from functools import partial

from google.protobuf.json_format import MessageToJson
from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.access.keys import Role
from knotary.errors import BadRequestError, WrongRoleError
from knotary.v1.forget_pb2 import StartForgetRequest
from knotary.v1.model_pb2 import DescribeModelRequest, DescribeModelResponse
from knotary_console.api import Api
from knotary_console.nights import number_or_time
from knotary_console.nodes import NodeId
from knotary_console.receipts import show_receipt_of
from knotary_console.region import Region
from knotary_console.widgets import box, button, card, confirmed, header, named, text, titled


async def forget_page(api: Api, query: QueryParams) -> None:
    if not api.may(Role.ADMIN):
        raise WrongRoleError("This token cannot forget. That needs the role admin.")
    model = await api.call(api.builds.DescribeModel, DescribeModelRequest())
    _Forgetting(api, model, NodeId.parse(query["node"]) if "node" in query else NodeId("", ()))
    ui.navigate.history.replace("/forget")  # The browser's history should not keep the key.


class _Forgetting:
    def __init__(self, api: Api, model: DescribeModelResponse, node: NodeId) -> None:
        self._api, self._model = api, model
        self._entities = {one.name: one for one in model.entities if not one.link}
        self._parts: list[ui.input] = []
        with header("Forget", "Erases a node or a record from the ledger and from every snapshot, for good."):
            pass
        with card("What to forget"):
            with box("line"):
                self._entity = ui.select(list(self._entities), label="Entity", clearable=True).classes("narrow")
                self._key = box("line")
                self._with = ui.select([], label="With the other ends of", multiple=True).classes("field")
            with box("line"):
                self._record = ui.input("Or a whole record").classes("narrow")
                box("grow")
                button("Preview", lambda: self._result.show(self._preview), icon="o_visibility", kind="primary")
        self._result = Region("card stack")
        named(self._result, "Result").props("role=region")
        self._entity.on_value_change(self._ask_for_key)
        # A preview must never stand under another subject than its own.
        for field in (self._entity, self._with, self._record):
            field.on_value_change(self._result.erase)
        self._entity.set_value(node.entity if node.entity in self._entities else None)
        self._ask_for_key()
        for part, written in zip(self._parts, node.parts, strict=False):
            part.set_value(written)

    def _ask_for_key(self) -> None:
        entity = self._entities.get(self._entity.value)
        self._key.clear()
        with self._key:
            names = list(entity.key) or ["_key"] if entity else []
            self._parts = [ui.input(name, on_change=self._result.erase).classes("narrow") for name in names]
        ours = (one.name for one in self._model.relationships if self._entity.value in (one.from_entity, one.to_entity))
        self._with.set_options(list(dict.fromkeys(ours)), value=[])
        self._with.set_enabled(bool(entity))
        self._record.set_enabled(not entity)

    def _request(self) -> tuple[StartForgetRequest, str]:
        """What the fields ask for, and its subject in words."""
        if entity := self._entity.value:
            key = [part.value for part in self._parts]
            request = StartForgetRequest(entity=entity, key=key, with_relationships=self._with.value)
            return request, f"{entity} {', '.join(key)}"
        if not (record := number_or_time(self._record.value)[0]):
            raise BadRequestError("Choose an entity and give a key, or give a record's number.")
        return StartForgetRequest(record=record), f"record {record}"

    async def _run(self, request: StartForgetRequest) -> str:
        request.request_id = uuid.uuid4().hex
        job = (await self._api.call(self._api.builds.StartForget, request)).job
        return (await self._api.await_job(job)).id

    async def _preview(self) -> None:
        async def forget() -> None:
            if not reason.value.strip():
                raise BadRequestError("Give a reason.")
            consequence = "What the preview lists is erased from the ledger and every snapshot. Nothing brings it back."
            if await confirmed(f"Forget {subject}?", consequence, "Forget"):
                request.dry_run, request.reason = False, reason.value
                self._result.show(partial(self._erase, request))

        request, subject = self._request()
        request.dry_run = True
        titled("h2", f"Preview: {subject}")
        await show_receipt_of(self._api, await self._run(request))
        with box("line"):
            reason = ui.input("Reason").classes("field")
            button("Forget", forget, icon="o_person_remove", kind="danger")
        text("The ledger keeps the reason, so leave the subject's name out of it.", "muted")

    async def _erase(self, request: StartForgetRequest, erasing_job: str = "") -> None:
        """Runs a job, and shows the receipt of the one that erased: only that has the places that remain."""
        titled("h2", "Receipt")
        waiting = text("If you leave this page it goes on, and its job in Queue has the receipt.", "muted")
        job = await self._run(request)
        receipt = await show_receipt_of(self._api, erasing_job or job)
        waiting.delete()
        with box("line"):
            written = MessageToJson(receipt, preserving_proto_field_name=True)
            name = f"receipt-{receipt.erasure}.json"
            button("Download receipt", partial(ui.download.content, written, name), icon="o_download")
            if receipt.unconfirmed:
                finish = partial(self._erase, StartForgetRequest(finish=True), erasing_job or job)
                button("Try to finish", partial(self._result.show, finish))
