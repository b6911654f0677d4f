"""The client for threaded code."""

import functools
import os
from collections.abc import Callable, Iterator
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from knotary.client import calls
from knotary.client.building import start_request, summary_of
from knotary.client.connection import server_and_token
from knotary.client.messages import as_dict, as_rows
from knotary.client.pushing import Pushed, push_table
from knotary.client.replies import Rows, Swap
from knotary.runtime.rpc.channel import calling, open_channel
from knotary.v1.build_pb2 import CancelJobRequest, WatchJobRequest
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary.v1.graph_pb2 import WatchSwapsRequest

P = ParamSpec("P")
T = TypeVar("T")


def _method(make: Callable[P, calls.Call[T]]) -> Callable[Concatenate["Client", P], T]:
    @functools.wraps(make)
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.send(make(*args, **kwargs))

    return calls.as_method(method)


class Client:
    """Reads, feeds and builds a workspace's graph. Safe from many threads. Failures are the errors of `knotary.errors`.

    Without a server it takes KNOTARY_SERVER and KNOTARY_TOKEN, or else the services that run in the project folder.
    `timeout` is the deadline of each call, in seconds. `channel` carries the token, for any other stub.
    With `view`, it reads what a reader of that view would.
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
        self._server, self._token = server_and_token(server, token, project)
        self.channel, self.timeout = open_channel(self._server, self._token, view), timeout
        self._methods = calls.methods_on(self.channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.channel.close()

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

    def query(self, cypher: str, parameters: dict[str, Any] | None = None, **which: Unpack[calls.Which]) -> Rows:
        """All the rows of a Cypher query."""
        return as_rows(self._replies("Query", calls.query_request(cypher, parameters, which), self.timeout))

    def stream(
        self, cypher: str, parameters: dict[str, Any] | None = None, **which: Unpack[calls.Which]
    ) -> Iterator[Rows]:
        """The rows of a Cypher query, in batches. Closing the iterator stops the query."""
        for batch in self._replies("Query", calls.query_request(cypher, parameters, which), self.timeout):
            yield as_rows([batch])

    def swaps(self, after: int = 0) -> Iterator[Swap]:
        """The snapshot being served, and then each that replaces it. It has no deadline."""
        for swap in self._replies("WatchSwaps", WatchSwapsRequest(after=after), None):
            yield as_dict(swap)

    def build(self, *entities: str, related: bool = False, force: bool = False, **card: Any) -> dict[str, Any]:
        """Builds some entities or all, with a card's options, and gives what `knotary build --json` prints.

        It has no deadline. Interrupting it cancels the build.
        """
        builds = BuildServiceStub(self.channel)
        with calling("graph"):
            job = builds.StartBuild(start_request(entities, related, force, card), timeout=self.timeout).job
            try:
                for reply in builds.WatchJob(WatchJobRequest(id=job.id)):
                    job = reply.job
            except KeyboardInterrupt:
                builds.CancelJob(CancelJobRequest(id=job.id))
                raise
        return summary_of(job)

    def push(self, source: str, table: object, *, request_id: str = "") -> Pushed:
        """Appends anything with Arrow's stream interface to a source with `push: true`. The next build reads it."""
        return push_table(self._server, self._token, source, table, request_id)

    def send(self, call: calls.Call[T]) -> T:
        with calling("graph"):
            reply: T = as_dict(self._methods[call.method](call.request, timeout=self.timeout))
        return reply

    def _replies(self, method: str, request: object, timeout: float | None) -> Iterator[Any]:
        replies = self._methods[method](request, timeout=timeout)
        try:
            with calling("graph"):
                yield from replies
        finally:
            replies.cancel()
