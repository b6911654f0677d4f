"""Extraction's gRPC calls, which run the extract step of a build. Each imports what it needs when it is first made."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import grpc

from knotary.runtime.process import Process
from knotary.v1.extraction_pb2 import ExtractRequest, ExtractResponse, ExtractViewsRequest, ExtractViewsResponse
from knotary.v1.extraction_pb2_grpc import ExtractionServiceServicer

if TYPE_CHECKING:
    from knotary.pipeline.steps import StepRunner
    from knotary_extraction.workers.remote_parsing import RemoteParsing


class ExtractionService(ExtractionServiceServicer):
    def __init__(self, process: Process) -> None:
        self._process = process

    @cached_property
    def _steps(self) -> "StepRunner":
        from knotary.pipeline.steps import StepRunner

        return StepRunner(self._process)

    @cached_property
    def _sharing(self) -> "RemoteParsing | None":
        from knotary_extraction.workers.remote_parsing import RemoteParsing

        # No worker can have found the services that one command started for itself.
        return None if self._process.settings.transient else RemoteParsing(self._process)

    def Extract(self, request: ExtractRequest, context: grpc.ServicerContext) -> Iterator[ExtractResponse]:
        from knotary_extraction.extract import extract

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
        from knotary_extraction.views import extract_views

        return self._steps.run(
            "extract views",
            context,
            lambda step: ExtractViewsResponse(batch=extract_views(step, request.batch)),
            lambda progress: ExtractViewsResponse(progress=progress),
        )
