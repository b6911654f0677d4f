"""The serving end: tokens, roles and views, overload, errors as status codes, health and reflection."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import grpc
import structlog
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from knotary.access.keys import Caller, Keys, Role
from knotary.addresses import Address, server_identity
from knotary.errors import BadSetupError, KnotaryError, LimitError, WrongRoleError, explain
from knotary.runtime.access_log import Access, AccessLog
from knotary.runtime.rpc.channel import keepalive_options
from knotary.runtime.rpc.wire import (
    JOB_HEADER,
    MAX_MESSAGE_BYTES,
    REASON_TRAILER,
    TOKEN_HEADER,
    VIEW_HEADER,
    current_job,
)

MAX_CALLS = 256
# The rest are kept for Knotary's own services and for probes, so that builds go on under any load.
MAX_USERS_CALLS = 224
# Among those, the streams that last as long as their callers like.
MAX_USERS_STREAMS = 160
# A piece of 4 MiB fits, with its framing. With MAX_CALLS, this bounds the memory that callers can take.
MAX_REQUEST_BYTES = 5 * 2**20
GRACE_SECONDS = 5
_FLUSH_SECONDS = 0.1
# A status message is percent-encoded into a trailer, and clients drop trailers past 8 KiB.
_MAX_DETAILS_BYTES = 2400
# Errors that may quote a source, or name a hash of the whole graph.
_REVEALING_REASONS = ("UNSPECIFIED", "BAD_INPUT", "BAD_MODEL", "DAMAGED")

log = structlog.get_logger()
current_caller: ContextVar[Caller] = ContextVar("current_caller")
# Each is told the method, the status code and, unless the call was endless, the seconds of every call that ends.
observers: list[Callable[[str, str, float | None], None]] = []
# Each is told of every call that ends. A service's process adds its own.
access_logs: list[AccessLog] = []


@dataclass(frozen=True)
class Api:
    """One gRPC service. A method that `roles` leaves out is for Knotary's own services."""

    name: str
    register: Callable[[Any, grpc.Server], None]
    servicer: object
    roles: Mapping[str, Role]
    # Whether its requests hold a whole state, and so may be large.
    takes_states: bool = False
    # The methods that hold a caller to its view. Every other refuses a view's reader.
    honouring_views: Collection[str] = ()


@contextmanager
def serving(address: str, keys: Keys, apis: Sequence[Api]) -> Iterator[None]:
    listening = Address.parse(address).listening()
    roles = {f"/knotary.v1.{api.name}/{method}": role for api in apis for method, role in api.roles.items()}
    roles[reflecting := f"/{reflection.SERVICE_NAME}/ServerReflectionInfo"] = Role.READER
    honouring_views = {f"/knotary.v1.{api.name}/{method}" for api in apis for method in api.honouring_views}
    guard = _Guard(keys, roles, {reflecting, *honouring_views})
    request_bytes = MAX_MESSAGE_BYTES if any(api.takes_states for api in apis) else MAX_REQUEST_BYTES
    server = grpc.server(
        ThreadPoolExecutor(MAX_CALLS),
        interceptors=[guard],
        # With SO_REUSEPORT, two servers would share a port without a word.
        options=[("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", request_bytes), *keepalive_options()],
        maximum_concurrent_rpcs=MAX_CALLS,
    )
    names = [f"knotary.v1.{api.name}" for api in apis]
    checks = health.HealthServicer()
    for api, name in zip(apis, names, strict=True):
        api.register(api.servicer, server)
        checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    try:
        if listening.tls:
            chain, key = (path.read_bytes() for path in server_identity(listening))
            server.add_secure_port(str(listening), grpc.ssl_server_credentials([(key, chain)]))
        else:
            server.add_insecure_port(str(listening))
    except RuntimeError:
        raise BadSetupError(f"Cannot listen on {listening}. Is the port taken?") from None
    server.start()
    try:
        yield
    finally:
        # New calls are refused, running ones may finish, and then the endless ones and idle connections are cut.
        stopped = server.stop(GRACE_SECONDS)
        if guard.finishing:
            while guard.finishing and not stopped.wait(0.01):
                pass
            stopped.wait(_FLUSH_SECONDS)
        server.stop(0).wait()


