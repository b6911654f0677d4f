"""Reads a damaged chunk from its source file, and has the ledger write it to the archive again.

A chunk of a large file is not in the stream. Its second copy is the file itself, while that part is unchanged.
"""

import hashlib
from contextlib import suppress

from knotary.errors import DamagedError
from knotary.ledger.archive import CHUNK_BYTES, Archive
from knotary.ledger.client import LedgerClient
from knotary.ledger.records import Entry
from knotary.settings import Settings
from knotary.storage.store import Store


class MendingArchive(Archive):
    def __init__(self, store: Store, settings: Settings, ledger: LedgerClient) -> None:
        super().__init__(store)
        self._settings, self._ledger = settings, ledger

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
                with path.open("rb") as file:
                    file.seek(number * CHUNK_BYTES)
                    return file.read(min(CHUNK_BYTES, entry.envelope.size - number * CHUNK_BYTES))
        return b""
