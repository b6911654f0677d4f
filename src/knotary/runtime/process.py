"""What each service's process does around its own job: logs, scratch space, signals and the exit status."""

import gc
import os
import shutil
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NoReturn

import grpc
import structlog

from knotary.access.keys import Keys
from knotary.errors import KnotaryError, explain
from knotary.runtime.access_log import AccessLog
from knotary.runtime.logs import configure_logs
from knotary.runtime.reports import SERVING, report
from knotary.runtime.rpc.channel import open_channel
from knotary.runtime.rpc.server import access_logs
from knotary.settings import Settings, chosen_address
from knotary.storage import durable
from knotary.storage.opening import open_store
from knotary.storage.store import Store

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
# No write takes this long, so an older draft is that of a writer which was killed.
_DRAFT_SECONDS = 3600
# These may have copies of a bucket's tables, and may sit idle through an erasure.
_KEEPING_COPIES = ("builder", "extraction-worker")
_HEED_SECONDS = 5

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
        return self.settings.address_of(self.service)

    def channel(self, service: str) -> grpc.Channel:
        return open_channel(self.settings.address_of(service), self.keys.token(self.service))


def run_service(service: str, serving: Callable[[Process], AbstractContextManager[object]]) -> NoReturn:
    """Runs a service's process: it stays inside `serving` until SIGTERM or SIGINT, and then exits."""
    configure_logs(service)
    gc.freeze()  # What was imported stays, so collections need not look at it.
    gc.set_threshold(20_000)  # A batch of documents is millions of objects, which collections go through again.
    gc.enable()
    _on_stop(lambda: os._exit(0))  # It has no call to finish yet, and may be waiting for long.
    status = 0
    try:
        process = Process(service, Settings.from_environment())
        _clear_scratch(process)
        access_logs.append(AccessLog(process.settings))
        if process.settings.store_url and service in _KEEPING_COPIES:
            threading.Thread(target=_heed_erasures, args=[process], name="erasures", daemon=True).start()
        with _metrics(process), serving(process):
            signalled = _signals()
            log.info("serving", address=process.address, workspace=process.settings.workspace)
            report(SERVING)
            while signalled.recv(1)[0] not in _STOP_SIGNALS:
                pass
        log.info("stopped")
    except Exception as error:
        log.error("failed", error=str(explain(error)), exc_info=not isinstance(error, KnotaryError | OSError))
        report(str(explain(error)).encode(errors="replace"))
        status = 1
    os._exit(status)  # All that matters is synced, and the engines' threads can hang the interpreter's teardown.


def _on_stop(act: Callable[[], None]) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: act())


def _signals() -> socket.socket:
    """A socket that gets a byte for each signal, whichever thread that lands on."""
    reading, writing = socket.socketpair()
    writing.setblocking(False)
    signal.set_wakeup_fd(writing.detach())
    _on_stop(lambda: None)
    return reading


def _clear_scratch(process: Process) -> None:
    shutil.rmtree(process.scratch, ignore_errors=True)
    with suppress(FileExistsError):  # Extraction workers share theirs, and leave it empty.
        process.scratch.mkdir(parents=True)
    durable.sweep(process.scratch.parent, older_than_seconds=_DRAFT_SECONDS)


def _heed_erasures(process: Process) -> None:
    while True:
        with suppress(KnotaryError, OSError):
            process.store.heed_erasure()
        time.sleep(_HEED_SECONDS)


def _metrics(process: Process) -> AbstractContextManager[None]:
    if not (address := chosen_address("metrics")):
        return nullcontext()
    from knotary.runtime.metrics.measuring import measuring

    return measuring(address, process.service, process.settings, process.keys)
