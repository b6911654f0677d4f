"""The two boxes that ask the graph something: Cypher, and a prompt to ground."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial

from nicegui import ui

from knotary.v1.graph_pb2 import QueryRequest
from knotary.v1.ground_pb2 import GroundRequest
from knotary_console.explore.reading import Reading, show_passage
from knotary_console.explore.view import NodeId
from knotary_console.widgets import Region, box, button, empty, table, text, titled
from knotary_console.wording import counted, value_text

_MAX_ROWS = 1000


def cypher_tab(reading: Reading) -> None:
    async def answer(cypher: str) -> None:
        api, columns, rows = reading.api, list[str](), list[list[str]]()
        async with aclosing(
            api.stream(api.graph.Query, QueryRequest(snapshot=reading.snapshot, cypher=cypher))
        ) as batches:
            async for batch in batches:
                columns = list(batch.columns)
                rows += [list(map(value_text, row.values)) for row in batch.rows[: _MAX_ROWS + 1]]
                if len(rows) > _MAX_ROWS:
                    break
        cut = f"The first {_MAX_ROWS:,} rows. knotary query gives them all."
        text(cut if len(rows) > _MAX_ROWS else counted(len(rows), "row"), "muted")
        table(columns, rows[:_MAX_ROWS])

    example = f"MATCH (n:`{next(iter(reading.colours), 'Entity')}`) RETURN n.* LIMIT 10"
    _question(reading, "cypher", "Cypher query", example, "Run query", answer).classes("code")


def ground_tab(reading: Reading, on_choice: Callable[[NodeId], None]) -> None:
    async def answer(prompt: str) -> None:
        found = await reading.api.call(
            reading.api.graph.Ground, GroundRequest(snapshot=reading.snapshot, prompt=prompt)
        )
        if not (found.entities or found.passages):
            empty("search_off", "Nothing bears on the prompt", "It names no node, and no document has its words.")
            return
        if found.entities:
            titled("h3", "Named in the prompt")
        with box("choices"):
            for one in found.entities:
                reading.offer(NodeId.of(one.entity, one.key), one.name, on_choice)
        titled("h3", "Grounding text" + (", cut to its budget" if found.truncated else ""))
        text(found.text, "code verbatim")
        if found.passages:
            titled("h3", "Passages")
        for passage in found.passages:
            show_passage(
                passage.quote, passage.start, passage.end, f"{passage.document.name} · record {passage.record}"
            )

    _question(
        reading, "prompt", "Prompt", "Ask about something in the graph, or in its documents", "Ground prompt", answer
    )


def _question(
    reading: Reading, kept_as: str, label: str, example: str, action: str, answer: Callable[[str], Awaitable[None]]
) -> ui.textarea:
    def ask() -> None:
        if field.value.strip():
            setattr(reading.view, kept_as, field.value)
            reading.view.publish()
            result.show(partial(answer, field.value))

    with box("stack scrolls padded"):
        field = ui.textarea(label, value=getattr(reading.view, kept_as), placeholder=example)
        field.props("stack-label rows=4 spellcheck=false").on("keydown.ctrl.enter", ask).on("keydown.meta.enter", ask)
        with box("line"):
            button(action, ask, icon="play_arrow", kind="primary")
            text("Ctrl+Enter. It only reads.", "muted")
        result = Region()
    ask()
    return field
