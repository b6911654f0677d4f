"""Keeps jobs and the state of workflows in JetStream: the latest message of each subject.

Where builders take turns, each begins by writing its name, and every write names the stream's last sequence. So once
a builder has begun, no earlier one can change the queue.
"""

import json
import secrets
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from google.protobuf.message import DecodeError, Message

from knotary.errors import UnavailableError
from knotary.runtime.lease import check_lease, stand_down
from knotary.runtime.nats_names import queue_stream, queue_subject
from knotary.runtime.process import Process

if TYPE_CHECKING:
    from knotary.runtime.bus import Bus

# In the store: what the queue is to hold, while its stream is being made anew.
_COPY = "cache/queue"
_CATCH_UP_SECONDS = 3

M = TypeVar("M", bound=Message)


class QueueStream:
    """Stores and loads jobs and workflows. It connects on first use, so the graph is served while NATS is down."""

    def __init__(self, process: Process) -> None:
        self._process, self._workspace = process, process.settings.workspace
        self._stream, self._writer = queue_stream(self._workspace), queue_subject(self._workspace, "writer")
        self._fenced, self._name, self._last = bool(process.settings.lease_seconds), secrets.token_bytes(16), 0
        self._bus: Bus | None = None
        self._begun, self._lock = False, threading.Lock()

    def put(self, kind: str, name: str, message: Message) -> None:
        bus, subject, content = self._connected(), self._subject(kind, name), message.SerializeToString()
        with self._lock, bus.refusable(f"store the {kind}"):
            if not self._publish(bus, subject, content):
                # An earlier write of ours may have arrived without an answer.
                last = bus.run(bus.jetstream.stream_info(self._stream)).state.last_seq
                writer = bus.message(self._stream, subject=self._writer)
                if not writer or writer.data != self._name:
                    stand_down("another builder has the queue")
                self._last = last
                if not self._publish(bus, subject, content):
                    raise UnavailableError(f"NATS refused to store the {kind}: the queue changed meanwhile.")

    def delete(self, kind: str, name: str) -> None:
        bus, before = self._connected(), self._last + 1 if self._fenced else None
        with bus.refusable(f"delete the {kind}"):
            bus.run(bus.jetstream.purge_stream(self._stream, seq=before, subject=self._subject(kind, name)))

    def load(self, kind: str, shape: type[M]) -> Iterator[M]:
        for _, content in self._messages(self._connected(), f"{kind}.*"):
            with suppress(DecodeError):
                yield shape.FromString(content)

    def erasure(self) -> int:
        """The erasure for which the stream was last made anew; 0 if there was none."""
        note = self._connected().message(self._stream, subject=queue_subject(self._workspace, "erasure"))
        return int(note.data or 0) if note else 0

    def missed_by(self) -> list[str]:
        """The NATS servers that were away when the stream was last made anew.

        Such a one takes the new stream for the old, since the name is the same, and keeps the old messages.
        """
        note = self._connected().message(self._stream, subject=queue_subject(self._workspace, "missed"))
        return list(json.loads(note.data or b"[]")) if note else []

    def absent_replicas(self) -> list[str]:
        """The NATS servers that do not keep up with the stream. One that merely lags is given a moment."""
        bus, deadline = self._connected(), time.monotonic() + _CATCH_UP_SECONDS
        while True:
            with bus.refusable("describe the queue"):
                cluster = bus.run(bus.jetstream.stream_info(self._stream)).cluster
            followers = (cluster and cluster.replicas) or ()
            absent = sorted(one.name or "" for one in followers if one.offline or not one.current)
            if not absent or time.monotonic() > deadline:
                return absent
            time.sleep(0.1)

    def renew(self, erasure: int, jobs: Mapping[str, Message]) -> None:
        """Makes the stream anew with these jobs. Only deleting it takes the old messages off every replica's disk."""
        bus, absent = self._connected(), self.absent_replicas()
        with self._lock:
            kept = dict(self._messages(bus, "*.*"))
            kept |= {self._subject("job", name): job.SerializeToString() for name, job in jobs.items()}
            kept[queue_subject(self._workspace, "erasure")] = b"%d" % erasure
            kept[queue_subject(self._workspace, "missed")] = json.dumps(absent).encode()
            check_lease()
            self._begun = False
            self._process.store.put(_COPY, json.dumps({name: one.hex() for name, one in kept.items()}).encode())
        self._connected()

    def _messages(self, bus: "Bus", names: str) -> Iterator[tuple[str, bytes]]:
        sequence = 0
        while message := bus.message(self._stream, sequence + 1, queue_subject(self._workspace, names)):
            sequence = message.seq or sequence + 1
            yield message.subject or "", message.data or b""

    def _publish(self, bus: "Bus", subject: str, content: bytes) -> bool:
        sequence = bus.publish(subject, content, after=self._last if self._fenced else None)
        self._last = sequence or self._last
        return bool(sequence)

    def _subject(self, kind: str, name: str) -> str:
        return queue_subject(self._workspace, f"{kind}.{name.encode().hex()}")

    def _connected(self) -> "Bus":
        from knotary.runtime.bus import Bus

        with self._lock:
            bus = self._bus = self._bus or Bus(self._process)
            if not self._begun:
                self._begin(bus)
                self._begun = True
            return bus

    def _begin(self, bus: "Bus") -> None:
        """Makes the stream if it is missing, and finishes making it anew if that was begun."""
        store = self._process.store
        kept = json.loads(store.get(_COPY)) if store.has(_COPY) else {}
        if kept:
            check_lease()
            bus.delete_stream(self._stream)
        bus.make_stream(self._stream, queue_subject(self._workspace, ">"), max_msgs_per_subject=1)
        if self._fenced:
            check_lease()
            self._last = bus.publish(self._writer, self._name)
        for subject, content in kept.items():
            if not self._publish(bus, subject, bytes.fromhex(content)):
                raise UnavailableError("The queue changed while it was made anew.")
        if kept:
            store.delete(_COPY)
