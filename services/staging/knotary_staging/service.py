"""StagingService."""

from collections.abc import Iterator

import grpc

from knotary.process import Process
from knotary.steps import StepRunner
from knotary.v1 import staging_pb2 as pb
from knotary.v1.staging_pb2_grpc import StagingServiceServicer
from knotary_staging.collect import collect
from knotary_staging.relate import relate
from knotary_staging.stage import stage


class StagingService(StagingServiceServicer):
    def __init__(self, process: Process) -> None:
        self._settings, self._steps = process.settings, StepRunner(process)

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
