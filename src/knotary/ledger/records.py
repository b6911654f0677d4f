"""Records, opened and checked."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from google.protobuf.message import DecodeError

from knotary.errors import BadSetupError, DamagedError
from knotary.v1.record_pb2 import Envelope, Record, RecordBatch, RecordKind, RecordRange, Retracted, StandIn
from knotary.versions import FORMAT_VERSION

MAX_INLINE_BYTES = 256 * 2**10
# The hashes of its chunks must fit in one batch.
MAX_CONTENT_BYTES = 32 * 2**30
# Half of NATS's 1 MiB limit, past which the server drops the connection.
MAX_BATCH_BYTES = 512 * 2**10
# The kinds whose content comes from users, and can be erased.
ERASABLE_KINDS = frozenset(RecordKind.Value(f"RECORD_KIND_{kind}") for kind in ("FILE", "ROWS", "BATCH", "DECISION"))
_KINDS = frozenset(RecordKind.values()) - {RecordKind.RECORD_KIND_UNSPECIFIED}


@dataclass(slots=True)
class Entry:
    """A record as it is stored, and its decoded envelope."""

    envelope: Envelope
    record: Record

    @property
    def held(self) -> Envelope | StandIn:
        """What gives the `size` and the `sha256` of the content that the record has now."""
        return self.record.stand_in if self.record.HasField("stand_in") else self.envelope


def open_batch(body: bytes) -> list[Entry]:
    """The records of a stream message or a segment, known to be consecutive and to match their inline content."""
    try:
        entries = [Entry(Envelope.FromString(r.envelope), r) for r in RecordBatch.FromString(body).records]
    except DecodeError:
        entries = []
    if not entries:
        raise DamagedError("A batch of records cannot be decoded.")
    for index, entry in enumerate(entries, entries[0].envelope.index):
        _check(entry, index)
    return entries


def encode_batch(entries: Iterable[Entry]) -> bytes:
    return RecordBatch(records=[entry.record for entry in entries]).SerializeToString()


def _check(entry: Entry, index: int) -> None:
    envelope, record = entry.envelope, entry.record
    if not envelope.version or envelope.index != index:
        raise DamagedError(f"Record {index} is missing.")
    if envelope.version > FORMAT_VERSION or envelope.kind not in _KINDS:
        raise BadSetupError(
            f"Record {index} has format {envelope.version} and kind {envelope.kind}, which this release of Knotary"
            " does not know. Upgrade Knotary."
        )
    if not record.chunks and hashlib.sha256(record.content).digest() != entry.held.sha256:
        raise DamagedError(f"The content of record {index} does not match its hash.")


def kind_name(kind: RecordKind.ValueType) -> str:
    return RecordKind.Name(kind).removeprefix("RECORD_KIND_").lower()


def to_ranges(indexes: Iterable[int]) -> list[RecordRange]:
    ranges: list[RecordRange] = []
    for index in indexes:
        if ranges and ranges[-1].first + ranges[-1].count == index:
            ranges[-1].count += 1
        else:
            ranges.append(RecordRange(first=index, count=1))
    return ranges


def from_ranges(ranges: Iterable[RecordRange]) -> Iterator[int]:
    for span in ranges:
        yield from range(span.first, span.first + span.count)


def without_retracted(indexes: Iterable[int], retracted: Iterable[Retracted]) -> list[int]:
    """The records that stand. The earlier version of a retracted file takes its place."""
    standing = {one.record: one.standing for one in retracted}

    def in_place_of(index: int) -> int:
        while index in standing:  # The version that stood in may have been forgotten since.
            index = standing[index]
        return index

    return list(filter(None, map(in_place_of, indexes)))
