"""Shares a build's new documents with remote workers.

Nothing relies on them or on the queue: a batch counts once, by its first answer, and what gets none is parsed here.
"""

import secrets
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import structlog

from knotary.errors import DamagedError, UnavailableError
from knotary.runtime.bus import Bus
from knotary.runtime.process import Process
from knotary.storage.store import Store
from knotary.v1.extraction_pb2 import OfferedBatch, ParsedBatch
from knotary_extraction.parsing.document_rows import SCHEMA, Copy
from knotary_extraction.workers.pool import in_groups
from knotary_extraction.workers.stored_batches import get_table, put_copies, readers_version
from knotary_extraction.workers.work_queue import WorkQueue

_BATCH_COPIES = 1000
_BATCH_BYTES = 4 * 2**20
_MAX_OFFERED_BYTES = 256 * 2**20
# With nothing else to do, the service waits this long for a worker that seems alive.
_PATIENCE_SECONDS = 60
_LOOK_SECONDS = 0.1
_FAULTS = (UnavailableError, DamagedError, OSError)

log = structlog.get_logger()


@dataclass(frozen=True)
class RemoteParsing:
    process: Process

    @cached_property
    def _queue(self) -> WorkQueue:
        return WorkQueue(Bus(self.process))

    def share(
        self, copies: Iterable[Copy], add: Callable[[pa.Table, ParsedBatch], None], check_cancelled: Callable[[], None]
    ) -> Generator[Copy, None, None]:
        """Offers copies to the workers, and yields those that are to be parsed here.

        The rows of all the others go to `add`.
        """
        run = _Run(self._queue, self.process.store)
        try:
            for batch in in_groups(copies, lambda copy: len(copy.raw.content), _BATCH_COPIES, _BATCH_BYTES):
                for answered in run.answered():
                    add(*answered)
                if not run.offer(batch):
                    yield from batch
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while run.offered:
                check_cancelled()
                for answered in run.answered():
                    add(*answered)
                yield from run.take_back(impatient=time.monotonic() > deadline)
        finally:
            run.withdraw()


class _Run:
    """The batches that one step has offered. After any fault it shares no more."""

    def __init__(self, queue: WorkQueue, store: Store) -> None:
        self._queue, self._store, self._name = queue, store, secrets.token_hex(16)
        self.offered: dict[str, list[Copy]] = {}
        self._read_to, self._failed = 0, False

    def offer(self, batch: list[Copy]) -> bool:
        held_bytes = sum(len(copy.raw.content) for copies in self.offered.values() for copy in copies)
        try:
            if self._failed or held_bytes > _MAX_OFFERED_BYTES or not self._queue.has_room():
                return False
            sha256 = put_copies(self._store, batch)
            place = self._queue.offer(OfferedBatch(run=self._name, copies=sha256, readers=readers_version()))
        except _FAULTS as fault:
            self._fail(str(fault))
            return False
        self.offered[sha256], self._read_to = batch, self._read_to or place
        return True

    def answered(self) -> Iterator[tuple[pa.Table, ParsedBatch]]:
        try:
            for place, answer in self._queue.answers(self._name, self._read_to) if self._expecting else ():
                self._read_to = place
                if answer.copies not in self.offered:
                    continue
                if answer.problem:
                    self._fail(f"A worker answered: {answer.problem}")
                    return
                table = get_table(self._store, answer.rows, SCHEMA)
                log.info("batch taken from a worker", batch=answer.copies, copies=len(self.offered.pop(answer.copies)))
                yield table, answer
        except _FAULTS as fault:
            self._fail(str(fault))

    def take_back(self, *, impatient: bool) -> list[Copy]:
        """Takes back a batch that no worker has begun, or whose worker has gone silent; if impatient, any."""
        if impatient or not self._expecting:
            return self.offered.popitem()[1] if self.offered else []
        try:
            if (delivery := self._queue.take(_LOOK_SECONDS)) and delivery.batch.run == self._name:
                self._queue.remove(delivery)
                return self.offered.pop(delivery.batch.copies, [])
        except _FAULTS as fault:
            self._fail(str(fault))
        return []

    def withdraw(self) -> None:
        if self._read_to:
            with suppress(UnavailableError):
                self._queue.withdraw(self._name)

    @property
    def _expecting(self) -> bool:
        return bool(self.offered) and not self._failed

    def _fail(self, cause: str) -> None:
        log.warning("parsing the rest without workers", cause=cause)
        self._failed = True
