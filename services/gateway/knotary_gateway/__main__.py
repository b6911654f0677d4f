import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from knotary.errors import BadSetupError, UnavailableError
from knotary.process import Process, run_service
from knotary.rpc.addresses import Address, server_identity
from knotary_gateway.app import gateway

_MAX_CONNECTIONS = 512
_GRACE_SECONDS = 1


@contextmanager
def serve(process: Process) -> Iterator[None]:
    listening = Address.parse(process.address).listening()
    chain, key = server_identity(listening) if listening.tls else (None, None)
    config = uvicorn.Config(
        gateway(process),
        ssl_certfile=chain,
        ssl_keyfile=key,
        log_config=None,
        access_log=False,  # A query string holds words of somebody's prompt.
        server_header=False,
        proxy_headers=False,
        ws="none",
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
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
        thread.join(2 * _GRACE_SECONDS)


run_service("gateway", serve)
