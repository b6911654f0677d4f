"""Checks every byte of an archive, or of a proof bundle, with nothing but the files."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from google.protobuf.message import DecodeError

from knotary.errors import BadSetupError, DamagedError, counted, listed
from knotary.ledger.archive import NAME, Archive, chunk_name, segment_name, unseal
from knotary.ledger.checkpoints import Checkpoint, Signers, parts_of, verifier_key
from knotary.ledger.erasures import Erasures
from knotary.ledger.merkle import Tree, leaf_hash
from knotary.ledger.proofs import check_inclusion
from knotary.ledger.records import ERASABLE_KINDS, Entry, encode_batch
from knotary.v1.record_pb2 import Commit, Envelope, Erasure, ProofBundle, RecordKind, StandIn
from knotary.versions import FORMAT_VERSION


@dataclass(frozen=True)
class Trust:
    """What the user knows from elsewhere. Without it, the files can only agree with themselves."""

    public_key: bytes | None = None
    checkpoint: bytes | None = None


@dataclass
class Verified:
    size: int
    root: bytes
    signer: str
    builds: int = 0
    records: list[Envelope] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Each erasure's envelope, with the records whose content it replaced or removed.
    erasures: list[tuple[Envelope, list[int]]] = field(default_factory=list)
    unused_chunks: list[str] = field(default_factory=list)


def verify_archive(archive: Archive, trust: Trust, *, live: bool = False) -> Verified:
    """Checks every file of an archive, and raises at the first fault.

    A `live` archive may have what a crash or a running ledger leaves: unsigned records and unused chunks.
    """
    # In the reverse of the order of writing, so that whatever is listed has what it needs.
    checkpoints, starts, unseen = archive.checkpoints(), archive.segment_starts(), set(archive.all_names())
    if not (starts or checkpoints):
        raise DamagedError("There is no archive there: it has no segments.")
    if strays := sorted(name for name in unseen if not NAME.fullmatch(name)):
        raise DamagedError(f"The archive has files that are no part of it: {listed(strays)}.")
    trusted_size = Checkpoint.size_of(trust.checkpoint) if trust.checkpoint else 0
    sizes = {0, *(one.size for one in checkpoints)}
    tree, signers, roots, chain = Tree(), Signers(), {}, _Chain()
    erased = _Erased(archive)
    for entry in _entries(archive, starts, unseen):
        chain.check(entry)
        erased.note(entry)
        signers.note(entry.envelope, entry.record.content)
        tree.append(entry.record.envelope)
        if tree.size in sizes or tree.size == trusted_size:
            roots[tree.size] = tree.root()

    def check_checkpoint(name: str, size: int, note: bytes) -> None:
        if size > tree.size:
            raise DamagedError(f"Record {tree.size} is missing: {name} covers {size:,} records.")
        try:
            signed = Checkpoint.verified(note, signers.key_at(size))
        except DamagedError as error:
            raise DamagedError(f"{name}: {error}") from None
        if signed != Checkpoint(signers.origin, size, roots.get(size, b"")):
            raise DamagedError(
                f"{name} signs the root {signed.root.hex()} for {signed.size:,} records, but the first {size:,} here"
                f" have the root {roots.get(size, b'').hex()}."
            )

    for one in checkpoints:
        check_checkpoint(one.name, one.size, archive.get(one.name))
        if one.previous >= one.size or one.previous not in sizes:
            raise DamagedError(f"The checkpoint of {one.previous:,} records, which {one.name} follows, is missing.")
    if trust.checkpoint:
        check_checkpoint("The checkpoint that you gave", trusted_size, trust.checkpoint)

    signed_size = max((one.size for one in checkpoints), default=0)
    verified = Verified(tree.size, tree.root(), verifier_key(signers.origin, signers.key_at(signed_size)), chain.builds)
    for index, key in list(signers.keys.items())[1:]:
        before = verifier_key(signers.origin, signers.key_at(index))
        verified.notes.append(f"Record {index} replaced the key {before} with {verifier_key(signers.origin, key)}.")
    erased.report(verified, signed_size)
    verified.unused_chunks = unused = sorted(name for name in unseen if name.startswith("content/"))
    leftovers = [f"Records {signed_size} to {tree.size - 1} have no checkpoint."] if signed_size < tree.size else []
    leftovers += [f"No record uses {listed(unused, 3)}."] if unused else []
    if leftovers and not live:
        raise DamagedError(f"{leftovers[0]} If this is a project's own archive, run `knotary verify` in the project.")
    verified.notes += leftovers
    _check_signer(verified, signers.key_at(signed_size), trust)
    return verified


def _entries(archive: Archive, starts: list[int], unseen: set[str]) -> Iterator[Entry]:
    position, whole = 0, set[tuple[bytes, int, tuple[bytes, ...]]]()
    for first in starts:
        name = segment_name(first)
        if first != position:
            raise DamagedError(
                f"Record {position} is missing." if first > position else f"{name} overlaps the one before."
            )
        try:
            entries = archive.read_segment(first)
        except DamagedError as error:
            raise DamagedError(f"Record {first} or one after it in {name} is damaged: {error}") from None
        for entry in entries:
            entry.record.DiscardUnknownFields()
            claim = (entry.held.sha256, entry.held.size, tuple(entry.record.chunks))
            if claim not in whole:
                _check_content(archive, entry)
            if entry.record.chunks:
                whole.add(claim)
            unseen.difference_update(map(chunk_name, entry.record.chunks))
        if encode_batch(entries) != unseal(name, archive.get(name)):
            raise DamagedError(f"{name} holds bytes that belong to no record.")
        position += len(entries)
        yield from entries


def _check_content(archive: Archive, entry: Entry) -> None:
    envelope, record = entry.envelope, entry.record
    pieces = [(len(piece), hashlib.sha256(piece).digest()) for piece in archive.content(entry)]
    misnamed = record.chunks and (record.content or [sha256 for _, sha256 in pieces] != list(record.chunks))
    if misnamed or sum(size for size, _ in pieces) != entry.held.size:
        raise DamagedError(f"The content of record {envelope.index} is not what its envelope says.")


class _Chain:
    """The rules between records: one genesis, time that runs on, and one line of commits."""

    def __init__(self) -> None:
        self._time_micros, self._commit, self.builds = -1, 0, 0

    def check(self, entry: Entry) -> None:
        envelope = entry.envelope
        sound = (envelope.kind == RecordKind.RECORD_KIND_GENESIS) == (envelope.index == 0)
        sound &= self._time_micros < envelope.time.ToMicroseconds()
        self._time_micros = envelope.time.ToMicroseconds()
        if envelope.kind == RecordKind.RECORD_KIND_COMMIT:
            commit = Commit.FromString(entry.record.content)
            sound &= (commit.parent, commit.build) == (self._commit, self.builds + 1)
            self._commit, self.builds = envelope.index, commit.build
        if not sound:
            raise DamagedError(f"Record {envelope.index} does not follow from those before it.")


class _Erased:
    """The rule of erasures: content is replaced just where, and just as, a signed erasure says."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._erasures: list[tuple[Envelope, Erasure]] = []
        self._stand_ins: dict[int, StandIn] = {}
        self._kept_whole: set[int] = set()

    def note(self, entry: Entry) -> None:
        envelope = entry.envelope
        if entry.record.HasField("stand_in"):  # Copied, or it would keep its whole segment in memory.
            self._stand_ins[envelope.index] = StandIn.FromString(entry.record.stand_in.SerializeToString())
        if envelope.kind not in ERASABLE_KINDS:
            self._kept_whole.add(envelope.index)
        if envelope.kind == RecordKind.RECORD_KIND_ERASURE:
            try:
                self._erasures.append((envelope, Erasure.FromString(b"".join(self._archive.content(entry)))))
            except DecodeError:
                raise DamagedError(f"Record {envelope.index} is not the erasure that it says it is.") from None

    def report(self, verified: Verified, signed_size: int) -> None:
        erasures = Erasures({envelope.index: erasure for envelope, erasure in self._erasures})
        for record in sorted(self._stand_ins.keys() | erasures.replacements.keys()):
            held, due = self._stand_ins.get(record), erasures.stand_in_for(record)
            if due and (held is None or held.erasure < due.erasure):
                raise DamagedError(f"Record {record} still has content that record {due.erasure} erased.")
            if due is None or held != due or record in self._kept_whole or not record < due.erasure < signed_size:
                raise DamagedError(f"The content of record {record} was replaced, and no signed erasure records that.")
        for envelope, erasure in self._erasures:
            records = [one.record for one in erasure.replacements]
            verified.erasures.append((envelope, records))
            verified.notes.append(
                f"Record {envelope.index} is an erasure by {envelope.actor}. It replaced or removed the content of"
                f" {counted(len(records), 'record')}{': ' if records else ''}{listed(map(str, records))}."
            )


