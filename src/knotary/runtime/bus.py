"""A NATS connection for threaded code."""

import asyncio
import json
import threading
from collections.abc import Coroutine, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import nats
import nats.errors
from nats.js import JetStreamContext
from nats.js.api import Header, RawStreamMsg
from nats.js.errors import APIError, NotFoundError, ServiceUnavailableError

from knotary.access.keys import identity_of
from knotary.addresses import Address, trusted_roots
from knotary.errors import UnavailableError
from knotary.runtime.nats_names import inbox_of, nats_user
from knotary.runtime.process import Process

TIMEOUT_SECONDS = 10
_WRONG_LAST_SEQUENCE = (10071, 10164)
_CONNECT_SECONDS = 30

T = TypeVar("T")


class Bus:
    def __init__(self, process: Process) -> None:
        self.workspace, self.replicas = process.settings.workspace, process.settings.replicas
        self._address, service = process.settings.addresses["nats"], identity_of(process.service)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="nats", daemon=True).start()
        self._complaint = ""
        try:
            self.jetstream = self.run(self._connect(service, process.keys.nats_password(service)), _CONNECT_SECONDS)
        except BaseException:
            self._loop.call_soon_threadsafe(self._loop.stop)
            raise

    def run(self, work: Coroutine[Any, Any, T], seconds: float | None = None) -> T:
        """Runs a call of nats-py, and waits for its result.

        Raises APIError if JetStream refused, and UnavailableError if it said nothing.
        """
        try:
            return asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, seconds), self._loop).result()
        except (nats.errors.Error, OSError) as error:
            if isinstance(error, APIError) and not isinstance(error, ServiceUnavailableError):
                raise
            # A publish that the user's permissions deny also ends here, as a timeout.
            cause, self._complaint = str(error) or self._complaint or "timeout", ""
            raise UnavailableError(f"NATS at {self._address} did not answer: {cause}.") from error

    @staticmethod
    @contextmanager
    def refusable(action: str) -> Iterator[None]:
        try:
            yield
        except APIError as error:
            raise UnavailableError(f"NATS refused to {action}: {error.description}.") from error

    def make_stream(self, name: str, subject: str, **config: Any) -> None:
        """Makes a stream, unless it is there."""
        config |= {"name": name, "subjects": [subject], "allow_direct": True, "num_replicas": self.replicas}
        with self.refusable(f"make the stream {name}"):
            self.run(self.jetstream.add_stream(**config))

    def delete_stream(self, name: str) -> None:
        """Deletes a stream, if it is there."""
        with self.refusable(f"delete the stream {name}"), suppress(NotFoundError):
            self.run(self.jetstream.delete_stream(name))

    def publish(self, subject: str, content: bytes, after: int | None = None, headers: Mapping[str, str] = {}) -> int:
        """Publishes a message, and returns its sequence; or 0, if the stream does not end at `after`."""
        fence = {} if after is None else {Header.EXPECTED_LAST_SEQUENCE.value: str(after)}
        with self.refusable(f"take a message on {subject}"):
            try:
                return self.run(self.jetstream.publish(subject, content, headers={**headers, **fence} or None)).seq
            except APIError as error:
                if error.err_code not in _WRONG_LAST_SEQUENCE:
                    raise
                return 0

    def message(self, stream: str, sequence: int | None = None, subject: str | None = None) -> RawStreamMsg | None:
        """Reads one message of a stream.

        With a subject alone, its last message; with a sequence too, its first from there on.

        A direct read is quicker, but any replica may answer it, and one that lags would seem to have lost messages.
        """
        direct, onward = self.replicas == 1 and sequence is not None, bool(subject and sequence)
        with self.refusable(f"read the stream {stream}"), suppress(NotFoundError):
            return self.run(self.jetstream.get_msg(stream, sequence, subject, direct=direct, next=onward))
        return None

    def stream_names(self) -> list[str]:
        """The names of all streams. Unlike the list of their states, this has those whose servers are down."""
        reply = json.loads(self.run(self._connection.request("$JS.API.STREAM.NAMES", timeout=TIMEOUT_SECONDS)).data)
        if "error" in reply:
            raise UnavailableError(f"NATS could not list its streams: {reply['error'].get('description')}.")
        return list(reply["streams"] or ())

    def close(self) -> None:
        self.run(self._connection.close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _connect(self, service: str, password: str) -> JetStreamContext:
        async def retry_quietly(error: Exception) -> None:
            self._complaint = str(error)

        servers = Address.parse_all(self._address)
        options: dict[str, Any] = {"reconnect_time_wait": 0.05}
        if servers[0].tls:
            import ssl

            roots = trusted_roots()
            options = {"tls": ssl.create_default_context(cadata=roots.decode() if roots else None)}
            # Another machine can go silent without closing the connection.
            options |= {"reconnect_time_wait": 0.5, "ping_interval": 2, "max_outstanding_pings": 3}
        self._connection = await nats.connect(
            [f"{'tls' if server.tls else 'nats'}://{server}" for server in servers],
            user=nats_user(self.workspace, service),
            password=password,
            inbox_prefix=inbox_of(service),
            error_cb=retry_quietly,
            max_reconnect_attempts=-1,
            **options,
        )
        return self._connection.jetstream(timeout=TIMEOUT_SECONDS)
