"""The archive's files. docs/archive.md describes them."""

import hashlib
import re
import struct
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import zstandard

from knotary.errors import DamagedError
from knotary.ledger.records import Entry, open_batch
from knotary.storage.store import Store

# How many are read or written at once. More than there may be cores, since each also waits for a disk or a bucket.
CHUNKS_AT_ONCE = 8
NAME = re.compile(
    r"segments/[0-9]{20}\.zst|content/(?P<fan>[0-9a-f]{2})/(?P=fan)[0-9a-f]{62}\.zst|checkpoints/[0-9]{20}-[0-9]{20}\.txt"
)
# A zstd skippable frame of 32 bytes, so that `zstd -d` opens the file and yet no byte of it goes unchecked.
_SEAL = struct.pack("<II", 0x184D2A50, 32)
_SEAL_BYTES = len(_SEAL) + 32
_MAX_UNSEALED_BYTES = 256 * 2**20
# With a smaller table of matches than level 1 has, it takes two thirds of the time. Tables come out as small,
# and prose a tenth larger.
_COMPRESSION = zstandard.ZstdCompressionParameters.from_level(1, hash_log=12)


class CheckpointFile(NamedTuple):
    size: int
    # Naming the one before makes the loss of any of them show.
    previous: int

    @property
    def name(self) -> str:
        return f"checkpoints/{self.size:020}-{self.previous:020}.txt"


class Archive:
    def __init__(self, store: Store, folder: str = "archive") -> None:
        self._store, self._folder = store, folder

    def has(self, name: str) -> bool:
        return self._store.has(f"{self._folder}/{name}")

    def get(self, name: str) -> bytes:
        try:
            return self._store.get(f"{self._folder}/{name}")
        except DamagedError:
            raise DamagedError(f"{name} is missing from the archive.") from None

    def put(self, name: str, content: bytes) -> None:
        """Writes a file whether or not it is there: for a copy, or to mend it."""
        self._store.put(f"{self._folder}/{name}", content)

    def delete(self, name: str) -> None:
        self._store.delete(f"{self._folder}/{name}")

    def all_names(self) -> list[str]:
        return self._store.all_names(self._folder)

    def names(self, part: str, least: int = 0) -> list[str]:
        """The names in one part of the archive. With `least`, only those whose first number is that or more."""
        folder = f"{self._folder}/{part}"
        stored = self._store.names(folder, after=f"{folder}/{least:020}" if least else "")
        return [name for one in stored if NAME.fullmatch(name := one.removeprefix(f"{self._folder}/"))]

    def segment_starts(self, least: int = 0) -> list[int]:
        return [numbers_in(name)[0] for name in self.names("segments", least)]

    def read_segment(self, first: int) -> list[Entry]:
        name = segment_name(first)
        return open_segment(name, self.get(name))

    def write_segment(self, first: int, body: bytes) -> None:
        """Writes a segment. One that is already there is written over only if it is damaged."""
        name = segment_name(first)
        if self._store.create(f"{self._folder}/{name}", seal(body)):
            return
        try:
            existing = unseal(name, self.get(name))
        except DamagedError:
            self.put(name, seal(body))
            return
        if existing != body:
            raise DamagedError(f"{name} already holds other records: two ledgers are writing to this archive.")

    def replace_segment(self, first: int, body: bytes) -> None:
        """Writes a segment over the one that is there: to mend it, or to put stand-ins in it."""
        self.put(segment_name(first), seal(body))

    def write_chunk(self, chunk: bytes | memoryview) -> bytes:
        sha256 = hashlib.sha256(chunk).digest()
        name = chunk_name(sha256)
        with suppress(DamagedError):
            _frame(name, self.get(name))
            return sha256
        self.put(name, seal(chunk))
        return sha256

    def read_chunk(self, entry: Entry, number: int) -> bytes:
        name = chunk_name(entry.record.chunks[number])
        try:
            return unseal(name, self.get(name))
        except DamagedError as error:
            raise DamagedError(f"Record {entry.envelope.index} ({entry.envelope.path}) is damaged: {error}") from None

    def content(self, entry: Entry) -> Iterator[bytes]:
        """A record's content in pieces. The end is reached only if all of it matches the envelope."""
        if not entry.record.chunks:
            yield entry.record.content
            return
        whole = hashlib.sha256()
        for chunk in self._chunks(entry):
            whole.update(chunk)
            yield chunk
        if whole.digest() != entry.held.sha256:
            raise DamagedError(f"The content of record {entry.envelope.index} does not match its hash.")

    def _chunks(self, entry: Entry) -> Iterator[bytes]:
        yield self.read_chunk(entry, 0)  # Many callers look only at the start.
        ahead = deque[Future[bytes]]()
        with ThreadPoolExecutor(CHUNKS_AT_ONCE) as threads:
            for number in range(1, len(entry.record.chunks)):
                ahead.append(threads.submit(self.read_chunk, entry, number))
                if len(ahead) == CHUNKS_AT_ONCE:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

    def checkpoints(self, least: int = 0) -> list[CheckpointFile]:
        return [CheckpointFile(*numbers_in(name)) for name in self.names("checkpoints", least)]


def open_segment(name: str, sealed: bytes) -> list[Entry]:
    entries = open_batch(unseal(name, sealed))
    if entries[0].envelope.index != numbers_in(name)[0]:
        raise DamagedError(f"{name} starts with record {entries[0].envelope.index}.")
    return entries


def seal(content: bytes | memoryview) -> bytes:
    frame = zstandard.ZstdCompressor(compression_params=_COMPRESSION).compress(content)
    return frame + _SEAL + hashlib.sha256(frame).digest()


def unseal(name: str, sealed: bytes) -> bytes:
    frame = _frame(name, sealed)
    with suppress(zstandard.ZstdError):
        if 0 <= zstandard.frame_content_size(frame) <= _MAX_UNSEALED_BYTES:
            return zstandard.ZstdDecompressor().decompress(frame, allow_extra_data=False)
    raise DamagedError(f"{name} is not one zstd frame.")


def _frame(name: str, sealed: bytes) -> bytes:
    frame = sealed[:-_SEAL_BYTES]
    if sealed[-_SEAL_BYTES:] != _SEAL + hashlib.sha256(frame).digest():
        raise DamagedError(f"{name} does not match its seal.")
    return frame


def numbers_in(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"[0-9]{20}", name)]


def segment_name(first: int) -> str:
    return f"segments/{first:020}.zst"


def chunk_name(sha256: bytes) -> str:
    return f"content/{sha256[:1].hex()}/{sha256.hex()}.zst"
