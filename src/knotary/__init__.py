"""Knotary: from files to a knowledge graph, through a write-once ledger."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from knotary.client.awaiting import AsyncClient
    from knotary.client.blocking import Client
    from knotary.client.opening import open as open
    from knotary.client.replies import Rows
    from knotary.errors import KnotaryError

# Without `open`, so that a star import does not hide Python's own.
__all__ = ["AsyncClient", "Client", "KnotaryError", "Rows"]

# Imported on first use, since every command and service imports this package.
_MODULES = {
    "AsyncClient": "client.awaiting",
    "Client": "client.blocking",
    "KnotaryError": "errors",
    "Rows": "client.replies",
    "open": "client.opening",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'knotary' has no attribute {name!r}")
    return getattr(import_module(f"knotary.{_MODULES[name]}"), name)
