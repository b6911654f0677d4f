"""The model's YAML, with its mistakes at their lines."""

import asyncio
from functools import partial

from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.settings import MODEL_FILE
from knotary.v1.model_pb2 import GetModelRequest, GetModelResponse, SaveModelRequest, ValidateModelRequest
from knotary_console.api import Api
from knotary_console.widgets import Region, box, button, header, link, text, titled

_TYPING_PAUSE_SECONDS = 0.3


async def editor_page(api: Api, query: QueryParams) -> None:
    _Editor(api, await api.call(api.builds.GetModel, GetModelRequest()))


class _Editor:
    def __init__(self, api: Api, saved: GetModelResponse) -> None:
        self._api, self._saved = api, saved
        with header(MODEL_FILE) as self._standing:
            link("Back to Model", "/", icon="arrow_back", classes="button")
            self._save_button = button("Save", self._save, icon="o_save", kind="primary")
        with box("split fill"):
            self._code = ui.codemirror(
                saved.text,
                language="YAML",
                theme="githubLight",
                line_wrapping=True,
                indent="  ",
                keymap={"Mod-s": self._save},
            )
            self._code.classes("card editor").on_value_change(self._changed)
            with box("card stack panel"):
                titled("h2", "Mistakes")
                self._mistakes = Region()
                text("Tab indents. To leave the editor, press Escape and then Tab.", "muted")
        self._changed()

    def _changed(self) -> None:
        unsaved = self._code.value != self._saved.text
        self._standing.set_text("Not saved" if unsaved else "Saved. The next build uses it.")
        self._standing.props["data-unsaved"] = unsaved  # start.js then asks before the page is left.
        self._save_button.disable()
        self._mistakes.show(self._validate)

    async def _validate(self) -> None:
        await asyncio.sleep(_TYPING_PAUSE_SECONDS)  # The next keystroke cancels this.
        request = ValidateModelRequest(text=self._code.value)
        mistakes = (await self._api.call(self._api.builds.ValidateModel, request)).mistakes
        by_line = {one.line: one.message for one in mistakes if one.line}
        # Setting its properties would send the editor its text again, and undo what was typed meanwhile.
        self._code.run_method("setDecorations", [{"kind": "line", "line": n, "class": "mistaken"} for n in by_line])
        self._code.run_method("setLineTooltips", by_line)
        self._save_button.set_enabled(not mistakes and request.text != self._saved.text)
        if not mistakes:
            text("None. The model is valid.", "notice good")
        for one in mistakes:
            with box("notice bad mistake", "button").on("click", partial(self._code.reveal_line, one.line or 1)):
                text(f"Line {one.line}" if one.line else MODEL_FILE, "strong")
                text(one.message)

    async def _save(self) -> None:
        request = SaveModelRequest(text=self._code.value, replaces_sha256=self._saved.sha256)
        reply = await self._api.call(self._api.builds.SaveModel, request)
        self._saved = GetModelResponse(text=request.text, sha256=reply.sha256)
        self._changed()
