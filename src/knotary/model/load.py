"""Reads a model, or says on which lines it is wrong."""

import re
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from knotary.errors import BadModelError, quoted, suggest
from knotary.model.build_mistakes import build_mistakes
from knotary.model.entity_mistakes import entity_mistakes
from knotary.model.fields import RECORDED
from knotary.model.graph_mistakes import graph_mistakes
from knotary.model.identity_mistakes import identity_mistakes
from knotary.model.model import Model
from knotary.model.model_file import ModelFile
from knotary.model.view_mistakes import view_mistakes
from knotary.model.yaml_tree import MAX_BYTES, Mistake, YamlTree
from knotary.settings import DATA_FOLDER, MODEL_FILE

_EXPECTED = {
    "model_type": "a mapping such as {key: value}",
    "dict_type": "a mapping such as {key: value}",
    "list_type": "a list such as [a, b]",
    "string_type": "text",
    "string_too_short": "some text",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}


def read_model_file(project: Path) -> bytes:
    try:
        with (project / MODEL_FILE).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        archive = f"{DATA_FOLDER}/archive"
        advice = f"restore {archive}` brings it back" if (project / archive).is_dir() else "demo` makes an example"
        raise BadModelError(f"There is no {MODEL_FILE} in {project}. `knotary {advice}.") from None


@lru_cache(maxsize=4)
def parse_model(content: bytes) -> Model:
    tree = YamlTree(content)
    try:
        model = Model(ModelFile.model_validate(tree.value or {}), tree)
    except ValidationError as invalid:
        raise tree.error(map(mistake_from, invalid.errors())) from None
    if mistakes := [*entity_mistakes(model), *identity_mistakes(model), *graph_mistakes(model)] or [
        *build_mistakes(model),
        *view_mistakes(model),
    ]:
        raise tree.error(mistakes)
    return model


@lru_cache(maxsize=4)
def recorded_model(content: bytes) -> Model:
    """Reads a model that a build pinned. It was accepted then, so it is not held to today's checks.

    Its `checks` and `workflows` are left out, since they shape no graph. So are its `views`, which commits record.
    """
    tree = YamlTree(content)
    sections = tree.value if isinstance(tree.value, dict) else {}
    shaping = {name: section for name, section in sections.items() if name not in ("checks", "workflows", "views")}
    try:
        return Model(ModelFile.model_validate(shaping, context=RECORDED), tree)
    except ValidationError as invalid:
        raise tree.error(map(mistake_from, invalid.errors())) from None


def mistake_from(error: ErrorDetails) -> Mistake:
    place, kind, context = error["loc"], error["type"], error.get("ctx", {})
    keys = [part for part in place if isinstance(part, str) and "[" not in part and not part.startswith("constrained-")]
    subject = f"`{keys[-1]}`" if keys else "the file"
    if kind == "unknown_key":
        return Mistake((*place, context["key"]), error["msg"])
    if kind == "value_error":
        return Mistake(place, str(context["error"]))
    if kind == "missing":
        return Mistake(place, f"{subject} is missing" + (f" from `{keys[-2]}`." if len(keys) > 1 else "."))
    if kind == "literal_error":
        choices = re.findall("'([^']*)'", context["expected"])
        return Mistake(place, f"{subject} cannot be {quoted(error['input'])}.{suggest(str(error['input']), choices)}")
    if keys[-1:] == ["header"]:
        return Mistake(place, "`header` must be a line number, or a list of column names.")
    if kind in _EXPECTED:
        return Mistake(place, f"{subject} must be {_EXPECTED[kind]}, not {quoted(error['input'] or '')}.")
    return Mistake(place, f"{subject}: {error['msg']}.")
