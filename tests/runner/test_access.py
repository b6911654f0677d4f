import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest
from grpc_reflection.v1alpha.reflection_pb2_grpc import ServerReflectionStub

from knotary.keys import Keys, Role
from knotary.settings import SERVICES
from knotary.v1 import build_pb2, extraction_pb2, graph_pb2, ledger_pb2, staging_pb2

APIS = {
    "ledger": [ledger_pb2],
    "staging": [staging_pb2],
    "extraction": [extraction_pb2],
    "graph": [build_pb2, graph_pb2],
}


def declared(service):
    return [api for module in APIS[service] for api in module.DESCRIPTOR.services_by_name.values()]


def bearer(token):
    return [("authorization", f"Bearer {token}")]


def refused(depots, service, metadata, code):
    """The methods that answer an empty request with this code."""
    names = set()
    with grpc.insecure_channel(depots.session.addresses[service]) as channel:
        for api in declared(service):
            for method in api.methods:
                replies = channel.stream_stream(f"/{api.full_name}/{method.name}")(iter([b""]), metadata=metadata)
                try:
                    next(replies, None)
                except grpc.RpcError as error:
                    names |= {method.name} if error.code() == code else set()
                replies.cancel()
    return names


@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.parametrize("metadata", [[], bearer("wrong")], ids=["none", "wrong"])
def test_every_rpc_needs_a_token(depots, service, metadata):
    methods = {method.name for api in declared(service) for method in api.methods}
    assert refused(depots, service, metadata, grpc.StatusCode.UNAUTHENTICATED) == methods


def test_a_reader_only_reads(depots):
    metadata = bearer(Keys(depots.data / "keys").make_token("visitor", Role.READER))
    denied = {name: refused(depots, name, metadata, grpc.StatusCode.PERMISSION_DENIED) for name in SERVICES}
    assert denied == {
        "ledger": {"Append", "AppendLarge", "Locate", "RepairStream", "GetContent"},
        "staging": {"Collect", "Import", "Relate"},
        "extraction": {"Extract"},
        "graph": {"StartBuild", "CancelJob", "RunWorkflow", "PauseWorkflow"},
    }


@pytest.mark.parametrize("service", SERVICES)
def test_health_and_reflection(depots, service):
    with grpc.insecure_channel(depots.session.addresses[service]) as channel:
        assert HealthStub(channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING
        ask = ServerReflectionStub(channel).ServerReflectionInfo
        [reply] = ask(iter([ServerReflectionRequest(list_services="")]), metadata=bearer(depots.session.token))
    assert {api.full_name for api in declared(service)} < {one.name for one in reply.list_services_response.service}
