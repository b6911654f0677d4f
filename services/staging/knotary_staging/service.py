"""StagingService: runs the steps of a build, and passes its lists on to the graph service, which does every read."""

from collections.abc import Iterator

import grpc

from knotary.ledger.client import LedgerClient
from knotary.pipeline.steps import StepRunner
from knotary.runtime.process import Process
from knotary.runtime.rpc.channel import calling
from knotary.runtime.rpc.server import token_of
from knotary.v1 import staging_pb2 as pb
from knotary.v1.staging_pb2_grpc import StagingServiceServicer, StagingServiceStub
from knotary_staging.model_trial import try_model
from knotary_staging.record_lines import read_lines
from knotary_staging.relating.relate import relate
from knotary_staging.resolving.unjoined_imports import stage_unjoined
from knotary_staging.screening.examine import examine
from knotary_staging.sources.collect import collect
from knotary_staging.views.making import narrow_views, relate_views

_LIST_SECONDS = 120


class StagingService(StagingServiceServicer):
    def __init__(self, process: Process) -> None:
        self._settings, self._steps = process.settings, StepRunner(process)
        self._lists = StagingServiceStub(process.channel("graph"))
        self._ledger = LedgerClient(process.channel("ledger"))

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
            lambda step: pb.ImportResponse(imported=stage_unjoined(step, request.pin, request.state)),
            lambda progress: pb.ImportResponse(progress=progress),
            working_out=request.working_out,
        )

    def Relate(self, request: pb.RelateRequest, context: grpc.ServicerContext) -> Iterator[pb.RelateResponse]:
        return self._steps.run(
            "relate",
            context,
            lambda step: pb.RelateResponse(related=relate(step, request.state)),
            lambda progress: pb.RelateResponse(progress=progress),
            working_out=request.working_out,
        )

    def NarrowViews(
        self, request: pb.NarrowViewsRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.NarrowViewsResponse]:
        return self._steps.run(
            "narrow views",
            context,
            lambda step: pb.NarrowViewsResponse(batch=narrow_views(step, request.batch)),
            lambda progress: pb.NarrowViewsResponse(progress=progress),
        )

    def RelateViews(
        self, request: pb.RelateViewsRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.RelateViewsResponse]:
        return self._steps.run(
            "relate views",
            context,
            lambda step: pb.RelateViewsResponse(batch=relate_views(step, request.batch)),
            lambda progress: pb.RelateViewsResponse(progress=progress),
        )

    def Examine(self, request: pb.ExamineRequest, context: grpc.ServicerContext) -> Iterator[pb.ExamineResponse]:
        return self._steps.run(
            "examine",
            context,
            lambda step: pb.ExamineResponse(examined=examine(step, self._ledger, request)),
            lambda progress: pb.ExamineResponse(progress=progress),
        )

    def ReadLines(self, request: pb.ReadLinesRequest, context: grpc.ServicerContext) -> pb.ReadLinesResponse:
        [reply] = self._steps.run(
            "read lines", context, lambda step: read_lines(step, request), lambda _progress: pb.ReadLinesResponse()
        )
        return reply

    def TryModel(self, request: pb.TryModelRequest, context: grpc.ServicerContext) -> pb.TryModelResponse:
        [reply] = self._steps.run(
            "try model",
            context,
            lambda step: try_model(step, self._settings, request.text),
            lambda _progress: pb.TryModelResponse(),
        )
        return reply

    def ListRejects(self, request: pb.ListRejectsRequest, context: grpc.ServicerContext) -> pb.ListRejectsResponse:
        with calling("graph"):
            return self._lists.ListRejects(request, metadata=token_of(context), timeout=_LIST_SECONDS)

    def ListUnmatched(
        self, request: pb.ListUnmatchedRequest, context: grpc.ServicerContext
    ) -> pb.ListUnmatchedResponse:
        with calling("graph"):
            return self._lists.ListUnmatched(request, metadata=token_of(context), timeout=_LIST_SECONDS)

    def ListStaged(self, request: pb.ListStagedRequest, context: grpc.ServicerContext) -> pb.ListStagedResponse:
        with calling("graph"):
            return self._lists.ListStaged(request, metadata=token_of(context), timeout=_LIST_SECONDS)
