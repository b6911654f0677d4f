"""The pages, at their paths."""

import logging
from pathlib import Path

from fastapi import FastAPI
from nicegui import app, ui
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp

from knotary.runtime.web import Site
from knotary.settings import Settings
from knotary_console.building.page import build_page
from knotary_console.explore.page import explore_page
from knotary_console.forgetting import forget_page
from knotary_console.frame import add_page
from knotary_console.guard import Guard
from knotary_console.jobs.page import queue_page
from knotary_console.model.editor import editor_page
from knotary_console.model.page import model_page
from knotary_console.region import log_fault
from knotary_console.rejects import rejects_page
from knotary_console.snapshots import snapshots_page
from knotary_console.stewards.page import decisions_page
from knotary_console.workflows import workflows_page

_ASSETS = Path(__file__).with_name("assets")
_PAGES = {
    "/": ("Model", model_page),
    "/model/edit": ("Model", editor_page),
    "/build": ("Build", build_page),
    "/queue": ("Queue", queue_page),
    "/explore": ("Exploration", explore_page),
    "/snapshots": ("Snapshots", snapshots_page),
    "/rejects": ("Rejects", rejects_page),
    "/decisions": ("Decisions", decisions_page),
    "/workflows": ("Workflows", workflows_page),
    "/forget": ("Forget", forget_page),
}
# How long a page outlives its connection. After that, the browser loads it again.
_RECONNECT_SECONDS = 60


def console(settings: Settings) -> ASGIApp:
    for path, (section, draw) in _PAGES.items():
        add_page(path, section, draw, settings.addresses)
    app.add_static_files("/assets", _ASSETS, max_cache_age=0)
    ui.add_head_html(
        '<link rel="stylesheet" href="/assets/console.css"><link rel="stylesheet" href="/assets/drawings.css">'
        '<script src="/assets/start.js"></script>',
        shared=True,
    )
    for field in (ui.input, ui.select, ui.textarea, ui.number):
        field.default_props("outlined dense")
    ui.select.default_props("options-dense")
    ui.checkbox.default_props("dense")
    logging.getLogger("nicegui").disabled = True  # It writes addresses, and those hold prompts and queries.
    app.on_exception(log_fault)
    app.add_exception_handler(404, lambda _request, _error: PlainTextResponse("The console has no such page.", 404))

    site = FastAPI(openapi_url=None)
    ui.run_with(
        site,
        title="Knotary",
        favicon=_ASSETS / "icon.svg",
        dark=None,
        language="en-US",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=_RECONNECT_SECONDS,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return Guard(site, Site("console", settings.addresses["console"]))
