"""The read calls as JSON routes. Each takes its parameters, and its reply's schema, from the client's own call."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Depends, Query
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field, create_model
from starlette.responses import JSONResponse, Response

from knotary.client import calls
from knotary.client.awaiting import AsyncClient
from knotary.values.plain import plain
from knotary_gateway.cypher import MAX_ROWS, Table, first_rows
from knotary_gateway.failures import Failure

_Maker = Callable[..., calls.Call[Any]]

# Only tells OpenAPI of the token. The guard checks it.
BEARER = Depends(HTTPBearer(auto_error=False))
FAILURES: dict[int | str, dict[str, Any]] = {"4XX": {"model": Failure}, "5XX": {"model": Failure}}

_GET: dict[str, _Maker] = {
    "/schema": calls.schema,
    "/node": calls.get,
    "/nodes": calls.nodes,
    "/search": calls.search,
    "/search-text": calls.search_text,
    "/read-document": calls.read_document,
    "/expand": calls.expand,
    "/paths": calls.paths,
    "/near": calls.near,
    "/trace": calls.trace,
    "/passage": calls.passage,
    "/diff": calls.diff,
    "/snapshots": calls.snapshots,
    "/views": calls.views,
    "/decisions": calls.decisions,
    "/namesakes": calls.namesakes,
}
_POST: dict[str, _Maker] = {
    "/batch-get": calls.batch_get,
    "/resolve": calls.resolve,
    "/edges-among": calls.edges_among,
    "/ground": calls.ground,
}
_STRICT = ConfigDict(extra="forbid")
# In a query string, each part of a key is the parameter once more.
_AS_SENT: dict[object, object] = {
    object: list[str],
    Sequence[str]: list[str],
    int: Annotated[int, Field(ge=0)],
    calls.Moment: str,
}


class CypherQuery(BaseModel):
    model_config = _STRICT

    cypher: str
    parameters: dict[str, Any] = Field(default_factory=dict)
    limit: int = Field(10_000, ge=1, le=MAX_ROWS)
    snapshot: int = Field(0, ge=0)
    as_of: str = ""
    min_build: int = Field(0, ge=0)


def read_routes(client: Callable[[], AsyncClient]) -> APIRouter:
    router = APIRouter(prefix="/v1", dependencies=[BEARER], responses=FAILURES)

    def add(method: str, path: str, make: _Maker) -> None:
        async def answer(arguments: BaseModel) -> Response:
            return JSONResponse(plain(await client().send(make(**dict(arguments)))))

        model = _arguments_of(make)
        answer.__annotations__["arguments"] = Annotated[model, Query()] if method == "GET" else model
        [reply] = get_args(inspect.signature(make).return_annotation)
        name, description = make.__name__, make.__doc__
        router.add_api_route(
            path, answer, methods=[method], response_model=reply, name=name, operation_id=name, description=description
        )

    for method, routes in (("GET", _GET), ("POST", _POST)):
        for path, make in routes.items():
            add(method, path, make)

    @router.post("/query", response_model=Table, operation_id="query")
    async def query(asked: CypherQuery) -> Response:
        """The rows of a Cypher query that only reads."""
        return JSONResponse(plain(await first_rows(client(), **dict(asked))))

    return router


def _arguments_of(make: _Maker) -> type[BaseModel]:
    fields: dict[str, Any] = {
        one.name: (
            _AS_SENT.get(one.annotation, one.annotation),
            ... if one.default is one.empty else [] if one.default == () else one.default,
        )
        for one in calls.parameters_of(make)
    }
    return create_model(f"{make.__name__.title().replace('_', '')}Arguments", __config__=_STRICT, **fields)
