"""The services, as one signed-in user calls them."""

import asyncio
import uuid
from collections.abc import AsyncGenerator, Callable, Mapping
from functools import cache
from typing import TypeVar

import grpc

from knotary.access.keys import Role
from knotary.errors import KnotaryError, NotKeptError
from knotary.runtime.rpc.channel import caller_metadata, calling, open_async_channel
from knotary.v1.build_pb2 import (
    BuildOrder,
    GetCallerRequest,
    GetCallerResponse,
    Job,
    StartBuildRequest,
    WatchJobRequest,
)
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary.v1.graph_pb2_grpc import GraphServiceStub
from knotary.v1.identity_pb2_grpc import IdentityServiceStub
from knotary.v1.ledger_pb2_grpc import LedgerServiceStub
from knotary.v1.place_pb2_grpc import PlaceServiceStub
from knotary.v1.staging_pb2_grpc import StagingServiceStub
from knotary.v1.text_pb2_grpc import TextServiceStub

Request = TypeVar("Request")
Reply = TypeVar("Reply")

_CALL_SECONDS = 120
# A comparison may need both of its snapshots worked out.
_MAX_JOBS = 2
_RETRY_SECONDS = 1
# A channel holds no token, so every user can share it.
_channel = cache(open_async_channel)


class Api:
    def __init__(self, addresses: Mapping[str, str], token: str, say: Callable[[str], None], view: str = "") -> None:
        self._say = say
        self._addresses, self._token, self._metadata = addresses, token, caller_metadata(token, view)
        self.builds = BuildServiceStub(_channel(addresses["graph"]))
        self.graph = GraphServiceStub(_channel(addresses["graph"]))
        self.places = PlaceServiceStub(_channel(addresses["graph"]))
        self.text = TextServiceStub(_channel(addresses["graph"]))
        self.identity = IdentityServiceStub(_channel(addresses["graph"]))
        self.staging = StagingServiceStub(_channel(addresses["graph"]))
        self.ledger = LedgerServiceStub(_channel(addresses["ledger"]))
        self.caller = GetCallerResponse()

    async def identified(self) -> "Api":
        self.caller = await self.call(self.builds.GetCaller, GetCallerRequest())
        return self

    async def seeing(self, view: str) -> "Api":
        """The services as they answer a reader of a view."""
        return await Api(self._addresses, self._token, self._say, view).identified()

    def may(self, role: Role) -> bool:
        """Whether the user's role allows the calls of another. This only hides controls: the services decide."""
        return Role(self.caller.role).allows(role)

    async def call(self, method: "grpc.aio.UnaryUnaryMultiCallable[Request, Reply]", request: Request) -> Reply:
        """Makes a call. If its snapshot is no longer kept, it waits for the job that works that out."""
        jobs: set[str] = set()
        while True:
            try:
                return await self._call_once(method, request)
            except NotKeptError as not_kept:
                if not jobs:
                    self._say("That snapshot is no longer kept. It opens once it has been made again from the ledger.")
                jobs.add(not_kept.job)
                if len(jobs) > _MAX_JOBS:
                    raise
                # A view's reader sees no jobs, and can only ask again.
                await (asyncio.sleep(_RETRY_SECONDS) if self.caller.view else self.await_job(not_kept.job))

    async def await_job(self, job_id: str) -> Job:
        """Waits for a job to end, and raises its error if it has one."""
        job = Job()
        async for reply in self.stream(self.builds.WatchJob, WatchJobRequest(id=job_id)):
            job = reply.job
        if job.HasField("error"):
            raise KnotaryError(job.error.message)
        return job

    async def _call_once(self, method: "grpc.aio.UnaryUnaryMultiCallable[Request, Reply]", request: Request) -> Reply:
        with calling("Knotary"):
            return await method(request, metadata=self._metadata, timeout=_CALL_SECONDS)

    async def stream(
        self, method: "grpc.aio.UnaryStreamMultiCallable[Request, Reply]", request: Request
    ) -> AsyncGenerator[Reply]:
        replies = method(request, metadata=self._metadata)
        try:
            with calling("Knotary"):
                async for reply in replies:
                    yield reply
        finally:
            replies.cancel()

    async def start(self, order: BuildOrder) -> Job:
        request = StartBuildRequest(request_id=uuid.uuid4().hex, order=order)
        return (await self.call(self.builds.StartBuild, request)).job
