"""The ledger's gRPC calls, and the role that each needs."""

import hashlib
import itertools
import secrets
from collections.abc import Iterator

import grpc
import structlog

from knotary.access.keys import Role
from knotary.errors import BadRequestError, DamagedError, LimitError, NotFoundError, UnavailableError, WrongRoleError
from knotary.ledger.archive import NAME, Archive, numbers_in
from knotary.ledger.checkpoints import Checkpoint, verifier_key
from knotary.ledger.proofs import consistency_proof, inclusion_proof
from knotary.ledger.records import kind_name
from knotary.runtime.process import Process
from knotary.runtime.rpc.server import Api, current_caller
from knotary.v1 import ledger_pb2 as pb
from knotary.v1 import ledger_pb2_grpc
from knotary.v1.record_pb2 import Decision, DecisionKind, Envelope, RecordKind, Retraction
from knotary_ledger.erasing import ErasureCalls
from knotary_ledger.index import Index
from knotary_ledger.intake import Intake
from knotary_ledger.ledger import Ledger
from knotary_ledger.ordering import MAX_REQUEST_ID_BYTES, Draft
from knotary_ledger.writer import Writer

MAX_PAGE = 1000
_PIECE_BYTES = 2**20
# Who may retract a record of each kind.
_RETRACTED_BY = {
    RecordKind.RECORD_KIND_FILE: Role.BUILDER,
    RecordKind.RECORD_KIND_BATCH: Role.BUILDER,
    RecordKind.RECORD_KIND_ROWS: Role.BUILDER,
    RecordKind.RECORD_KIND_DECISION: Role.STEWARD,
}
_ROLES = {
    # Retract checks the role itself, since that depends on the record.
    Role.READER: "Read Follow GetHead WatchHead ListCommits GetCheckpoint ProveInclusion ProveConsistency"
    " ReadDecisions Retract ConfirmErasure",
    Role.WRITER: "Append AppendLarge AppendStream",
    Role.ADMIN: "GetContent ListArchive GetArchiveFile Repair MendChunk ReplaceKey HoldIntake ListLeftovers",
}

Context = grpc.ServicerContext

log = structlog.get_logger()


def ledger_api(process: Process, ledger: Ledger, writer: Writer, index: Index, archive: Archive) -> Api:
    return Api(
        "LedgerService",
        ledger_pb2_grpc.add_LedgerServiceServicer_to_server,
        LedgerService(
            Intake(process, writer, archive, lambda: ledger.erasures.forgotten), ledger, writer, index, archive
        ),
        {method: role for role, methods in _ROLES.items() for method in methods.split()},
    )


