"""Which format a file has, and the documents that it holds, each still as bytes."""

import gzip
import mmap
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import zstandard

from knotary.ledger.records import MAX_CONTENT_BYTES
from knotary_extraction.document import MAX_DOCUMENT_BYTES, UnreadableError
from knotary_extraction.formats.mailbox import Bytes, is_mailbox, split_mailbox

_EXTENSIONS = {
    "eml": ".eml",
    "mbox": ".mbox .mbx",
    "text": ".txt .text",
    "markdown": ".md .markdown",
    "html": ".html .htm .xhtml",
    "pdf": ".pdf",
    "docx": ".docx",
    "ics": ".ics",
}
_BY_EXTENSION = {extension: name for name, extensions in _EXTENSIONS.items() for extension in extensions.split()}
_PACKED = (".gz", ".zst", ".zip")
_PIECE_BYTES = 2**20


class Raw(NamedTuple):
    """One document to read. With no format, it is mail if it has the headers of one."""

    name: str
    format: str | None
    encoding: str
    content: bytes
    line: int = 1


def format_of(name: str) -> str | None:
    return _BY_EXTENSION.get(PurePosixPath(name).suffix.lower())


def mapped(file: IO[bytes]) -> Bytes:
    file.flush()
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.seek(0, 2) else b""


def documents_in(path: str, file: IO[bytes], chosen: str | None, encoding: str, scratch: Path | None) -> Iterator[Raw]:
    name = PurePosixPath(path).name
    if PurePosixPath(name).suffix.lower() in _PACKED:
        with tempfile.TemporaryFile(dir=scratch) as unpacked:
            name = _unpack(name, file, unpacked, chosen)
            content = mapped(unpacked)
    else:
        content = file.getvalue() if hasattr(file, "getvalue") else mapped(file)
    chosen = "eml" if chosen == "maildir" else chosen or format_of(name)
    if chosen == "mbox" or (chosen is None and is_mailbox(content)):
        yield from (Raw(name, "mbox", encoding, message, line) for line, message in split_mailbox(content))
    else:
        yield Raw(name, chosen, encoding, content[: MAX_DOCUMENT_BYTES + 1])


def _unpack(name: str, packed: IO[bytes], unpacked: IO[bytes], chosen: str | None) -> str:
    """Returns the name of the file inside."""
    inner, suffix = PurePosixPath(name).stem, PurePosixPath(name).suffix.lower()
    packed.seek(0)
    try:
        stream: IO[bytes] | gzip.GzipFile
        if suffix == ".zip":
            archive = zipfile.ZipFile(packed)
            members = [one for one in archive.infolist() if not one.is_dir() and "__MACOSX/" not in one.filename]
            if len(members) != 1:
                raise UnreadableError(f"it holds {len(members):,} files, not one. Unpack it")
            inner, stream = PurePosixPath(members[0].filename).name, archive.open(members[0])
        elif suffix == ".gz":
            stream = gzip.GzipFile(fileobj=packed, mode="rb")
        else:
            stream = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        head = stream.read(_PIECE_BYTES)
        limit = (
            MAX_CONTENT_BYTES
            if (chosen or format_of(inner)) in ("mbox", None) and is_mailbox(head)
            else MAX_DOCUMENT_BYTES
        )
        while head:
            if unpacked.write(head) and unpacked.tell() > limit:
                raise UnreadableError(f"unpacked, it is larger than {limit // 2**20:,} MiB")
            head = stream.read(_PIECE_BYTES)
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, zstandard.ZstdError, EOFError, RuntimeError, ValueError):
        raise UnreadableError("it cannot be unpacked: it is damaged, or it needs a password") from None
    return inner
