"""A check, and what it found."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from knotary.errors import KnotaryError, explain


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str


class Concern(Exception):
    """Raised by a check if Knotary works, but an operator should look."""


def examine(name: str, check: Callable[[], str]) -> Finding:
    """Runs a check, and gives its finding. A check says what it found if all is well, and otherwise raises."""
    try:
        return Finding(name, "ok", check())
    except Concern as concern:
        return Finding(name, "warning", str(concern))
    except (KnotaryError, OSError) as error:
        return Finding(name, "failed", str(explain(error)))
