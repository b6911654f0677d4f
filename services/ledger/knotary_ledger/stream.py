"""One generation of the ledger's JetStream stream."""

from nats.js.api import DiscardPolicy, Header, StorageType, StreamConfig
from nats.js.errors import APIError

from knotary.bus import Bus
from knotary.errors import UnavailableError
from knotary.ledger.consumer import read_message
from knotary.nats_names import ledger_stream, ledger_subject

_SIGNATURE = "Knotary-Signature"
_WRONG_LAST_SEQUENCE = 10071


class FencedError(Exception):
    """The stream does not end where this writer thinks it does."""


class Stream:
    def __init__(self, bus: Bus, generation: int) -> None:
        self._bus, self.generation = bus, generation
        self.name = ledger_stream(bus.workspace, generation)
        self._subject = ledger_subject(bus.workspace, generation)

    @classmethod
    def latest(cls, bus: Bus) -> "Stream":
        names = {info.config.name or "" for info in bus.run(bus.jetstream.streams_info())}
        numbers = [int(number) for name in names if (number := name.rpartition("_")[2]).isdecimal()]
        generations = [number for number in numbers if ledger_stream(bus.workspace, number) in names]
        return cls(bus, max(generations)) if generations else cls(bus, 0).successor()

    def successor(self) -> "Stream":
        """A new, empty generation. No service may delete or change the old one."""
        stream = Stream(self._bus, self.generation + 1)
        config = StreamConfig(
            name=stream.name,
            subjects=[stream._subject],
            storage=StorageType.FILE,
            discard=DiscardPolicy.NEW,
            deny_delete=True,
            deny_purge=True,
            allow_direct=True,
        )
        self._bus.run(self._bus.jetstream.add_stream(config))
        return stream

    def extent(self) -> tuple[int, int]:
        """Its last sequence, and how many messages before that it knows to be lost."""
        state = self._bus.run(self._bus.jetstream.stream_info(self.name)).state
        return state.last_seq, state.last_seq - state.messages

    def read(self, sequence: int) -> tuple[bytes, str]:
        """A message's body and its signature."""
        message = read_message(self._bus, self.name, sequence)
        return message.data or b"", (message.headers or {}).get(_SIGNATURE, "")

    def publish(self, sequence: int, body: bytes, signature: str) -> None:
        """The fence holds only while one publish is in flight, so this waits for its answer."""
        fence = {Header.EXPECTED_LAST_SEQUENCE.value: str(sequence - 1), _SIGNATURE: signature}
        try:
            self._bus.run(self._bus.jetstream.publish(self._subject, body, headers=fence))
        except APIError as error:
            if error.err_code == _WRONG_LAST_SEQUENCE:
                raise FencedError from error
            raise UnavailableError(f"NATS refused the records: {error.description}.") from error
