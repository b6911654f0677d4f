"""The ledger's calls for forgetting."""

import time
from collections.abc import Iterator

import grpc

from knotary.access.keys import identity_of
from knotary.errors import BadRequestError, UnavailableError, WrongRoleError
from knotary.ledger.archive import Archive, chunk_name
from knotary.ledger.records import ERASABLE_KINDS
from knotary.runtime.rpc.server import current_caller
from knotary.settings import require_forgetting
from knotary.v1 import ledger_pb2 as pb
from knotary.v1.record_pb2 import Envelope, RecordKind, Replacement
from knotary_ledger.index import Index
from knotary_ledger.intake import Intake
from knotary_ledger.ledger import Ledger
from knotary_ledger.writer import Writer

Context = grpc.ServicerContext


class ErasureCalls:
    def __init__(self, intake: Intake, ledger: Ledger, writer: Writer, index: Index, archive: Archive) -> None:
        self._intake, self._ledger, self._writer, self._index, self._archive = intake, ledger, writer, index, archive
        # The erasure that each graph server has confirmed.
        self._confirmed: dict[str, int] = {}

    def HoldIntake(self, request: pb.HoldIntakeRequest, context: Context) -> Iterator[pb.HoldIntakeResponse]:
        with self._intake.gate.held():
            yield pb.HoldIntakeResponse()
            while context.is_active():
                time.sleep(0.02)

    def PutStandIn(self, request_iterator: Iterator[pb.PutStandInRequest], context: Context) -> pb.PutStandInResponse:
        draft = self._intake.archived(pb.RecordHeader(), (request.content for request in request_iterator))
        chunks = [self._archive.write_chunk(draft.content)] if draft.content else draft.chunks
        return pb.PutStandInResponse(replacement=Replacement(size=draft.size, sha256=draft.sha256, chunks=chunks))

    def Erase(self, request_iterator: Iterator[pb.EraseRequest], context: Context) -> pb.EraseResponse:
        request = pb.EraseRequest()
        for part in request_iterator:
            request.MergeFrom(part)
        require_forgetting()
        self._require_held()
        if any(self._index.leaves(request.examined, 1, kind) for kind in ERASABLE_KINDS):
            raise UnavailableError("Records were appended while the ledger was examined. Nothing was erased.")
        for one in request.erasure.replacements:
            if one.record >= request.examined or self._kind_of(one.record) not in ERASABLE_KINDS:
                raise BadRequestError(f"The content of record {one.record} cannot be erased.")
            if not all(self._archive.has(chunk_name(chunk)) for chunk in one.chunks):
                raise UnavailableError(f"The stand-in for record {one.record} has been deleted. Nothing was erased.")
        self._writer.run(self._ledger.repair)  # On a ledger that has lost a record, the erasure could not finish.
        header = pb.RecordHeader(kind=RecordKind.RECORD_KIND_ERASURE, request_id=request.request_id)
        draft = self._intake.archived(header, [request.erasure.SerializeToString(deterministic=True)])
        draft.actor = request.actor
        return pb.EraseResponse(envelope=self._intake.write([draft])[0])

    def ListLeftovers(self, request: pb.ListLeftoversRequest, context: Context) -> pb.ListLeftoversResponse:
        streams, replicas = self._writer.run(self._ledger.outdated_streams)
        behind = [name for name, erasure in list(self._confirmed.items()) if erasure < self._ledger.head.erasure]
        chunks = self._unused_chunks() if request.chunks else []
        return pb.ListLeftoversResponse(streams=streams, chunks=chunks, servers=sorted(behind), replicas=replicas)

    def ConfirmErasure(self, request: pb.ConfirmErasureRequest, context: Context) -> pb.ConfirmErasureResponse:
        if current_caller.get().name not in (identity_of("server"), "graph"):
            raise WrongRoleError("Only a graph server confirms an erasure.")
        self._confirmed[request.server] = request.erasure
        return pb.ConfirmErasureResponse()

    def _unused_chunks(self) -> list[str]:
        """Those of replaced content, of stand-ins that have moved into their records, and of uploads that failed."""
        self._require_held()
        unused = {name for name in self._archive.all_names() if name.startswith("content/")}
        for first in self._index.segment_starts():
            unused -= {chunk_name(chunk) for entry in self._ledger.segment(first) for chunk in entry.record.chunks}
        return sorted(unused)

    def _kind_of(self, record: int) -> int:
        return Envelope.FromString(self._index.leaves(record, 1)[0]).kind

    def _require_held(self) -> None:
        if not self._intake.gate.is_held:
            raise UnavailableError("The ledger is not holding appends back: it may have been restarted.")
