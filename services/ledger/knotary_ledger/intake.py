"""From what a writer sends to drafts of records, and on to the writer."""

import hashlib
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from io import BufferedRandom
from pathlib import Path

import grpc
import structlog

from knotary.errors import BadRequestError, KnotaryError, LimitError
from knotary.ledger.archive import CHUNKS_AT_ONCE, Archive
from knotary.ledger.chunking import cut
from knotary.ledger.records import MAX_BATCH_BYTES, MAX_CONTENT_BYTES, MAX_INLINE_BYTES
from knotary.runtime.priority import give_way_to_readers
from knotary.runtime.process import Process
from knotary.runtime.rpc.server import current_caller
from knotary.screening.calls import Peer, pieces_of
from knotary.v1.ledger_pb2 import NewRecord, RecordHeader
from knotary.v1.record_pb2 import RECORD_KIND_BATCH, Envelope, Forgotten
from knotary_ledger.batch_check import MAX_PUSHED_BYTES, BatchCheck
from knotary_ledger.batch_screen import Batch, BatchScreen
from knotary_ledger.gate import Gate
from knotary_ledger.ordering import Draft, accepted
from knotary_ledger.writer import Writer

_NOT_AS_ANNOUNCED = "The content does not have the SHA-256 that was announced."
_ENVELOPE_BYTES = 160
_PIECE_BYTES = 2**20

log = structlog.get_logger()


class Intake:
    def __init__(self, process: Process, writer: Writer, archive: Archive, forgotten: Callable[[], Forgotten]) -> None:
        self._writer, self._archive, self._scratch = writer, archive, process.scratch
        self._batches = BatchCheck(process.settings.project, process.scratch)
        self._screen = BatchScreen(self._batches.model, forgotten, Peer(process, "staging"))
        self.gate = Gate()

    def append(self, records: Sequence[NewRecord]) -> list[Envelope]:
        with self.gate.passing():
            return self._append(records)

    def append_large(self, header: RecordHeader, sha256: bytes, pieces: Iterable[bytes]) -> Envelope:
        with self.gate.passing():
            return self._append_large(header, sha256, pieces)

    def _append(self, records: Sequence[NewRecord]) -> list[Envelope]:
        caller = current_caller.get()
        drafts = [Draft.inline(accepted(one.header, caller.role), caller.name, one.content) for one in records]
        if batches := [(draft.header, draft.content) for draft in drafts if draft.header.kind == RECORD_KIND_BATCH]:
            self._batches.admit(batches)
            drafts = self._screened(drafts)
        return self.write(drafts)

    def _screened(self, drafts: list[Draft]) -> list[Draft]:
        batches = [
            Batch(one.header, one.sha256, [one.content]) for one in drafts if one.header.kind == RECORD_KIND_BATCH
        ]
        if not (suspects := self._screen.suspects(batches)):
            return drafts
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            left = Path(folder, "left")
            changed = {
                id(one.header): self.archived(one.header, pieces_of(left))
                for one in self._screen.changed(suspects, left)
            }
        return [changed.get(id(draft.header), draft) for draft in drafts]

    def _append_large(self, header: RecordHeader, sha256: bytes, pieces: Iterable[bytes]) -> Envelope:
        accepted(header, current_caller.get().role)
        with tempfile.TemporaryFile(dir=self._scratch) as spool:
            if header.kind == RECORD_KIND_BATCH:  # Checked before any of it reaches the archive.
                for piece in pieces:
                    if spool.write(piece) and spool.tell() > MAX_PUSHED_BYTES:
                        raise LimitError(f"A batch may have {MAX_PUSHED_BYTES // 2**30} GiB. Push it in parts.")
                self._batches.admit_large(header, spool)
                if screened := self._screened_large(header, sha256, spool):
                    return self.write([screened])[0]
                spool.seek(0)
                pieces = iter(lambda: spool.read(_PIECE_BYTES), b"")
            draft = self.archived(header, pieces)
        if draft.sha256 != sha256:
            raise BadRequestError(_NOT_AS_ANNOUNCED)
        return self.write([draft])[0]

    def _screened_large(self, header: RecordHeader, sha256: bytes, spool: BufferedRandom) -> Draft | None:
        pieces = iter(lambda: spool.read(_PIECE_BYTES), b"")
        if not (suspects := self._screen.suspects([Batch(header, sha256, pieces)])):
            return None
        spool.seek(0)
        if hashlib.file_digest(spool, "sha256").digest() != sha256:
            raise BadRequestError(_NOT_AS_ANNOUNCED)
        spool.seek(0)
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            changed = list(self._screen.changed(suspects, left := Path(folder, "left")))
            return self.archived(header, pieces_of(left)) if changed else None

    def append_stream(
        self, requests: Iterator[Sequence[NewRecord]], wanted: Callable[[], bool]
    ) -> Iterator[list[Envelope]]:
        """Appends a stream of requests, and answers each in order.

        Those that arrive during one write share the next.
        """
        for group in _groups(requests, wanted):
            try:
                envelopes = iter(self.append([record for records in group for record in records]))
            except KnotaryError:
                yield from map(self.append, group)  # One by one, up to the one that is refused.
            else:
                yield from ([next(envelopes) for _ in records] for records in group)

    def write(self, drafts: list[Draft]) -> list[Envelope]:
        envelopes = self._writer.append(drafts)
        if envelopes:
            log.info("appended", records=len(envelopes), last=envelopes[-1].index)
        return envelopes

    def archived(self, header: RecordHeader, pieces: Iterable[bytes]) -> Draft:
        """Writes large content to the archive, before any record names it, and gives the record's draft."""
        actor, whole, size = current_caller.get().name, hashlib.sha256(), 0
        writing: list[Future[bytes]] = []
        with ThreadPoolExecutor(CHUNKS_AT_ONCE, initializer=give_way_to_readers) as threads:
            for chunk in cut(pieces):
                if not size and len(chunk) <= MAX_INLINE_BYTES:
                    return Draft.inline(header, actor, bytes(chunk))
                size += len(chunk)
                if size > MAX_CONTENT_BYTES:
                    raise LimitError(f"A record may have {MAX_CONTENT_BYTES // 2**30} GiB of content.")
                if len(writing) >= CHUNKS_AT_ONCE:
                    writing[-CHUNKS_AT_ONCE].result()
                writing.append(threads.submit(self._archive.write_chunk, chunk))
                whole.update(chunk)
        return Draft(header, actor, size, whole.digest(), chunks=[one.result() for one in writing])


