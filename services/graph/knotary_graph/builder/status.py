"""The calls of BuildService that need no builder, so that a server answers them itself."""

import grpc

from knotary.access.keys import Role
from knotary.runtime.rpc.server import Api, current_caller
from knotary.settings import Settings
from knotary.v1 import build_pb2 as pb
from knotary.v1 import build_pb2_grpc
from knotary_graph.builder.model_calls import MODEL_ROLES
from knotary_graph.builder.summary import summarise
from knotary_graph.snapshot.ledger_reader import LedgerReader
from knotary_graph.snapshot.stored_states import StoredStates

_ROLES = {
    Role.BUILDER: "StartBuild CancelJob RunWorkflow PauseWorkflow",
    Role.STEWARD: "Decide",
    Role.ADMIN: "StartForget GetReceipt",
    Role.READER: "WatchJob ListJobs ListWorkflows GetStatus GetCaller RecoverState ReopenBuild MakeView",
}


def build_api(servicer: "StatusCalls") -> Api:
    roles = {method: role for role, methods in _ROLES.items() for method in methods.split()} | MODEL_ROLES
    return Api(
        "BuildService",
        build_pb2_grpc.add_BuildServiceServicer_to_server,
        servicer,
        roles,
        honouring_views=["GetCaller"],
    )


class StatusCalls:
    def __init__(self, settings: Settings, ledger: LedgerReader, states: StoredStates) -> None:
        self._settings, self._ledger, self._states = settings, ledger, states

    def GetCaller(self, request: pb.GetCallerRequest, context: grpc.ServicerContext) -> pb.GetCallerResponse:
        caller = current_caller.get()
        return pb.GetCallerResponse(
            name=caller.name,
            role=caller.role,
            may_build=caller.role.allows(Role.BUILDER),
            workspace=self._settings.workspace,
            view=caller.view,
        )

    def GetStatus(self, request: pb.GetStatusRequest, context: grpc.ServicerContext) -> pb.GetStatusResponse:
        commit = self._ledger.latest()
        return pb.GetStatusResponse(
            workspace=self._settings.workspace,
            summary=summarise(commit, self._states.load(commit)),
            endpoints={
                name: address
                for name, address in self._settings.addresses.items()
                if name not in ("nats", "extraction")
            },
        )
