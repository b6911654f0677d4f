"""The parts that pages are made of. Each takes text as text: none reads HTML or Markdown, or parses it as a prop."""

import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from nicegui import ui

from knotary_console.wording import shortened

# How long to wait for the browser's answer.
BROWSER_SECONDS = 60
# A click's handler in the browser, which passes a double click on as one.
ONCE = "(event) => knotary.isRepeat(event) || emit()"
_ROWS_PER_PAGE = 25
_MAX_CELL_CHARACTERS = 500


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
    action: Callable[[], Any] | None = None,
    *,
    icon: str | None = None,
    kind: Literal["plain", "primary", "danger", "quiet", "icon"] = "plain",
) -> ui.button:
    """A button. A double click presses it once, and it ignores presses while its action is under way."""
    busy = False

    async def act() -> None:
        nonlocal busy
        if busy or not action:
            return
        busy = True
        try:
            if inspect.iscoroutine(result := action()):
                await result
        finally:
            busy = False

    made = ui.button("" if kind == "icon" else label, icon=icon, color=None)
    if action:
        made.on("click", act, js_handler=ONCE)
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
        # The second click of a double click lands beside the dialog, and must not close it.
        named(opened, title).props("no-backdrop-dismiss").on("hide", opened.delete)
        titled("h2", title)
        yield opened


async def confirmed(question: str, consequence: str, action: str) -> bool:
    with dialog(question) as asking:
        text(consequence)
        with box("line end"):
            button("Cancel", asking.close).props("autofocus")
            button(action, lambda: asking.submit(True), kind="danger")
    return bool(await asking)


async def copy(words: str, what: str, *, is_path: bool = False) -> None:
    """Puts words, or the console's address with a path, on the clipboard. If the browser refuses, it shows them."""
    written = f"{'location.origin + ' if is_path else ''}{json.dumps(words)}"
    if not (refused := await ui.run_javascript(f"knotary.copy({written})", timeout=BROWSER_SECONDS)):
        ui.notify(f"{what} is copied.")
        return
    with dialog(f"{what} was not copied") as showing:
        text("The browser did not allow it. Copy it from here.")
        field = ui.input(what, value=refused).props("readonly autofocus")
        field.on("focus", js_handler="(event) => event.target.select()")
        button("Close", showing.close)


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


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, whole: bool = False) -> None:
    """Draws a table. Unless it is `whole`, it has pages and cuts long cells. Whole numbers stand at the right."""
    listed = list(rows)
    heads = [
        {"name": f"c{n}", "field": f"c{n}", "label": label}
        | {"align": "right" if any(isinstance(row[n], int) for row in listed) else "left"}
        for n, label in enumerate(columns)
    ]
    cells = [{"id": at} | {f"c{n}": _cell(cell, whole) for n, cell in enumerate(row)} for at, row in enumerate(listed)]
    paged = len(cells) > _ROWS_PER_PAGE and not whole
    made = ui.table(columns=heads, rows=cells, pagination=_ROWS_PER_PAGE if paged else None)
    made.props('flat dense hide-no-data :rows-per-page-options="[25]"')


def _cell(cell: object, whole: bool) -> str:
    if isinstance(cell, int):
        return f"{cell:,}"
    return str(cell) if whole else shortened(str(cell), _MAX_CELL_CHARACTERS)
