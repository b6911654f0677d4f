"""What every request passes before a route sees it: Host, Origin, token, view and size.

It also ends the work of a caller that has hung up.
"""

from urllib.parse import urlencode

import anyio
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from knotary.access.keys import Keys
from knotary.errors import BadRequestError, BadTokenError, KnotaryError
from knotary.runtime.rpc.wire import VIEW_HEADER
from knotary.runtime.web import Site
from knotary_gateway.admission import Admitted, admitted
from knotary_gateway.content_routes import HEALTH_PATH, OPEN_PATHS
from knotary_gateway.failures import failure_response

MAX_BODY_BYTES = 4 * 2**20

_REPLY_HEADERS = {"x-content-type-options": "nosniff", "cache-control": "no-store"}


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys, site: Site, *, open_view: str | None) -> None:
        """`open_view` is what Doorman's routes give without a token: a view, "" for all, or None for nothing."""
        self._app, self._keys, self._open_view = app, keys, open_view
        self._site = site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            self._site.check(request.headers)
            caller = self._admit(request)
            request.state.admitted = caller is not None
            admitted.set(caller or Admitted("", ""))
            body = await _body_of(request)
        except (HTTPException, KnotaryError) as refusal:
            await failure_response(refusal)(scope, receive, send)
        except ClientDisconnect:
            return
        else:
            await self._run(scope, body, receive, send)

    def _admit(self, request: Request) -> Admitted | None:
        """The caller, if it may read. One who may not gets no further, unless it is a probe."""
        path, authorization = request.scope["path"], request.headers.get("authorization", "")
        view = _take_view(request)
        try:
            self._keys.bearer(authorization)
        except BadTokenError:
            if self._open_view is not None and path in OPEN_PATHS:
                return Admitted("", self._open_view or view)
            if path != HEALTH_PATH:
                raise
            return None
        return Admitted(authorization.partition(" ")[2], view)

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


def _take_view(request: Request) -> str:
    """The view that a request asks to be held to. It leaves the query string, since it is no route's own parameter."""
    views = {*request.headers.getlist(VIEW_HEADER), *request.query_params.getlist("view")}
    if len(views) > 1 or "" in views:
        raise BadRequestError("`view` must be the name of one view.")
    if "view" in request.query_params:
        others = [pair for pair in request.query_params.multi_items() if pair[0] != "view"]
        request.scope["query_string"] = urlencode(others).encode()
    return views.pop() if views else ""


async def _body_of(request: Request) -> bytes:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"A request may have {MAX_BODY_BYTES // 2**20} MiB.")
    return bytes(body)
