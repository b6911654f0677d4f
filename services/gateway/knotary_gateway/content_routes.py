"""The four routes of service-content, which Doorman calls.

Three failures shut Doorman out for minutes. So no match, an unknown module or view and no graph yet are all empty
replies, and a number that is too large is lowered.
"""

import re
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Annotated

import structlog
from fastapi import APIRouter, Depends, Query, Request
from pydantic import BeforeValidator
from typing_extensions import TypedDict

from knotary.client.awaiting import AsyncClient
from knotary.client.replies import Schema
from knotary.errors import NoSnapshotError, NotFoundError, quoted
from knotary.runtime.rpc.channel import calling
from knotary.v1.graph_pb2_grpc import GraphServiceStub
from knotary.v1.ground_pb2 import GetCitationRequest
from knotary_gateway.content import Content, Entity, Relation
from knotary_gateway.read_routes import BEARER, FAILURES

HEALTH_PATH = "/healthz"
OPEN_PATHS = ("/v1/graph/context", "/v1/graph/edges", "/v1/graph/delta", HEALTH_PATH)
MAX_CONTEXT, MAX_HOPS, MAX_DELTA = 50, 4, 10_000
_CITATION_SECONDS = 30

log = structlog.get_logger()

Count = Annotated[int, Query(ge=0)]
# The plus of an offset that was not escaped arrives as a space.
Moment = Annotated[datetime, BeforeValidator(lambda text: re.sub(r"(:[\d.]+) (\d\d:?\d\d)$", r"\1+\2", text))]


class Health(TypedDict):
    """That the graph service answers, and how many nodes it serves: null for a caller that may not read."""

    status: str
    entity_count: int | None


@lru_cache(100)
def _log_once(module: str, workspace: str) -> None:
    """The caller cannot tell an unknown module from no match, so the operator is told."""
    log.warning("an unknown module gets empty replies", module_id=module, workspace=workspace)


def content_routes(client: Callable[[], AsyncClient], stub: GraphServiceStub, workspace: str) -> APIRouter:
    router = APIRouter(responses=FAILURES)

    @lru_cache(10_000)
    def file_of(record: int) -> str:
        """The file of a record that the caller was given. So the gateway may ask with its own token."""
        with calling("graph"):
            cited = stub.GetCitation(GetCitationRequest(record=record), timeout=_CITATION_SECONDS).citation
        return cited.file or cited.source

    async def schema() -> Schema | None:
        try:
            return await client().schema()
        except (NoSnapshotError, NotFoundError):
            return None

    async def content(module_id: str = workspace) -> Content | None:
        if module_id != workspace:
            _log_once(quoted(module_id), workspace)
            return None
        served = await schema()
        return Content(client(), served, workspace, file_of) if served else None

    current = Depends(content)

    @router.get("/v1/graph/context", dependencies=[BEARER], operation_id="context")
    async def context(q: str, limit: Count = 20, hops: Count = 0, graph: Content | None = current) -> list[Entity]:
        """The entities whose name is `q` or has its words, and then their neighbours."""
        return await graph.context(q, min(limit, MAX_CONTEXT), min(hops, MAX_HOPS)) if graph else []

    @router.get("/v1/graph/edges", dependencies=[BEARER], operation_id="edges")
    async def edges(entities: str = "", graph: Content | None = current) -> list[Relation]:
        """The edges with both ends among some names, which commas separate."""
        return await graph.edges(entities) if graph else []

    @router.get("/v1/graph/delta", dependencies=[BEARER], operation_id="delta")
    async def delta(since: Moment, limit: Count = 500, graph: Content | None = current) -> list[Entity]:
        """The entities that were added after a time."""
        return await graph.delta(since, min(limit, MAX_DELTA)) if graph else []

    @router.get(HEALTH_PATH, operation_id="health")
    async def health(request: Request) -> Health:
        """Whether the graph service answers, and how many nodes it serves."""
        served = await schema()
        count = sum(one["nodes"] for one in served["entities"]) if served else 0
        return Health(status="ok", entity_count=count if request.state.admitted else None)

    return router