class LedgerService(ErasureCalls, ledger_pb2_grpc.LedgerServiceServicer):
    def Append(self, request: pb.AppendRequest, context: Context) -> pb.AppendResponse:
        return pb.AppendResponse(envelopes=self._intake.append(request.records))

    def AppendLarge(
        self, request_iterator: Iterator[pb.AppendLargeRequest], context: Context
    ) -> pb.AppendLargeResponse:
        first = next(request_iterator, pb.AppendLargeRequest())
        pieces = (request.content for request in itertools.chain([first], request_iterator))
        return pb.AppendLargeResponse(envelope=self._intake.append_large(first.header, first.sha256, pieces))

    def AppendStream(
        self, request_iterator: Iterator[pb.AppendStreamRequest], context: Context
    ) -> Iterator[pb.AppendStreamResponse]:
        for envelopes in self._intake.append_stream(
            (request.records for request in request_iterator), context.is_active
        ):
            yield pb.AppendStreamResponse(indexes=[envelope.index for envelope in envelopes])

    def Retract(self, request: pb.RetractRequest, context: Context) -> pb.RetractResponse:
        found, role = self._page(request.record, 1), current_caller.get().role
        needed = _RETRACTED_BY.get(found[0].kind, Role.BUILDER) if found else Role.BUILDER
        if not role.allows(needed):
            raise WrongRoleError(f"Retract needs the role {needed} for that record; this token has the role {role}.")
        if not found:
            raise NotFoundError(f"There is no record {request.record}. `knotary log` lists them.")
        target = found[0]
        if target.kind not in _RETRACTED_BY:
            raise BadRequestError(
                f"Record {target.index} is a {kind_name(target.kind)}. Only files, batches and decisions are retracted."
            )
        header = pb.RecordHeader(
            kind=RecordKind.RECORD_KIND_RETRACTION,
            request_id=f"retract {target.index}",
            source=target.source,
            path=target.path,
        )
        draft = Draft.inline(header, current_caller.get().name, Retraction(record=target.index).SerializeToString())
        return pb.RetractResponse(envelope=self._intake.write([draft])[0])

    def AppendDecision(self, request: pb.AppendDecisionRequest, context: Context) -> pb.AppendDecisionResponse:
        if len(request.request_id.encode()) > MAX_REQUEST_ID_BYTES:
            raise LimitError(f"A request id may have {MAX_REQUEST_ID_BYTES} bytes.")
        header = pb.RecordHeader(
            kind=RecordKind.RECORD_KIND_DECISION,
            request_id=request.request_id or secrets.token_hex(16),
            path=f"decision: {DecisionKind.Name(request.decision.kind).removeprefix('DECISION_KIND_').lower()}",
        )
        draft = Draft.inline(header, request.actor, request.decision.SerializeToString(deterministic=True))
        with self._intake.gate.passing():
            if self._ledger.head.erasure > self._ledger.head.commit_record:  # It may have been checked before that.
                raise UnavailableError("An erasure is under way. Decide again when it has ended.")
            return pb.AppendDecisionResponse(envelope=self._intake.write([draft])[0])

    def ReadDecisions(self, request: pb.ReadDecisionsRequest, context: Context) -> Iterator[pb.ReadDecisionsResponse]:
        notices = self._contents(RecordKind.RECORD_KIND_RETRACTION, request.first)
        retracted = {Retraction.FromString(content).record for _, content in notices}
        for envelope, content in self._contents(RecordKind.RECORD_KIND_DECISION, request.first):
            if content and envelope.index not in retracted:
                yield pb.ReadDecisionsResponse(envelope=envelope, decision=Decision.FromString(content))

    def Read(self, request: pb.ReadRequest, context: Context) -> pb.ReadResponse:
        size = self._ledger.head.size
        return pb.ReadResponse(envelopes=self._page(request.first, request.limit, request.kind), size=size)

    def Follow(self, request: pb.FollowRequest, context: Context) -> Iterator[pb.FollowResponse]:
        position = request.first
        for head in self._heads(context):
            while position < head.size:
                page = self._page(position, MAX_PAGE)
                position += len(page)
                yield pb.FollowResponse(envelopes=page)

    def GetHead(self, request: pb.GetHeadRequest, context: Context) -> pb.GetHeadResponse:
        return pb.GetHeadResponse(head=self._ledger.head)

    def WatchHead(self, request: pb.WatchHeadRequest, context: Context) -> Iterator[pb.WatchHeadResponse]:
        for _, heads in itertools.groupby(self._heads(context), lambda head: (head.commit_record, head.erasure)):
            yield pb.WatchHeadResponse(head=next(heads))

    def ListCommits(self, request: pb.ListCommitsRequest, context: Context) -> pb.ListCommitsResponse:
        end = self._ledger.head.commit.build + 1
        commits = self._index.commits(min(request.before or end, end), min(request.limit or MAX_PAGE, MAX_PAGE))
        return pb.ListCommitsResponse(commits=commits, erasure=self._ledger.head.erasure)

    def GetContent(self, request: pb.GetContentRequest, context: Context) -> Iterator[pb.GetContentResponse]:
        try:
            entry = self._ledger.entry(request.index)
        except DamagedError:
            self._writer.run(self._ledger.repair)
            entry = self._ledger.entry(request.index)
        for chunk in self._archive.content(entry):
            yield from (pb.GetContentResponse(content=piece) for piece in _pieces(chunk))

    def GetCheckpoint(self, request: pb.GetCheckpointRequest, context: Context) -> pb.GetCheckpointResponse:
        note, signers = self._writer.run(self._ledger.checkpoint), self._ledger.signers
        public_key = signers.key_at(Checkpoint.size_of(note))
        signed = Checkpoint.verified(note, public_key)
        return pb.GetCheckpointResponse(
            note=note.decode(), size=signed.size, root=signed.root, verifier_key=verifier_key(signed.origin, public_key)
        )

    def ProveInclusion(self, request: pb.ProveInclusionRequest, context: Context) -> pb.ProveInclusionResponse:
        self._check_sizes(request.index + 1, request.size)
        hashes = inclusion_proof(request.index, request.size, self._index.subtree_root)
        return pb.ProveInclusionResponse(envelope=self._index.leaves(request.index, 1)[0], hashes=hashes)

    def ProveConsistency(self, request: pb.ProveConsistencyRequest, context: Context) -> pb.ProveConsistencyResponse:
        self._check_sizes(request.old_size, request.new_size)
        return pb.ProveConsistencyResponse(
            hashes=consistency_proof(request.old_size, request.new_size, self._index.subtree_root)
        )

    def ListArchive(self, request: pb.ListArchiveRequest, context: Context) -> Iterator[pb.ListArchiveResponse]:
        names = [name for name in self._archive.names("segments") if numbers_in(name)[0] < request.size]
        names += [file.name for file in self._archive.checkpoints() if file.size <= request.size]
        for start in range(0, len(names), MAX_PAGE):
            yield pb.ListArchiveResponse(names=names[start : start + MAX_PAGE])

    def GetArchiveFile(
        self, request: pb.GetArchiveFileRequest, context: Context
    ) -> Iterator[pb.GetArchiveFileResponse]:
        if not NAME.fullmatch(request.name):
            raise BadRequestError(f"{request.name!r} is not the name of a file of the archive.")
        yield from (pb.GetArchiveFileResponse(content=piece) for piece in _pieces(self._archive.get(request.name)))

    def ReplaceKey(self, request: pb.ReplaceKeyRequest, context: Context) -> pb.ReplaceKeyResponse:
        return pb.ReplaceKeyResponse(
            envelope=self._writer.run(lambda: self._ledger.replace_key(current_caller.get().name))
        )

    def Locate(self, request: pb.LocateRequest, context: Context) -> pb.LocateResponse:
        def locate() -> tuple[int, int, str] | None:
            self._ledger.require_whole()
            return self._index.message_of(request.index) if request.index < self._ledger.head.size else None

        if (message := self._writer.run(locate)) is None:
            raise NotFoundError(f"There is no record {request.index}.")
        return pb.LocateResponse(sequence=message[1], stream=message[2])

    def Repair(self, request: pb.RepairRequest, context: Context) -> pb.RepairResponse:
        self._writer.run(self._ledger.repair)
        return pb.RepairResponse()

    def MendChunk(self, request: pb.MendChunkRequest, context: Context) -> pb.MendChunkResponse:
        if hashlib.sha256(request.content).digest() not in self._ledger.entry(request.record).record.chunks:
            raise BadRequestError(f"Those bytes are no chunk of record {request.record}.")
        self._archive.write_chunk(request.content)
        log.warning("mending the archive from a source file", record=request.record, mended="chunk")
        return pb.MendChunkResponse()

    def _page(self, first: int, limit: int, kind: int = 0) -> list[Envelope]:
        count = min(limit or MAX_PAGE, MAX_PAGE, self._ledger.head.size - first)
        return [Envelope.FromString(leaf) for leaf in self._index.leaves(first, count, kind)] if count > 0 else []

    def _contents(self, kind: int, first: int) -> Iterator[tuple[Envelope, bytes]]:
        """Every record of a kind with its content, from an index on."""
        while page := self._page(first, MAX_PAGE, kind):
            for envelope in page:
                yield envelope, b"".join(self._archive.content(self._ledger.entry(envelope.index)))
            first = page[-1].index + 1

    def _heads(self, context: Context) -> Iterator[pb.Head]:
        sent = None
        while context.is_active():
            with self._ledger.grown:
                if self._ledger.head is sent:
                    self._ledger.grown.wait(1)
                sent = self._ledger.head
            yield sent

    def _check_sizes(self, smaller: int, larger: int) -> None:
        if not smaller <= larger <= self._ledger.head.size:
            raise BadRequestError(
                f"The ledger has {self._ledger.head.size:,} records; a proof lies within a tree of up to that size."
            )


def _pieces(content: bytes) -> Iterator[bytes]:
    return (content[start : start + _PIECE_BYTES] for start in range(0, len(content), _PIECE_BYTES))
