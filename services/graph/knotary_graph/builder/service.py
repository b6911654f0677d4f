"""BuildService on the builder: jobs, workflows, and the states that servers ask for."""

from collections.abc import Iterator

import grpc

from knotary.access.source_text import job_for
from knotary.errors import BadRequestError, NotFoundError
from knotary.runtime.rpc.server import current_caller
from knotary.settings import Settings
from knotary.v1 import build_pb2 as pb
from knotary.v1 import build_pb2_grpc
from knotary_graph.builder.forget_calls import ForgetCalls
from knotary_graph.builder.jobs import Jobs
from knotary_graph.builder.model_calls import ModelCalls
from knotary_graph.builder.states import States
from knotary_graph.builder.status import StatusCalls
from knotary_graph.builder.workflows import Workflows
from knotary_graph.snapshot.ledger_reader import LedgerReader


class BuildService(ForgetCalls, ModelCalls, StatusCalls, build_pb2_grpc.BuildServiceServicer):
    def __init__(
        self,
        settings: Settings,
        ledger: LedgerReader,
        states: States,
        jobs: Jobs,
        workflows: Workflows,
        staging: grpc.Channel,
    ) -> None:
        ModelCalls.__init__(self, settings, staging)
        StatusCalls.__init__(self, settings, ledger, states)
        self._own_states, self._jobs, self._workflows = states, jobs, workflows

    def StartBuild(self, request: pb.StartBuildRequest, context: grpc.ServicerContext) -> pb.StartBuildResponse:
        if request.order.forget or request.order.finish:
            raise BadRequestError("Only StartForget starts a job that forgets.")
        job = pb.Job(order=request.order, actor=current_caller.get().name)
        return pb.StartBuildResponse(job=self._jobs.start(request.request_id, job))

    def WatchJob(self, request: pb.WatchJobRequest, context: grpc.ServicerContext) -> Iterator[pb.WatchJobResponse]:
        for job in self._jobs.get(request.id).watch(context.is_active):
            yield pb.WatchJobResponse(job=job_for(current_caller.get(), job))

    def CancelJob(self, request: pb.CancelJobRequest, context: grpc.ServicerContext) -> pb.CancelJobResponse:
        self._jobs.cancel(request.id)
        return pb.CancelJobResponse()

    def ListJobs(self, request: pb.ListJobsRequest, context: grpc.ServicerContext) -> pb.ListJobsResponse:
        jobs = [job_for(current_caller.get(), job) for job in self._jobs.all()]
        for table in (table for job in jobs for table in (*job.summary.planned.nodes, *job.summary.planned.edges)):
            del table.changes[:]
        return pb.ListJobsResponse(jobs=reversed(jobs))

    def ListWorkflows(
        self, request: pb.ListWorkflowsRequest, context: grpc.ServicerContext
    ) -> pb.ListWorkflowsResponse:
        return pb.ListWorkflowsResponse(workflows=self._workflows.described())

    def RunWorkflow(self, request: pb.RunWorkflowRequest, context: grpc.ServicerContext) -> pb.RunWorkflowResponse:
        return pb.RunWorkflowResponse(
            job=self._workflows.run(request.name, request.request_id, current_caller.get().name)
        )

    def PauseWorkflow(
        self, request: pb.PauseWorkflowRequest, context: grpc.ServicerContext
    ) -> pb.PauseWorkflowResponse:
        self._workflows.pause(request.name, request.paused)
        return pb.PauseWorkflowResponse()

    def Decide(self, request: pb.DecideRequest, context: grpc.ServicerContext) -> pb.DecideResponse:
        from knotary_graph.builder.deciding import checked  # It imports DuckDB, which is slow.

        states, commit = self._own_states, self._ledger.latest()
        with states.held(commit), states.steps.workbench() as bench:
            decision = checked(bench, states.load(commit), request.decision)
        envelope = states.ledger.append_decision(decision, current_caller.get().name, request.request_id)
        return pb.DecideResponse(record=envelope.index)

    def RecoverState(self, request: pb.RecoverStateRequest, context: grpc.ServicerContext) -> pb.RecoverStateResponse:
        self._ledger.latest()  # Or a state from before an erasure could pass for whole.
        kept = {commit.build: commit for commits in self._own_states.retention.commits() for commit in commits}
        if request.build not in kept:
            raise NotFoundError(f"Build {request.build} is not among those that are kept.")
        self._states.recover(kept[request.build])
        return pb.RecoverStateResponse()

    def MakeView(self, request: pb.MakeViewRequest, context: grpc.ServicerContext) -> pb.MakeViewResponse:
        commit = self._ledger.commit_of(request.build).commit
        if self._states.stored(commit) is None:
            raise NotFoundError(f"Build {request.build} is not among those that are kept.")
        self._states.make_view(commit, request.view)
        return pb.MakeViewResponse()

    def ReopenBuild(self, request: pb.ReopenBuildRequest, context: grpc.ServicerContext) -> pb.ReopenBuildResponse:
        self._own_states.steps.require("staging", "extraction")
        build = self._ledger.commit_of(request.build).commit.build
        return pb.ReopenBuildResponse(job=self._jobs.reopen(build, current_caller.get().name))