class _Guard(grpc.ServerInterceptor):
    def __init__(self, keys: Keys, roles: Mapping[str, Role], honouring_views: Collection[str]) -> None:
        self._keys, self._roles, self._honouring_views = keys, roles, honouring_views
        self._counting = threading.Lock()
        # The running calls that will end by themselves.
        self.finishing = 0
        self._users_calls = self._users_streams = 0

    def intercept_service(self, continuation: Callable[..., Any], handler_call_details: Any) -> Any:
        handler, method = continuation(handler_call_details), handler_call_details.method
        # Probes cannot send a token, and learn only that the process is up.
        if handler is None or method.startswith(f"/{health.SERVICE_NAME}/"):
            return handler
        shape = "_".join(
            "stream" if many else "unary" for many in (handler.request_streaming, handler.response_streaming)
        )
        behaviour = getattr(handler, shape)
        endless = shape == "stream_stream" or method.rpartition("/")[2].startswith(("Watch", "Follow"))

        def reply(request: Any, context: grpc.ServicerContext) -> Any:
            with self._guarding(access := Access(method, request), endless, context):
                access.add(answer := behaviour(request, context))
                return answer

        def replies(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._guarding(access := Access(method, request), endless, context) as authorization:
                for one in behaviour(request, context):
                    self._keys.bearer(authorization)  # A stream ends when its token is revoked.
                    access.add(one)
                    yield one

        return handler._replace(**{shape: replies if handler.response_streaming else reply})

    @contextmanager
    def _guarding(self, access: Access, endless: bool, context: grpc.ServicerContext) -> Iterator[str]:
        method, started, code = access.call, time.monotonic(), "CANCELLED"
        needed = self._roles.get(method, Role.SERVICE)
        headers = {name: str(value) for name, value in context.invocation_metadata()}
        try:
            caller = access.caller = self._keys.bearer(authorization := headers.get(TOKEN_HEADER, ""))
            if view := headers.get(VIEW_HEADER):
                caller = access.caller = caller.seeing(view)
            if caller.view and method not in self._honouring_views:
                raise WrongRoleError(f"{method} is not for the readers of a view.")
            if not caller.role.allows(needed):
                raise WrongRoleError(f"{method} needs the role {needed}; this token has the role {caller.role}.")
            current_caller.set(caller)
            work_for(headers.get(JOB_HEADER, "") if caller.role is Role.SERVICE else "")
            users = caller.role is not Role.SERVICE
            self._count(+1, users, endless)
            try:
                yield authorization
            finally:
                self._count(-1, users, endless)
            code = "OK"
        except Exception as cause:
            if context.is_active():
                code = explain(cause).status
                if not isinstance(cause, KnotaryError):
                    log.exception("call failed", method=method)
            # No name here may outlast the error: the cycle would keep a refused request until the next collection.
            context.abort(*_refusal(_as_told(access.caller, explain(cause)), context))
        finally:
            for observe in observers:
                observe(method, code, None if endless else time.monotonic() - started)
            for access_log in access_logs:
                access_log.write(access, code, reads=needed is Role.READER)

    def _count(self, change: int, users: bool, endless: bool) -> None:
        with self._counting:
            if users:
                calls, streams = self._users_calls + change, self._users_streams + change * endless
                if calls > MAX_USERS_CALLS or streams > MAX_USERS_STREAMS:
                    raise LimitError("This service has as many calls as it takes. Try again later.")
                self._users_calls, self._users_streams = calls, streams
            self.finishing += 0 if endless else change


def _as_told(caller: Caller | None, error: KnotaryError) -> KnotaryError:
    if not (caller and caller.view and error.reason in _REVEALING_REASONS):
        return error
    log.warning("a read of a view failed", view=caller.view, cause=str(error))
    return type(error)("The view cannot be read. The service's log has the cause.")


def _refusal(error: KnotaryError, context: grpc.ServicerContext) -> tuple[grpc.StatusCode, str]:
    context.set_trailing_metadata(((REASON_TRAILER, f"ERROR_REASON_{error.reason}"),))
    details = str(error).encode(errors="replace")[:_MAX_DETAILS_BYTES].decode(errors="ignore")
    return grpc.StatusCode[error.status], details


def token_of(context: grpc.ServicerContext) -> tuple[tuple[str, str | bytes], ...]:
    """The caller's token and view as metadata, for passing its call on with no more rights than it has."""
    given = dict(context.invocation_metadata())
    return tuple((name, given[name]) for name in (TOKEN_HEADER, VIEW_HEADER) if name in given)


def work_for(job: str) -> None:
    """From here on, this thread's log lines and calls name the job."""
    current_job.set(job)
    structlog.contextvars.clear_contextvars()
    if job:
        structlog.contextvars.bind_contextvars(job=job)
