"""The services, as one signed-in user calls them."""

import asyncio
import uuid
from collections.abc import AsyncGenerator, Iterable, Mapping
from functools import cache
from typing import TypeVar

import grpc

from knotary.errors import KnotaryError, NotKeptError
from knotary.ledger.bundles import bundle_of
from knotary.ledger.client import LedgerClient
from knotary.runtime.rpc.channel import bearer, calling, open_async_channel, open_channel
from knotary.v1.build_pb2 import BuildOrder, GetCallerResponse, Job, StartBuildRequest, WatchJobRequest
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary.v1.graph_pb2_grpc import GraphServiceStub
from knotary.v1.ledger_pb2_grpc import LedgerServiceStub
from knotary.v1.place_pb2_grpc import PlaceServiceStub
from knotary.v1.staging_pb2_grpc import StagingServiceStub

Request = TypeVar("Request")
Reply = TypeVar("Reply")

_CALL_SECONDS = 120
# A comparison may need both of its snapshots worked out.
_MAX_JOBS = 2
# A channel holds no token, so every user can share it.
_channel = cache(open_async_channel)


class Api:
    def __init__(self, addresses: Mapping[str, str], token: str) -> None:
        self._ledger_address, self._token = addresses["ledger"], token
        self.builds = BuildServiceStub(_channel(addresses["graph"]))
        self.graph = GraphServiceStub(_channel(addresses["graph"]))
        self.places = PlaceServiceStub(_channel(addresses["graph"]))
        self.staging = StagingServiceStub(_channel(addresses["graph"]))
        self.ledger = LedgerServiceStub(_channel(addresses["ledger"]))
        self.caller = GetCallerResponse()

    async def call(self, method: "grpc.aio.UnaryUnaryMultiCallable[Request, Reply]", request: Request) -> Reply:
        """Makes a call. If its snapshot is no longer kept, it waits for the job that works that out."""
        for _ in range(_MAX_JOBS):
            try:
                return await self._call_once(method, request)
            except NotKeptError as not_kept:
                async for reply in self.stream(self.builds.WatchJob, WatchJobRequest(id=not_kept.job)):
                    if reply.job.HasField("error"):
                        raise KnotaryError(reply.job.error.message) from None
        return await self._call_once(method, request)

    async def _call_once(self, method: "grpc.aio.UnaryUnaryMultiCallable[Request, Reply]", request: Request) -> Reply:
        with calling("Knotary"):
            return await method(request, metadata=(bearer(self._token),), timeout=_CALL_SECONDS)

    async def stream(
        self, method: "grpc.aio.UnaryStreamMultiCallable[Request, Reply]", request: Request
    ) -> AsyncGenerator[Reply]:
        replies = method(request, metadata=(bearer(self._token),))
        try:
            with calling("Knotary"):
                async for reply in replies:
                    yield reply
        finally:
            replies.cancel()

    async def start(self, order: BuildOrder) -> Job:
        request = StartBuildRequest(request_id=uuid.uuid4().hex, order=order)
        return (await self.call(self.builds.StartBuild, request)).job

    async def proof(self, records: Iterable[int]) -> bytes:
        def make() -> bytes:
            with open_channel(self._ledger_address, self._token) as channel:
                return bundle_of(LedgerClient(channel), records)

        return await asyncio.to_thread(make)
