"""The ledger's two copies and its index: writing to all three, and mending each copy from the other."""

from collections.abc import Sequence
from contextlib import suppress

import structlog

from knotary.errors import BadSetupError, DamagedError
from knotary.ledger.archive import Archive, segment_name
from knotary.ledger.checkpoints import Signers
from knotary.ledger.erasures import Erasures
from knotary.ledger.merkle import Tree
from knotary.ledger.records import Entry, encode_batch, open_batch
from knotary.runtime.bus import Bus
from knotary.runtime.lease import check_lease
from knotary.v1.record_pb2 import RECORD_KIND_ERASURE, Commit, Envelope, Erasure
from knotary_ledger.index import Index
from knotary_ledger.signer import Signer
from knotary_ledger.stand_ins import with_stand_ins
from knotary_ledger.stream import Stream

_TAIL_RECORDS = 1000

log = structlog.get_logger()


class WrongIndexError(Exception):
    """The index is damaged, or is that of another archive."""


class Copies:
    def __init__(self, archive: Archive, index: Index, bus: Bus, signer: Signer) -> None:
        self._archive, self._index, self._bus, self._signer = archive, index, bus, signer
        self.tree, self._sequence, self.erasures = Tree(), 0, Erasures()

    def write(self, entries: Sequence[Entry]) -> None:
        """Writes records to the stream, the archive and the index.

        The stream comes first, since it refuses a second writer.
        """
        body = encode_batch(entries)
        self._publish(self.tree.size, body)
        self._archive.write_segment(self.tree.size, body)
        self._take(entries)
        self._learn_erasures(entries)

    def reconcile(self, *, thorough: bool = False) -> None:
        """Brings each copy up to the longest. Unless it is `thorough`, it looks at the tail until it sees damage.

        It also finishes an erasure: a stream from before that is given up, once the archive has every stand-in.
        """
        self._resume()
        self._take_from_archive()
        self._learn_indexed_erasures()
        tail_whole, known = self._tail_is_whole(), self.erasures
        # An outdated stream is the sign that leftovers await deletion, so an unfinished erasure always leaves one.
        committed = any(one.envelope.index > known.latest for one in self._index.commits(before=2**62, count=1))
        self.stream = Stream.latest(self._bus, known.latest if committed else 0)
        streamed = self._walk_stream(whole=False) if tail_whole and not thorough else None
        if streamed is None:
            for first in self._archive.segment_starts(self.tree.size):  # Past a gap. It must not be filled as it was.
                self._learn_erasures(self._as_stored(first))
            streamed = self._walk_stream(whole=True)
        if unreadable := self._learn_indexed_erasures():
            raise self._lost(unreadable[0])
        outdated = bool(self.erasures.latest) and self.stream.erasure < self.erasures.latest
        if outdated or self.erasures is not known:
            streamed, thorough = self._walk_stream(whole=True), True
        if streamed is None or not tail_whole or thorough:
            self._check_archive()
        if streamed is None:
            log.warning("the stream is damaged; filling a new generation", stream=self.stream.name, mended="stream")
        if streamed is None or outdated:
            self.stream, self._sequence, streamed = self.stream.successor(self.erasures.latest), 0, 0
            self._index.forget_messages()
        while streamed < self.tree.size:
            if not (entries := self._segment(streamed)):
                raise self._lost(streamed)
            self._publish(streamed, encode_batch(entries))
            streamed += len(entries)

    def _publish(self, first: int, body: bytes) -> None:
        self.stream.publish(self._sequence + 1, body, self._signer.sign_message(body))
        self._sequence += 1
        self._index.add_message(first, self._sequence, self.stream.name)

    def _take(self, entries: Sequence[Entry]) -> None:
        self._index.add_segment(entries, [self.tree.append(entry.record.envelope) for entry in entries])

    def _take_from_archive(self) -> None:
        last = []
        while entries := self._as_stored(self.tree.size):
            self._take(last := entries)
        if last:  # Its writer may have died, or failed, between naming it and syncing its folder.
            self._archive.write_segment(last[0].envelope.index, encode_batch(last))

    def current(self, stored: Sequence[Entry]) -> list[Entry]:
        """Stored records with no erased content. Raises if any has a stand-in that no erasure gives it."""
        entries = with_stand_ins(stored, self.erasures, self._archive) if self.erasures.latest else list(stored)
        for entry in entries:
            self.erasures.check(entry)
        return entries

    def _segment(self, first: int) -> list[Entry]:
        """The records of a segment, or none if it is missing or damaged. One with erased content is written again."""
        with suppress(DamagedError):
            entries = self.current(stored := self._archive.read_segment(first))
            if any(map(self.erasures.is_outdated, stored)):
                self._replace_segment(entries)
            return entries
        return []

    def _as_stored(self, first: int) -> list[Entry]:
        """The records of a segment whatever the erasures say, since those may not have been read yet."""
        with suppress(DamagedError):
            return self._archive.read_segment(first)
        return []

    def _replace_segment(self, entries: Sequence[Entry]) -> None:
        check_lease()
        self._archive.replace_segment(entries[0].envelope.index, encode_batch(entries))

    def _learn_erasures(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if entry.envelope.kind == RECORD_KIND_ERASURE and entry.envelope.index not in self.erasures.by_record:
                erasure = Erasure.FromString(b"".join(self._archive.content(entry)))
                self.erasures = Erasures(self.erasures.by_record | {entry.envelope.index: erasure})

    def _learn_indexed_erasures(self) -> list[int]:
        """Reads the erasures that the index lists, and returns those that the archive does not have."""
        listed = [Envelope.FromString(leaf).index for leaf in self._index.leaves(0, 2**62, RECORD_KIND_ERASURE)]
        for index in listed:
            if index not in self.erasures.by_record:
                self._learn_erasures(self._as_stored(self._index.segment_of(index)))
        return [index for index in listed if index not in self.erasures.by_record]

    def _resume(self) -> None:
        """Picks up from the index, if that agrees with the archive on the ends, the keys and the last commit."""
        self.tree = Tree.resume(self._index.size(), self._index.subtree_root)
        if not self.tree.size:
            return
        signers, commits = self._index.signers(), self._index.commits(before=2**62, count=1)
        landmarks = {0, self.tree.size - 1, *signers.keys, *(last.envelope.index for last in commits)}
        archived: dict[int, Entry] = {}
        for first in sorted({self._index.segment_of(position) for position in landmarks}):
            self._require_indexed(entries := self._as_stored(first))
            archived |= {entry.envelope.index: entry for entry in entries if entry.envelope.index in landmarks}
        known = Signers()
        for entry in archived.values():
            known.note(entry.envelope, entry.record.content)
        if known.keys.items() - signers.keys.items() or known.origin not in ("", signers.origin):
            raise WrongIndexError("its keys are not the archive's")
        for last in commits:
            if (held := archived.get(last.envelope.index)) and (
                last.envelope != held.envelope or last.commit != Commit.FromString(held.record.content)
            ):
                raise WrongIndexError("its last commit is not the archive's")

    def _tail_is_whole(self) -> bool:
        """Whether the archive has the newest segments that the index knows.

        Only the newest names are listed, so that starting takes no longer as the ledger grows.
        """
        least = self._index.segment_of(max(0, self.tree.size - _TAIL_RECORDS)) if self.tree.size else 0
        starts = self._index.segment_starts(least)
        return starts == self._archive.segment_starts(least) and (
            not starts or bool(self._archive.has(segment_name(0)) and self._segment(starts[-1]))
        )

    def _require_indexed(self, entries: Sequence[Entry]) -> None:
        if entries and not self._indexed(entries):
            raise WrongIndexError(f"its records from {entries[0].envelope.index} on are not the archive's")

    def _indexed(self, entries: Sequence[Entry]) -> bool:
        return self._index.leaves(entries[0].envelope.index, len(entries)) == [e.record.envelope for e in entries]

    def _walk_stream(self, *, whole: bool) -> int | None:
        """Reads from the start or from the last known message. Returns the stream's size, or None if it has a gap."""
        known = None if whole else self._index.message_of(self.tree.size)
        if known is None or known[2] != self.stream.name:
            self._index.forget_messages()
            known = (0, 1, self.stream.name)
        position, start, _ = known
        self._sequence, lost = self.stream.extent()
        sound = not lost and self._sequence >= start - 1
        for sequence in range(start, self._sequence + 1):
            entries = self._from_stream(sequence)
            sound = sound and bool(entries) and entries[0].envelope.index == position
            if sound:
                self._index.add_message(position, sequence, self.stream.name)
                position += len(entries)
        return position if sound else None

    def _from_stream(self, sequence: int) -> list[Entry]:
        """A message's records, which go to the archive if it lacks them. Nothing, if they are not the ledger's."""
        try:
            body, signature = self.stream.read(sequence)
            entries = open_batch(body)
        except (DamagedError, BadSetupError):
            return []
        first = entries[0].envelope.index
        if self._indexed(entries):
            # The envelopes vouch for all content but stand-ins, whose erasure may come later in the stream.
            if not (all(map(self.erasures.accounts_for, entries)) or self._is_ours(body, signature, first)):
                return []
            if self._index.segment_of(first) == first and not self._segment(first):
                with suppress(DamagedError):  # An older stream may have only content that has been erased.
                    self._replace_segment(with_stand_ins(entries, self.erasures, self._archive))
                    log.warning("mending the archive from the stream", record=first, mended="segment")
            return entries
        if first > self.tree.size or not self._is_ours(body, signature, first):
            return []
        if first < self.tree.size:
            self._require_indexed(self._as_stored(first))
            raise BadSetupError(
                f"The stream {self.stream.name} and the archive hold different records from {first} on: two copies"
                " of this ledger were both written to."
            )
        try:
            current = with_stand_ins(entries, self.erasures, self._archive)
        except DamagedError:
            return []
        self._archive.write_segment(first, encode_batch(current))
        self._take(entries)
        self._take_from_archive()
        return entries

    def _is_ours(self, body: bytes, signature: str, first: int) -> bool:
        return self._signer.is_ours(body, signature, self._index.signers().key_at(first))

    def _check_archive(self) -> None:
        """Raises unless the archive has every record.

        The stream has given what it can, so what the archive still lacks is lost.
        """
        end = 0
        for first in [*self._index.segment_starts(), self.tree.size]:
            if first != end:
                raise WrongIndexError(f"it has no segment at record {end}")
            if first == self.tree.size:
                break
            if not (entries := self._segment(first)):
                raise self._lost(first)
            self._require_indexed(entries)
            end += len(entries)
        if self._archive.segment_starts(self.tree.size):
            raise self._lost(self.tree.size)

    def _lost(self, position: int) -> DamagedError:
        self._index.forget_messages()  # So that the next start looks at everything again.
        for first in self._archive.segment_starts(self.tree.size + 1):
            self._index.add_landmarks(self._as_stored(first))  # So that the last snapshot is still served.
        return lost(position)


def lost(position: int) -> DamagedError:
    return DamagedError(
        f"Record {position} is missing or damaged in both the archive and the stream. The ledger takes and signs"
        " nothing until the archive's file is put back from a copy."
    )
