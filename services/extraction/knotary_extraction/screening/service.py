"""Extraction's ScreenService, which staging calls for each file of documents."""

import tempfile
import threading
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import grpc

from knotary.errors import CancelledError
from knotary.screening.calls import answer, received
from knotary.v1.screen_pb2 import ScreenRequest, ScreenResponse
from knotary.v1.screen_pb2_grpc import ScreenServiceServicer

if TYPE_CHECKING:
    from knotary_extraction.workers.pool import Pool


class DocumentScreenService(ScreenServiceServicer):
    def __init__(self, scratch: Path) -> None:
        self._scratch, self._one_at_a_time = scratch, threading.Lock()

    @cached_property
    def pool(self) -> "Pool":
        """The readers stay between calls, since starting one takes as long as reading hundreds of mails."""
        from knotary_extraction.workers.pool import Pool

        return Pool()

    def Screen(
        self, request_iterator: Iterator[ScreenRequest], context: grpc.ServicerContext
    ) -> Iterator[ScreenResponse]:
        from knotary_extraction.screening.files import FileScreen

        def check_cancelled() -> None:
            if not context.is_active():
                raise CancelledError("Cancelled.")

        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            for file in received(request_iterator, content := Path(folder, "content")):
                with self._one_at_a_time:
                    screened = FileScreen(self.pool, file.forgotten, file, Path(folder), check_cancelled).apply(content)
                yield from answer(screened)
