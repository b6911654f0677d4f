"""What is around every page: signing in, and the way to the others.

The browser keeps the token in its local storage and hands it over the page's websocket. A cookie would not do: it is
sent to every port of its host, and on loopback those belong to other programs.
"""

import json
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from nicegui import Client, ui
from starlette.datastructures import QueryParams

from knotary.access.keys import Role
from knotary.errors import BadTokenError, KnotaryError
from knotary_console.advice import announce_error, ask_for_token, problem
from knotary_console.api import Api
from knotary_console.region import Region
from knotary_console.widgets import BROWSER_SECONDS, box, button, link, text, titled

Page = Callable[[Api, QueryParams], Awaitable[None]]

_SECTIONS = {
    "Model": ("/", "o_schema", Role.READER),
    "Build": ("/build", "o_construction", Role.BUILDER),
    "Queue": ("/queue", "o_pending_actions", Role.READER),
    "Exploration": ("/explore", "o_travel_explore", Role.READER),
    "Snapshots": ("/snapshots", "o_history", Role.READER),
    "Rejects": ("/rejects", "o_rule", Role.READER),
    "Decisions": ("/decisions", "o_gavel", Role.READER),
    "Workflows": ("/workflows", "o_event_repeat", Role.READER),
    "Forget": ("/forget", "o_person_remove", Role.ADMIN),
}
# A view's readers get no model, jobs, rejects or decisions.
_SECTIONS_OF_VIEWS = ("Exploration", "Snapshots")


def add_page(path: str, section: str, draw: Page, addresses: Mapping[str, str]) -> None:
    @ui.page(path, title=f"{section} · Knotary", response_timeout=BROWSER_SECONDS)
    async def page(client: Client) -> None:
        ui.on_exception(announce_error)
        starting = box("starting loading")
        await client.connected()
        try:
            api = await _sign_in(addresses)
            if api and api.caller.view and section not in _SECTIONS_OF_VIEWS:
                ui.navigate.to("/explore")
            elif api:
                _navigation(api, section)
                Region("page").show(partial(draw, api, client.request.query_params))
        except KnotaryError as error:
            with box("welcome stack"):
                problem(str(error))
                button("Try again", ui.navigate.reload)
        starting.delete()


async def _sign_in(addresses: Mapping[str, str]) -> Api | None:
    """Tries the token that a link or the form has just offered, and then the kept one. Asks if neither works."""
    offered, kept = await ui.run_javascript("knotary.tokens()", timeout=BROWSER_SECONDS)
    api = await _known(addresses, offered) if offered else None
    ui.run_javascript(f"knotary.settleOffer({json.dumps(bool(api))})")
    if api:
        return api
    if not (api := await _known(addresses, kept or "")):
        _welcome(refused=bool(offered or kept))
    elif offered:
        ui.notify(f"That token does not work here. You are still signed in as {api.caller.name}.")
    return api


async def _known(addresses: Mapping[str, str], token: str) -> Api | None:
    def say(words: str) -> None:
        with client:  # A call may run in a task of its own, which knows no page.
            ui.notify(words)

    client = ui.context.client
    try:
        return await Api(addresses, token, say).identified()
    except BadTokenError:
        return None


def _brand() -> None:
    with box("brand"):
        ui.element("img").props('src=/assets/icon.svg alt=""')
        text("Knotary")


def _welcome(*, refused: bool) -> None:
    with box("welcome card stack"):
        _brand()
        titled("h1", "Sign in")
        text("Open the link that knotary up printed, or paste a token.", "muted")
        if refused:
            problem("This workspace does not know that token. It may have been revoked.")
        ask_for_token()
        text("knotary token create NAME --role builder", "code muted")


def _navigation(api: Api, current: str) -> None:
    with box("sidebar", "nav"):
        _brand()
        text(api.caller.workspace, "workspace")
        for section, (path, icon, role) in _SECTIONS.items():
            if section in _SECTIONS_OF_VIEWS if api.caller.view else api.may(role):
                entry = link(section, path, icon=icon, classes="section")
                entry.props("aria-current=page" if section == current else "")
        with box("account"):
            text(api.caller.name, "strong clip")
            text(f"View: {api.caller.view}" if api.caller.view else f"Role: {api.caller.role}", "muted clip")
            with box("line"):
                button("Light or dark", icon="o_contrast", kind="icon").on("click", js_handler="knotary.switchTheme")
                button("Sign out", icon="logout", kind="icon").on("click", js_handler="knotary.signOut")
