"""Choosing a snapshot by its number or its date, and noticing a new one."""

import inspect
from collections.abc import Awaitable, Callable
from contextlib import suppress

from nicegui import ui

from knotary.errors import KnotaryError
from knotary.v1.graph_pb2 import GetSchemaRequest
from knotary_console.api import Api

_POLL_SECONDS = 2
_MAX_DIGITS = 18


def night_field(label: str, value: str = "") -> ui.input:
    field = ui.input(label, value=value, placeholder="12, or 2026-04-03").classes("narrow")
    return field.props('stack-label title="A number, or a date or time in UTC. A date alone means its end."')


def number_or_time(written: str) -> tuple[int, str]:
    """What was typed, as a request's `snapshot` and `as_of`. Nothing means the latest."""
    written = written.strip().removeprefix("#")
    return (int(written), "") if written.isdecimal() and len(written) <= _MAX_DIGITS else (0, written)


def on_swap(api: Api, known: int, act: Callable[[int], Awaitable[None] | None]) -> None:
    """Calls `act` with the served snapshot whenever that is not the last one known.

    It asks again and again, since a server takes only so many streams of swaps, and programs need those.
    """

    async def look() -> None:
        nonlocal known
        with suppress(KnotaryError):
            if (served := (await api.call(api.graph.GetSchema, GetSchemaRequest())).snapshot) != known:
                if inspect.iscoroutine(acting := act(served)):
                    await acting
                known = served

    ui.timer(_POLL_SECONDS, look)
