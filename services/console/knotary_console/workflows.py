"""The builds that run on a schedule."""

import uuid
from functools import partial

from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.errors import KnotaryError, counted
from knotary.v1.build_pb2 import ListWorkflowsRequest, PauseWorkflowRequest, RunWorkflowRequest, Workflow
from knotary_console.advice import error_text
from knotary_console.api import Api
from knotary_console.building.cards import card_text
from knotary_console.building.saving import ask_for_workflow
from knotary_console.jobs.progress import job_path, state_badge
from knotary_console.widgets import box, button, empty, header, link, named, text, titled
from knotary_console.wording import NOTHING, time_text

_POLL_SECONDS = 1


async def workflows_page(api: Api, query: QueryParams) -> None:
    workflows = _Workflows(api)
    await workflows.refresh()
    ui.timer(_POLL_SECONDS, workflows.refresh, immediate=False)


class _Workflows:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._shown: list[Workflow] | None = None
        with header("Workflows") as self._count:
            if api.caller.may_build:
                button("Save current cards as workflow", partial(ask_for_workflow, api), icon="add", kind="primary")
        self._list = box("stack")

    async def refresh(self) -> None:
        try:
            workflows = list((await self._api.call(self._api.builds.ListWorkflows, ListWorkflowsRequest())).workflows)
        except KnotaryError as error:
            self._count.set_text(error_text(error))
            return
        self._count.set_text(counted(len(workflows), "workflow"))
        if workflows != self._shown:
            self._shown = workflows
            self._list.clear()
            with self._list:
                for one in workflows:
                    self._show(one)
                if not workflows:
                    empty("o_event_repeat", "No workflows yet", "A workflow builds a set of cards on a schedule.")

    def _show(self, one: Workflow) -> None:
        with named(box("card workflow", "section"), one.name):
            with box():
                titled("h2", one.name)
                text(f"{one.cron} · {one.timezone}", "code muted")
            with box():
                titled("h3", "Last run")
                with box("line"):
                    if one.last_job:
                        link(time_text(one.last_run), job_path(one.last_job))
                    else:
                        text(NOTHING)
                    if one.last_state:
                        state_badge(one.last_state)
            with box():
                titled("h3", "Next run")
                text("Paused" if one.paused else time_text(one.next_run), "badge changed" if one.paused else "")
                if one.HasField("next_retry"):
                    text(f"Will be tried again at {time_text(one.next_retry)}", "muted")
            if self._api.caller.may_build:
                with box("line end"):
                    button("Resume" if one.paused else "Pause", partial(self._pause, one.name, not one.paused))
                    button("Run now", partial(self._run, one.name), icon="play_arrow")
            text(f"Builds {', '.join(map(card_text, one.cards)) or 'every entity'}.", "muted across")

    async def _pause(self, name: str, paused: bool) -> None:
        await self._api.call(self._api.builds.PauseWorkflow, PauseWorkflowRequest(name=name, paused=paused))
        await self.refresh()

    async def _run(self, name: str) -> None:
        await self._api.call(self._api.builds.RunWorkflow, RunWorkflowRequest(name=name, request_id=uuid.uuid4().hex))
        ui.notify(f"{name} is queued.")
        await self.refresh()
