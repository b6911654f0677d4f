"""Extraction's one gRPC call, which runs the extract step of a build."""

from collections.abc import Iterator

import grpc

from knotary.pipeline.steps import StepRunner
from knotary.runtime.process import Process
from knotary.v1.extraction_pb2 import ExtractRequest, ExtractResponse, ExtractViewsRequest, ExtractViewsResponse
from knotary.v1.extraction_pb2_grpc import ExtractionServiceServicer
from knotary_extraction.extract import extract
from knotary_extraction.views import extract_views
from knotary_extraction.workers.remote_parsing import RemoteParsing


class ExtractionService(ExtractionServiceServicer):
    def __init__(self, process: Process) -> None:
        self._steps = StepRunner(process)
        # No worker can have found the services that one command started for itself.
        self._sharing = None if process.settings.transient else RemoteParsing(process)

    def Extract(self, request: ExtractRequest, context: grpc.ServicerContext) -> Iterator[ExtractResponse]:
        return self._steps.run(
            "extract",
            context,
            lambda step: ExtractResponse(extracted=extract(step, request, self._sharing)),
            lambda progress: ExtractResponse(progress=progress),
            working_out=request.working_out,
        )

    def ExtractViews(
        self, request: ExtractViewsRequest, context: grpc.ServicerContext
    ) -> Iterator[ExtractViewsResponse]:
        return self._steps.run(
            "extract views",
            context,
            lambda step: ExtractViewsResponse(batch=extract_views(step, request.batch)),
            lambda progress: ExtractViewsResponse(progress=progress),
        )
