"""The tabs that ask the graph something: words to find in documents, Cypher, and a prompt to ground."""

import re
from contextlib import aclosing
from functools import partial

from nicegui import ui

from knotary.errors import BadQueryError, counted
from knotary.v1.graph_pb2 import QueryRequest
from knotary.v1.ground_pb2 import GroundRequest
from knotary.v1.text_pb2 import SearchTextRequest
from knotary_console.advice import problem
from knotary_console.explore.documents import offer_reader, show_passage
from knotary_console.explore.reading import Reading
from knotary_console.nodes import NodeId
from knotary_console.region import Draw, Region, offer_more
from knotary_console.widgets import box, button, empty, table, text, titled
from knotary_console.wording import time_text, value_text

_MAX_ROWS = 1000
_SNIPPET_CHARACTERS, _LEAD_CHARACTERS = 320, 80
# How much of a query's line is shown before a mistake.
_BEFORE_MISTAKE = 40


def text_tab(reading: Reading) -> None:
    async def answer(page_token: str = "") -> None:
        api, typed = reading.api, reading.shown.typed
        request = SearchTextRequest(snapshot=reading.snapshot, page_token=page_token, with_marks=True)
        request.text, request.sender = typed["words"], typed["sender"]
        request.after, request.before = typed["after"], typed["before"]
        found = await api.call(api.text.SearchText, request)
        for hit in found.hits:
            about = [hit.document.name, hit.sender.name, hit.date.seconds and time_text(hit.date), hit.file]
            with show_passage(*_snippet(hit.quote, [(one.start, one.end) for one in hit.matched.marks])):
                offer_reader(reading, " · ".join(str(one) for one in about if one), hit.document.key[0].text, hit.start)
        if found.next_page_token:
            offer_more("More passages", partial(answer, found.next_page_token))
        elif not (found.hits or page_token):
            empty("search_off", "No passage has those words")

    if not reading.document_entity:
        empty("o_article", "There are no documents", "The model's extraction lists the sources that hold them.")
        return
    with box("stack scrolls padded"):
        fields = {"words": ui.input("Words", placeholder='Any of these, or "exactly this"').props("stack-label")}
        with box("line"):
            fields["sender"] = ui.input("Sender").props("stack-label").classes("field")
            for name, label in (("after", "On or after"), ("before", "Before")):
                fields[name] = ui.input(label).props("type=date stack-label max=9999-12-31").classes("field")
        _asking(reading, fields, "Search text", answer, "enter")


def _snippet(quote: str, marks: list[tuple[int, int]]) -> tuple[str, list[tuple[int, int]]]:
    """The part of a long passage around its first marked word, with the marks that fall in it."""
    first = max(0, min(marks[0][0] - _LEAD_CHARACTERS, len(quote) - _SNIPPET_CHARACTERS)) if marks else 0
    last, lead = first + _SNIPPET_CHARACTERS, "…" if first else ""
    inside = [(start - first + len(lead), end - first + len(lead)) for start, end in marks if end <= last]
    return lead + quote[first:last] + ("…" if last < len(quote) else ""), inside


def cypher_tab(reading: Reading) -> None:
    async def answer() -> None:
        try:
            await show_rows()
        except BadQueryError as error:
            with problem(str(error)):
                _point_at(reading.shown.typed["cypher"], str(error))

    async def show_rows() -> None:
        api, columns, rows = reading.api, list[str](), list[list[str]]()
        request = QueryRequest(snapshot=reading.snapshot, cypher=reading.shown.typed["cypher"])
        async with aclosing(api.stream(api.graph.Query, request)) as batches:
            async for batch in batches:
                columns = list(batch.columns)
                rows += [list(map(value_text, row.values)) for row in batch.rows[: _MAX_ROWS + 1]]
                if len(rows) > _MAX_ROWS:
                    break
        cut = f"The first {_MAX_ROWS:,} rows. For the next, end the query with ORDER BY and SKIP {_MAX_ROWS}."
        text(cut if len(rows) > _MAX_ROWS else counted(len(rows), "row"), "muted")
        table(columns, rows[:_MAX_ROWS])

    example = f"MATCH (n:`{next(iter(reading.colours), 'Entity')}`) RETURN n.* LIMIT 10"
    _question(reading, "cypher", "Cypher query", example, "Run query", answer).classes("code")


def _point_at(cypher: str, message: str) -> None:
    """Shows the line that a message names, with a caret under its column."""
    place, lines = re.search(r"at line (\d+), column (\d+)", message), cypher.split("\n")
    if place and int(place[1]) <= len(lines):
        line, column = lines[int(place[1]) - 1].replace("\t", " "), int(place[2]) - 1
        first = max(0, column - _BEFORE_MISTAKE)
        with box("code pointed"):
            text(line[first:])
            # The caret follows the same characters, unseen, so it is in its place whatever their widths.
            titled("span", line[first:column]).classes("unseen")
            titled("span", "^")


def ground_tab(reading: Reading) -> None:
    async def answer() -> None:
        request = GroundRequest(snapshot=reading.snapshot, prompt=reading.shown.typed["prompt"])
        found = await reading.api.call(reading.api.graph.Ground, request)
        if not (found.entities or found.passages):
            empty("search_off", "Nothing bears on the prompt", "It names no node, and no document has its words.")
            return
        if found.entities:
            titled("h3", "Named in the prompt")
        with box("choices"):
            for one in found.entities:
                reading.offer(NodeId.of(one.entity, one.key), one.name)
        titled("h3", "Grounding text" + (", cut to its budget" if found.truncated else ""))
        text(found.text, "code verbatim")
        if found.passages:
            titled("h3", "Passages")
        for passage in found.passages:
            with show_passage(passage.quote, [(passage.start, passage.end)]):
                label = f"{passage.document.name} · record {passage.record}"
                offer_reader(reading, label, passage.document.key[0].text, passage.offset)

    _question(
        reading, "prompt", "Prompt", "Ask about something in the graph, or in its documents", "Ground prompt", answer
    )


def _question(reading: Reading, kept_as: str, label: str, example: str, action: str, answer: Draw) -> ui.textarea:
    with box("stack scrolls padded"):
        field = ui.textarea(label, placeholder=example).props("stack-label rows=4 spellcheck=false")
        _asking(reading, {kept_as: field}, action, answer, "ctrl.enter", "meta.enter")
    return field


def _asking(reading: Reading, fields: dict[str, ui.input], action: str, answer: Draw, *keys: str) -> None:
    """Fills fields from the address, and adds their button and the answer. The first field must have something."""

    def ask() -> None:
        if next(iter(fields.values())).value.strip():
            reading.shown.typed |= {name: field.value or "" for name, field in fields.items()}
            reading.shown.publish()
            result.show(answer)

    for name, field in fields.items():
        field.set_value(reading.shown.typed[name])
        for key in keys:
            field.on(f"keydown.{key}", ask)
    with box("line"):
        button(action, ask, icon="play_arrow", kind="primary")
        text(f"{keys[0].title().replace('.', '+')}. It only reads.", "muted")
    result = Region()
    ask()
