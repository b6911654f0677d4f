"""Takes a file out of gzip, zstd or zip."""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

import pyarrow as pa

from knotary.errors import listed
from knotary.ledger.records import MAX_CONTENT_BYTES
from knotary.model.formats import COMPRESSIONS
from knotary_staging.reading.files import File

MAX_EXPANSION = 250
ALWAYS_ALLOWED_BYTES = 256 * 2**20
# All that the zipfile module raises for a damaged, encrypted or unusual archive.
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, NotImplementedError, ValueError)
_PIECE_BYTES = 2**20


def unpacked(file: File, folder: Path) -> tuple[File, str]:
    """The file as it was before it was compressed, and its name then."""
    name = PurePosixPath(file.path)
    compression = COMPRESSIONS.get(name.suffix.lower())
    if compression is None:
        return file, file.path
    path = file.saved(folder / "packed")
    if compression != "zip":
        return replace(file, pieces=lambda: _stream(file, path, compression)), name.stem
    try:
        with zipfile.ZipFile(path) as archive:
            members = [one for one in archive.infolist() if not (one.is_dir() or _is_litter(one.filename))]
    except ZIP_FAULTS as error:
        raise _damaged(file, compression, error) from None
    if len(members) != 1:
        held = listed(one.filename for one in members) or "nothing"
        raise file.error(None, f"a zip must hold one file, but this holds {held}. Unpack it, and name its files.")
    check_expansion(file, path.stat().st_size, members[0].file_size)
    return replace(file, pieces=lambda: _member(file, path, members[0])), members[0].filename


def check_expansion(file: File, packed: int, size: int) -> None:
    if size > min(MAX_CONTENT_BYTES, max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed)):
        raise file.error(
            None,
            f"it unpacks to more than the limit of {MAX_EXPANSION} times its size, or {MAX_CONTENT_BYTES // 2**30} GiB."
            " If it is sound, store it uncompressed, or in parts.",
        )


def _is_litter(name: str) -> bool:
    """What macOS adds."""
    return name.startswith("__MACOSX/") or PurePosixPath(name).name == ".DS_Store"


def _stream(file: File, path: Path, compression: str) -> Iterator[bytes]:
    packed, size = path.stat().st_size, 0
    with pa.input_stream(str(path), compression=compression) as stream:
        try:
            while piece := stream.read(_PIECE_BYTES):
                size += len(piece)
                check_expansion(file, packed, size)
                yield piece
        except (OSError, pa.ArrowException) as error:
            raise _damaged(file, compression, error) from None


def _member(file: File, path: Path, member: zipfile.ZipInfo) -> Iterator[bytes]:
    try:
        with zipfile.ZipFile(path) as archive, archive.open(member.filename) as stream:
            while piece := stream.read(_PIECE_BYTES):
                yield piece
    except ZIP_FAULTS as error:
        raise _damaged(file, "zip", error) from None


def _damaged(file: File, compression: str, error: Exception) -> Exception:
    return file.error(None, f"it cannot be unpacked as {compression}: {error}. It may be cut short, or misnamed.")
