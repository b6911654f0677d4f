"""The parts that pages are made of. Each takes text as text: none reads HTML or Markdown, or parses it as a prop."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import structlog
from nicegui import background_tasks, ui

from knotary.errors import KnotaryError, NoSnapshotError, explain
from knotary_console.wording import shortened

_ROWS_PER_PAGE = 25
_MAX_CELL_CHARACTERS = 500

log = structlog.get_logger()


def box(classes: str = "", tag: str = "div") -> ui.element:
    return ui.element(tag).classes(classes)


def text(words: str, classes: str = "") -> ui.label:
    return ui.label(words).classes(classes)


def titled(tag: str, words: str) -> ui.label:
    label = ui.label(words)
    label.tag = tag
    return label


def named(element: ui.element, name: str) -> ui.element:
    """Gives an element a name for screen readers."""
    element.props["aria-label"] = name
    return element


def button(
    label: str,
    action: Callable[..., Any] | None = None,
    *,
    icon: str | None = None,
    kind: Literal["plain", "primary", "danger", "quiet", "icon"] = "plain",
) -> ui.button:
    made = ui.button("" if kind == "icon" else label, on_click=action, icon=icon, color=None)
    made.props("unelevated no-caps no-wrap :ripple=false").classes(f"is-{kind}")
    if kind == "icon":
        named(made, label).props["title"] = label
    return made


def link(label: str, path: str, *, icon: str | None = None, classes: str = "") -> ui.link:
    with ui.link(target=path).classes(classes) as made:
        if icon:
            ui.icon(icon)
        titled("span", label)
    return made


@contextmanager
def header(title: str, subtitle: str = "") -> Iterator[ui.label]:
    """A page's title and subtitle. What is made inside the block stands at their right."""
    with box("header", "header"):
        with box("grow"):
            titled("h1", title)
            below = text(subtitle, "muted")
        yield below


@contextmanager
def card(title: str) -> Iterator[None]:
    with named(box("card stack", "section"), title):
        titled("h2", title)
        yield


@contextmanager
def dialog(title: str, classes: str = "") -> Iterator[ui.dialog]:
    # At the top of the page, so that it outlives the button that opened it.
    with ui.context.client.content, ui.dialog(value=True) as opened, box(f"card stack modal {classes}"):
        named(opened, title).on("hide", opened.delete)
        titled("h2", title)
        yield opened


async def confirmed(question: str, consequence: str, action: str) -> bool:
    with dialog(question) as asking:
        text(consequence)
        with box("line end"):
            button("Cancel", asking.close).props("autofocus")
            button(action, lambda: asking.submit(True), kind="danger")
    return bool(await asking)


def copy(words: str, what: str) -> None:
    ui.clipboard.write(words)
    ui.notify(f"{what} is copied.")


def problem(message: str) -> None:
    text(message, "notice bad").props("role=alert")


def log_fault(error: Exception) -> None:
    """Logs a fault of the console's own. A service's refusal is only shown to the user."""
    if not isinstance(error, KnotaryError):
        log.error("page failed", exc_info=error)


def empty(icon: str, title: str, advice: str = "") -> ui.element:
    with box("empty") as made:
        ui.icon(icon)
        text(title, "strong")
        text(advice, "muted")
    return made


def figure(value: str, meaning: str) -> None:
    with box("figure"):
        text(value, "value")
        text(meaning, "muted")


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Draws a table, in pages if it is long. Whole numbers are counts, and stand at the right."""
    listed = list(rows)
    heads = [
        {"name": f"c{n}", "field": f"c{n}", "label": label}
        | {"align": "right" if any(isinstance(row[n], int) for row in listed) else "left"}
        for n, label in enumerate(columns)
    ]
    cells = [{"id": at} | {f"c{n}": _cell(cell) for n, cell in enumerate(row)} for at, row in enumerate(listed)]
    made = ui.table(columns=heads, rows=cells, pagination=_ROWS_PER_PAGE if len(cells) > _ROWS_PER_PAGE else None)
    made.props('flat dense hide-no-data :rows-per-page-options="[25]"')


def _cell(cell: object) -> str:
    if isinstance(cell, int):
        return f"{cell:,}"
    return shortened(str(cell), _MAX_CELL_CHARACTERS)


class Region(ui.element):
    """A part of a page that waits for a service. It shows that it is loading, and then the answer or the error."""

    def __init__(self, classes: str = "stack") -> None:
        super().__init__()
        self.classes(classes)
        self._drawing: asyncio.Task[None] | None = None

    def show(self, draw: Callable[[], Awaitable[None]]) -> None:
        """Draws the region anew. It gives up what it was drawing, so a slow answer never replaces a later one."""
        self._stop()
        self.clear()
        self.classes("loading").props("aria-busy=true")
        self._drawing = background_tasks.create(self._draw(draw), name="region")

    async def _draw(self, draw: Callable[[], Awaitable[None]]) -> None:
        with self:
            try:
                await draw()
            except NoSnapshotError:
                empty("o_hub", "There is no graph yet", "The first build makes it.")
            except Exception as error:
                log_fault(error)
                problem(str(explain(error)))
        self.classes(remove="loading").props(remove="aria-busy")

    def _stop(self) -> None:
        if self._drawing:
            self._drawing.cancel()

    def _handle_delete(self) -> None:
        self._stop()
        super()._handle_delete()
