"""Every call and route, against no token, another workspace's, and each role. The .proto comments say who may call."""

import json
import re
from pathlib import Path

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest
from grpc_reflection.v1alpha.reflection_pb2_grpc import ServerReflectionStub

from harness import Served
from knotary import Client
from knotary.access.keys import Keys, Role
from knotary.errors import BadTokenError
from knotary.settings import SERVICES
from knotary.v1.source_pb2 import GetSourceRequest

PROTOS = Path(__file__).parents[2] / "proto/knotary/v1"
MAY_CALL = {
    "reader": {"reader"},
    "writer": {"reader", "writer"},
    "builder": {"reader", "builder"},
    "steward": {"reader", "steward"},
    "admin": {"reader", "writer", "builder", "steward", "admin"},
}
# An empty one would ask for a record, which only an admin may open.
REQUESTS = {"/knotary.v1.GraphService/GetSource": GetSourceRequest(document="none").SerializeToString()}
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"


def documented_roles():
    """The role that each call's comment names, or else that of its service."""
    roles, service, usual = {}, "", None
    for proto in PROTOS.glob("*.proto"):
        for comment, kind, name in re.findall(r"((?: *//.*\n)+) *(service|rpc) (\w+)", proto.read_text()):
            role = re.search(r"Role:[\s/]+(\w+)", comment)
            if kind == "service":
                service, usual = name, role
            else:
                roles[f"/knotary.v1.{service}/{name}"] = (role or usual)[1]
    return roles


def bearer(token):
    return [("authorization", f"Bearer {token}")] if token else []


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    project = Served(tmp_path_factory.mktemp("served"))
    project.depots()
    assert project.session
    with project.http() as http:
        assert http.get("/v1/graph/context?q=Leeds").json() == []
    project.build()
    yield project
    project.stop()


@pytest.fixture(scope="module")
def calls(served):
    """The address of each call, found by reflection."""
    found, roles = {}, documented_roles()
    for address in (served.session.addresses[service] for service in SERVICES):
        with grpc.insecure_channel(address) as channel:
            assert HealthStub(channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING
            ask = ServerReflectionStub(channel).ServerReflectionInfo
            [reply] = ask(iter([ServerReflectionRequest(list_services="")]), metadata=bearer(served.session.token))
        offered = {one.name for one in reply.list_services_response.service}
        found |= {(address, call): role for call, role in roles.items() if call.split("/")[1] in offered}
        found[address, REFLECTION] = "reader"
    # The graph service answers only the lists of StagingService. It refuses every user the rest.
    graph = served.session.addresses["graph"]
    found |= {(at, call): "service" for at, call in found if at == graph and re.search("StagingService/(?!List)", call)}
    assert {call for _, call in found} == {*roles, REFLECTION}
    return found


@pytest.fixture(scope="module")
def routes(served):
    with served.http() as http:
        described = http.get("/openapi.json").json()["paths"]
    found = {(method, path) for path, methods in described.items() for method in methods}
    return found - {("get", "/healthz")} | {("get", "/openapi.json"), ("post", "/mcp")}


def refused(calls, token, code):
    """The calls that answer the plainest request with this code."""
    found = set()
    for address, call in calls:
        with grpc.insecure_channel(address) as channel:
            replies = channel.stream_stream(call)(iter([REQUESTS.get(call, b"")]), metadata=bearer(token), timeout=10)
            try:
                next(replies, None)
            except grpc.RpcError as error:
                found |= {(address, call)} if error.code() == code else set()
    return found


@pytest.mark.parametrize("whose", ["nobody's", "another workspace's", "revoked"])
def test_every_call_and_route_needs_a_token_of_its_workspace(served, calls, routes, tmp_path, whose):
    keys = Keys(served.data / "keys" if whose == "revoked" else tmp_path)
    token = "" if whose == "nobody's" else keys.issue("stranger", Role.ADMIN)
    if whose == "revoked":
        keys.revoke("stranger")
    assert refused(calls, token, grpc.StatusCode.UNAUTHENTICATED) == calls.keys()
    with served.http(token) as http:
        assert {http.request(*route).status_code for route in routes} == {401}
        assert http.get("/healthz").json() == {"status": "ok", "entity_count": None}


@pytest.mark.parametrize("role", MAY_CALL)
def test_a_role_may_call_only_what_the_protos_say(served, calls, routes, role):
    token = Keys(served.data / "keys").issue(f"a-{role}", Role(role))
    forbidden = {call for call, needed in calls.items() if needed not in MAY_CALL[role]}
    assert forbidden
    assert refused(calls, token, grpc.StatusCode.PERMISSION_DENIED) == forbidden
    with served.http(token) as http:
        assert not {http.request(*route).status_code for route in routes} & {401, 403, 500}


def test_a_token_is_kept_as_a_hash_and_its_revocation_ends_its_streams(served):
    token = served.cli("token", "create", "dashboard").strip()
    assert not [path for path in served.data.glob("keys/**/*") if path.is_file() and token in path.read_text()]
    listed = served.cli("token", "list", "--json")
    assert {"dashboard": "reader", "admin": "admin"}.items() <= {
        t["name"]: t["role"] for t in json.loads(listed)
    }.items()
    assert token not in listed
    assert "already" in served.cli("token", "create", "ledger", status=2)
    with Client(served.session.addresses["graph"], token) as client:
        swaps = client.swaps()
        next(swaps)
        served.cli("token", "revoke", "dashboard")
        served.build()
        with pytest.raises(BadTokenError):
            list(swaps)
