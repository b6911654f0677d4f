"""BuildService."""

from collections.abc import Iterator

import grpc

from knotary.keys import Role
from knotary.ledger.client import LedgerClient
from knotary.rpc.server import Api, current_caller
from knotary.settings import Settings
from knotary.v1 import build_pb2 as pb
from knotary.v1 import build_pb2_grpc
from knotary_graph.builder.jobs import Jobs
from knotary_graph.builder.model_calls import MODEL_ROLES, ModelCalls
from knotary_graph.builder.states import States
from knotary_graph.builder.summary import summarise
from knotary_graph.builder.workflows import Workflows


def build_api(settings: Settings, ledger: LedgerClient, states: States, jobs: Jobs, workflows: Workflows) -> Api:
    return Api(
        "BuildService",
        build_pb2_grpc.add_BuildServiceServicer_to_server,
        BuildService(settings, ledger, states, jobs, workflows),
        dict.fromkeys(("StartBuild", "CancelJob", "RunWorkflow", "PauseWorkflow"), Role.BUILDER)
        | dict.fromkeys(("WatchJob", "ListJobs", "ListWorkflows", "GetStatus", "GetCaller"), Role.READER)
        | MODEL_ROLES,
    )


class BuildService(ModelCalls, build_pb2_grpc.BuildServiceServicer):
    def __init__(
        self, settings: Settings, ledger: LedgerClient, states: States, jobs: Jobs, workflows: Workflows
    ) -> None:
        super().__init__(settings)
        self._ledger, self._states = ledger, states
        self._jobs, self._workflows = jobs, workflows

    def StartBuild(self, request: pb.StartBuildRequest, context: grpc.ServicerContext) -> pb.StartBuildResponse:
        job = pb.Job(order=request.order, actor=current_caller.get().name)
        return pb.StartBuildResponse(job=self._jobs.start(request.request_id, job))

    def WatchJob(self, request: pb.WatchJobRequest, context: grpc.ServicerContext) -> Iterator[pb.WatchJobResponse]:
        for job in self._jobs.get(request.id).watch(context.is_active):
            yield pb.WatchJobResponse(job=job)

    def CancelJob(self, request: pb.CancelJobRequest, context: grpc.ServicerContext) -> pb.CancelJobResponse:
        self._jobs.cancel(request.id)
        return pb.CancelJobResponse()

    def ListJobs(self, request: pb.ListJobsRequest, context: grpc.ServicerContext) -> pb.ListJobsResponse:
        jobs = self._jobs.all()
        for table in (table for job in jobs for table in (*job.summary.planned.nodes, *job.summary.planned.edges)):
            del table.changes[:]
        return pb.ListJobsResponse(jobs=reversed(jobs))

    def ListWorkflows(
        self, request: pb.ListWorkflowsRequest, context: grpc.ServicerContext
    ) -> pb.ListWorkflowsResponse:
        return pb.ListWorkflowsResponse(workflows=self._workflows.all())

    def RunWorkflow(self, request: pb.RunWorkflowRequest, context: grpc.ServicerContext) -> pb.RunWorkflowResponse:
        return pb.RunWorkflowResponse(
            job=self._workflows.run(request.name, request.request_id, current_caller.get().name)
        )

    def PauseWorkflow(
        self, request: pb.PauseWorkflowRequest, context: grpc.ServicerContext
    ) -> pb.PauseWorkflowResponse:
        self._workflows.pause(request.name, request.paused)
        return pb.PauseWorkflowResponse()

    def GetCaller(self, request: pb.GetCallerRequest, context: grpc.ServicerContext) -> pb.GetCallerResponse:
        caller = current_caller.get()
        return pb.GetCallerResponse(
            name=caller.name,
            role=caller.role,
            may_build=caller.role.allows(Role.BUILDER),
            workspace=self._settings.workspace,
        )

    def GetStatus(self, request: pb.GetStatusRequest, context: grpc.ServicerContext) -> pb.GetStatusResponse:
        commit = self._ledger.head().commit
        return pb.GetStatusResponse(
            workspace=self._settings.workspace,
            summary=summarise(commit, self._states.load(commit)),
            endpoints={
                name: address
                for name, address in self._settings.addresses.items()
                if name not in ("nats", "extraction")
            },
        )
