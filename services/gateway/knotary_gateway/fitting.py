"""Fits a tool's result into a model's context, and says in the result what was cut."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

MAX_CHARACTERS = 24_000
# The longest text that a tool gives on purpose. The rest is room for what goes with it.
MAX_TEXT = 16_000
_LONG_VALUE = 1000
# The most characters in a value and items in a list or a map, tried in turn.
_STEPS = ((_LONG_VALUE, None), (300, None), (300, 100), (300, 50), (300, 20), (100, 10), (100, 5), (100, 2), (40, 1))
_VALUES_CUT = "Long values end in \u2026. `read_document` gives a document's whole text."
_LISTS_CUT = "Long lists are cut short too. Ask for less: fewer rows, columns or entities."

Reply = dict[str, Any]


def fitted(reply: Reply) -> Reply:
    """The reply if it fits. Otherwise its long values are cut, and if need be its lists."""
    if _fits(reply):
        return reply
    for characters, items in _STEPS:
        cut = _cut_reply(reply, characters, items)
        cut |= {"truncated": True, "note": f"{_VALUES_CUT} {_LISTS_CUT}" if items else _VALUES_CUT}
        if items:
            cut.pop("next_page_token", None)  # It would lead past what was cut.
        if _fits(cut):
            break
    return cut


async def fitted_page(ask: Callable[[int], Awaitable[Reply]], limit: int) -> Reply:
    """A page that fits. It is asked for with a smaller limit, not cut, so that the next page misses nothing."""
    reply = await ask(limit)
    while limit > 1 and not _fits(_cut_reply(reply, _LONG_VALUE, None), MAX_CHARACTERS - _LONG_VALUE):
        limit //= 2
        reply = await ask(limit)
    return fitted(reply)


def _fits(value: object, characters: int = MAX_CHARACTERS) -> bool:
    # Indented, as MCP's text form of a result is.
    return len(json.dumps(value, ensure_ascii=False, indent=2)) <= characters


def _cut_reply(reply: Reply, characters: int, items: int | None) -> Reply:
    # A tool's own `text` is as long as its caller asked, and the other parts named here are needed whole.
    whole = ("text", "cypher", "next_page_token", "worked_out")
    return {name: part if name in whole else _cut(part, characters, items) for name, part in reply.items()}


def _cut(value: object, characters: int, items: int | None) -> object:
    if isinstance(value, str) and len(value) > characters:
        return value[:characters] + "\u2026"
    if isinstance(value, list):
        return [_cut(item, characters, items) for item in value[:items]]
    if isinstance(value, dict):
        # A row keeps its columns for as long as fewer rows will do.
        fields = list(value.items())[: items and items * 20]
        return {name[:_LONG_VALUE]: _cut(item, characters, items) for name, item in fields}
    return value
