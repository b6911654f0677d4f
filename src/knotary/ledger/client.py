"""Calls to the ledger service."""

import copy
import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import grpc

from knotary.errors import NotFoundError, UnavailableError
from knotary.ledger.erasures import Erasures
from knotary.ledger.records import MAX_INLINE_BYTES
from knotary.runtime.rpc.channel import calling
from knotary.v1 import ledger_pb2 as pb
from knotary.v1.ledger_pb2_grpc import LedgerServiceStub
from knotary.v1.record_pb2 import Decision, Envelope, Erasure, Inclusion, RecordKind, Replacement

_PATIENCE_SECONDS = 60
_PIECE_BYTES = 2**20


class Appender(Protocol):
    """What a build needs of the ledger. A plan puts a draft in its place."""

    def append_all(self, records: Sequence[pb.NewRecord]) -> list[Envelope]: ...
    def append(self, header: pb.RecordHeader, content: bytes) -> Envelope: ...
    def append_large(self, header: pb.RecordHeader, sha256: bytes, pieces: Iterable[bytes]) -> Envelope: ...
    def read(self, first: int = 0, count: int | None = None) -> Iterator[Envelope]: ...
    def of_kind(self, kind: RecordKind.ValueType, first: int = 0) -> Iterator[Envelope]: ...


