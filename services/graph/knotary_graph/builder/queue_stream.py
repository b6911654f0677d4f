"""Keeps jobs and the state of workflows in JetStream: the latest message of each subject."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from google.protobuf.message import DecodeError, Message

from knotary.errors import UnavailableError
from knotary.nats_names import queue_stream, queue_subject
from knotary.process import Process

if TYPE_CHECKING:
    from knotary.bus import Bus

M = TypeVar("M", bound=Message)


class QueueStream:
    """It connects on first use, so that the graph is served whether or not NATS is up."""

    def __init__(self, process: Process) -> None:
        self._process, self._workspace = process, process.settings.workspace
        self._stream = queue_stream(self._workspace)
        self._bus: Bus | None = None
        self._connecting = threading.Lock()

    def put(self, kind: str, name: str, message: Message) -> None:
        from nats.js.errors import APIError

        bus = self._connected()
        try:
            bus.run(bus.jetstream.publish(self._subject(kind, name), message.SerializeToString()))
        except APIError as error:
            raise UnavailableError(f"NATS refused to store the {kind}: {error.description}.") from error

    def delete(self, kind: str, name: str) -> None:
        bus = self._connected()
        bus.run(bus.jetstream.purge_stream(self._stream, subject=self._subject(kind, name)))

    def load(self, kind: str, shape: type[M]) -> Iterator[M]:
        from nats.js.errors import NotFoundError

        bus, sequence, subjects = self._connected(), 0, queue_subject(self._workspace, f"{kind}.*")
        with suppress(NotFoundError):
            while True:
                message = bus.run(bus.jetstream.get_msg(self._stream, sequence + 1, subjects, direct=True, next=True))
                sequence = message.seq or sequence + 1
                with suppress(DecodeError):
                    yield shape.FromString(message.data or b"")

    def _subject(self, kind: str, name: str) -> str:
        return queue_subject(self._workspace, f"{kind}.{name.encode().hex()}")

    def _connected(self) -> "Bus":
        from nats.js.api import StreamConfig

        from knotary.bus import Bus

        with self._connecting:
            if self._bus is None:
                bus, subjects = Bus(self._process), [queue_subject(self._workspace, ">")]
                config = StreamConfig(name=self._stream, subjects=subjects, max_msgs_per_subject=1, allow_direct=True)
                bus.run(bus.jetstream.add_stream(config))
                self._bus = bus
            return self._bus
