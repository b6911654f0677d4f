"""What the services that speak HTTP share: their server, and their refusal of other sites."""

import os
import re
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from knotary.addresses import Address, is_loopback, server_identity
from knotary.errors import BadSetupError, UnavailableError
from knotary.runtime.rpc.server import GRACE_SECONDS

_MAX_CONNECTIONS = 512
_HOST = re.compile(r"([a-z0-9._-]+|\[[0-9a-f:.]+\])(?::[0-9]+)?")


class Site:
    """Refuses requests with a foreign Host or Origin.

    A page of another site can make a browser call loopback, under that site's own name or with its Origin.
    """

    def __init__(self, service: str, address: str) -> None:
        names = [Address.parse(address).host, *os.environ.get("KNOTARY_HTTP_HOSTS", "").replace(",", " ").split()]
        self._service, self._hosts = service, {name.lower() for name in names}

    def check(self, headers: Headers) -> None:
        written = headers.get("host", "").lower()
        host = _HOST.fullmatch(written)
        if not (host and (is_loopback(host[1]) or host[1] in self._hosts)):
            raise HTTPException(
                403, f"This {self._service} does not go by that Host. KNOTARY_HTTP_HOSTS lists its names."
            )
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{written}", f"https://{written}"):
            raise HTTPException(403, f"Pages of another Origin may not call this {self._service}.")


@contextmanager
def serving_http(address: str, app: ASGIApp, *, websockets: bool = False) -> Iterator[None]:
    listening = Address.parse(address).listening()
    chain, key = server_identity(listening) if listening.tls else (None, None)
    config = uvicorn.Config(
        app,
        ssl_certfile=chain,
        ssl_keyfile=key,
        log_config=None,
        access_log=False,  # A query string holds words of somebody's prompt.
        server_header=False,
        proxy_headers=False,
        loop="asyncio",
        http="h11",
        ws="auto" if websockets else "none",
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    try:
        family = socket.AF_INET6 if ":" in listening.host else socket.AF_INET
        listener = socket.create_server((listening.host.strip("[]"), listening.port), family=family)
    except OSError:
        raise BadSetupError(f"Cannot listen on {listening}. Is the port taken?") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    while not server.started:
        if not thread.is_alive():
            raise UnavailableError("The HTTP server did not start.")
        time.sleep(0.01)
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(GRACE_SECONDS + 1)
