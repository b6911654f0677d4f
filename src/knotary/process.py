"""What each service's process does around its own job: logs, scratch space, signals and the exit status."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NoReturn

import grpc
import structlog

from knotary.errors import KnotaryError, explain
from knotary.keys import Keys
from knotary.rpc.channel import open_channel
from knotary.settings import FRONTS, Settings
from knotary.store import Store, open_store

log = structlog.get_logger()


@dataclass(frozen=True)
class Process:
    service: str
    settings: Settings

    @cached_property
    def keys(self) -> Keys:
        return Keys(self.settings.keys)

    @cached_property
    def store(self) -> Store:
        return open_store(self.settings)

    @property
    def scratch(self) -> Path:
        return self.settings.data / "tmp" / self.service

    @property
    def address(self) -> str:
        return self.settings.addresses[FRONTS.get(self.service, self.service)]

    def channel(self, service: str) -> grpc.Channel:
        return open_channel(self.settings.addresses[service], self.keys.token(self.service))


def run_service(service: str, serving: Callable[[Process], AbstractContextManager[object]]) -> NoReturn:
    """Stays inside `serving` until SIGTERM or SIGINT."""
    _configure_logs(service)
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    process, status = Process(service, Settings.from_environment()), 0
    try:
        shutil.rmtree(process.scratch, ignore_errors=True)
        process.scratch.mkdir(parents=True)
        with serving(process):
            log.info("serving", address=process.address, workspace=process.settings.workspace)
            while not stop.wait(1):  # A signal that lands on another thread does not end a wait.
                pass
        log.info("stopped")
    except Exception as error:
        log.error("failed", error=str(explain(error)), exc_info=not isinstance(error, KnotaryError | OSError))
        status = 1
    sys.stderr.flush()
    os._exit(status)  # All that matters is synced, and the engines' threads can hang the interpreter's teardown.


def _configure_logs(service: str) -> None:
    terminal = sys.stderr.isatty()
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            lambda _logger, _method, event: {"service": service, **event},
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            structlog.dev.ConsoleRenderer() if terminal else structlog.processors.JSONRenderer(),
        ],
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
