"""Keeps other sites from calling the console, and its pages from calling other sites."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from knotary.runtime.web import Site

_REPLY_HEADERS = {
    # NiceGUI starts from an inline script, and Vue compiles templates in the browser.
    "content-security-policy": (
        "default-src 'self' data: blob:; script-src 'self' 'unsafe-inline' 'unsafe-eval';"
        " style-src 'self' 'unsafe-inline'; frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
    ),
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def reply(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = list(message.get("headers", ()))
                MutableHeaders(scope=message).update(_REPLY_HEADERS)
            await send(message)

        answer = self._app
        try:
            if scope["type"] != "lifespan":
                self._site.check(Headers(scope=scope))
        except HTTPException as refusal:
            answer = WebSocketClose() if scope["type"] == "websocket" else PlainTextResponse(refusal.detail, 403)
        await answer(scope, receive, reply)
