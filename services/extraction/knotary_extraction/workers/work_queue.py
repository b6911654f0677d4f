"""The JetStream work queue. A batch stays in it until it is acknowledged, and an answer until its run is withdrawn."""

from collections.abc import Coroutine, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from google.protobuf.message import DecodeError
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.api import AckPolicy, ConsumerConfig, ConsumerInfo, RetentionPolicy
from nats.js.errors import NotFoundError

from knotary.runtime.bus import Bus
from knotary.runtime.nats_names import WORK_CONSUMER, work_stream, work_subject
from knotary.v1.extraction_pb2 import OfferedBatch, ParsedBatch

# A batch goes to another worker once its own has been silent for this long.
SILENCE_SECONDS = 10
# So that a batch which kills workers does not kill them all.
_MAX_DELIVERIES = 3
# What a killed service left behind goes after this long.
_MAX_AGE_SECONDS = 3600

T = TypeVar("T")


class Delivery(NamedTuple):
    batch: OfferedBatch
    message: Msg


class WorkQueue:
    """The queue, as the service and the workers use it. Every failure of NATS is an UnavailableError."""

    def __init__(self, bus: Bus) -> None:
        self._bus, self._jetstream, self._stream = bus, bus.jetstream, work_stream(bus.workspace)
        self._pull: JetStreamContext.PullSubscription | None = None

    def make_if_missing(self) -> None:
        """Makes the queue. Only workers make it, so a workspace that has never had one has no queue."""
        if self._consumer():
            return
        self._bus.make_stream(
            self._stream, self._subject(">"), retention=RetentionPolicy.WORK_QUEUE, max_age=_MAX_AGE_SECONDS
        )
        consumer = ConsumerConfig(
            durable_name=WORK_CONSUMER,
            filter_subject=self._subject("offered.*"),
            ack_policy=AckPolicy.EXPLICIT,
            ack_wait=SILENCE_SECONDS,
            max_deliver=_MAX_DELIVERIES,
        )
        self._run(self._jetstream.add_consumer(self._stream, consumer))

    def has_room(self) -> bool:
        """Whether some worker, idle or busy, has no batch waiting for it."""
        info = self._consumer()
        return info is not None and (info.num_pending or 0) < (info.num_waiting or 0) + (info.num_ack_pending or 0)

    def offer(self, batch: OfferedBatch) -> int:
        """Puts a batch in the queue, and returns its place. Its answer comes after that."""
        return self._bus.publish(self._subject(f"offered.{batch.run}"), batch.SerializeToString())

    def answers(self, run: str, after: int) -> Iterator[tuple[int, ParsedBatch]]:
        """A run's answers that have come so far, each with its place."""
        while message := self._bus.message(self._stream, after + 1, self._subject(f"parsed.{run}")):
            after = message.seq or after + 1
            with suppress(DecodeError):
                yield after, ParsedBatch.FromString(message.data or b"")

    def withdraw(self, run: str) -> None:
        self._run(self._jetstream.purge_stream(self._stream, subject=self._subject(f"*.{run}")))

    def take(self, seconds: float) -> Delivery | None:
        async def fetch() -> list[Msg]:
            self._pull = self._pull or await self._jetstream.pull_subscribe_bind(WORK_CONSUMER, self._stream)
            with suppress(TimeoutError):
                return await self._pull.fetch(timeout=seconds)
            return []

        for message in self._run(fetch()):
            with suppress(DecodeError):
                return Delivery(OfferedBatch.FromString(message.data), message)
        return None

    def hold(self, delivery: Delivery) -> bool:
        """Keeps a batch from other workers for a while longer. Returns False if it is no longer wanted."""
        self._run(delivery.message.in_progress())
        return self._bus.message(self._stream, delivery.message.metadata.sequence.stream) is not None

    def answer(self, delivery: Delivery, answer: ParsedBatch) -> None:
        self._bus.publish(self._subject(f"parsed.{delivery.batch.run}"), answer.SerializeToString())
        self.remove(delivery)

    def remove(self, delivery: Delivery) -> None:
        self._run(delivery.message.ack())

    def give_back(self, delivery: Delivery) -> None:
        self._run(delivery.message.nak())

    def _subject(self, name: str) -> str:
        return work_subject(self._bus.workspace, name)

    def _consumer(self) -> ConsumerInfo | None:
        with self._bus.refusable(f"describe {self._stream}"), suppress(NotFoundError):
            info: ConsumerInfo = self._bus.run(self._jetstream.consumer_info(self._stream, WORK_CONSUMER))
            return info
        return None

    def _run(self, request: Coroutine[Any, Any, T]) -> T:
        with self._bus.refusable(f"work on {self._stream}"):
            return self._bus.run(request)
