"""The page that Prometheus scrapes."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from knotary.access.keys import Keys
from knotary.errors import BadTokenError
from knotary.runtime.web import serving_http

# Is given the scraper's `authorization` header.
Gather = Callable[[str], Iterable[Metric]]


@dataclass(frozen=True)
class _Gathered:
    metrics: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


def offering(address: str, keys: Keys, gather: Gather) -> AbstractContextManager[None]:
    def page(request: Request) -> Response:
        try:
            caller = keys.bearer(authorization := request.headers.get("authorization", ""))
        except BadTokenError as refusal:
            return PlainTextResponse(f"{refusal}\n", 401, {"www-authenticate": "Bearer"})
        if caller.view:  # The metrics count the whole graph.
            return PlainTextResponse("The metrics are not for the readers of a view.\n", 403)
        return Response(generate_latest(_Gathered(gather(authorization))), media_type=CONTENT_TYPE_LATEST)

    # A probe can send no token, and learns only that the process runs.
    routes = [Route("/metrics", page), Route("/healthz", lambda _request: PlainTextResponse("ok\n"))]
    return serving_http(address, Starlette(routes=routes))
