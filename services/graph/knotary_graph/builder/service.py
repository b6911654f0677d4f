"""BuildService."""

from collections.abc import Iterator

import grpc

from knotary.keys import Role
from knotary.ledger.client import LedgerClient
from knotary.process import Process
from knotary.rpc.server import Api
from knotary.state import load_state
from knotary.v1 import build_pb2 as pb
from knotary.v1 import build_pb2_grpc
from knotary_graph.builder.jobs import Jobs
from knotary_graph.builder.summary import summarise


def build_api(process: Process, ledger: LedgerClient, jobs: Jobs) -> Api:
    return Api(
        "BuildService",
        build_pb2_grpc.add_BuildServiceServicer_to_server,
        BuildService(process, ledger, jobs),
        dict.fromkeys(("StartBuild", "CancelJob"), Role.BUILDER)
        | dict.fromkeys(("WatchJob", "GetStatus"), Role.READER),
    )


class BuildService(build_pb2_grpc.BuildServiceServicer):
    def __init__(self, process: Process, ledger: LedgerClient, jobs: Jobs) -> None:
        self._process, self._ledger, self._jobs = process, ledger, jobs

    def StartBuild(self, request: pb.StartBuildRequest, context: grpc.ServicerContext) -> pb.StartBuildResponse:
        return pb.StartBuildResponse(job=self._jobs.start(request.request_id, request.order))

    def WatchJob(self, request: pb.WatchJobRequest, context: grpc.ServicerContext) -> Iterator[pb.WatchJobResponse]:
        for job in self._jobs.get(request.id).watch(context.is_active):
            yield pb.WatchJobResponse(job=job)

    def CancelJob(self, request: pb.CancelJobRequest, context: grpc.ServicerContext) -> pb.CancelJobResponse:
        self._jobs.cancel(request.id)
        return pb.CancelJobResponse()

    def GetStatus(self, request: pb.GetStatusRequest, context: grpc.ServicerContext) -> pb.GetStatusResponse:
        settings, commit = self._process.settings, self._ledger.head().commit
        return pb.GetStatusResponse(
            workspace=settings.workspace,
            summary=summarise(commit, load_state(self._process.store, commit)),
            endpoints={name: settings.addresses[name] for name in ("ledger", "staging", "graph")},
        )
