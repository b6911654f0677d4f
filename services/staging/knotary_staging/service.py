"""StagingService."""

from collections.abc import Iterator

import grpc

from knotary.pipeline.steps import StepRunner
from knotary.runtime.process import Process
from knotary.v1 import staging_pb2 as pb
from knotary.v1.staging_pb2_grpc import StagingServiceServicer
from knotary_staging.importing.stage import stage
from knotary_staging.inspection import Inspector
from knotary_staging.relating.relate import relate
from knotary_staging.sources.collect import collect


class StagingService(StagingServiceServicer):
    def __init__(self, process: Process) -> None:
        self._settings, self._steps = process.settings, StepRunner(process)
        self._inspector = Inspector(process)

    def Collect(self, request: pb.CollectRequest, context: grpc.ServicerContext) -> Iterator[pb.CollectResponse]:
        return self._steps.run(
            "collect",
            context,
            lambda step: pb.CollectResponse(pin=collect(step, self._settings, request)),
            lambda progress: pb.CollectResponse(progress=progress),
        )

    def Import(self, request: pb.ImportRequest, context: grpc.ServicerContext) -> Iterator[pb.ImportResponse]:
        return self._steps.run(
            "import",
            context,
            lambda step: pb.ImportResponse(state=stage(step, request.pin, request.state)),
            lambda progress: pb.ImportResponse(progress=progress),
        )

    def Relate(self, request: pb.RelateRequest, context: grpc.ServicerContext) -> Iterator[pb.RelateResponse]:
        return self._steps.run(
            "relate",
            context,
            lambda step: pb.RelateResponse(state=relate(step, request.state)),
            lambda progress: pb.RelateResponse(progress=progress),
        )

    def ListRejects(self, request: pb.ListRejectsRequest, context: grpc.ServicerContext) -> pb.ListRejectsResponse:
        return self._inspector.rejects(request)

    def ListUnmatched(
        self, request: pb.ListUnmatchedRequest, context: grpc.ServicerContext
    ) -> pb.ListUnmatchedResponse:
        return self._inspector.unmatched(request)

    def ListStaged(self, request: pb.ListStagedRequest, context: grpc.ServicerContext) -> pb.ListStagedResponse:
        return self._inspector.staged(request)
