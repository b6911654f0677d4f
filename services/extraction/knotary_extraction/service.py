"""ExtractionService."""

from collections.abc import Iterator

import grpc

from knotary.process import Process
from knotary.steps import StepRunner
from knotary.v1.extraction_pb2 import ExtractRequest, ExtractResponse
from knotary.v1.extraction_pb2_grpc import ExtractionServiceServicer
from knotary_extraction.extract import extract


class ExtractionService(ExtractionServiceServicer):
    def __init__(self, process: Process) -> None:
        self._steps = StepRunner(process)

    def Extract(self, request: ExtractRequest, context: grpc.ServicerContext) -> Iterator[ExtractResponse]:
        return self._steps.run(
            "extract",
            context,
            lambda step: ExtractResponse(state=extract(step, request.state, request.after)),
            lambda progress: ExtractResponse(progress=progress),
        )
