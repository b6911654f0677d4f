"""The client for asyncio."""

import asyncio
import copy
import functools
import os
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import aclosing
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from knotary.client import calls
from knotary.client.building import start_request, summary_of
from knotary.client.connection import server_and_token
from knotary.client.messages import as_dict, as_rows
from knotary.client.pushing import Pushed, push_table
from knotary.client.replies import Rows, Swap
from knotary.runtime.rpc.channel import caller_metadata, calling, open_async_channel
from knotary.v1.build_pb2 import CancelJobRequest, WatchJobRequest
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary.v1.graph_pb2 import QueryResponse, WatchSwapsRequest

P = ParamSpec("P")
T = TypeVar("T")


def _method(make: Callable[P, calls.Call[T]]) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @functools.wraps(make)
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.send(make(*args, **kwargs))

    return calls.as_method(method)


class AsyncClient:
    """Uses a workspace from asyncio, with the methods of `Client`.

    Make it inside the event loop that uses it. Cancelling a task stops its call on the server. Another stub on
    `channel` must be given `metadata` with each call.
    """

    def __init__(
        self,
        server: str | None = None,
        token: str | None = None,
        *,
        project: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
        view: str = "",
    ) -> None:
        server, token = server_and_token(server, token, project)
        self.metadata, self.channel, self.timeout = caller_metadata(token, view), open_async_channel(server), timeout
        self._server, self._token = server, token
        self._methods = calls.methods_on(self.channel)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.channel.close(None)

    def acting_for(self, token: str, view: str = "") -> Self:
        """A client with another token or view, on the same connection. Closing either closes both."""
        other = copy.copy(self)
        other._token, other.metadata = token, caller_metadata(token, view)
        return other

    schema = _method(calls.schema)
    get = _method(calls.get)
    batch_get = _method(calls.batch_get)
    nodes = _method(calls.nodes)
    search = _method(calls.search)
    search_text = _method(calls.search_text)
    read_document = _method(calls.read_document)
    resolve = _method(calls.resolve)
    expand = _method(calls.expand)
    edges_among = _method(calls.edges_among)
    paths = _method(calls.paths)
    ground = _method(calls.ground)
    near = _method(calls.near)
    trace = _method(calls.trace)
    source = _method(calls.source)
    passage = _method(calls.passage)
    diff = _method(calls.diff)
    snapshots = _method(calls.snapshots)
    views = _method(calls.views)
    decisions = _method(calls.decisions)
    namesakes = _method(calls.namesakes)

    async def query(self, cypher: str, parameters: dict[str, Any] | None = None, **which: Unpack[calls.Which]) -> Rows:
        """All the rows of a Cypher query."""
        return as_rows([batch async for batch in self.batches(cypher, parameters, **which)])

    async def stream(
        self, cypher: str, parameters: dict[str, Any] | None = None, **which: Unpack[calls.Which]
    ) -> AsyncGenerator[Rows]:
        """The rows of a Cypher query, in batches. Closing the iterator stops the query."""
        async with aclosing(self.batches(cypher, parameters, **which)) as batches:
            async for batch in batches:
                yield as_rows([batch])

    def batches(
        self, cypher: str, parameters: dict[str, Any] | None, **which: Unpack[calls.Which]
    ) -> AsyncGenerator[QueryResponse]:
        """The rows of a Cypher query, as the gRPC messages that carry them."""
        return self._replies("Query", calls.query_request(cypher, parameters, which), self.timeout)

    async def swaps(self, after: int = 0) -> AsyncGenerator[Swap]:
        """The snapshot being served, and then each that replaces it. It has no deadline."""
        async with aclosing(self._replies("WatchSwaps", WatchSwapsRequest(after=after), None)) as swaps:
            async for swap in swaps:
                yield as_dict(swap)

    async def build(self, *entities: str, related: bool = False, force: bool = False, **card: Any) -> dict[str, Any]:
        """As `Client.build`. Cancelling the task cancels the build."""
        builds, request = BuildServiceStub(self.channel), start_request(entities, related, force, card)
        with calling("graph"):
            job = (await builds.StartBuild(request, timeout=self.timeout, metadata=self.metadata)).job
            try:
                async for reply in builds.WatchJob(WatchJobRequest(id=job.id), metadata=self.metadata):
                    job = reply.job
            except asyncio.CancelledError:
                await builds.CancelJob(CancelJobRequest(id=job.id), metadata=self.metadata)
                raise
        return summary_of(job)

    async def push(self, source: str, table: object, *, request_id: str = "") -> Pushed:
        """As `Client.push`. It runs in a thread, so cancelling the task does not stop it."""
        return await asyncio.to_thread(push_table, self._server, self._token, source, table, request_id)

    async def send(self, call: calls.Call[T]) -> T:
        with calling("graph"):
            sent = self._methods[call.method](call.request, timeout=self.timeout, metadata=self.metadata)
            reply: T = as_dict(await sent)
        return reply

    async def _replies(self, method: str, request: object, timeout: float | None) -> AsyncGenerator[Any]:
        replies = self._methods[method](request, timeout=timeout, metadata=self.metadata)
        try:
            with calling("graph"):
                async for reply in replies:
                    yield reply
        finally:
            replies.cancel()
