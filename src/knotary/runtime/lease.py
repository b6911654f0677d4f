"""Which of several ledgers, or builders, is at work. The others stand by.

No two clocks are compared. A holder stops when a term has passed since it sent its last renewal, and a standby takes
over when a term has passed since it first saw that renewal. The lease only keeps two from getting in each other's way:
a paused holder can act once more before it notices, so each write that matters has a fence of its own.
"""

import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

import structlog

from knotary.errors import UnavailableError
from knotary.runtime.nats_names import lease_bucket
from knotary.runtime.process import Process

if TYPE_CHECKING:
    from nats.js.kv import KeyValue

    from knotary.runtime.bus import Bus

_POLL_SECONDS = 0.5
_RENEWALS_IN_A_TERM = 10
_ANSWER_SECONDS = 2

log = structlog.get_logger()


def check_lease() -> None:
    """Ends this process if it had a lease, and that has run out."""
    if time.monotonic() > _Lease.until:
        stand_down("it could not renew its lease")


def stand_down(cause: str) -> NoReturn:
    """Ends this process at once, with no last write. Its supervisor starts it again."""
    log.error("failed", error=f"This process stopped itself, since {cause}.")
    os._exit(1)


@contextmanager
def leading(process: Process, meanwhile: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Stands by until this process has the lease of its service."""
    if not process.settings.lease_seconds:
        yield
        return
    lease = _Lease(process)
    lease.take(meanwhile)
    try:
        yield
    finally:
        lease.give_up()


class _Lease:
    """A key in JetStream, whose value is the holder's term in seconds and a random name. Empty, it is free."""

    # On this machine's monotonic clock. A process has one lease at most.
    until = float("inf")

    def __init__(self, process: Process) -> None:
        self._process, self._key, self._term = process, process.service, process.settings.lease_seconds
        self._ours = f"{self._term} {secrets.token_hex(8)}".encode()
        self._bucket: KeyValue | None = None
        self._revision = 0
        self._ending = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, name="lease", daemon=True)

    def take(self, meanwhile: Callable[[], None]) -> None:
        log.info("standing by")
        seen, since, complaint = -1, 0.0, ""
        while True:
            meanwhile()
            try:
                holder, self._revision = self._read()
                if seen != self._revision:
                    seen, since = self._revision, time.monotonic()
                lapsed = not holder or holder == self._ours or time.monotonic() - since > int(holder.split()[0])
                if lapsed and self._write(self._ours):
                    break
            except UnavailableError as error:
                if complaint != (complaint := str(error)):
                    log.warning("the lease cannot be read", cause=complaint)
            time.sleep(_POLL_SECONDS)
        log.info("leading")
        self._renewer.start()
        threading.Thread(target=self._keep_checking, name="lease watch", daemon=True).start()

    def give_up(self) -> None:
        self._ending.set()
        self._renewer.join()
        with suppress(UnavailableError):
            self._write(b"")

    def _keep_checking(self) -> None:
        while not self._ending.wait(0.1):
            check_lease()

    def _keep_renewing(self) -> None:
        pause = self._term / _RENEWALS_IN_A_TERM
        while not self._ending.wait(pause):
            pause = min(_POLL_SECONDS, self._term / _RENEWALS_IN_A_TERM)
            with suppress(UnavailableError):
                if self._write(self._ours):
                    pause = self._term / _RENEWALS_IN_A_TERM
                    continue
                holder, self._revision = self._read()  # An earlier renewal may have arrived without an answer.
                if holder != self._ours:
                    # If it is free, another has led meanwhile or NATS has lost its streams. A start makes those again.
                    stand_down("another has its lease" if holder else "its lease is gone")

    def _read(self) -> tuple[bytes, int]:
        from nats.js.errors import KeyNotFoundError

        bucket = self._opened()
        with self._bus.refusable("keep the lease"), suppress(KeyNotFoundError):
            entry = self._bus.run(bucket.get(self._key), _ANSWER_SECONDS)
            return entry.value or b"", entry.revision or 0
        self._bucket = None  # The bucket may be what is missing.
        return b"", 0

    def _write(self, value: bytes) -> bool:
        from nats.js.errors import KeyWrongLastSequenceError

        bucket, sent = self._opened(), time.monotonic()
        with self._bus.refusable("keep the lease"), suppress(KeyWrongLastSequenceError):
            self._revision = self._bus.run(bucket.update(self._key, value, self._revision), _ANSWER_SECONDS)
            _Lease.until = sent + self._term
            return True
        return False

    @cached_property
    def _bus(self) -> "Bus":
        from knotary.runtime.bus import Bus

        return Bus(self._process)

    def _opened(self) -> "KeyValue":
        if self._bucket is None:
            settings = self._process.settings
            making = self._bus.jetstream.create_key_value(
                bucket=lease_bucket(settings.workspace), replicas=settings.replicas, direct=False
            )
            with self._bus.refusable("keep the lease"):
                self._bucket = self._bus.run(making, 2 * _ANSWER_SECONDS)
        return self._bucket
