"""What documents say: passages, and a reader with each mention marked."""

from collections.abc import Callable, Sequence
from functools import partial

from nicegui import ui

from knotary.v1.text_pb2 import ReadDocumentRequest, ReadDocumentResponse
from knotary_console.advice import note
from knotary_console.explore.reading import Reading
from knotary_console.nodes import NodeId
from knotary_console.region import Region, offer_more
from knotary_console.widgets import ONCE, box, button, dialog, text, titled
from knotary_console.wording import time_text

_PAGE_CHARACTERS = 8000
# How much comes before a passage, when a long document is opened at it.
_LEAD_CHARACTERS = 600


def show_marked(words: str, marks: Sequence[tuple[int, int]]) -> dict[int, ui.label]:
    """Shows words with some stretches marked, and returns the marks by their positions in the list.

    Of those that overlap, the first and longest is marked.
    """
    made, done = {}, 0
    for position, (start, end) in sorted(enumerate(marks), key=lambda one: (one[1][0], -one[1][1])):
        if done <= start < end:
            titled("span", words[done:start])
            made[position], done = titled("mark", words[start:end]), end
    titled("span", words[done:])
    return made


def show_passage(words: str, marks: Sequence[tuple[int, int]]) -> ui.element:
    """Shows a quotation, and returns its caption, for the caller to fill."""
    with box("passage", "figure"):
        with box("", "blockquote"):
            show_marked(words, marks)
        return box("", "figcaption")


def offer_reader(reading: Reading, label: str, document: str, at: int) -> None:
    titled("button", label).classes("origin").on("click", partial(open_reader, reading, document, at), js_handler=ONCE)


def open_reader(reading: Reading, document: str, at: int = 0) -> None:
    """Opens a document a little before the character `at`."""

    def choose(node: NodeId) -> None:
        opened.close()
        reading.choose(node)

    async def begin(start: int) -> None:
        page = await _read(reading, document, start)
        _show_heading(page)
        if start:
            button("From the start", partial(pages.show, partial(begin, 0)), kind="quiet")
        _show_page(reading, page, choose)

    with dialog("Document", "reader") as opened:
        pages = Region("stack scrolls")
        with box("line end"):
            button("Show in the graph", partial(choose, NodeId(reading.document_entity, (document,))), kind="quiet")
            button("Close", opened.close).props("autofocus")
    pages.show(partial(begin, at - _LEAD_CHARACTERS if at > 2 * _LEAD_CHARACTERS else 0))


async def _read(reading: Reading, document: str, start: int) -> ReadDocumentResponse:
    request = ReadDocumentRequest(
        snapshot=reading.snapshot, key=document, start=start, limit=_PAGE_CHARACTERS, with_mentions=True
    )
    return await reading.api.call(reading.api.text.ReadDocument, request)


def _show_heading(page: ReadDocumentResponse) -> None:
    about = [page.sender.name and f"From {page.sender.name}", page.date.seconds and time_text(page.date), page.file]
    with box():
        titled("h2", page.title or page.document.name)
        text(" · ".join([*(str(one) for one in about if one), f"record {page.record}"]), "muted")
    if page.superseded:
        note("A later version of its file has replaced this document.").classes("warning")
    if not page.length:
        text("It has no text.", "muted")


def _show_page(reading: Reading, page: ReadDocumentResponse, choose: Callable[[NodeId], None]) -> None:
    async def read_on() -> None:
        _show_page(reading, await _read(reading, page.document.key[0].text, page.next_start), choose)

    mentions = page.mentioned.mentions
    with box("prose"):
        marks = show_marked(page.text, [(max(0, one.start - page.start), one.end - page.start) for one in mentions])
    for position, mark in marks.items():
        node = mentions[position].node
        mark.style(reading.colour_style(node.entity)).props("role=button tabindex=0")
        mark.props["title"] = f"{node.entity}: {node.name}"
        for event in ("click", "keydown.enter"):
            mark.on(event, partial(choose, NodeId.of(node.entity, node.key)), [])
    if page.next_start:
        offer_more(f"Read on: {page.length - page.next_start:,} more characters", read_on)
