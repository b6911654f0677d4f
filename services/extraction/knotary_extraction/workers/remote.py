"""`knotary serve extraction-worker`: parses batches from the work queue. It needs only NATS and the store."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import structlog

from knotary.errors import BadSetupError, CancelledError, KnotaryError, LimitError, UnavailableError, explain
from knotary.runtime.bus import Bus
from knotary.runtime.process import Process, run_service
from knotary.v1.extraction_pb2 import OfferedBatch, ParsedBatch
from knotary_extraction.parsing.document_rows import Parsed
from knotary_extraction.workers.pool import Pool
from knotary_extraction.workers.stored_batches import get_copies, put_table, readers_version
from knotary_extraction.workers.work_queue import SILENCE_SECONDS, Delivery, WorkQueue

_IDLE_SECONDS = 10
_RETRY_SECONDS = 1
_STOP_SECONDS = 5
# A few packed files can unfold into any amount of text. The service saves as it goes, so it can take them.
_MAX_CHARACTERS = 256 * 2**20

log = structlog.get_logger()


class _RemoteWorker:
    def __init__(self, process: Process) -> None:
        self._process, self._pool = process, Pool()
        self._queue = WorkQueue(Bus(process))
        self._stopping, self._busy = threading.Event(), threading.Lock()
        self._held_at = 0.0

    def work(self) -> None:
        while not self._stopping.is_set():
            try:
                self._queue.make_if_missing()
                if delivery := self._queue.take(_IDLE_SECONDS):
                    with self._busy:
                        self._answer(delivery)
            except Exception as error:
                log.warning("the work queue failed", error=str(explain(error)))
                self._stopping.wait(_RETRY_SECONDS)

    def stop(self) -> None:
        self._stopping.set()
        if self._busy.acquire(timeout=_STOP_SECONDS):
            self._pool.close()

    def _answer(self, delivery: Delivery) -> None:
        batch, started = delivery.batch, time.monotonic()
        log.info("batch begun", batch=batch.copies)
        try:
            answer = self._parse(delivery)
        except CancelledError:
            self._queue.give_back(delivery)
            log.info("batch dropped", batch=batch.copies)
        except Exception as error:
            problem = str(explain(error))
            self._queue.answer(delivery, ParsedBatch(copies=batch.copies, problem=problem))
            log.error("batch failed", batch=batch.copies, error=problem, exc_info=not isinstance(error, KnotaryError))
        else:
            self._queue.answer(delivery, answer)
            seconds = round(time.monotonic() - started, 3)
            log.info("batch parsed", batch=batch.copies, documents=sum(answer.added.values()), seconds=seconds)

    def _parse(self, delivery: Delivery) -> ParsedBatch:
        def check_wanted() -> None:
            if self._stopping.is_set() or not self._hold(delivery):
                raise CancelledError("Cancelled.")

        _check_version(delivery.batch)
        store, parsed, self._held_at = self._process.store, Parsed(), time.monotonic()
        copies = get_copies(store, delivery.batch.copies)
        with closing(self._pool.read_all(((copy, copy.raw) for copy in copies), check_wanted)) as outcomes:
            for copy, outcome in outcomes:
                check_wanted()
                parsed.add(copy, outcome)
                if parsed.characters > _MAX_CHARACTERS:
                    raise LimitError("The batch has more text than a worker holds at once.")
        rows = put_table(store, parsed.take_table())
        return ParsedBatch(copies=delivery.batch.copies, rows=rows, added=parsed.added, skipped=parsed.skipped)

    def _hold(self, delivery: Delivery) -> bool:
        if time.monotonic() - self._held_at > SILENCE_SECONDS / 5:
            self._held_at = time.monotonic()
            with suppress(UnavailableError):  # NATS may be back by the time that there is an answer.
                return self._queue.hold(delivery)
        return True


def _check_version(batch: OfferedBatch) -> None:
    if batch.readers != readers_version():
        raise BadSetupError(
            "This worker has other releases of Knotary, Python or a reader than the extraction service, so it could"
            " read a document differently. Install the same ones on both."
        )


@contextmanager
def serve(process: Process) -> Iterator[None]:
    worker = _RemoteWorker(process)
    threading.Thread(target=worker.work, daemon=True).start()
    try:
        yield
    finally:
        worker.stop()


if __name__ == "__main__":
    run_service("extraction-worker", serve)
