"""One generation of the ledger's JetStream stream."""

from nats.js.api import DiscardPolicy, StorageType, StreamInfo

from knotary.errors import UnavailableError
from knotary.ledger.consumer import read_message
from knotary.runtime.bus import Bus
from knotary.runtime.lease import check_lease
from knotary.runtime.nats_names import ledger_stream, ledger_subject

_SIGNATURE = "Knotary-Signature"
_AFTER_ERASURE = "Begun after the erasure in record "


class FencedError(Exception):
    """The stream does not end where this writer thinks it does."""


class Stream:
    def __init__(self, bus: Bus, generation: int) -> None:
        self._bus, self.generation = bus, generation
        self.name = ledger_stream(bus.workspace, generation)
        self._subject = ledger_subject(bus.workspace, generation)

    @classmethod
    def generations(cls, bus: Bus) -> list["Stream"]:
        """Every one that NATS has, oldest first."""
        names = bus.stream_names()
        numbers = {int(number) for name in names if (number := name.rpartition("_")[2]).isdecimal()}
        return [cls(bus, number) for number in sorted(numbers) if ledger_stream(bus.workspace, number) in names]

    @classmethod
    def latest(cls, bus: Bus, erasure: int = 0) -> "Stream":
        generations = cls.generations(bus)
        return generations[-1] if generations else cls(bus, 0).successor(erasure)

    def successor(self, erasure: int = 0) -> "Stream":
        """A new, empty generation, to be filled as an erasure left the records. No service may delete the old one."""
        stream = Stream(self._bus, self.generation + 1)
        self._bus.make_stream(
            stream.name,
            stream._subject,
            description=f"{_AFTER_ERASURE}{erasure}" if erasure else None,
            storage=StorageType.FILE,
            discard=DiscardPolicy.NEW,
            deny_delete=True,
            deny_purge=True,
        )
        return stream

    def extent(self) -> tuple[int, int]:
        """The stream's last sequence, and how many messages before that it knows to be lost."""
        info = self._info()
        if self._bus.replicas > 1 and not (info.cluster and info.cluster.leader):  # Then a follower has answered.
            raise UnavailableError(f"The stream {self.name} has no leader.")
        return info.state.last_seq, info.state.last_seq - info.state.messages

    @property
    def erasure(self) -> int:
        """The latest erasure record when this generation was begun. It may hold what a later one erased."""
        number = (self._info().config.description or "").removeprefix(_AFTER_ERASURE)
        return int(number) if number.isdecimal() else 0

    def silent_replicas(self) -> list[str]:
        cluster = self._info().cluster
        return [one.name or "" for one in (cluster and cluster.replicas) or () if one.offline or not one.current]

    def _info(self) -> StreamInfo:
        with self._bus.refusable(f"describe the stream {self.name}"):
            return self._bus.run(self._bus.jetstream.stream_info(self.name))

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
