"""Reads records from the JetStream stream, in order and refusing any gap."""

import hashlib
import threading
from collections.abc import Iterable, Iterator
from functools import cached_property

import structlog
from nats.js.api import RawStreamMsg

from knotary.errors import DamagedError, UnavailableError
from knotary.ledger.archive import Archive
from knotary.ledger.client import LedgerClient
from knotary.ledger.erasures import Erasures
from knotary.ledger.records import Entry, open_batch, to_ranges
from knotary.runtime.bus import Bus

log = structlog.get_logger()


def read_message(bus: Bus, stream: str, sequence: int) -> RawStreamMsg:
    """Reads one message of a stream.

    It asks by number, since a JetStream consumer would pass over a lost message without a word.
    """
    if (message := bus.message(stream, sequence)) is None:
        raise DamagedError(f"Message {sequence} is missing from the stream {stream}.")
    return message


class Consumer:
    def __init__(self, bus: Bus, ledger: LedgerClient, archive: Archive) -> None:
        self._bus, self._ledger, self._archive = bus, ledger, archive
        # Thousands of records may share a message, and the next one that is asked for is often among them.
        # Each thread keeps its own, since they read different parts.
        self._last = threading.local()

    @cached_property
    def erasures(self) -> Erasures:
        """The ledger's erasures when they were first asked for. A consumer lasts for one step of a build."""
        return self._ledger.erasures()

    def read(self, first: int, last: int) -> Iterator[Entry]:
        repaired_at = None
        while first <= last:
            try:
                for entry in self._read_stream(first, last):
                    first += 1
                    yield entry
            except (DamagedError, UnavailableError) as gap:  # A deleted stream does not answer at all.
                if repaired_at == first:
                    raise
                log.warning("gap in the stream", record=first, cause=str(gap))
                self._ledger.repair()
                repaired_at = first

    def entries(self, indexes: Iterable[int]) -> Iterator[Entry]:
        for span in to_ranges(indexes):
            yield from self.read(span.first, span.first + span.count - 1)

    def entry(self, index: int) -> Entry:
        return next(self.read(index, index))

    def pieces(self, entry: Entry) -> Iterator[bytes]:
        return self._archive_of(entry).content(entry)

    def chunk(self, entry: Entry, number: int) -> bytes:
        """One of the chunks that a record lists, checked against its own hash."""
        chunk = self._archive_of(entry).read_chunk(entry, number)
        if hashlib.sha256(chunk).digest() != entry.record.chunks[number]:
            raise DamagedError(f"The content of record {entry.envelope.index} does not match its hash.")
        return chunk

    def content(self, entry: Entry) -> bytes:
        return b"".join(self.pieces(entry))

    def _archive_of(self, entry: Entry) -> Archive:
        return self._archive

    def _read_stream(self, first: int, last: int) -> Iterator[Entry]:
        entries: list[Entry] = getattr(self._last, "entries", [])
        if entries and 0 <= (offset := first - entries[0].envelope.index) < len(entries):
            yield from entries[offset : offset + last - first + 1]
            first = entries[-1].envelope.index + 1
        if first > last:
            return
        place = self._ledger.locate(first)
        sequence = place.sequence
        while first <= last:
            entries = open_batch(read_message(self._bus, place.stream, sequence).data or b"")
            offset = first - entries[0].envelope.index
            if not 0 <= offset < len(entries):
                raise DamagedError(f"Record {first} is missing from the stream {place.stream}.")
            self._last.entries = entries
            yield from entries[offset : offset + last - first + 1]
            first, sequence = entries[-1].envelope.index + 1, sequence + 1
