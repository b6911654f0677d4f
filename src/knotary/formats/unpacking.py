"""Takes a file out of gzip, zstd or zip."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO

from knotary.errors import listed
from knotary.ledger.records import MAX_CONTENT_BYTES
from knotary.model.formats import COMPRESSIONS

MAX_EXPANSION = 250
ALWAYS_ALLOWED_BYTES = 256 * 2**20
# All that Arrow and the zipfile module raise for a damaged, encrypted or unusual file.
_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_PIECE_BYTES = 2**20


class PackingError(Exception):
    """A file that cannot be unpacked. Its message follows the file's name, and has no full stop at its end."""


def compression_of(path: str) -> str | None:
    return COMPRESSIONS.get(PurePosixPath(path).suffix.lower())


def name_inside(path: str, packed: IO[bytes]) -> str:
    if compression_of(path) != "zip":
        return PurePosixPath(path).stem
    with unpacking(path), zipfile.ZipFile(packed) as archive:
        return PurePosixPath(_only_member(archive).filename).name


def pieces_inside(path: str, packed: IO[bytes]) -> Iterator[bytes]:
    packed_bytes, size_bytes = packed.seek(0, 2), 0
    packed.seek(0)
    with unpacking(path):
        if compression_of(path) == "zip":
            archive = zipfile.ZipFile(packed)
            check_expansion(packed_bytes, (member := _only_member(archive)).file_size)
            stream = archive.open(member)
        else:
            import pyarrow as pa  # Slow to import. Unlike zstandard's own reader, it notices a file that is cut short.

            stream = pa.input_stream(packed, compression=compression_of(path))
        with stream:
            while piece := stream.read(_PIECE_BYTES):
                check_expansion(packed_bytes, size_bytes := size_bytes + len(piece))
                yield piece


def check_expansion(packed_bytes: int, size_bytes: int) -> None:
    if size_bytes > min(MAX_CONTENT_BYTES, max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed_bytes)):
        raise PackingError(
            f"it unpacks to more than the limit of {MAX_EXPANSION} times its size, or {MAX_CONTENT_BYTES // 2**30} GiB."
            " If it is sound, store it uncompressed, or in parts"
        )


def members_of(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [one for one in archive.infolist() if not (one.is_dir() or _is_litter(one.filename))]


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = members_of(archive)
    if len(members) != 1:
        held = listed(one.filename for one in members) or "nothing"
        raise PackingError(f"a zip must hold one file, but this holds {held}. Unpack it, and name its files")
    return members[0]


def _is_litter(name: str) -> bool:
    """Whether a member of a zip is one that macOS adds."""
    return name.startswith("__MACOSX/") or PurePosixPath(name).name == ".DS_Store"


@contextmanager
def unpacking(path: str) -> Iterator[None]:
    try:
        yield
    except _FAULTS:
        # The library's own words stay out: a reject's reason is state, which must replay alike on any release.
        raise PackingError(
            f"it cannot be unpacked as {compression_of(path)}. It may be cut short, misnamed, or need a password"
        ) from None
