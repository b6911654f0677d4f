"""From what a writer sends to drafts of records, and on to the writer."""

import hashlib
import io
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

import grpc
import structlog

from knotary.errors import BadRequestError, KnotaryError, LimitError
from knotary.ledger.archive import CHUNK_BYTES, Archive
from knotary.ledger.records import MAX_BATCH_BYTES, MAX_CONTENT_BYTES, MAX_INLINE_BYTES
from knotary.process import Process
from knotary.rpc.server import current_caller
from knotary.v1.ledger_pb2 import NewRecord, RecordHeader
from knotary.v1.record_pb2 import Envelope, RecordKind
from knotary_ledger.door import MAX_PUSHED_BYTES, Door
from knotary_ledger.ordering import Draft, accepted
from knotary_ledger.writer import Writer

_ENVELOPE_BYTES = 160

log = structlog.get_logger()


class Intake:
    def __init__(self, process: Process, writer: Writer, archive: Archive) -> None:
        self._writer, self._archive, self._scratch = writer, archive, process.scratch
        self._door = Door(process.settings.project)

    def append(self, records: Sequence[NewRecord]) -> list[Envelope]:
        caller = current_caller.get()
        for record in records:
            accepted(record.header, caller.role)
        if batches := [record for record in records if record.header.kind == RecordKind.RECORD_KIND_BATCH]:
            self._door.look_at_model()
        for batch in batches:
            self._door.admit(batch.header, io.BytesIO(batch.content))
        return self.write([Draft.inline(one.header, caller.name, one.content) for one in records])

    def append_large(self, header: RecordHeader, sha256: bytes, pieces: Iterable[bytes]) -> Envelope:
        accepted(header, current_caller.get().role)
        with tempfile.TemporaryFile(dir=self._scratch) as spool:
            if header.kind == RecordKind.RECORD_KIND_BATCH:  # Checked before any of it reaches the archive.
                for piece in pieces:
                    if spool.write(piece) and spool.tell() > MAX_PUSHED_BYTES:
                        raise LimitError(f"A batch may have {MAX_PUSHED_BYTES // 2**30} GiB. Push it in parts.")
                spool.seek(0)
                self._door.look_at_model()
                self._door.admit(header, spool)
                spool.seek(0)
                pieces = iter(lambda: spool.read(CHUNK_BYTES), b"")
            draft = self._archived(header, pieces)
        if draft.sha256 != sha256:
            raise BadRequestError("The content does not have the SHA-256 that was announced.")
        return self.write([draft])[0]

    def append_stream(
        self, requests: Iterator[Sequence[NewRecord]], wanted: Callable[[], bool]
    ) -> Iterator[list[Envelope]]:
        """Requests that arrive during one write share the next."""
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

    def _archived(self, header: RecordHeader, pieces: Iterable[bytes]) -> Draft:
        """Large content goes to the archive before any record names it."""
        actor, whole, size = current_caller.get().name, hashlib.sha256(), 0
        chunks, rest = [], bytearray()
        for piece in pieces:
            size += len(piece)
            if size > MAX_CONTENT_BYTES:
                raise LimitError(f"A record may have {MAX_CONTENT_BYTES // 2**30} GiB of content.")
            whole.update(piece)
            rest += piece
            while len(rest) >= CHUNK_BYTES:
                chunks.append(self._archive.write_chunk(bytes(rest[:CHUNK_BYTES])))
                del rest[:CHUNK_BYTES]
        if size <= MAX_INLINE_BYTES:
            return Draft.inline(header, actor, bytes(rest))
        if rest:
            chunks.append(self._archive.write_chunk(bytes(rest)))
        return Draft(header, actor, size, whole.digest(), chunks=chunks)


def _groups(requests: Iterator[Sequence[NewRecord]], wanted: Callable[[], bool]) -> Iterator[list[Sequence[NewRecord]]]:
    """Whatever has arrived each time, up to what one stream message holds.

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
