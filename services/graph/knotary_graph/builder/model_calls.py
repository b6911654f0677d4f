"""The calls of BuildService that show and change the model."""

import hashlib
import re
import shutil
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import grpc
import webencodings

from knotary.access.keys import Role
from knotary.errors import BadModelError, BadRequestError, StaleParentError
from knotary.runtime.rpc.channel import calling
from knotary.runtime.rpc.server import current_caller
from knotary.settings import MODEL_FILE, Settings
from knotary.storage import durable
from knotary.v1 import model_pb2 as pb
from knotary.v1.build_pb2 import SaveWorkflowRequest, SaveWorkflowResponse
from knotary.v1.staging_pb2 import TryModelRequest
from knotary.v1.staging_pb2_grpc import StagingServiceStub

if TYPE_CHECKING:
    from knotary.model.model import Model

# The text can hold paths, queries and a database's address, which no reply to a reader has.
MODEL_ROLES = {"DescribeModel": Role.READER} | dict.fromkeys(
    ("GetModel", "ValidateModel", "SaveModel", "SaveWorkflow"), Role.BUILDER
)
_TRIAL_SECONDS = 60
_LINE_PREFIX = re.compile(rf"^{re.escape(MODEL_FILE)}, line (\d+): ", re.MULTILINE)


class ModelCalls:
    """Shows, checks and saves the model. `knotary.model` is imported on first use, so that reads start sooner."""

    def __init__(self, settings: Settings, staging: grpc.Channel) -> None:
        self._settings, self._staging, self._saving = settings, StagingServiceStub(staging), threading.Lock()

    def DescribeModel(
        self, request: pb.DescribeModelRequest, context: grpc.ServicerContext
    ) -> pb.DescribeModelResponse:
        from knotary_graph.builder.model_description import describe

        try:
            return describe(_parsed(self._content()))
        except BadModelError:
            if current_caller.get().role.allows(Role.BUILDER):
                raise
            raise BadModelError(f"{MODEL_FILE} has a mistake. A builder can see it, and correct it.") from None

    def GetModel(self, request: pb.GetModelRequest, context: grpc.ServicerContext) -> pb.GetModelResponse:
        content = self._content()
        return pb.GetModelResponse(text=_text_of(content), sha256=_hash_of(content))

    def ValidateModel(
        self, request: pb.ValidateModelRequest, context: grpc.ServicerContext
    ) -> pb.ValidateModelResponse:
        try:
            self._check(request.text)
        except BadModelError as error:
            return pb.ValidateModelResponse(mistakes=map(_mistake, str(error).split("\n")))
        if not request.with_sources:
            return pb.ValidateModelResponse()
        with calling("staging"):
            tried = self._staging.TryModel(TryModelRequest(text=request.text), timeout=_TRIAL_SECONDS)
        return pb.ValidateModelResponse(
            source_mistakes=map(_mistake, tried.mistakes), untried_sources=tried.untried_sources
        )

    def SaveModel(self, request: pb.SaveModelRequest, context: grpc.ServicerContext) -> pb.SaveModelResponse:
        self._check(request.text)
        with self._saving:
            return pb.SaveModelResponse(sha256=self._replace(request.replaces_sha256, request.text))

    def SaveWorkflow(self, request: SaveWorkflowRequest, context: grpc.ServicerContext) -> SaveWorkflowResponse:
        from knotary_graph.builder.workflow_text import with_workflow

        with self._saving:
            content = self._content()
            before = _parsed(content).file
            if request.name in before.workflows:
                raise BadRequestError(f"There is already a workflow {request.name!r}. Choose another name.")
            text = with_workflow(_text_of(content), request)
            try:
                after = _parsed(text.encode()).file
            except BadModelError as error:
                raise BadRequestError(_LINE_PREFIX.sub("", str(error))) from None  # Those lines are in no file.
            if after.model_dump(exclude={"workflows": {request.name}}) != before.model_dump():
                raise BadModelError(
                    f"That would change more of {MODEL_FILE} than the workflow. Write it there by hand."
                )
            self._replace(_hash_of(content), text)
        return SaveWorkflowResponse()

    def _content(self) -> bytes:
        from knotary.model.load import read_model_file
        from knotary.model.yaml_tree import MAX_BYTES

        if len(content := read_model_file(self._settings.project)) > MAX_BYTES:
            raise BadModelError(f"{MODEL_FILE} is larger than {MAX_BYTES:,} bytes.")
        return content

    def _check(self, text: str) -> None:
        from knotary.model.yaml_tree import Mistake

        model, workspace, mistakes = _parsed(text.encode()), self._settings.workspace, []
        names, trusted = {workspace}, {""}
        with suppress(BadModelError):
            current = _parsed(self._content()).file
            names.add(current.name)  # An operator may run it under another.
            trusted |= {source.privileged_part for source in current.sources.values()}
        if model.file.name not in names:
            mistakes.append(Mistake(("name",), f"`name` must stay {workspace!r} while that workspace is running."))
        # A new URL could send the operator's passwords, which it names as variables, to any host.
        for name, source in model.file.sources.items():
            if source.privileged_part not in trusted and not current_caller.get().role.allows(Role.ADMIN):
                advice = (
                    "only an admin may give a database's `url`, a plug-in or a path with a variable. Sign in as one, or"
                    " edit the file itself."
                )
                mistakes.append(
                    Mistake(("sources", name, "url" if source.url else "plugin" if source.plugin else "path"), advice)
                )
        if mistakes:
            raise model.tree.error(mistakes)

    def _replace(self, expected_sha256: str, text: str) -> str:
        path = (self._settings.project / MODEL_FILE).resolve()  # A link stays a link.
        ending = "\r\n" if b"\r\n" in self._content() else "\n"
        content = text.replace("\r\n", "\n").replace("\n", ending).encode()
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as aside:
            draft = Path(aside, MODEL_FILE)
            draft.write_bytes(content)
            shutil.copymode(path, draft)
            if _hash_of(self._content()) != expected_sha256:
                raise StaleParentError(
                    f"Someone else has changed {MODEL_FILE} since you opened it, so nothing was saved."
                    " Copy your changes, and open it again."
                )
            durable.publish(draft, path, replace=True)
        return _hash_of(content)


def _mistake(message: str) -> pb.ModelMistake:
    prefix = _LINE_PREFIX.match(message)
    return pb.ModelMistake(line=int(prefix[1]) if prefix else 0, message=_LINE_PREFIX.sub("", message))


def _parsed(content: bytes) -> "Model":
    from knotary.model.load import parse_model

    return parse_model(content)


def _text_of(content: bytes) -> str:
    try:
        text: str = webencodings.decode(content, "utf-8", errors="strict")[0]
    except UnicodeDecodeError:
        raise BadModelError(f"{MODEL_FILE} is not UTF-8. Save it so.") from None
    return text.replace("\r\n", "\n")


def _hash_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
