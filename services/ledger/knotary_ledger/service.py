"""LedgerService."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator

import grpc
import structlog

from knotary.errors import BadRequestError, LimitError, NotFoundError
from knotary.keys import Role
from knotary.ledger.archive import CHUNK_BYTES, Archive
from knotary.ledger.records import MAX_CONTENT_BYTES, MAX_INLINE_BYTES
from knotary.rpc.server import Api, current_caller
from knotary.v1 import ledger_pb2 as pb
from knotary.v1 import ledger_pb2_grpc
from knotary.v1.record_pb2 import Envelope
from knotary_ledger.index import Index
from knotary_ledger.ledger import Ledger
from knotary_ledger.ordering import Draft, accepted
from knotary_ledger.writer import Writer

MAX_PAGE = 1000
_PIECE_BYTES = 2**20

log = structlog.get_logger()


def ledger_api(ledger: Ledger, writer: Writer, index: Index, archive: Archive) -> Api:
    return Api(
        "LedgerService",
        ledger_pb2_grpc.add_LedgerServiceServicer_to_server,
        LedgerService(ledger, writer, index, archive),
        dict.fromkeys(("Read", "GetHead", "WatchHead", "ListCommits"), Role.READER) | {"GetContent": Role.ADMIN},
    )


class LedgerService(ledger_pb2_grpc.LedgerServiceServicer):
    def __init__(self, ledger: Ledger, writer: Writer, index: Index, archive: Archive) -> None:
        self._ledger, self._writer, self._index, self._archive = ledger, writer, index, archive

    def Append(self, request: pb.AppendRequest, context: grpc.ServicerContext) -> pb.AppendResponse:
        actor = current_caller.get().name
        drafts = [Draft.inline(accepted(record.header), actor, record.content) for record in request.records]
        return pb.AppendResponse(envelopes=self._append(drafts))

    def AppendLarge(
        self, request_iterator: Iterator[pb.AppendLargeRequest], context: grpc.ServicerContext
    ) -> pb.AppendLargeResponse:
        first = next(request_iterator, pb.AppendLargeRequest())
        pieces = (request.content for request in itertools.chain([first], request_iterator))
        draft = self._archived(accepted(first.header), pieces)
        if draft.sha256 != first.sha256:
            raise BadRequestError("The content does not have the SHA-256 that was announced.")
        return pb.AppendLargeResponse(envelope=self._append([draft])[0])

    def Read(self, request: pb.ReadRequest, context: grpc.ServicerContext) -> pb.ReadResponse:
        size = self._ledger.head.size
        count = min(request.limit or MAX_PAGE, MAX_PAGE, size - request.first)
        leaves = self._index.leaves(request.first, count, request.kind) if count > 0 else []
        return pb.ReadResponse(envelopes=[Envelope.FromString(leaf) for leaf in leaves], size=size)

    def GetHead(self, request: pb.GetHeadRequest, context: grpc.ServicerContext) -> pb.GetHeadResponse:
        return pb.GetHeadResponse(head=self._ledger.head)

    def WatchHead(self, request: pb.WatchHeadRequest, context: grpc.ServicerContext) -> Iterator[pb.WatchHeadResponse]:
        sent = None
        while context.is_active():
            with self._ledger.committed:
                if self._ledger.head.commit_record == sent:
                    self._ledger.committed.wait(1)
                head = self._ledger.head
            if head.commit_record != sent:
                sent = head.commit_record
                yield pb.WatchHeadResponse(head=head)

    def ListCommits(self, request: pb.ListCommitsRequest, context: grpc.ServicerContext) -> pb.ListCommitsResponse:
        end = self._ledger.head.commit.build + 1
        commits = self._index.commits(min(request.before or end, end), min(request.limit or MAX_PAGE, MAX_PAGE))
        return pb.ListCommitsResponse(commits=commits)

    def GetContent(
        self, request: pb.GetContentRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.GetContentResponse]:
        for chunk in self._archive.content(self._ledger.entry(request.index)):
            for start in range(0, len(chunk), _PIECE_BYTES):
                yield pb.GetContentResponse(content=chunk[start : start + _PIECE_BYTES])

    def Locate(self, request: pb.LocateRequest, context: grpc.ServicerContext) -> pb.LocateResponse:
        known = request.index < self._ledger.head.size
        message = self._writer.run(lambda: self._index.message_of(request.index)) if known else None
        if message is None:
            raise NotFoundError(f"There is no record {request.index}.")
        return pb.LocateResponse(sequence=message[1], stream=message[2])

    def RepairStream(self, request: pb.RepairStreamRequest, context: grpc.ServicerContext) -> pb.RepairStreamResponse:
        self._writer.run(self._ledger.repair)
        return pb.RepairStreamResponse()

    def _append(self, drafts: list[Draft]) -> list[Envelope]:
        envelopes = self._writer.append(drafts)
        if envelopes:
            log.info("appended", records=len(envelopes), last=envelopes[-1].index)
        return envelopes

    def _archived(self, header: pb.RecordHeader, pieces: Iterable[bytes]) -> Draft:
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
