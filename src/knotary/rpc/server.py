"""The serving end: tokens and roles, errors as status codes, health and reflection."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import grpc
import structlog
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from knotary.errors import BadSetupError, KnotaryError, WrongRoleError, explain
from knotary.keys import Caller, Keys, Role
from knotary.rpc.addresses import Address, server_identity
from knotary.rpc.wire import JOB_HEADER, MESSAGE_OPTIONS, REASON_TRAILER, TOKEN_HEADER, current_job

MAX_CALLS = 256
_GRACE_SECONDS = 1
# A status message is percent-encoded into a trailer, and clients drop trailers past 8 KiB.
_MAX_DETAILS_BYTES = 2400

log = structlog.get_logger()
current_caller: ContextVar[Caller] = ContextVar("current_caller")


@dataclass(frozen=True)
class Api:
    """One gRPC service. A method that `roles` leaves out is for Knotary's own services."""

    name: str
    register: Callable[[Any, grpc.Server], None]
    servicer: object
    roles: Mapping[str, Role]


@contextmanager
def serving(address: str, keys: Keys, apis: Sequence[Api]) -> Iterator[None]:
    listening = Address.parse(address).listening()
    roles = {f"/knotary.v1.{api.name}/{method}": role for api in apis for method, role in api.roles.items()}
    roles[f"/{reflection.SERVICE_NAME}/ServerReflectionInfo"] = Role.READER
    server = grpc.server(
        ThreadPoolExecutor(MAX_CALLS),
        interceptors=[_Guard(keys, roles)],
        # With SO_REUSEPORT, two servers would share a port without a word.
        options=[*MESSAGE_OPTIONS, ("grpc.so_reuseport", 0)],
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
        server.stop(_GRACE_SECONDS).wait()


class _Guard(grpc.ServerInterceptor):
    def __init__(self, keys: Keys, roles: Mapping[str, Role]) -> None:
        self._keys, self._roles = keys, roles

    def intercept_service(self, continuation: Callable[..., Any], handler_call_details: Any) -> Any:
        handler, method = continuation(handler_call_details), handler_call_details.method
        # Probes cannot send a token, and learn only that the process is up.
        if handler is None or method.startswith(f"/{health.SERVICE_NAME}/"):
            return handler
        shape = "_".join(
            "stream" if many else "unary" for many in (handler.request_streaming, handler.response_streaming)
        )
        behaviour = getattr(handler, shape)

        def reply(request: Any, context: grpc.ServicerContext) -> Any:
            with self._guarding(method, context):
                return behaviour(request, context)

        def replies(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._guarding(method, context) as authorization:
                for one in behaviour(request, context):
                    self._keys.bearer(authorization)  # A stream ends when its token is revoked.
                    yield one

        return handler._replace(**{shape: replies if handler.response_streaming else reply})

    @contextmanager
    def _guarding(self, method: str, context: grpc.ServicerContext) -> Iterator[str]:
        headers = {name: str(value) for name, value in context.invocation_metadata()}
        try:
            caller = self._keys.bearer(authorization := headers.get(TOKEN_HEADER, ""))
            if not caller.role.allows(needed := self._roles.get(method, Role.SERVICE)):
                raise WrongRoleError(f"{method} needs the role {needed}; this token has the role {caller.role}.")
            current_caller.set(caller)
            work_for(headers.get(JOB_HEADER, "") if caller.role is Role.SERVICE else "")
            yield authorization
        except Exception as cause:
            error = explain(cause)
            if context.is_active() and not isinstance(cause, KnotaryError):
                log.exception("call failed", method=method)
            context.set_trailing_metadata(((REASON_TRAILER, f"ERROR_REASON_{error.reason}"),))
            details = str(error).encode(errors="replace")[:_MAX_DETAILS_BYTES].decode(errors="ignore")
            context.abort(grpc.StatusCode[error.status], details)


def work_for(job: str) -> None:
    """From here on, this thread's log lines and calls name the job."""
    current_job.set(job)
    structlog.contextvars.clear_contextvars()
    if job:
        structlog.contextvars.bind_contextvars(job=job)
