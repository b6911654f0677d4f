"""Brings a copy of the archive up to date from a running ledger, checks every byte of it, and mends it."""

import hashlib
import shutil
from bisect import bisect
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from knotary.errors import BadRequestError, DamagedError, UnavailableError
from knotary.ledger.archive import NAME, Archive, chunk_name, open_segment, segment_name, unseal
from knotary.ledger.checkpoints import parts_of
from knotary.ledger.client import LedgerClient
from knotary.ledger.erasures import Erasures
from knotary.ledger.pending import ArchiveCopy, is_draft
from knotary.ledger.verify import Trust, verify_archive


@dataclass
class Backup:
    """What a copy holds, and what was done to it."""

    records: int
    files_added: int = 0
    bytes_added: int = 0
    mended: list[str] = field(default_factory=list)
    # The records whose content an erasure has now replaced or removed in the copy too.
    erased: list[int] = field(default_factory=list)


def back_up(ledger: LedgerClient, folder: Path) -> Backup:
    """Adds what is new, up to a fresh checkpoint. It returns only if the whole copy then verifies."""
    erasures, backup = ledger.erasures(), Backup(ledger.checkpoint().size)
    names = ledger.archive_names(backup.records)
    with _writable(folder) as copy:
        _require_same_ledger(ledger, names, copy, folder)
        copy.settle()
        with copy.in_one_step() if erasures.latest else nullcontext():
            for name in names:
                _add(ledger, copy, name, backup)
            _apply(erasures, ledger, copy, backup)
            if ledger.erasures().latest != erasures.latest:
                raise UnavailableError("Something was forgotten while the archive was copied. Run this again.")
        try:
            verified = verify_archive(copy, Trust(), live=True)
        except DamagedError:
            ledger.repair()  # So that nothing is mended from a file that is damaged there too.
            for name in names:
                _mend(ledger, copy, name, backup)
            verified = verify_archive(copy, Trust(), live=True)
        for name in verified.unused_chunks if erasures.latest else ():
            copy.delete(name)
    return backup


def _apply(erasures: Erasures, ledger: LedgerClient, copy: Archive, backup: Backup) -> None:
    """Copies again each segment in which the copy has content that has been erased since."""
    starts = copy.segment_starts()
    for first in sorted({starts[bisect(starts, record) - 1] for record in erasures.replacements if starts}):
        with suppress(DamagedError):  # It is mended after this.
            if erased := [entry.envelope.index for entry in copy.read_segment(first) if erasures.is_outdated(entry)]:
                _copy(ledger, copy, segment_name(first), backup)
                backup.erased += erased


def _require_same_ledger(ledger: LedgerClient, names: list[str], copy: Archive, folder: Path) -> None:
    """Compares the copy's first and last sound segments with the ledger's, by their envelopes: those never change."""
    if strays := [name for name in copy.all_names() if not NAME.fullmatch(name)]:
        raise BadRequestError(f"{folder} holds {strays[0]}, so it is not an archive. Name a new or empty folder.")
    segments, theirs = copy.names("segments"), set(names)
    for order in (segments, reversed(segments)):
        for name in order:
            ours = None
            with suppress(DamagedError):
                ours = _leaves(name, copy.get(name))
            if name not in theirs or (ours and ours != _leaves(name, ledger.archive_file(name))):
                raise BadRequestError(
                    f"{folder} is the archive of another ledger, or of a fork of this one: see {name}."
                )
            if ours:
                break


def _leaves(name: str, segment: bytes) -> list[bytes]:
    return [entry.record.envelope for entry in open_segment(name, segment)]


def _add(ledger: LedgerClient, copy: Archive, name: str, backup: Backup) -> None:
    if not NAME.fullmatch(name):
        raise DamagedError(f"The ledger lists {name!r}, which is no part of an archive.")
    if not copy.has(name):
        _copy(ledger, copy, name, backup)


def _copy(ledger: LedgerClient, copy: Archive, name: str, backup: Backup) -> None:
    """Copies a file. A segment's chunks go first, so a copy that is cut short lacks none."""
    content = _fetched(ledger, name)
    for chunk in _chunks_of(name, content):
        _add(ledger, copy, chunk_name(chunk), backup)
    copy.put(name, content)
    backup.files_added += 1
    backup.bytes_added += len(content)


def _mend(ledger: LedgerClient, copy: Archive, name: str, backup: Backup) -> None:
    """Writes a segment or a checkpoint again if it is not the ledger's, and likewise each chunk that it names."""
    content = _fetched(ledger, name)
    if not _holds(copy, name, content):
        copy.put(name, content)
        backup.mended.append(name)
    for chunk in _chunks_of(name, content):
        if hashlib.sha256(_unsealed(copy, stored := chunk_name(chunk)) or b"").digest() != chunk:
            copy.put(stored, _fetched(ledger, stored))
            backup.mended.append(stored)


def _holds(copy: Archive, name: str, content: bytes) -> bool:
    if name.endswith(".zst"):
        return _unsealed(copy, name) == unseal(name, content)
    with suppress(DamagedError):  # A checkpoint in the copy may have gained the signatures of witnesses.
        (text, signatures), (our_text, ours) = parts_of(copy.get(name)), parts_of(content)
        return text == our_text and set(ours) <= set(signatures)
    return False


def _fetched(ledger: LedgerClient, name: str) -> bytes:
    content = ledger.archive_file(name)
    if name.endswith(".zst"):
        try:
            unseal(name, content)
        except DamagedError as error:
            raise DamagedError(f"In the ledger's own archive, {error} `knotary verify` mends what it can.") from None
    return content


def _chunks_of(name: str, content: bytes) -> list[bytes]:
    entries = open_segment(name, content) if name.startswith("segments/") else []
    return [chunk for entry in entries for chunk in entry.record.chunks]


def _unsealed(copy: Archive, name: str) -> bytes | None:
    with suppress(DamagedError):
        return unseal(name, copy.get(name))
    return None


@contextmanager
def _writable(folder: Path) -> Iterator[ArchiveCopy]:
    aside = folder / "tmp"  # Where the store writes before it renames. A copy that was cut short leaves it behind.
    if aside.is_dir() and all(map(is_draft, aside.iterdir())):
        shutil.rmtree(aside)
    ours = not aside.exists()
    try:
        yield ArchiveCopy(folder)
    finally:
        if ours:
            shutil.rmtree(aside, ignore_errors=True)
