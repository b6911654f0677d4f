"""The calling end: channels that carry a token, and errors as exceptions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from knotary.addresses import Dialling, trusted_roots
from knotary.errors import (
    BadRequestError,
    BadTokenError,
    CancelledError,
    KnotaryError,
    LimitError,
    UnavailableError,
    error_of,
)
from knotary.runtime.hangs import hang_seconds
from knotary.runtime.rpc.wire import JOB_HEADER, MESSAGE_OPTIONS, REASON_TRAILER, TOKEN_HEADER, VIEW_HEADER, current_job

_AWAIT_SECONDS = 30
_OPTIONS = [
    *MESSAGE_OPTIONS,
    ("grpc.enable_http_proxy", 0),
    # Services start side by side, and gRPC would wait a second before it tried one again.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 100),
]


def keepalive_options() -> list[tuple[str, int]]:
    """The options that make calls fail if the other end freezes or vanishes.

    gRPC's own threads answer the pings, however busy Python is.
    """
    milliseconds = hang_seconds() * 1000
    return [
        ("grpc.keepalive_time_ms", milliseconds),
        ("grpc.keepalive_timeout_ms", milliseconds),
        ("grpc.keepalive_permit_without_calls", 1),
        ("grpc.http2.ping_timeout_ms", milliseconds),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.http2.max_ping_strikes", 0),
    ]


def _options(to: Dialling) -> list[tuple[str, Any]]:
    return [*_OPTIONS, *keepalive_options(), *to.options]


def open_channel(address: str, token: str, view: str = "") -> grpc.Channel:
    to, credentials = Dialling.of(address), _Credentials(caller_metadata(token, view))
    if to.tls:
        channel = grpc.secure_channel(to.target, grpc.ssl_channel_credentials(trusted_roots()), _options(to))
    else:
        channel = grpc.insecure_channel(to.target, _options(to))
    return grpc.intercept_channel(channel, credentials)


def open_async_channel(address: str) -> grpc.aio.Channel:
    """Opens a channel for asyncio. Each call on it must be given `bearer` as metadata."""
    if (to := Dialling.of(address)).tls:
        return grpc.aio.secure_channel(to.target, grpc.ssl_channel_credentials(trusted_roots()), _options(to))
    return grpc.aio.insecure_channel(to.target, _options(to))


def bearer(token: str) -> tuple[str, str]:
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise BadTokenError("That is not a token. `knotary token create` makes one.")
    return TOKEN_HEADER, f"Bearer {token}"


def caller_metadata(token: str, view: str = "") -> tuple[tuple[str, str], ...]:
    """What a call carries to say who makes it and, if it is to see no more than a view's readers do, which view."""
    if not (view.isascii() and view.isprintable() and view == view.strip()):
        raise BadRequestError("That is not the name of a view. `knotary views` lists them.")
    return (bearer(token), (VIEW_HEADER, view)) if view else (bearer(token),)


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
    for name, reason in failure.trailing_metadata() or ():
        if name == REASON_TRAILER:
            return error_of(reason, failure.details())
    if failure.code() == grpc.StatusCode.CANCELLED:
        return CancelledError("Cancelled.")
    if failure.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
        return LimitError(f"The {service} service refused the call: {failure.details()}")
    if failure.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
        return UnavailableError(f"The {service} service did not answer before the call's deadline.")
    return UnavailableError(f"The {service} service did not answer: {failure.details()}")


class _Credentials(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    def __init__(self, metadata: Sequence[tuple[str, str]]) -> None:
        self._metadata = metadata

    def _intercept(self, continuation: Callable[..., Any], details: Any, request: Any) -> Any:
        metadata = [*(details.metadata or self._metadata), (JOB_HEADER, current_job.get())]
        return continuation(details._replace(metadata=metadata), request)

    intercept_unary_unary = intercept_unary_stream = intercept_stream_unary = intercept_stream_stream = _intercept  # type: ignore[assignment]
