"""The model's YAML, with its mistakes at their lines.

The browser owns the text. It keeps a draft, and sends the whole text with each event, so no lost message can change
what is saved.
"""

import asyncio
import difflib
import inspect
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from nicegui import ui
from starlette.datastructures import QueryParams

from knotary.errors import StaleParentError, listed
from knotary.settings import MODEL_FILE
from knotary.v1.build_pb2 import Job, JobState, ListJobsRequest
from knotary.v1.error_pb2 import ErrorReason
from knotary.v1.model_pb2 import GetModelRequest, GetModelResponse, ModelMistake, SaveModelRequest, ValidateModelRequest
from knotary_console.advice import problem, reworded
from knotary_console.api import Api
from knotary_console.jobs.progress import job_path
from knotary_console.region import Region
from knotary_console.widgets import box, button, confirmed, header, link, named, text, titled

_CODEMIRROR = Path(inspect.getfile(ui.codemirror)).with_name("dist")
_MAX_CHANGED_LINES = 400


class _Code(ui.element, component="../assets/editor.js", esm={"nicegui-codemirror": str(_CODEMIRROR)}):
    def __init__(self, saved: GetModelResponse, workspace: str) -> None:
        super().__init__()
        self.classes("card editor").props.update(file={"text": saved.text, "sha256": saved.sha256}, workspace=workspace)


async def editor_page(api: Api, query: QueryParams) -> None:
    saved = await api.call(api.builds.GetModel, GetModelRequest())
    jobs = (await api.call(api.builds.ListJobs, ListJobsRequest())).jobs
    ended = (job for job in jobs if job.state in (JobState.JOB_STATE_DONE, JobState.JOB_STATE_FAILED))
    _Editor(api, saved, next(ended, Job()))


class _Editor:
    def __init__(self, api: Api, saved: GetModelResponse, last_job: Job) -> None:
        # The file as it was when the text on the screen was begun.
        self._base = saved
        self._api, self._opened, self._last_job, self._saving = api, saved, last_job, asyncio.Lock()
        with header(MODEL_FILE, "Ctrl+S saves. Tab indents: to leave the editor, press Escape and then Tab."):
            link("Back to Model", "/", icon="arrow_back", classes="button")
            button("Discard changes", self._discard, kind="quiet")
            self._save_button = button("Save", icon="o_save", kind="primary")
        with box("split fill"):
            self._code = _Code(saved, api.caller.workspace)
            with box("card stack panel"):
                self._conflict = named(box("stack"), "The other change").props("role=region")
                titled("h2", "Mistakes")
                self._mistakes = Region()
        self._save_button.on("click", js_handler=f"() => getElement({self._code.id}).save()")
        self._code.on("resume", lambda event: self._resume(GetModelResponse(**event.args)))
        self._code.on("edit", lambda event: self._mistakes.show(partial(self._validate, event.args)))
        self._code.on("save", lambda event: self._save(event.args))

    def _resume(self, base: GetModelResponse) -> None:
        self._base = base
        ui.notify("Your unsaved draft is back.")
        if base.sha256 != self._opened.sha256:
            self._show_conflict(self._opened)

    async def _validate(self, written: str) -> None:
        self._save_button.enable()
        request = ValidateModelRequest(text=written, with_sources=True)
        reply = await self._api.call(self._api.builds.ValidateModel, request)
        marked = [[one.line, one.message] for one in (*reply.mistakes, *reply.source_mistakes) if one.line]
        self._code.run_method("mark", marked)
        self._save_button.set_enabled(not reply.mistakes)
        self._show_mistakes([*reply.mistakes, *reply.source_mistakes])
        if reply.source_mistakes:
            text("You can save it, since the files may yet change. As they are now, a build would stop.", "muted")
        elif not reply.mistakes:
            self._show_clean(written, reply.untried_sources)

    def _show_mistakes(self, mistakes: Sequence[ModelMistake]) -> None:
        for one in mistakes:
            with box("notice bad mistake", "button").on("click", partial(self._code.run_method, "reveal", one.line)):
                text(f"Line {one.line}" if one.line else MODEL_FILE, "strong")
                text(reworded(one.message)[0])

    def _show_clean(self, written: str, untried: Sequence[str]) -> None:
        job = self._last_job
        if written == self._opened.text and job.error.reason == ErrorReason.ERROR_REASON_BAD_MODEL:
            with problem(
                f"None that shows without a build, but the last job stopped on the model: {job.error.message}"
            ):
                link("View job", job_path(job.id), classes="remedy")
        elif untried:
            text(f"None in the text. The columns of {listed(untried)} are not checked here.", "notice")
        else:
            text("None in the text, or in its names of files and columns.", "notice good")
        text("Only a build reads the values. Preview, on the Build page, tries one.", "muted")

    async def _save(self, written: str) -> None:
        async with self._saving:
            if written == self._base.text:
                return
            try:
                request = SaveModelRequest(text=written, replaces_sha256=self._base.sha256)
                saved = GetModelResponse(text=written)
                saved.sha256 = (await self._api.call(self._api.builds.SaveModel, request)).sha256
            except StaleParentError:
                saved = await self._api.call(self._api.builds.GetModel, GetModelRequest())
            if saved.text == written:
                self._start_from(saved, replacing=False)
            else:
                self._show_conflict(saved)

    async def _discard(self) -> None:
        if await confirmed("Discard your changes?", f"The editor will show {MODEL_FILE} as it is saved.", "Discard"):
            self._start_from(await self._api.call(self._api.builds.GetModel, GetModelRequest()), replacing=True)

    def _start_from(self, saved: GetModelResponse, *, replacing: bool) -> None:
        self._base = saved
        self._conflict.clear()
        self._code.run_method("startFrom", {"text": saved.text, "sha256": saved.sha256}, replacing)

    def _show_conflict(self, theirs: GetModelResponse) -> None:
        def overwrite() -> None:
            self._code.run_method("save")
            self._start_from(theirs, replacing=False)

        changes = list(difflib.unified_diff(self._base.text.split("\n"), theirs.text.split("\n"), n=1, lineterm=""))[2:]
        self._conflict.clear()
        with self._conflict:
            problem(f"Someone else has changed {MODEL_FILE} since you began, so yours is not saved. Their change:")
            with box("code verbatim"):
                for line in changes[:_MAX_CHANGED_LINES]:
                    text(line, {"+": "inserted", "-": "deleted", "@": "muted"}.get(line[0], ""))
                if rest := changes[_MAX_CHANGED_LINES:]:
                    text(f"It has {len(rest):,} more lines.", "muted")
            text("To keep both, make their change in the editor too, and then save over theirs.", "muted")
            button("Save mine over theirs", overwrite).classes("warns")
