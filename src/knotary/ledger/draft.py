"""What a build would append, kept aside in the store instead, so that a plan can run the build's own code."""

import hashlib
import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from knotary.errors import BadRequestError, UnavailableError
from knotary.ledger.archive import Archive
from knotary.ledger.chunking import cut
from knotary.ledger.client import LedgerClient
from knotary.ledger.consumer import Consumer
from knotary.ledger.records import Entry, encode_batch
from knotary.runtime.bus import Bus
from knotary.runtime.lease import check_lease
from knotary.settings import Settings
from knotary.storage.opening import open_store
from knotary.storage.store import Store
from knotary.v1.ledger_pb2 import NewRecord, RecordHeader
from knotary.v1.record_pb2 import Envelope, Record, RecordKind
from knotary.versions import FORMAT_VERSION

_PLANS = "cache/plans"


class Draft:
    """The ledger as it stood when the plan began, and then the plan's own records."""

    def __init__(self, place: tuple[Store, str], ledger: LedgerClient) -> None:
        store, folder = place
        self._ledger, self.archive = ledger, Archive(store, folder)
        self.first = int(store.get(f"{folder}/first"))
        self.entries = [entry for start in self.archive.segment_starts() for entry in self.archive.read_segment(start)]

    @classmethod
    def of_job(cls, settings: Settings, job: str, ledger: LedgerClient) -> "Draft | None":
        store, folder = open_store(settings), f"{_PLANS}/{job}"
        return cls((store, folder), ledger) if job and store.has(f"{folder}/first") else None

    @staticmethod
    @contextmanager
    def begun(settings: Settings, job: str, size: int) -> Iterator[tuple[Store, str]]:
        store, folder = open_store(settings), f"{_PLANS}/{job}"
        check_lease()
        store.delete_folder(_PLANS)  # Of plans that were cut short.
        try:
            store.put(f"{folder}/first", str(size).encode())
            yield store, folder
        finally:
            check_lease()
            with suppress(UnavailableError):
                store.delete_folder(folder)

    def append_all(self, records: Sequence[NewRecord]) -> list[Envelope]:
        return self._add(
            (one.header, len(one.content), hashlib.sha256(one.content).digest(), Record(content=one.content))
            for one in records
        )

    def append(self, header: RecordHeader, content: bytes) -> Envelope:
        return self.append_all([NewRecord(header=header, content=content)])[0]

    def append_large(self, header: RecordHeader, sha256: bytes, pieces: Iterable[bytes]) -> Envelope:
        record, whole, size = Record(), hashlib.sha256(), 0
        for chunk in cut(pieces):
            record.chunks.append(self.archive.write_chunk(chunk))
            whole.update(chunk)
            size += len(chunk)
        if whole.digest() != sha256:
            raise BadRequestError("The content does not have the SHA-256 that was announced.")
        return self._add([(header, size, sha256, record)])[0]

    def read(self, first: int = 0, count: int | None = None) -> Iterator[Envelope]:
        end = self.first + len(self.entries) if count is None else first + count
        yield from self._ledger.read(first, min(end, self.first) - first)
        yield from (entry.envelope for entry in self.entries[max(0, first - self.first) : max(0, end - self.first)])

    def of_kind(self, kind: RecordKind.ValueType, first: int = 0) -> Iterator[Envelope]:
        return itertools.takewhile(lambda envelope: envelope.index < self.first, self._ledger.of_kind(kind, first))

    def _add(self, records: Iterable[tuple[RecordHeader, int, bytes, Record]]) -> list[Envelope]:
        start, added = self.first + len(self.entries), []
        for index, (header, size, sha256, record) in enumerate(records, start):
            envelope = Envelope(
                version=FORMAT_VERSION,
                index=index,
                kind=header.kind,
                source=header.source,
                path=header.path,
                size=size,
                sha256=sha256,
                screening=header.screening if header.HasField("screening") else None,
            )
            envelope.time.FromMicroseconds(time.time_ns() // 1000)
            record.envelope = envelope.SerializeToString()
            added.append(Entry(envelope, record))
        self.archive.write_segment(start, encode_batch(added))
        self.entries += added
        return [entry.envelope for entry in added]


class DraftConsumer(Consumer):
    def __init__(self, bus: Bus, ledger: LedgerClient, archive: Archive, draft: Draft) -> None:
        super().__init__(bus, ledger, archive)
        self._draft = draft

    def read(self, first: int, last: int) -> Iterator[Entry]:
        start = self._draft.first
        yield from super().read(first, min(last, start - 1))
        yield from self._draft.entries[max(0, first - start) : max(0, last + 1 - start)]

    def _archive_of(self, entry: Entry) -> Archive:
        return self._draft.archive if entry.envelope.index >= self._draft.first else self._archive
