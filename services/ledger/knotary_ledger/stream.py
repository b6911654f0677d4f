"""One generation of the ledger's JetStream stream."""

from nats.js.api import DiscardPolicy, StorageType

from knotary.errors import UnavailableError
from knotary.ledger.consumer import read_message
from knotary.runtime.bus import Bus
from knotary.runtime.lease import check_lease
from knotary.runtime.nats_names import ledger_stream, ledger_subject

_SIGNATURE = "Knotary-Signature"


class FencedError(Exception):
    """The stream does not end where this writer thinks it does."""


class Stream:
    def __init__(self, bus: Bus, generation: int) -> None:
        self._bus, self.generation = bus, generation
        self.name = ledger_stream(bus.workspace, generation)
        self._subject = ledger_subject(bus.workspace, generation)

    @classmethod
    def latest(cls, bus: Bus) -> "Stream":
        names = bus.stream_names()
        numbers = [int(number) for name in names if (number := name.rpartition("_")[2]).isdecimal()]
        generations = [number for number in numbers if ledger_stream(bus.workspace, number) in names]
        return cls(bus, max(generations)) if generations else cls(bus, 0).successor()

    def successor(self) -> "Stream":
        """A new, empty generation. No service may delete or change the old one."""
        stream = Stream(self._bus, self.generation + 1)
        self._bus.make_stream(
            stream.name,
            stream._subject,
            storage=StorageType.FILE,
            discard=DiscardPolicy.NEW,
            deny_delete=True,
            deny_purge=True,
        )
        return stream

    def extent(self) -> tuple[int, int]:
        """The stream's last sequence, and how many messages before that it knows to be lost."""
        with self._bus.refusable(f"describe the stream {self.name}"):
            info = self._bus.run(self._bus.jetstream.stream_info(self.name))
        if self._bus.replicas > 1 and not (info.cluster and info.cluster.leader):  # Then a follower has answered.
            raise UnavailableError(f"The stream {self.name} has no leader.")
        return info.state.last_seq, info.state.last_seq - info.state.messages

    def read(self, sequence: int) -> tuple[bytes, str]:
        """A message's body and its signature."""
        message = read_message(self._bus, self.name, sequence)
        return message.data or b"", (message.headers or {}).get(_SIGNATURE, "")

    def publish(self, sequence: int, body: bytes, signature: str) -> None:
        """Publishes a message at a sequence, or raises FencedError.

        The fence holds only while one publish is in flight, so this waits for its answer.
        """
        check_lease()
        if not self._bus.publish(self._subject, body, after=sequence - 1, headers={_SIGNATURE: signature}):
            raise FencedError
