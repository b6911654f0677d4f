"""Writes a workflow into the model's text. It only inserts, so every comment and quirk of layout stays."""

import sys
import textwrap
from typing import Any, cast

import yaml

from knotary.errors import BadRequestError
from knotary.model.modes import name_of_mode
from knotary.v1.build_pb2 import Card, SaveWorkflowRequest, Scope
from knotary.v1.record_pb2 import ImportMode

_SECTION = "workflows"


def with_workflow(text: str, request: SaveWorkflowRequest) -> str:
    workflow: dict[str, Any] = {"cron": request.cron, "timezone": request.timezone or "UTC"}
    if request.retries:
        workflow["retries"] = request.retries
    if request.cards:
        workflow["cards"] = [_written(card) for card in request.cards]
    entry = {request.name: workflow}

    text = text if text.endswith("\n") else text + "\n"
    root = cast(yaml.MappingNode, yaml.compose(text, yaml.BaseLoader))
    key, section = next(((key, value) for key, value in root.value if key.value == _SECTION), (None, None))
    if key is None or section is None:
        if root.flow_style:
            return _into_braces(text, root, {_SECTION: entry})
        return _inserted(
            text, root.end_mark.index, "\n" + _block({_SECTION: entry}, root.value[0][0].start_mark.column)
        )
    if isinstance(section, yaml.MappingNode) and section.flow_style:
        return _into_braces(text, section, entry)
    column = section.value[0][0].start_mark.column if section.value else key.start_mark.column + 2
    return _inserted(text, text.index("\n", key.end_mark.index) + 1, _block(entry, column))


def _written(card: Card) -> dict[str, object]:
    """A card as people write it in YAML, without what is a default. It reverses `WrittenCard.as_card`."""
    if card.mode not in ImportMode.values() or card.scope not in Scope.values():
        raise BadRequestError(f"The card of {card.entity} has a mode or a scope that does not exist.")
    options = {
        "mode": card.mode and name_of_mode(card.mode),
        "imports": list(card.imports),
        "clear_staging": card.clear_staging,
        "distinct": card.distinct,
        "scope": card.scope and Scope.Name(card.scope).removeprefix("SCOPE_").lower(),
        "relationships": list(card.relationships),
        "clear_graph": card.clear_graph,
        "since": card.HasField("since") and card.since.ToJsonString(),
    }
    written: dict[str, object] = {"entity": card.entity} | {name: value for name, value in options.items() if value}
    if card.no_import:
        written["imports"] = []
    if card.no_process:
        written["process"] = False
    return written


def _dumped(entry: dict[str, Any], *, flow: bool | None) -> str:
    return yaml.safe_dump(entry, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=sys.maxsize)


def _block(entry: dict[str, Any], column: int) -> str:
    return textwrap.indent(_dumped(entry, flow=None), " " * column)


def _into_braces(text: str, mapping: yaml.Node, entry: dict[str, Any]) -> str:
    pair = _dumped(entry, flow=True).strip()[1:-1]
    return _inserted(text, text.index("{", mapping.start_mark.index) + 1, f"{pair}, " if mapping.value else pair)


def _inserted(text: str, index: int, addition: str) -> str:
    return text[:index] + addition + text[index:]
