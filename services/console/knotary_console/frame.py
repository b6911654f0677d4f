"""What is around every page: signing in, and the way to the others.

The browser keeps the token in its local storage and hands it over the page's websocket. A cookie would not do: it is
sent to every port of its host, and on loopback those belong to other programs.
"""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from nicegui import Client, ui
from starlette.datastructures import QueryParams

from knotary.errors import BadTokenError, KnotaryError, explain
from knotary.v1.build_pb2 import GetCallerRequest
from knotary_console.api import Api
from knotary_console.widgets import Region, box, button, link, problem, text, titled

Page = Callable[[Api, QueryParams], Awaitable[None]]

_SECTIONS = {
    "Model": ("/", "o_schema"),
    "Build": ("/build", "o_construction"),
    "Queue": ("/queue", "o_pending_actions"),
    "Exploration": ("/explore", "o_travel_explore"),
    "Snapshots": ("/snapshots", "o_history"),
    "Workflows": ("/workflows", "o_event_repeat"),
}
_BROWSER_SECONDS = 60


def add_page(path: str, section: str, draw: Page, addresses: Mapping[str, str]) -> None:
    @ui.page(path, title=f"{section} · Knotary", response_timeout=_BROWSER_SECONDS)
    async def page(client: Client) -> None:
        ui.on_exception(_tell)
        starting = box("starting loading")
        await client.connected()
        token = await ui.run_javascript("knotary.token()", timeout=_BROWSER_SECONDS)
        api = Api(addresses, str(token or ""))
        try:
            api.caller = await api.call(api.builds.GetCaller, GetCallerRequest())
        except BadTokenError:
            _sign_in(refused=bool(token))
        except KnotaryError as error:
            with box("welcome"):
                problem(str(error))
                button("Try again", ui.navigate.reload)
        else:
            _navigation(api, section)
            Region("page").show(partial(draw, api, client.request.query_params))
        starting.delete()


def _tell(error: Exception) -> None:
    ui.notify(str(explain(error)), type="negative", multi_line=True, timeout=15_000, close_button="Close")


def _brand() -> None:
    with box("brand"):
        ui.element("img").props('src=/assets/icon.svg alt=""')
        text("Knotary")


def _sign_in(*, refused: bool) -> None:
    with box("welcome card stack"):
        _brand()
        titled("h1", "Sign in")
        text("Open the link that knotary up printed, or paste a token.", "muted")
        if refused:
            problem("This workspace does not know that token. It may have been revoked.")
        ui.input("Token", password=True).props("autofocus").on("keydown.enter", js_handler="knotary.signIn")
        button("Sign in", kind="primary").on("click", js_handler="knotary.signIn")
        text("knotary token create NAME --role builder", "code muted")


def _navigation(api: Api, current: str) -> None:
    with box("sidebar", "nav"):
        _brand()
        text(api.caller.workspace, "workspace")
        for section, (path, icon) in _SECTIONS.items():
            if section != "Build" or api.caller.may_build:
                link(section, path, icon=icon, classes="section").props(
                    "aria-current=page" if section == current else ""
                )
        with box("account"):
            text(api.caller.name, "strong clip")
            text(f"Role: {api.caller.role}", "muted")
            with box("line"):
                button("Light or dark", icon="o_contrast", kind="icon").on("click", js_handler="knotary.switchTheme")
                button("Sign out", icon="logout", kind="icon").on("click", js_handler="knotary.signOut")
