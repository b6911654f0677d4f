"""Staging's ScreenService, which the ledger calls for the pushed batches that may need screening."""

from collections.abc import Iterator
from functools import lru_cache, partial

import grpc

from knotary.formats.file import File
from knotary.model.load import parse_model
from knotary.runtime.process import Process
from knotary.screening.calls import answer, pieces_of, received
from knotary.screening.screened import Screened
from knotary.tables.workbench import Workbench
from knotary.v1.screen_pb2 import ScreenRequest, ScreenResponse
from knotary.v1.screen_pb2_grpc import ScreenServiceServicer
from knotary_staging.screening.screen import table_readings
from knotary_staging.screening.tables import Arrival, TableScreen

_model_of = lru_cache(maxsize=1)(parse_model)


class BatchScreenService(ScreenServiceServicer):
    def __init__(self, process: Process) -> None:
        self._process = process

    def Screen(
        self, request_iterator: Iterator[ScreenRequest], context: grpc.ServicerContext
    ) -> Iterator[ScreenResponse]:
        with Workbench.opened(self._process.store, self._process.scratch) as bench:
            context.add_callback(bench.cancel)
            content, first = bench.folder / "batch", None
            for batch in received(request_iterator, content):
                first = first or batch
                file = File(0, batch.path, batch.source, partial(pieces_of, content), pushed=True)
                readings = table_readings(_model_of(first.model), file, first.forgotten)
                result = Screened(bench.folder / "left")
                changed = TableScreen(bench, readings, Arrival(), result).apply(file)
                yield from answer(Screened(result.path, result.screening) if changed else None)
                bench.drop_all()
