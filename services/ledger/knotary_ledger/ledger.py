"""The ledger: appends, its head, and its checkpoints. The writer lets one caller at a time change it."""

import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import structlog
from google.protobuf.message import DecodeError

from knotary.errors import BadRequestError, BadSetupError, DamagedError, KnotaryError, NotFoundError, UnavailableError
from knotary.ledger.archive import Archive, CheckpointFile
from knotary.ledger.checkpoints import Checkpoint
from knotary.ledger.erasures import Erasures
from knotary.ledger.proofs import range_root
from knotary.ledger.records import Entry
from knotary.runtime.bus import Bus
from knotary.v1.ledger_pb2 import Head, RecordHeader
from knotary.v1.record_pb2 import Envelope, Genesis, NewKey, RecordKind
from knotary_ledger.copies import Copies, WrongIndexError, lost
from knotary_ledger.index import Index
from knotary_ledger.ordering import Draft, Group
from knotary_ledger.signer import Signer
from knotary_ledger.stream import FencedError, Stream

_ATTEMPTS = 5
_SIGNED_AT_ONCE = {RecordKind.Value(f"RECORD_KIND_{kind}") for kind in ("COMMIT", "GENESIS", "KEY", "ERASURE")}

log = structlog.get_logger()


class Ledger:
    def __init__(self, archive: Archive, index: Index, bus: Bus, signer: Signer) -> None:
        self._archive, self._index, self._bus, self._signer = archive, index, bus, signer
        self._copies = Copies(archive, index, bus, signer)
        self.head, self._signed, self._in_step = Head(), CheckpointFile(0, 0), False
        self.grown = threading.Condition()
        try:
            self.require_whole()
        except DamagedError:  # It stays up, so that the last snapshot can still be found and served.
            return
        if not self.head.size:
            genesis = Genesis(ledger_id=secrets.token_bytes(16), public_key=signer.make_key())
            header = RecordHeader(kind=RecordKind.RECORD_KIND_GENESIS, request_id="genesis")
            self.append([[Draft.inline(header, "ledger", genesis.SerializeToString())]], keyless=True)

    def append(
        self, requests: Sequence[Sequence[Draft]], *, keyless: bool = False
    ) -> list[list[Envelope] | KnotaryError]:
        """Appends several requests in one write. Each gets its envelopes, or the reason why it alone was refused."""
        for _ in range(_ATTEMPTS):
            self.require_whole()
            if not keyless:
                self._signer.key_for(self.signers.key_at(self.head.size))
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

    def replace_key(self, actor: str) -> Envelope:
        self.require_whole()
        with suppress(BadSetupError):
            self._signer.key_for(self.signers.key_at(self.head.size))
            raise BadRequestError("The ledger has its key, and needs no new one.")
        header = RecordHeader(kind=RecordKind.RECORD_KIND_KEY, request_id=f"key {self.head.size}")
        draft = Draft.inline(header, actor, NewKey(public_key=self._signer.make_key()).SerializeToString())
        [answer] = self.append([[draft]], keyless=True)
        if isinstance(answer, KnotaryError):
            raise answer
        return answer[0]

    def entry(self, index: int) -> Entry:
        if index >= self.head.size:
            raise NotFoundError(f"There is no record {index}. `knotary log` lists them.")
        first = self._index.segment_of(index)
        return self.segment(first)[index - first]

    def segment(self, first: int) -> list[Entry]:
        return self._copies.current(self._archive.read_segment(first))

    @property
    def erasures(self) -> Erasures:
        return self._copies.erasures

    def outdated_streams(self) -> tuple[list[str], list[str]]:
        """The generations from before the latest erasure, and the NATS servers that lag behind the current one."""
        self.require_whole()
        *earlier, current = Stream.generations(self._bus)
        return [one.name for one in earlier if one.erasure < self.head.erasure], current.silent_replicas()

    def require_whole(self) -> None:
        if not self._in_step or self._index.damaged:
            self._reconcile(thorough=False)

    def repair(self) -> None:
        self._reconcile(thorough=True)

    def checkpoint(self) -> bytes:
        """The latest checkpoint, after signing the tree as it is if the key is there."""
        self.require_whole()
        with suppress(BadSetupError):
            if self._signed.size < self.head.size:
                self._signed = self._sign(CheckpointFile(self.head.size, self._signed.size))
        return self._archive.get(self._signed.name)

    def sign_if_able(self) -> None:
        try:
            if self._in_step:
                self.checkpoint()
        except (OSError, KnotaryError) as error:  # The records stand, and the next checkpoint covers them.
            log.warning("checkpoint not written", cause=str(error))

    def _sign(self, file: CheckpointFile) -> CheckpointFile:
        checkpoint = Checkpoint(self.signers.origin, file.size, range_root(0, file.size, self._index.subtree_root))
        self._archive.put(file.name, checkpoint.signed(self._signer.key_for(self.signers.key_at(file.size))))
        return file

    def _write(self, entries: Sequence[Entry]) -> None:
        if entries:
            self._in_step = False
            self._copies.write(entries)
            self._announce()
            self._in_step = True
            if any(entry.envelope.kind in _SIGNED_AT_ONCE for entry in entries):
                self.sign_if_able()
            if self.head.erasure >= entries[0].envelope.index > 0:
                self._reconcile(thorough=False)

    def _announce(self, damage: str = "") -> None:
        head = Head(size=self._copies.tree.size, root=self._copies.tree.root(), damage=damage)
        head.erasure = self.erasures.latest
        for last in self._index.commits(before=2**62, count=1):
            head.commit_record = last.envelope.index
            head.commit.CopyFrom(last.commit)
        latest = self._index.leaves(max(0, head.size - 1), 1)
        self._time_micros = Envelope.FromString(latest[0]).time.ToMicroseconds() if latest else 0
        with self.grown:
            self.head, self.signers = head, self._index.signers()
            self.grown.notify_all()

    def _reconcile(self, *, thorough: bool) -> None:
        self._in_step = False
        try:
            self._settle_on_a_sound_index(thorough=thorough)
        except DamagedError as damage:
            log.error("the ledger is damaged", cause=str(damage))
            self._announce(str(damage))
            raise
        self._in_step = True
        if 0 < self.head.erasure >= self._signed.size:  # Until it is signed, a verifier takes it for damage.
            self.sign_if_able()
        log.info("the ledger is whole", size=self.head.size)

    def _settle_on_a_sound_index(self, *, thorough: bool) -> None:
        try:
            if not self._index.damaged:
                return self._settle(thorough=thorough)
        except (WrongIndexError, DecodeError, TypeError, ValueError):  # The last three come of flipped bytes in it.
            pass
        except UnavailableError:
            if not self._index.damaged:
                raise
        log.warning("rebuilding the index", mended="index")
        self._index.clear()
        try:
            self._settle(thorough=thorough)
        except WrongIndexError as wrong:
            raise DamagedError(f"The archive is not what was signed: {wrong}.") from None

    def _settle(self, *, thorough: bool) -> None:
        self._copies.reconcile(thorough=thorough)
        self._announce()
        self._check_checkpoints(thorough=thorough)

    def _check_checkpoints(self, *, thorough: bool) -> None:
        """Raises if the tree does not extend what was signed. A lost checkpoint is signed again."""
        files = self._archive.checkpoints(0 if thorough else self.head.commit_record) or self._archive.checkpoints()
        self._signed = files[-1] if files else CheckpointFile(0, 0)
        if self._signed.size > self.head.size:
            raise lost(self.head.size)
        sizes = {0, *(file.size for file in files)}
        gone = [
            CheckpointFile(f.previous, max(s for s in sizes if s < f.previous))
            for f in files
            if f.previous not in sizes
        ]
        for file in (*files, *gone) if thorough else files[-1:]:
            try:
                signed = Checkpoint.verified(self._archive.get(file.name), self.signers.key_at(file.size))
            except DamagedError:
                log.warning("signing a damaged checkpoint again", size=file.size, mended="checkpoint")
                with suppress(BadSetupError):
                    self._sign(file)
                continue
            if signed.root != range_root(0, file.size, self._index.subtree_root):
                raise WrongIndexError(f"its first {file.size:,} records have another root")
