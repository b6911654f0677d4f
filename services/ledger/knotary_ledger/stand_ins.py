"""Puts what the erasures name in the place of records' content."""

from collections.abc import Sequence

from knotary.ledger.archive import Archive
from knotary.ledger.erasures import Erasures
from knotary.ledger.records import MAX_INLINE_BYTES, Entry
from knotary.v1.record_pb2 import Record

# Stand-ins may be larger than what they replace. With this much content, and each record's hashes, a batch still fits
# in a message of NATS.
_MAX_GROWN_BYTES = 600 * 2**10


def with_stand_ins(entries: Sequence[Entry], erasures: Erasures, archive: Archive) -> list[Entry]:
    """A batch's records, none with content that has been erased. Raises DamagedError if a stand-in is not there.

    A small stand-in moves from its chunk into its record, so that the stream has a second copy of it.
    """
    room, current = _MAX_GROWN_BYTES - sum(entry.record.ByteSize() for entry in entries), []
    for entry in entries:
        if erasures.is_outdated(entry):
            index, room = entry.envelope.index, room + len(entry.record.content)
            chunks, stand_in = erasures.replacements[index][1].chunks, erasures.stand_in_for(index)
            entry = Entry(entry.envelope, Record(envelope=entry.record.envelope, chunks=chunks, stand_in=stand_in))
            if entry.held.size <= min(room, MAX_INLINE_BYTES):
                entry.record.content = b"".join(archive.content(entry))
                del entry.record.chunks[:]
                room -= entry.held.size
        current.append(entry)
    return current
