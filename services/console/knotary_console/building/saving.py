"""Saves the queued cards as a workflow."""

from functools import partial

from nicegui import ui

from knotary.errors import listed
from knotary.model.workflows import MAX_RETRIES
from knotary.v1.build_pb2 import SaveWorkflowRequest
from knotary_console.api import Api
from knotary_console.building.cards import recall_cards
from knotary_console.region import Region
from knotary_console.widgets import box, button, dialog, text


def ask_for_workflow(api: Api) -> None:
    cards = recall_cards()

    async def save() -> None:
        request = SaveWorkflowRequest(
            name=name.value.strip(), cron=cron.value, timezone=zone.value.strip(), retries=retries.value, cards=cards
        )
        await api.call(api.builds.SaveWorkflow, request)
        asking.close()
        ui.navigate.to("/workflows")

    with dialog("Save as workflow") as asking:
        built = listed(card.entity for card in cards) or "every entity, since no card is queued"
        text(f"It is written into the model, and builds {built}.", "muted")
        name = ui.input("Name", placeholder="nightly").props("autofocus")
        cron = ui.input("Schedule", value="0 2 * * *").props('hint="Minute, hour, day, month and weekday"')
        with box("halves"):
            zone = ui.input("Time zone", value="UTC")
            retries = ui.select(list(range(MAX_RETRIES + 1)), label="Retries", value=0)
        outcome = Region()
        with box("line end"):
            button("Cancel", asking.close)
            button("Save", partial(outcome.attempt, save), kind="primary")
