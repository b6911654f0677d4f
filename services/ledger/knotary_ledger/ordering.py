"""The rules of appending: indexes, times, request ids and the chain of commits."""

import hashlib
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from google.protobuf.message import DecodeError

from knotary.access.keys import Role
from knotary.errors import BadRequestError, LimitError, RequestIdReusedError, StaleParentError, WrongRoleError
from knotary.ledger.records import MAX_INLINE_BYTES, Entry, kind_name
from knotary.v1.ledger_pb2 import Head, RecordHeader
from knotary.v1.record_pb2 import RECORD_KIND_BATCH, RECORD_KIND_COMMIT, Commit, Envelope, Record, RecordKind
from knotary.versions import FORMAT_VERSION

MAX_REQUEST_ID_BYTES = 128
MAX_HEADER_BYTES = 8 * 2**10
# More than the index, time, size, hash and framing of one record can take.
_OVERHEAD_BYTES = 100
_APPENDABLE = {RecordKind.Value(f"RECORD_KIND_{kind}") for kind in ("MODEL", "FILE", "ROWS", "BATCH", "PIN", "COMMIT")}


@dataclass(slots=True)
class Draft:
    """A record that has no place yet."""

    header: RecordHeader
    actor: str
    size: int
    sha256: bytes
    content: bytes = b""
    chunks: Sequence[bytes] = ()

    @classmethod
    def inline(cls, header: RecordHeader, actor: str, content: bytes) -> "Draft":
        if len(content) > MAX_INLINE_BYTES:
            raise LimitError(f"Append takes records of up to {MAX_INLINE_BYTES:,} bytes. Use AppendLarge.")
        return cls(header, actor, len(content), hashlib.sha256(content).digest(), content)

    def stored_bytes(self) -> int:
        return self.header.ByteSize() + len(self.actor) + len(self.content) + 34 * len(self.chunks) + _OVERHEAD_BYTES


def accepted(header: RecordHeader, role: Role) -> RecordHeader:
    """Checks a writer's header. It gets a request id if it has none, since that is what makes a retry safe."""
    kind, request_id = header.kind, header.request_id
    if kind not in _APPENDABLE:
        raise BadRequestError("A producer's record must have the kind RECORD_KIND_BATCH.")
    if kind != RECORD_KIND_BATCH and role is not Role.SERVICE:
        raise WrongRoleError(f"Only Knotary's own services append records of kind {kind_name(kind)}.")
    if kind == RECORD_KIND_BATCH:
        header.ClearField("screening")  # Only the ledger can say what it took out of a batch.
    if len(request_id.encode()) > MAX_REQUEST_ID_BYTES or header.ByteSize() > MAX_HEADER_BYTES:
        raise LimitError(f"A request id may have {MAX_REQUEST_ID_BYTES} bytes, and a header {MAX_HEADER_BYTES:,}.")
    if not request_id:
        header.request_id = secrets.token_hex(16)
    return header


@dataclass
class Group:
    """The records of one group commit, as they are put in order."""

    head: Head
    time_micros: int
    earlier_answers: Callable[[int, Sequence[str]], Sequence[Envelope]]
    entries: list[Entry] = field(default_factory=list)
    _answers: dict[tuple[int, str], Envelope] = field(default_factory=dict)

    def add(self, drafts: Sequence[Draft]) -> list[Envelope]:
        """Adds all of one request's records, or raises and adds none."""
        kept, requests = len(self.entries), [(draft.header.kind, draft.header.request_id) for draft in drafts]
        for kind in {kind for kind, _ in requests}:
            for answer in self.earlier_answers(kind, [one for its_kind, one in requests if its_kind == kind]):
                self._answers[kind, answer.request_id] = answer
        try:
            return [
                _repeated(draft, self._answers[request]) if request in self._answers else self._place(draft, request)
                for draft, request in zip(drafts, requests, strict=True)
            ]
        except Exception:
            for entry in self.entries[kept:]:
                del self._answers[entry.envelope.kind, entry.envelope.request_id]
            del self.entries[kept:]
            raise

    def _place(self, draft: Draft, request: tuple[int, str]) -> Envelope:
        header, placed = draft.header, len(self.entries)
        index = self.head.size + placed
        if request[0] == RECORD_KIND_COMMIT:
            self._check_commit(draft, index)
        # Setting fields one by one takes half as long as passing them by name.
        envelope, record = Envelope(), Record()
        envelope.version, envelope.index, envelope.kind = FORMAT_VERSION, index, header.kind
        envelope.actor, envelope.request_id = draft.actor, request[1]
        envelope.source, envelope.path = header.source, header.path
        envelope.size, envelope.sha256 = draft.size, draft.sha256
        if header.HasField("screening"):
            envelope.screening.CopyFrom(header.screening)
        time, (seconds, micros) = envelope.time, divmod(self.time_micros + placed, 10**6)
        time.seconds, time.nanos = seconds, micros * 1000
        record.envelope, record.content = envelope.SerializeToString(), draft.content
        if draft.chunks:
            record.chunks.extend(draft.chunks)
        self.entries.append(Entry(envelope, record))
        self._answers[request] = envelope
        return envelope

    def _check_commit(self, draft: Draft, index: int) -> None:
        try:
            commit = Commit.FromString(draft.content)
        except DecodeError:
            raise BadRequestError("The content of a commit record must be a Commit.") from None
        overtaken = any(entry.envelope.kind == RECORD_KIND_COMMIT for entry in self.entries)
        if overtaken or commit.parent != self.head.commit_record:
            raise StaleParentError("Another build committed first.")
        if commit.pin < self.head.erasure:
            raise StaleParentError("Content has been erased since the build began.")
        if commit.build != self.head.commit.build + 1 or not commit.parent < commit.pin < index:
            raise BadRequestError("A commit must have the next build number, and a pin that follows its parent.")


def _repeated(draft: Draft, first: Envelope) -> Envelope:
    # What was sent counts, since an erasure between two tries makes the screen leave less.
    sent, again = (
        first.screening.original_sha256 or first.sha256,
        draft.header.screening.original_sha256 or draft.sha256,
    )
    if (sent, first.source, first.path) != (again, draft.header.source, draft.header.path):
        raise RequestIdReusedError(f"The request id {first.request_id!r} made record {first.index}, which differs.")
    return first
