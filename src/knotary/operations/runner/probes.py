"""Whether a service answers at all. A refusal is an answer."""

import socket

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from knotary.addresses import Address
from knotary.runtime.rpc.channel import open_channel
from knotary.settings import FRONTS


def answers(service: str, address: str, seconds: float) -> bool:
    if service == "nats" or service in FRONTS:
        request = b"" if service == "nats" else b"HEAD / HTTP/1.0\r\n\r\n"
        return any(_says_anything(one, seconds, request) for one in Address.parse_all(address))
    with open_channel(address, "") as channel:
        try:
            HealthStub(channel).Check(HealthCheckRequest(), timeout=seconds)  # type: ignore[attr-defined]
        except grpc.RpcError as failure:
            return failure.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
    return True


def _says_anything(address: Address, seconds: float, request: bytes) -> bool:
    """Whether anything answers on a port. NATS greets. An HTTP server replies, or hangs up if it speaks TLS."""
    try:
        with socket.create_connection((address.host.strip("[]"), address.port), seconds) as connection:
            connection.sendall(request)
            connection.recv(2**12)
    except OSError as error:
        return isinstance(error, ConnectionResetError)
    return True
