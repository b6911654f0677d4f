"""A NATS connection for threaded code."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

import nats
import nats.errors
from nats.js import JetStreamContext
from nats.js.errors import APIError, ServiceUnavailableError

from knotary.errors import UnavailableError
from knotary.nats_names import inbox_of, nats_user
from knotary.process import Process
from knotary.rpc.wire import require_loopback

TIMEOUT_SECONDS = 10
_CONNECT_SECONDS = 30

T = TypeVar("T")


class Bus:
    def __init__(self, process: Process) -> None:
        self.workspace = process.settings.workspace
        self._address = process.settings.addresses["nats"]
        require_loopback(self._address)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="nats", daemon=True).start()
        self.jetstream = self.run(self._connect(process.service, process.keys.nats_password(process.service)))

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Raises APIError if JetStream refused, and UnavailableError if it said nothing."""
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except (nats.errors.Error, OSError) as error:
            if isinstance(error, APIError) and not isinstance(error, ServiceUnavailableError):
                raise
            # A publish that the user's permissions deny also ends here, as a timeout.
            raise UnavailableError(f"NATS at {self._address} did not answer: {error or 'timeout'}.") from error

    def close(self) -> None:
        self.run(self._connection.close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _connect(self, service: str, password: str) -> JetStreamContext:
        async def retry_quietly(_: Exception) -> None:
            pass

        async with asyncio.timeout(_CONNECT_SECONDS):
            self._connection = await nats.connect(
                f"nats://{self._address}",
                user=nats_user(self.workspace, service),
                password=password,
                inbox_prefix=inbox_of(service),
                error_cb=retry_quietly,
                max_reconnect_attempts=-1,
                reconnect_time_wait=0.05,
            )
        return self._connection.jetstream(timeout=TIMEOUT_SECONDS)
