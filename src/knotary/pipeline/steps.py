"""Runs one step of a build inside a streaming call: progress goes out, and cancelling the call stops the work."""

import contextvars
import queue
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import grpc
import structlog

from knotary.ledger.chunk_repair import MendingArchive
from knotary.ledger.client import Appender, LedgerClient
from knotary.ledger.consumer import Consumer
from knotary.ledger.draft import Draft, DraftConsumer
from knotary.runtime.bus import Bus
from knotary.runtime.process import Process
from knotary.runtime.rpc.wire import current_job
from knotary.screening.calls import Peer, ScreenCall
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import Progress

_REPORT_SECONDS = 0.05

T = TypeVar("T")
log = structlog.get_logger()


@dataclass(frozen=True)
class Step:
    """What a step works with."""

    bench: Workbench
    records: Consumer
    ledger: Appender
    report: Callable[[str, int, int], None]
    # Whether the build was committed under other rules, and is being worked out. That must never stop, so a step then
    # applies no guard, check or limit, and sets aside and counts whatever it would refuse.
    working_out: bool = False
    # Only extraction has the readers of documents.
    screen_documents: ScreenCall | None = None


class StepRunner:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._ledger = LedgerClient(process.channel("ledger"))
        self._bus = Bus(process)
        self._screen_documents = Peer(process, "extraction")

    def _records_and_ledger(self) -> tuple[Consumer, Appender]:
        """What a step reads from and appends to. For a plan, that is a draft of what a build would append."""
        archive = MendingArchive(self._process.store, self._process.settings, self._ledger)
        if draft := Draft.of_job(self._process.settings, current_job.get(), self._ledger):
            return DraftConsumer(self._bus, self._ledger, archive, draft), draft
        return Consumer(self._bus, self._ledger, archive), self._ledger

    def run(
        self,
        name: str,
        context: grpc.ServicerContext,
        work: Callable[[Step], T],
        as_reply: Callable[[Progress], T],
        *,
        working_out: bool = False,
    ) -> Iterator[T]:
        replies: queue.SimpleQueue[T | Exception | None] = queue.SimpleQueue()
        reported, started = 0.0, time.monotonic()

        def perform() -> None:
            def report(subject: str, done: int, total: int) -> None:
                nonlocal reported
                bench.check_cancelled()
                if time.monotonic() - reported > _REPORT_SECONDS:
                    reported = time.monotonic()
                    replies.put(as_reply(Progress(subject=subject, done=done, total=total)))

            try:
                self._process.store.heed_erasure()
                with Workbench.opened(self._process.store, self._process.scratch) as bench:
                    if not context.add_callback(bench.cancel):
                        bench.cancel()
                    replies.put(
                        work(Step(bench, *self._records_and_ledger(), report, working_out, self._screen_documents))
                    )
                    replies.put(None)
            except Exception as error:
                replies.put(error)

        threading.Thread(target=contextvars.copy_context().run, args=[perform], daemon=True).start()
        while (reply := replies.get()) is not None:
            if isinstance(reply, Exception):
                raise reply
            yield reply
        log.info("step done", step=name, seconds=round(time.monotonic() - started, 3))
