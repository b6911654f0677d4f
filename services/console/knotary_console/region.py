"""The parts of a page that wait for a service."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import structlog
from nicegui import background_tasks, ui

from knotary.errors import KnotaryError, NoSnapshotError
from knotary_console.advice import show_error
from knotary_console.widgets import button, empty

Draw = Callable[[], Awaitable[None]]

log = structlog.get_logger()


def log_fault(error: Exception) -> None:
    """Logs a fault of the console's own. A service's refusal is only shown to the user."""
    if not isinstance(error, KnotaryError):
        log.error("page failed", exc_info=error)


class Region(ui.element):
    """Shows that it is loading, and then the answer or the error."""

    def __init__(self, classes: str = "stack") -> None:
        super().__init__()
        self.classes(classes)
        self._drawing: asyncio.Task[None] | None = None

    def show(self, draw: Draw) -> None:
        """Draws the region anew. It gives up what it was drawing, so a slow answer never replaces a later one."""
        self.erase()
        self.classes("loading").props("aria-busy=true")
        self._drawing = background_tasks.create(self._draw(draw), name="region")

    async def attempt(self, act: Draw) -> None:
        """Does something that must not be given up halfway, such as saving, and shows its error if it has one."""
        self.erase()
        await self._draw(act)

    def erase(self) -> None:
        self._stop()
        self.clear()
        self.classes(remove="loading").props(remove="aria-busy")

    async def _draw(self, draw: Draw) -> None:
        with self:
            try:
                await draw()
            except NoSnapshotError:
                empty("o_hub", "There is no graph yet", "The first build makes it.")
            except Exception as error:
                log_fault(error)
                show_error(error)
        self.classes(remove="loading").props(remove="aria-busy")

    def _stop(self) -> None:
        if self._drawing:
            self._drawing.cancel()

    def _handle_delete(self) -> None:
        self._stop()
        super()._handle_delete()


def offer_more(label: str, draw: Draw, classes: str = "stack") -> None:
    """A button at the end of a list, which gives way to the list's next page."""
    with Region(classes) as rest:
        button(label, partial(rest.show, draw), kind="quiet")
