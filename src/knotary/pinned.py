"""A build's inputs, as its pin fixes them."""

from dataclasses import dataclass

from knotary.errors import DamagedError
from knotary.ledger.consumer import Consumer
from knotary.ledger.records import from_ranges
from knotary.model.load import parse_model
from knotary.model.model import Model
from knotary.v1.record_pb2 import Commit, Pin, PinnedCard, RecordKind


@dataclass(frozen=True)
class Pinned:
    index: int
    time_micros: int
    pin: Pin

    @classmethod
    def read(cls, records: Consumer, index: int, *, after: int | None = None) -> "Pinned":
        """With `after`, consumes the stream from there up to the pin, so that no gap lies behind the build."""
        for entry in records.read(index if after is None else after + 1, index):
            last = entry
        if last.envelope.kind != RecordKind.RECORD_KIND_PIN:
            raise DamagedError(f"Record {index} is not a pin.")
        return cls(index, last.envelope.time.ToMicroseconds(), Pin.FromString(records.content(last)))

    def model(self, records: Consumer) -> Model:
        return parse_model(records.content(records.entry(self.pin.model)))

    def card(self, entity: str) -> PinnedCard | None:
        return next((card for card in self.pin.cards if card.entity == entity), None)

    def files(self, source: str) -> list[int]:
        """The file records that are a source's current content, in order."""
        for files in self.pin.sources:
            if files.source == source:
                indexes = list(from_ranges(files.records))
                return indexes[-1:] if files.latest else indexes
        return []

    def history(self, records: Consumer, entity: str) -> list["Pinned"]:
        """The committed builds before this one, from the one that last cleared an entity's staging, oldest first."""
        builds, parent = [], self.pin.parent
        while parent:
            commit = Commit.FromString(records.content(records.entry(parent)))
            builds.append(Pinned.read(records, commit.pin))
            card = builds[-1].card(entity)
            parent = 0 if card and card.clear_staging else commit.parent
        return builds[::-1]