def _check_signer(verified: Verified, public_key: bytes, trust: Trust) -> None:
    if trust.public_key not in (None, public_key):
        raise DamagedError(
            " ".join([f"It is signed by {verified.signer}, not by the key that you gave.", *verified.notes])
        )


def verify_bundle(name: str, packed: bytes, trust: Trust) -> Verified:
    try:
        bundle = ProofBundle.FromString(unseal(name, packed))
        envelopes = [Envelope.FromString(record.envelope) for record in bundle.records]
    except (DecodeError, DamagedError):
        raise DamagedError(f"{name} is damaged, or is not a proof bundle.") from None
    if not 1 <= bundle.version <= FORMAT_VERSION:
        raise BadSetupError(f"{name} has format {bundle.version}, which this release of Knotary does not know.")
    signed = Checkpoint.verified(bundle.checkpoint.encode(), bundle.public_key)
    for envelope, record in zip(envelopes, bundle.records, strict=True):
        check_inclusion(envelope.index, signed.size, leaf_hash(record.envelope), record.hashes, signed.root)
    if trust.checkpoint and parts_of(trust.checkpoint)[0] != signed.text():
        raise DamagedError(
            f"The bundle is proved against another checkpoint than the one that you gave: one of {signed.size:,}"
            " records. Only the ledger or its archive can show that the two agree."
        )
    verified = Verified(signed.size, signed.root, verifier_key(signed.origin, bundle.public_key), records=envelopes)
    _check_signer(verified, bundle.public_key, trust)
    return verified