class LedgerClient:
    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = LedgerServiceStub(channel)
        self._erasures: tuple[list[Envelope], Erasures] = [], Erasures()

    def head(self) -> pb.Head:
        with calling("ledger"):
            return self._stub.GetHead(pb.GetHeadRequest(), wait_for_ready=True, timeout=_PATIENCE_SECONDS).head

    def watch_head(self) -> Iterator[pb.Head]:
        with calling("ledger"):
            for response in self._stub.WatchHead(pb.WatchHeadRequest(), wait_for_ready=True):
                yield response.head

    def append_all(self, records: Sequence[pb.NewRecord]) -> list[Envelope]:
        request = pb.AppendRequest(records=records)
        with calling("ledger"):
            return list(self._stub.Append(request, wait_for_ready=True, timeout=_PATIENCE_SECONDS).envelopes)

    def append(self, header: pb.RecordHeader, content: bytes) -> Envelope:
        if len(content) <= MAX_INLINE_BYTES:
            return self.append_all([pb.NewRecord(header=header, content=content)])[0]
        pieces = (content[start : start + _PIECE_BYTES] for start in range(0, len(content), _PIECE_BYTES))
        return self.append_large(header, hashlib.sha256(content).digest(), pieces)

    def append_large(self, header: pb.RecordHeader, sha256: bytes, pieces: Iterable[bytes]) -> Envelope:
        requests = itertools.chain(
            [pb.AppendLargeRequest(header=header, sha256=sha256)],
            (pb.AppendLargeRequest(content=piece) for piece in pieces),
        )
        with calling("ledger"):
            return self._stub.AppendLarge(requests).envelope

    def read(self, first: int = 0, count: int | None = None) -> Iterator[Envelope]:
        """Reads `count` envelopes, or all that there are when the reading starts."""
        end = None if count is None else first + count
        while end is None or first < end:
            request = pb.ReadRequest(first=first, limit=0 if end is None else end - first)
            with calling("ledger"):
                page = self._stub.Read(request, timeout=_PATIENCE_SECONDS)
            end = page.size if end is None else end
            if first < end and not page.envelopes:
                raise NotFoundError(f"There is no record {first}.")
            yield from page.envelopes
            first += len(page.envelopes)

    def of_kind(self, kind: RecordKind.ValueType, first: int = 0) -> Iterator[Envelope]:
        while True:
            with calling("ledger"):
                page = self._stub.Read(pb.ReadRequest(first=first, kind=kind), timeout=_PATIENCE_SECONDS).envelopes
            if not page:
                return
            yield from page
            first = page[-1].index + 1

    def commits(self, before: int = 0, limit: int = 0) -> list[pb.Committed]:
        """One page of commits, latest first."""
        return list(self.page_of_commits(pb.ListCommitsRequest(before=before, limit=limit)).commits)

    def page_of_commits(self, request: pb.ListCommitsRequest) -> pb.ListCommitsResponse:
        with calling("ledger"):
            return self._stub.ListCommits(request, wait_for_ready=True, timeout=_PATIENCE_SECONDS)

    def commit_of(self, build: int) -> pb.Committed:
        found = self.commits(before=build + 1, limit=1)
        if not found or found[0].commit.build != build:
            raise NotFoundError(f"There is no build {build}. `knotary snapshots` lists them.")
        return found[0]

    def envelope(self, index: int) -> Envelope:
        return next(self.read(index, 1))

    def content(self, index: int) -> bytes:
        with calling("ledger"):
            return b"".join(piece.content for piece in self._stub.GetContent(pb.GetContentRequest(index=index)))

    def locate(self, index: int) -> pb.LocateResponse:
        with calling("ledger"):
            return self._stub.Locate(pb.LocateRequest(index=index), timeout=_PATIENCE_SECONDS)

    def repair(self) -> None:
        with calling("ledger"):
            self._stub.Repair(pb.RepairRequest())

    def mend_chunk(self, record: int, chunk: bytes) -> None:
        with calling("ledger"):
            self._stub.MendChunk(pb.MendChunkRequest(record=record, content=chunk), timeout=_PATIENCE_SECONDS)

    def follow(self, first: int) -> Iterator[Envelope]:
        with calling("ledger"):
            for response in self._stub.Follow(pb.FollowRequest(first=first)):
                yield from response.envelopes

    def retract(self, record: int) -> Envelope:
        with calling("ledger"):
            return self._stub.Retract(pb.RetractRequest(record=record)).envelope

    def append_decision(self, decision: Decision, actor: str, request_id: str) -> Envelope:
        request = pb.AppendDecisionRequest(decision=decision, actor=actor, request_id=request_id)
        with calling("ledger"):
            return self._stub.AppendDecision(request, wait_for_ready=True, timeout=_PATIENCE_SECONDS).envelope

    def decisions(self, first: int = 0) -> Iterator[pb.ReadDecisionsResponse]:
        """The decisions from an index on that have not been retracted."""
        with calling("ledger"):
            yield from self._stub.ReadDecisions(pb.ReadDecisionsRequest(first=first), timeout=_PATIENCE_SECONDS)

    def erasures(self) -> Erasures:
        """The ledger's erasures. Their content is fetched again only when there is a new one."""
        envelopes = list(self.of_kind(RecordKind.RECORD_KIND_ERASURE))
        if envelopes != self._erasures[0]:
            read = {one.index: Erasure.FromString(self.content(one.index)) for one in envelopes}
            self._erasures = envelopes, Erasures(read)
        return self._erasures[1]

    @contextmanager
    def holding_intake(self) -> Iterator[Callable[[], None]]:
        """Keeps content from being appended. Gives a check that raises if the ledger has stopped doing so."""

        def check() -> None:
            if not call.is_active():
                raise UnavailableError("The ledger stopped while it held appends back.")

        call = self._stub.HoldIntake(pb.HoldIntakeRequest(), wait_for_ready=True)
        try:
            with calling("ledger"):
                next(call)
            yield check
        finally:
            call.cancel()

    def put_stand_in(self, pieces: Iterable[bytes]) -> Replacement:
        with calling("ledger"):
            return self._stub.PutStandIn(pb.PutStandInRequest(content=piece) for piece in pieces).replacement

    def erase(self, request: pb.EraseRequest) -> Envelope:
        parts = [pb.EraseRequest(erasure=Erasure(replacements=[one])) for one in request.erasure.replacements]
        rest = copy.deepcopy(request)
        rest.erasure.ClearField("replacements")
        with calling("ledger"):
            return self._stub.Erase(iter([*parts, rest])).envelope

    def leftovers(self, *, chunks: bool = False) -> pb.ListLeftoversResponse:
        with calling("ledger"):
            return self._stub.ListLeftovers(pb.ListLeftoversRequest(chunks=chunks), wait_for_ready=True)

    def confirm_erasure(self, server: str, erasure: int) -> None:
        request = pb.ConfirmErasureRequest(server=server, erasure=erasure)
        with calling("ledger"):
            self._stub.ConfirmErasure(request, timeout=_PATIENCE_SECONDS)

    def checkpoint(self) -> pb.GetCheckpointResponse:
        with calling("ledger"):
            return self._stub.GetCheckpoint(pb.GetCheckpointRequest())

    def inclusion(self, index: int, size: int) -> Inclusion:
        with calling("ledger"):
            proof = self._stub.ProveInclusion(pb.ProveInclusionRequest(index=index, size=size))
        return Inclusion(envelope=proof.envelope, hashes=proof.hashes)

    def archive_names(self, size: int) -> list[str]:
        with calling("ledger"):
            return [name for page in self._stub.ListArchive(pb.ListArchiveRequest(size=size)) for name in page.names]

    def archive_file(self, name: str) -> bytes:
        with calling("ledger"):
            return b"".join(piece.content for piece in self._stub.GetArchiveFile(pb.GetArchiveFileRequest(name=name)))

    def replace_key(self) -> Envelope:
        with calling("ledger"):
            return self._stub.ReplaceKey(pb.ReplaceKeyRequest()).envelope
