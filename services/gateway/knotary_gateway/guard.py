"""What every request passes before a route sees it: Host, Origin, token and size.

It also ends the work of a caller that has hung up.
"""

import anyio
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from knotary.access.keys import Keys
from knotary.errors import BadTokenError
from knotary.runtime.web import Site
from knotary_gateway.content_routes import HEALTH_PATH, OPEN_PATHS
from knotary_gateway.failures import failure_response

MAX_BODY_BYTES = 4 * 2**20

_REPLY_HEADERS = {"x-content-type-options": "nosniff", "cache-control": "no-store"}


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys, site: Site, *, open_reads: bool) -> None:
        self._app, self._keys, self._open_reads = app, keys, open_reads
        self._site = site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            self._site.check(request.headers)
            request.state.admitted = self._admit(request)
            body = await _body_of(request)
        except (HTTPException, BadTokenError) as refusal:
            await failure_response(refusal)(scope, receive, send)
        except ClientDisconnect:
            return
        else:
            await self._run(scope, body, receive, send)

    def _admit(self, request: Request) -> bool:
        """Whether the caller may read. One who may not gets no further, unless it is a probe."""
        path = request.scope["path"]
        if self._open_reads and path in OPEN_PATHS:
            return True
        try:
            self._keys.bearer(request.headers.get("authorization", ""))
        except BadTokenError:
            if path != HEALTH_PATH:
                raise
            return False
        return True

    async def _run(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        unread: list[Message] = [{"type": "http.request", "body": body}]
        gone, answered = anyio.Event(), anyio.Event()

        async def replay() -> Message:
            if unread:
                return unread.pop()
            await gone.wait()
            return {"type": "http.disconnect"}

        async def reply(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_REPLY_HEADERS)
                answered.set()
            await send(message)

        async def watch() -> None:
            await receive()
            gone.set()
            if not answered.is_set():
                work.cancel_scope.cancel()

        async with anyio.create_task_group() as work:
            work.start_soon(watch)
            await self._app(scope, replay, reply)
            work.cancel_scope.cancel()


async def _body_of(request: Request) -> bytes:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"A request may have {MAX_BODY_BYTES // 2**20} MiB.")
    return bytes(body)
