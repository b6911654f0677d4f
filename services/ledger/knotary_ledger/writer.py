"""Group commit: requests that arrive during one write share the next."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TypeVar

from knotary.errors import KnotaryError, LimitError
from knotary.ledger.records import MAX_BATCH_BYTES
from knotary.v1.record_pb2 import Envelope
from knotary_ledger.ledger import Ledger
from knotary_ledger.ordering import Draft

T = TypeVar("T")


class Writer:
    """Lets one caller at a time write to the ledger.

    Whichever caller holds the turn writes for all that wait. The server's limit on calls bounds the queue.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._turn = threading.Lock()
        self._waiting: deque[tuple[Sequence[Draft], int, Future[list[Envelope]]]] = deque()

    def append(self, drafts: Sequence[Draft]) -> list[Envelope]:
        size = sum(draft.stored_bytes() for draft in drafts)
        if size > MAX_BATCH_BYTES:
            raise LimitError(f"One append may have {MAX_BATCH_BYTES:,} bytes, envelopes included.")
        answer: Future[list[Envelope]] = Future()
        self._waiting.append((drafts, size, answer))
        with self._turn:
            while not answer.done():
                self._write_group()
        return answer.result()

    def run(self, work: Callable[[], T]) -> T:
        """Runs some work between two writes."""
        with self._turn:
            return work()

    def _write_group(self) -> None:
        requests, futures, room = [], [], MAX_BATCH_BYTES
        while self._waiting and self._waiting[0][1] <= room:
            drafts, size, future = self._waiting.popleft()
            requests.append(drafts)
            futures.append(future)
            room -= size
        try:
            answers = self._ledger.append(requests)
        except Exception as error:
            for future in futures:
                future.set_exception(error)
            return
        for future, answer in zip(futures, answers, strict=True):
            if isinstance(answer, KnotaryError):
                future.set_exception(answer)
            else:
                future.set_result(answer)
