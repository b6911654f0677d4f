"""The calling end: channels that carry a token, and errors as exceptions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from knotary.errors import CancelledError, KnotaryError, LimitError, UnavailableError, error_of
from knotary.rpc.wire import JOB_HEADER, MESSAGE_OPTIONS, REASON_TRAILER, TOKEN_HEADER, current_job, require_loopback

_AWAIT_SECONDS = 30
_OPTIONS = [
    *MESSAGE_OPTIONS,
    ("grpc.enable_http_proxy", 0),
    # Services start side by side, and gRPC would wait a second before it tried one again.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 100),
]


def open_channel(address: str, token: str) -> grpc.Channel:
    require_loopback(address)
    return grpc.intercept_channel(grpc.insecure_channel(address, options=_OPTIONS), _Credentials(token))


def await_service(channel: grpc.Channel, service: str, check_cancelled: Callable[[], None]) -> None:
    """Gives a service that is starting time to listen, before a call that can have no deadline."""
    for _ in range(_AWAIT_SECONDS * 2):
        check_cancelled()
        with suppress(grpc.RpcError):
            HealthStub(channel).Check(HealthCheckRequest(), wait_for_ready=True, timeout=0.5)  # type: ignore[attr-defined]
            return
    raise UnavailableError(f"The {service} service did not answer within {_AWAIT_SECONDS} s.")


@contextmanager
def calling(service: str) -> Iterator[None]:
    """Turns the failure of a call into the error that the service raised."""
    try:
        yield
    except grpc.RpcError as failure:
        raise _error_from(failure, service) from None


def _error_from(failure: Any, service: str) -> KnotaryError:
    if reason := dict(failure.trailing_metadata() or ()).get(REASON_TRAILER):
        return error_of(reason, failure.details())
    if failure.code() == grpc.StatusCode.CANCELLED:
        return CancelledError("Cancelled.")
    if failure.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
        return LimitError(f"The {service} service refused the call: {failure.details()}")
    return UnavailableError(f"The {service} service did not answer: {failure.details()}")


class _Credentials(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    def __init__(self, token: str) -> None:
        self._token = token

    def _intercept(self, continuation: Callable[..., Any], details: Any, request: Any) -> Any:
        metadata = [(TOKEN_HEADER, f"Bearer {self._token}"), (JOB_HEADER, current_job.get())]
        return continuation(details._replace(metadata=metadata), request)

    intercept_unary_unary = intercept_unary_stream = intercept_stream_unary = intercept_stream_stream = _intercept  # type: ignore[assignment]
