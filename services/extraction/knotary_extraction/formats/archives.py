"""Takes documents out of gzip, zstd and zip, within limits."""

import io
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from knotary.formats.unpacking import PackingError, check_expansion, members_of, unpacking
from knotary_extraction.document import UnreadableError

MAX_FILES = 100_000
MAX_DEPTH = 5
_PIECE_BYTES = 2**20
_IN_MEMORY_BYTES = 2**20


class Allowance:
    """What may come out of one file or mail in all, however its archives nest."""

    def __init__(self, packed_bytes: int) -> None:
        self._packed_bytes, self._size_bytes, self._files = packed_bytes, 0, 0

    def spend(self, size_bytes: int, files: int = 0) -> None:
        self._size_bytes += size_bytes
        self._files += files
        if self._files > MAX_FILES:
            raise PackingError(f"it unpacks to more than {MAX_FILES:,} files")
        check_expansion(self._packed_bytes, self._size_bytes)

    def counted(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            self.spend(len(piece))
            yield piece


def open_zip(name: str, file: IO[bytes], allowance: Allowance) -> tuple[zipfile.ZipFile, list[zipfile.ZipInfo]]:
    """A zip and its files. They count at the size that they state, since no more is ever read of one."""
    with unpacking(name):
        archive = zipfile.ZipFile(file)
    if not (members := members_of(archive)):
        raise PackingError("the zip holds no file")
    allowance.spend(sum(member.file_size for member in members), len(members))
    return archive, members


def member_pieces(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    check_method(member)
    with unpacking("a.zip"), archive.open(member) as stream:
        yield from iter(lambda: stream.read(_PIECE_BYTES), b"")


def check_method(member: zipfile.ZipInfo) -> None:
    # Python unpacks the others without a bound, and not all of them on every release.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableError("it is packed by an unusual method. Pack it again, with Deflate")


def saved(pieces: Iterable[bytes], scratch: Path | None) -> IO[bytes]:
    """A file that holds some pieces: in memory if they are few, else in scratch space. The caller closes it."""
    file: IO[bytes] = io.BytesIO()
    for piece in pieces:
        if isinstance(file, io.BytesIO) and file.tell() >= _IN_MEMORY_BYTES:
            held, file = file.getvalue(), tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
            file.write(held)
        file.write(piece)
    return file
