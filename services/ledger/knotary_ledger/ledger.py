"""Keeps the stream, the archive and the index in step. The writer lets one caller at a time change them."""

import secrets
import sqlite3
import threading
import time
from collections.abc import Sequence

import structlog

from knotary.bus import Bus
from knotary.errors import BadSetupError, DamagedError, KnotaryError, NotFoundError, UnavailableError
from knotary.ledger.archive import Archive
from knotary.ledger.checkpoints import Checkpoint, origin_of
from knotary.ledger.merkle import Tree
from knotary.ledger.records import Entry, encode_batch
from knotary.v1.ledger_pb2 import Head, RecordHeader
from knotary.v1.record_pb2 import Commit, Envelope, Genesis, RecordKind
from knotary_ledger.index import Index
from knotary_ledger.ordering import Draft, Group
from knotary_ledger.signer import Signer
from knotary_ledger.stream import FencedError, Stream

_ATTEMPTS = 5

log = structlog.get_logger()


class Ledger:
    def __init__(self, archive: Archive, index: Index, bus: Bus, signer: Signer) -> None:
        self._archive, self._index, self._bus, self._signer = archive, index, bus, signer
        self.head, self._signed_size = Head(), 0
        self.committed = threading.Condition()
        self._reconcile()
        if not self.head.size:
            genesis = Genesis(ledger_id=secrets.token_bytes(16), public_key=signer.make_key())
            header = RecordHeader(kind=RecordKind.RECORD_KIND_GENESIS, request_id="genesis")
            self.append([[Draft.inline(header, "ledger", genesis.SerializeToString())]])

    def append(self, requests: Sequence[Sequence[Draft]]) -> list[list[Envelope] | KnotaryError]:
        """One group commit. Each request gets its envelopes, or the reason why it alone was refused."""
        for _ in range(_ATTEMPTS):
            if not self._in_step:
                self._reconcile()
            if self.head.size:
                self._signer.key_for(self._genesis.public_key)
            group = Group(self.head, max(time.time_ns() // 1000, self._time_micros + 1), self._index.answer_to)
            answers: list[list[Envelope] | KnotaryError] = []
            for drafts in requests:
                try:
                    answers.append(group.add(drafts))
                except KnotaryError as refusal:
                    answers.append(refusal)
            try:
                self._write(group.entries)
                return answers
            except (FencedError, UnavailableError) as cause:
                # The message may have arrived. Reconciling reads it back, and the request ids then find it.
                log.warning("publish not acknowledged", cause=repr(cause))
        raise UnavailableError("The stream does not take records: NATS is failing, or another ledger is writing.")

    def entry(self, index: int) -> Entry:
        if index >= self.head.size:
            raise NotFoundError(f"There is no record {index}.")
        first = self._index.segment_of(index)
        return self._archive.read_segment(first)[index - first]

    def repair(self) -> None:
        self._index.forget_messages()
        self._reconcile()

    def checkpoint(self) -> None:
        if self._in_step and self._signed_size < self.head.size:
            checkpoint = Checkpoint(origin_of(self._genesis.ledger_id), self.head.size, self.head.root)
            note = checkpoint.signed(self._signer.key_for(self._genesis.public_key))
            self._archive.write_checkpoint(checkpoint.size, note)
            self._signed_size = checkpoint.size

    def _write(self, entries: Sequence[Entry]) -> None:
        if not entries:
            return
        self._in_step = False
        body, parent = encode_batch(entries), self.head.commit_record
        self._publish(self.head.size, body)
        self._archive.write_segment(self.head.size, body)
        self._take(entries)
        self._in_step = True
        self._announce()
        if self.head.commit_record != parent:
            try:
                self.checkpoint()
            except OSError as error:  # The commit stands, and the next checkpoint covers it.
                log.warning("checkpoint not written", cause=str(error))

    def _publish(self, first: int, body: bytes) -> None:
        self._stream.publish(self._sequence + 1, body)
        self._sequence += 1
        self._index.add_message(first, self._sequence, self._stream.name)

    def _take(self, entries: Sequence[Entry]) -> None:
        self._index.add_segment(entries, [self._tree.append(entry.record.envelope) for entry in entries])
        self._note(entries)

    def _note(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if entry.envelope.kind == RecordKind.RECORD_KIND_GENESIS:
                self._genesis = Genesis.FromString(entry.record.content)
            elif entry.envelope.kind == RecordKind.RECORD_KIND_COMMIT:
                self._last_commit = Head(
                    commit_record=entry.envelope.index, commit=Commit.FromString(entry.record.content)
                )
        self._time_micros = entries[-1].envelope.time.ToMicroseconds()

    def _announce(self) -> None:
        head = Head(size=self._tree.size, root=self._tree.root())
        head.MergeFrom(self._last_commit)
        with self.committed:
            self.head = head
            self.committed.notify_all()

    def _reconcile(self) -> None:
        """Brings each copy up to the longest, after a start, a failed write or a reported gap."""
        self._in_step = False
        try:
            self._resume()
        except (DamagedError, sqlite3.DatabaseError) as cause:
            log.warning("rebuilding the index", cause=str(cause))
            self._index.clear()
            self._resume()
        starts = self._archive.segment_starts()
        for first in starts:
            if first == self._tree.size:
                self._take(self._archive.read_segment(first))
        self._stream = Stream.latest(self._bus)
        try:
            streamed = self._follow_stream()
        except DamagedError as cause:
            streamed = None
            log.warning("the stream is damaged", stream=self._stream.name, cause=str(cause))
        self._check_whole(starts)
        if streamed is None:
            self._stream, self._sequence, streamed = self._stream.successor(), 0, 0
            self._index.forget_messages()
        while streamed < self._tree.size:
            first = self._index.segment_of(streamed)
            entries = self._archive.read_segment(first)[streamed - first :]
            self._publish(streamed, encode_batch(entries))
            streamed += len(entries)
        self._in_step = True
        self._announce()

    def _resume(self) -> None:
        """Picks up from the index, having checked it against the archive's first, last and latest commit's segments."""
        size = self._index.size()
        self._tree, self._last_commit, self._time_micros = Tree.resume(size, self._index.subtree_root), Head(), 0
        for position in (0, self._index.last_of(RecordKind.RECORD_KIND_COMMIT) or 0, size - 1) if size else ():
            entries = self._archive.read_segment(self._index.segment_of(position))
            if not self._indexed(entries):
                raise DamagedError("The index is of another archive.")
            self._note(entries)

    def _indexed(self, entries: Sequence[Entry]) -> bool:
        return self._index.leaves(entries[0].envelope.index, len(entries)) == [e.record.envelope for e in entries]

    def _follow_stream(self) -> int:
        """Reads from the last known message to the end, archiving what only the stream has. Returns its size."""
        known = self._index.message_of(self._tree.size)
        if known is None or known[2] != self._stream.name:
            self._index.forget_messages()
            known = (0, 1, self._stream.name)
        position, start, _ = known
        self._sequence = self._stream.length()
        if self._sequence < start - 1:
            raise DamagedError("It is shorter than it was.")
        for sequence in range(start, self._sequence + 1):
            entries = self._stream.read(sequence)
            if entries[0].envelope.index != position:
                raise DamagedError(f"Record {position} is missing.")
            if position == self._tree.size:
                self._archive.write_segment(position, encode_batch(entries))
                self._take(entries)
            elif not self._indexed(entries):
                raise BadSetupError(
                    f"The stream {self._stream.name} and the archive hold different records from {position} on:"
                    " they belong to two ledgers, or to two copies that were both written to."
                )
            self._index.add_message(position, sequence, self._stream.name)
            position += len(entries)
        return position

    def _check_whole(self, segment_starts: Sequence[int]) -> None:
        """Refuses to go on from a tree that is shorter than, or differs from, one that was written or signed."""
        self._signed_size = max(self._archive.checkpoint_sizes(), default=0)
        if self._tree.size < max(self._signed_size, max(segment_starts, default=-1) + 1):
            raise DamagedError(f"Record {self._tree.size} is missing from both the archive and the stream.")
        if self._signed_size:
            signed = Checkpoint.verified(self._archive.read_checkpoint(self._signed_size), self._genesis.public_key)
            if signed.root != Tree.resume(self._signed_size, self._index.subtree_root).root():
                raise DamagedError(f"The first {self._signed_size} records are not those that were signed.")
