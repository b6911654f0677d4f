"""The archive's files, in format 1. docs/ledger.md describes them."""

import hashlib
import struct
from collections.abc import Iterator

import zstandard

from knotary.errors import DamagedError
from knotary.ledger.records import Entry, open_batch
from knotary.store import Store

CHUNK_BYTES = 4 * 2**20
# A zstd skippable frame of 32 bytes, so that `zstd -d` opens the file and yet no byte of it goes unchecked.
_SEAL = struct.pack("<II", 0x184D2A50, 32)
_SEAL_BYTES = len(_SEAL) + 32
_SEGMENTS = "archive/segments"
_CHECKPOINTS = "archive/checkpoints"


class Archive:
    def __init__(self, store: Store) -> None:
        self._store = store

    def segment_starts(self) -> list[int]:
        return self._numbers(_SEGMENTS, ".zst")

    def read_segment(self, first: int) -> list[Entry]:
        name = _segment_name(first)
        entries = open_batch(self._unseal(name))
        if entries[0].envelope.index != first:
            raise DamagedError(f"{name} starts with record {entries[0].envelope.index}.")
        return entries

    def write_segment(self, first: int, body: bytes) -> None:
        name = _segment_name(first)
        if not self._store.create(name, seal(body)) and self._unseal(name) != body:
            raise DamagedError(f"{name} already holds other records: two ledgers are writing to this archive.")

    def write_chunk(self, chunk: bytes) -> bytes:
        sha256 = hashlib.sha256(chunk).digest()
        name = _chunk_name(sha256)
        try:
            _frame(name, self._store.get(name))
        except DamagedError:
            self._store.put(name, seal(chunk))
        return sha256

    def content(self, entry: Entry) -> Iterator[bytes]:
        """A record's content in pieces. The end is reached only if all of it matches the envelope."""
        if not entry.record.chunks:
            yield entry.record.content
            return
        whole = hashlib.sha256()
        for sha256 in entry.record.chunks:
            chunk = self._unseal(_chunk_name(sha256))
            whole.update(chunk)
            yield chunk
        if whole.digest() != entry.envelope.sha256:
            raise DamagedError(f"The content of record {entry.envelope.index} does not match its hash.")

    def checkpoint_sizes(self) -> list[int]:
        return self._numbers(_CHECKPOINTS, ".txt")

    def read_checkpoint(self, size: int) -> bytes:
        return self._store.get(_checkpoint_name(size))

    def write_checkpoint(self, size: int, note: bytes) -> None:
        self._store.create(_checkpoint_name(size), note)

    def _numbers(self, folder: str, suffix: str) -> list[int]:
        stems = (name.removeprefix(f"{folder}/").removesuffix(suffix) for name in self._store.names(folder))
        return [int(stem) for stem in stems if stem.isdecimal()]

    def _unseal(self, name: str) -> bytes:
        return unseal(name, self._store.get(name))


def unseal(name: str, sealed: bytes) -> bytes:
    try:
        return zstandard.decompress(_frame(name, sealed))
    except zstandard.ZstdError:
        raise DamagedError(f"{name} is not a zstd frame.") from None


def _frame(name: str, sealed: bytes) -> bytes:
    frame = sealed[:-_SEAL_BYTES]
    if sealed[-_SEAL_BYTES:] != _SEAL + hashlib.sha256(frame).digest():
        raise DamagedError(f"{name} does not match its seal.")
    return frame


def seal(content: bytes) -> bytes:
    frame = zstandard.compress(content, level=1)
    return frame + _SEAL + hashlib.sha256(frame).digest()


def _segment_name(first: int) -> str:
    return f"{_SEGMENTS}/{first:020}.zst"


def _checkpoint_name(size: int) -> str:
    return f"{_CHECKPOINTS}/{size:020}.txt"


def _chunk_name(sha256: bytes) -> str:
    return f"archive/content/{sha256[:1].hex()}/{sha256.hex()}.zst"