def _groups(requests: Iterator[Sequence[NewRecord]], wanted: Callable[[], bool]) -> Iterator[list[Sequence[NewRecord]]]:
    """Groups requests as they arrive, each time up to what one stream message holds.

    No more than that is read ahead, so gRPC's flow control holds a faster producer back.
    """
    waiting: deque[tuple[Sequence[NewRecord], int]] = deque()
    changed, waiting_bytes, ended = threading.Condition(), 0, False

    def read_ahead() -> None:
        nonlocal waiting_bytes, ended
        with suppress(grpc.RpcError):
            for records in requests:
                size = _ENVELOPE_BYTES + sum(record.ByteSize() + _ENVELOPE_BYTES for record in records)
                with changed:
                    while waiting_bytes > MAX_BATCH_BYTES and wanted():
                        changed.wait(1)
                    waiting.append((records, size))
                    waiting_bytes += size
                    changed.notify_all()
        with changed:
            ended = True
            changed.notify_all()

    threading.Thread(target=read_ahead, daemon=True).start()
    while True:
        with changed:
            changed.wait_for(lambda: waiting or ended)
            group, room = list[Sequence[NewRecord]](), MAX_BATCH_BYTES
            while waiting and (not group or waiting[0][1] <= room):
                records, size = waiting.popleft()
                group.append(records)
                room, waiting_bytes = room - size, waiting_bytes - size
            changed.notify_all()
        if not group:
            return
        yield group
