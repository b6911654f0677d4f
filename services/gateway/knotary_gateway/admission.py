"""Whom a request is from. The graph service is called with that caller's own token, and so applies its view."""

import os
from contextvars import ContextVar
from typing import NamedTuple

from knotary.errors import BadSetupError


class Admitted(NamedTuple):
    # Empty for a caller without one: a probe, or Doorman where reads are open. The gateway's own token stands in.
    token: str
    view: str


# It has no default, so that work outside any request can read nothing.
admitted: ContextVar[Admitted] = ContextVar("admitted")


def open_view(workspace: str) -> str | None:
    """What KNOTARY_OPEN_READS opens of a workspace: a view by its name, "" for everything, or None for nothing."""
    entries = (entry.partition("/") for entry in os.environ.get("KNOTARY_OPEN_READS", "").replace(",", " ").split())
    opened = {(slash, view) for name, slash, view in entries if name == workspace}
    if len(opened) > 1 or ("/", "") in opened:
        raise BadSetupError(f"KNOTARY_OPEN_READS must name {workspace} once: alone, or as {workspace}/VIEW.")
    return opened.pop()[1] if opened else None
