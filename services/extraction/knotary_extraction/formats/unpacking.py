"""Takes a document or a mailbox out of gzip, zstd or zip."""

import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO

from knotary.ledger.records import MAX_CONTENT_BYTES
from knotary_extraction.document import MAX_DOCUMENT_BYTES, UnreadableError

_MAX_EXPANSION = 250
_PIECE_BYTES = 2**20


def unpack(name: str, packed: IO[bytes], unpacked: IO[bytes]) -> str:
    """Returns the name of the file inside."""
    limit = min(MAX_CONTENT_BYTES, max(MAX_DOCUMENT_BYTES, _MAX_EXPANSION * packed.seek(0, 2)))
    packed.seek(0)
    inner, stream = _opened(PurePosixPath(name), packed)
    while piece := _piece(stream):
        if unpacked.tell() + len(piece) > limit:
            raise UnreadableError(f"unpacked, it is larger than {limit // 2**20:,} MiB. Store it uncompressed")
        unpacked.write(piece)
    return inner


def _opened(name: PurePosixPath, packed: IO[bytes]) -> tuple[str, IO[bytes]]:
    if name.suffix.lower() != ".zip":
        import pyarrow as pa  # Slow to import. Unlike zstandard's own reader, it notices a file that is cut short.

        return name.stem, pa.input_stream(packed, compression="gzip" if name.suffix.lower() == ".gz" else "zstd")
    try:
        archive = zipfile.ZipFile(packed)
        members = [one for one in archive.infolist() if not (one.is_dir() or one.filename.startswith("__MACOSX/"))]
        if len(members) != 1:
            raise UnreadableError(f"it holds {len(members):,} files, not one. Unpack it")
        return PurePosixPath(members[0].filename).name, archive.open(members[0])
    except (zipfile.BadZipFile, RuntimeError, ValueError, OSError):
        raise UnreadableError("it cannot be unpacked: it is damaged, or it needs a password") from None


def _piece(stream: IO[bytes]) -> bytes:
    try:
        return stream.read(_PIECE_BYTES)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError):
        raise UnreadableError("it cannot be unpacked: it is damaged or cut short") from None
