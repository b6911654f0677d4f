"""A build's inputs, as its pin fixes them."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from knotary.errors import DamagedError
from knotary.ledger.client import Appender
from knotary.ledger.consumer import Consumer
from knotary.ledger.records import from_ranges, without_retracted
from knotary.model.load import recorded_model
from knotary.model.model import Model
from knotary.v1.record_pb2 import Commit, Pin, PinnedCard, RecordKind, Retracted, SourceFiles


@dataclass(frozen=True)
class Pinned:
    index: int
    time_micros: int
    pin: Pin
    # Those of the build that is looking: a retraction reaches back through history.
    retracted: Sequence[Retracted]
    # The records whose content an erasure has removed, before this build or since.
    removed: Sequence[Retracted] = ()
    # Set for a past build.
    commit: Commit | None = None

    @classmethod
    def read(cls, records: Consumer, index: int, *, after: int | None = None) -> "Pinned":
        """Reads a build's pin.

        With `after`, consumes the stream from there up to the pin, so that no gap lies behind the build.
        """
        for entry in records.read(index if after is None else after + 1, index):
            last = entry
        if last.envelope.kind != RecordKind.RECORD_KIND_PIN:
            raise DamagedError(f"Record {index} is not a pin.")
        pin = Pin.FromString(records.content(last))
        return cls(index, last.envelope.time.ToMicroseconds(), pin, pin.retracted, records.erasures.removed)

    def model(self, records: Consumer) -> Model:
        return recorded_model(records.content(records.entry(self.pin.model)))

    def card(self, entity: str) -> PinnedCard | None:
        return self._cards.get(entity)

    def collects(self, source: str) -> bool:
        """Whether the build collected a source's files. False for a source that is pushed."""
        return source in self._sources

    def files(self, source: str) -> list[int]:
        """The file records that are a source's current content, in order."""
        files = self._sources.get(source, SourceFiles())
        indexes = without_retracted(from_ranges(files.records), [*self.retracted, *self.removed])
        return indexes[-1:] if files.latest else indexes

    def batches(self, ledger: Appender, source: str, cursor: int) -> list[int]:
        """The batches that were pushed to a source after the cursor and before this build."""
        pushed = itertools.takewhile(
            lambda e: e.index < self.index, ledger.of_kind(RecordKind.RECORD_KIND_BATCH, cursor)
        )
        indexes = (envelope.index for envelope in pushed if envelope.source == source)
        return without_retracted(indexes, [*self.retracted, *self.removed])

    def history(self, records: Consumer, entity: str) -> Iterator["Pinned"]:
        """The builds that led to this one, latest first, back to the one that last cleared an entity's staging."""
        for past in ancestors(records, self.pin.parent):
            yield replace(past, retracted=self.retracted)
            if (card := past.card(entity)) and card.clear_staging:
                break

    @cached_property
    def _cards(self) -> dict[str, PinnedCard]:
        return {card.entity: card for card in self.pin.cards}

    @cached_property
    def _sources(self) -> dict[str, SourceFiles]:
        return {files.source: files for files in self.pin.sources}


def ancestors(records: Consumer, commit_record: int) -> Iterator[Pinned]:
    """A commit's build and those that led to it, latest first. Builds that were rolled back are not among them."""
    while commit_record:
        commit = Commit.FromString(records.content(records.entry(commit_record)))
        build = Pinned.read(records, commit.pin)
        yield replace(build, commit=commit)
        commit_record = build.pin.restores or commit.parent
