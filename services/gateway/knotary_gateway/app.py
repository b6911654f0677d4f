"""The gateway's routes, behind its guard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from mcp.server.transport_security import TransportSecuritySettings
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from knotary.client.awaiting import AsyncClient
from knotary.errors import KnotaryError
from knotary.runtime.process import Process
from knotary.runtime.web import Site
from knotary.v1.graph_pb2_grpc import GraphServiceStub
from knotary_gateway.admission import admitted, open_view
from knotary_gateway.content_routes import content_routes
from knotary_gateway.failures import failure_response
from knotary_gateway.guard import Guard
from knotary_gateway.read_routes import read_routes
from knotary_gateway.tools import tool_server


def gateway(process: Process) -> ASGIApp:
    own_token = process.keys.token(process.service)

    @cache
    def own_client() -> AsyncClient:
        """The client of the graph service. It is made on first use, inside the server's event loop."""
        return AsyncClient(process.settings.addresses["graph"], own_token)

    def client() -> AsyncClient:
        """That client, for the caller whose request is being answered."""
        token, view = admitted.get()
        return own_client().acting_for(token or own_token, view)

    tools = tool_server(client)
    # The guard checks Host and Origin, for every route alike.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    mcp = tools.streamable_http_app(
        stateless_http=True, json_response=True, json_cancel_on_disconnect=True, transport_security=unchecked
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with tools.session_manager.run():
            yield

    # FastAPI's pages of documentation are off, since they load their scripts from another site.
    app = FastAPI(title="Knotary", version=version("knotary"), docs_url=None, redoc_url=None, lifespan=lifespan)
    workspace = process.settings.workspace
    app.include_router(read_routes(client))
    app.include_router(content_routes(client, GraphServiceStub(process.channel("graph")), workspace))
    app.router.routes.extend(mcp.routes)
    for kind in (KnotaryError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, lambda _request, error: failure_response(error))

    site = Site("gateway", process.address)
    return Guard(app, process.keys, site, open_view=open_view(workspace))
