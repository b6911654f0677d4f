"""The rules of appending: indexes, times, request ids and the chain of commits."""

import hashlib
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from google.protobuf.message import DecodeError

from knotary.errors import BadRequestError, LimitError, RequestIdReusedError, StaleParentError, WrongRoleError
from knotary.keys import Role
from knotary.ledger.records import FORMAT_VERSION, MAX_INLINE_BYTES, Entry, kind_name
from knotary.v1.ledger_pb2 import Head, RecordHeader
from knotary.v1.record_pb2 import Commit, Envelope, Record, RecordKind

MAX_REQUEST_ID_BYTES = 128
MAX_HEADER_BYTES = 8 * 2**10
# More than the index, time, size, hash and framing of one record can take.
_OVERHEAD_BYTES = 100
_APPENDABLE = {RecordKind.Value(f"RECORD_KIND_{kind}") for kind in ("MODEL", "FILE", "ROWS", "BATCH", "PIN", "COMMIT")}


@dataclass(frozen=True, slots=True)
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
    if header.kind not in _APPENDABLE:
        raise BadRequestError("A producer's record must have the kind RECORD_KIND_BATCH.")
    if header.kind != RecordKind.RECORD_KIND_BATCH and role is not Role.SERVICE:
        raise WrongRoleError(f"Only Knotary's own services append records of kind {kind_name(header.kind)}.")
    if len(header.request_id.encode()) > MAX_REQUEST_ID_BYTES or header.ByteSize() > MAX_HEADER_BYTES:
        raise LimitError(f"A request id may have {MAX_REQUEST_ID_BYTES} bytes, and a header {MAX_HEADER_BYTES:,}.")
    header.request_id = header.request_id or uuid.uuid4().hex
    return header


@dataclass
class Group:
    """The records of one group commit, as they are put in order."""

    head: Head
    time_micros: int
    earlier_answer: Callable[[int, str], Envelope | None]
    entries: list[Entry] = field(default_factory=list)
    _answers: dict[tuple[int, str], Envelope] = field(default_factory=dict)

    def add(self, drafts: Sequence[Draft]) -> list[Envelope]:
        """Adds all of one request's records, or raises and adds none."""
        kept = len(self.entries)
        try:
            return [self._repeated(draft) or self._place(draft) for draft in drafts]
        except Exception:
            for entry in self.entries[kept:]:
                del self._answers[entry.envelope.kind, entry.envelope.request_id]
            del self.entries[kept:]
            raise

    def _repeated(self, draft: Draft) -> Envelope | None:
        header = draft.header
        request = (header.kind, header.request_id)
        first = self._answers.get(request) or self.earlier_answer(*request)
        if first and (first.sha256, first.source, first.path) != (draft.sha256, header.source, header.path):
            raise RequestIdReusedError(
                f"The request id {header.request_id!r} made record {first.index}, which differs."
            )
        return first

    def _place(self, draft: Draft) -> Envelope:
        header, index = draft.header, self.head.size + len(self.entries)
        if header.kind == RecordKind.RECORD_KIND_COMMIT:
            self._check_commit(draft, index)
        envelope = Envelope(
            version=FORMAT_VERSION,
            index=index,
            kind=header.kind,
            actor=draft.actor,
            request_id=header.request_id,
            source=header.source,
            path=header.path,
            size=draft.size,
            sha256=draft.sha256,
        )
        envelope.time.FromMicroseconds(self.time_micros + len(self.entries))
        record = Record(envelope=envelope.SerializeToString(), content=draft.content, chunks=draft.chunks)
        self.entries.append(Entry(envelope, record))
        self._answers[header.kind, header.request_id] = envelope
        return envelope

    def _check_commit(self, draft: Draft, index: int) -> None:
        try:
            commit = Commit.FromString(draft.content)
        except DecodeError:
            raise BadRequestError("The content of a commit record must be a Commit.") from None
        overtaken = any(entry.envelope.kind == RecordKind.RECORD_KIND_COMMIT for entry in self.entries)
        if overtaken or commit.parent != self.head.commit_record:
            raise StaleParentError("Another build committed first.")
        if commit.build != self.head.commit.build + 1 or not commit.parent < commit.pin < index:
            raise BadRequestError("A commit must have the next build number, and a pin that follows its parent.")
