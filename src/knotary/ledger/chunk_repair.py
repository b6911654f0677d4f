"""Reads a damaged chunk from its source file, and has the ledger write it to the archive again.

A chunk of a large file is not in the stream. Its second copy is the file itself, while that part is unchanged.
"""

import hashlib
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from knotary.errors import DamagedError
from knotary.ledger.archive import Archive
from knotary.ledger.chunking import cut
from knotary.ledger.client import LedgerClient
from knotary.ledger.records import Entry
from knotary.settings import Settings
from knotary.storage.store import Store

# Format 1 cut content at multiples of this.
_PIECE_BYTES = 4 * 2**20


class MendingArchive(Archive):
    def __init__(self, store: Store, settings: Settings, ledger: LedgerClient) -> None:
        super().__init__(store)
        self._settings, self._ledger = settings, ledger
        # By record: the offset and the length of each chunk that its file has now. Each file is gone through once.
        self._places: dict[int, dict[bytes, tuple[int, int]]] = {}
        self._finding = threading.Lock()

    def read_chunk(self, entry: Entry, number: int) -> bytes:
        try:
            return super().read_chunk(entry, number)
        except DamagedError:
            chunk = self._from_file(entry, number)
            if hashlib.sha256(chunk).digest() != entry.record.chunks[number]:
                raise
        self._ledger.mend_chunk(entry.envelope.index, chunk)
        return chunk

    def _from_file(self, entry: Entry, number: int) -> bytes:
        with suppress(OSError, ValueError, RuntimeError):
            path = (self._settings.project / entry.envelope.path).resolve()
            if path.is_file() and any(path.is_relative_to(root) for root in self._settings.roots):
                with self._finding:
                    if entry.envelope.index not in self._places:
                        self._places[entry.envelope.index] = _places_in(path, entry)
                offset, length = self._places[entry.envelope.index].get(entry.record.chunks[number], (0, 0))
                with path.open("rb") as file:
                    file.seek(offset)
                    return file.read(length)
        return b""


def _places_in(path: Path, entry: Entry) -> dict[bytes, tuple[int, int]]:
    """Cuts a file as a record's content was cut. It stops at that size, since the file may have grown."""
    places, offset, size = {}, 0, entry.envelope.size
    evenly = entry.envelope.version == 1 and not entry.record.HasField("stand_in")
    with path.open("rb") as file:
        pieces = (file.read(min(_PIECE_BYTES, size - start)) for start in range(0, size, _PIECE_BYTES))
        chunks: Iterable[bytes | memoryview] = pieces if evenly else cut(pieces)
        for chunk in chunks:
            places[hashlib.sha256(chunk).digest()] = offset, len(chunk)
            offset += len(chunk)
    return places
