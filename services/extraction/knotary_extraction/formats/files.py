"""Which format a file has, and the documents that it holds, each still as bytes."""

import io
import mmap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from knotary.formats.mail_start import START_BYTES, starts_as_mail
from knotary.formats.unpacking import PackingError, compression_of, pieces_inside
from knotary.model.formats import DOCUMENT_EXTENSIONS
from knotary_extraction.document import MAX_DOCUMENT_BYTES, UnreadableError
from knotary_extraction.formats.archives import MAX_DEPTH, Allowance, member_pieces, open_zip, saved
from knotary_extraction.formats.mailbox import Bytes, is_mailbox, split_mailbox

_EXTENSIONS = {
    **DOCUMENT_EXTENSIONS,
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "xlsx"),
}
_SIGNATURES = {b"{\\rtf": "rtf", b"%PDF-": "pdf"}


class Raw(NamedTuple):
    """One document to read. With no format, it is mail if it has the headers of one."""

    name: str
    format: str | None
    encoding: str
    content: bytes
    line: int = 1
    # Its path inside a zip.
    member: str = ""
    # Why it could not be unpacked. Its content then serves only to tell it from others.
    problem: str = ""


def format_of(name: str, content: Bytes) -> str | None:
    """A file's format, by its extension and its first bytes. Many a .txt is really mail, and a .doc RTF or DOCX."""
    extension = PurePosixPath(name).suffix.lower()
    named = _EXTENSIONS.get(extension)
    if named in (None, "text") and starts_as_mail(content[:START_BYTES]):
        return "mbox" if is_mailbox(content) else "eml"
    if extension == ".doc" and content[:2] == b"PK":
        return "docx"
    return named or _SIGNATURES.get(content[:5])


def documents_in(
    path: str,
    file: IO[bytes],
    chosen: str | None,
    encoding: str,
    scratch: Path | None,
    allowance: Allowance | None = None,
) -> Iterator[Raw]:
    chosen = "eml" if chosen == "maildir" else chosen
    unpacker = _Unpacker(chosen, encoding, scratch, allowance or Allowance(file.seek(0, 2)))
    return unpacker.documents(PurePosixPath(path).name, "", file, depth=0)


def _mapped(file: IO[bytes]) -> Bytes:
    if isinstance(file, io.BytesIO):
        return file.getvalue()
    file.flush()
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.seek(0, 2) else b""


@dataclass
class _Unpacker:
    chosen: str | None
    encoding: str
    scratch: Path | None
    allowance: Allowance

    def documents(self, name: str, member: str, file: IO[bytes], depth: int) -> Iterator[Raw]:
        content = _mapped(file)
        if not compression_of(name):
            yield from self._unpacked(name, member, content)
            return
        try:
            if depth >= MAX_DEPTH:
                raise PackingError(f"its archives nest more than {MAX_DEPTH} deep")
            if compression_of(name) == "zip":
                yield from self._members(name, member, file, depth)
            else:
                pieces = self.allowance.counted(pieces_inside(name, file))
                yield from self._inner(PurePosixPath(name).stem, member, pieces, depth)
        except PackingError as problem:
            yield Raw(name, None, self.encoding, content[:MAX_DOCUMENT_BYTES], member=member, problem=str(problem))

    def _members(self, name: str, outer: str, file: IO[bytes], depth: int) -> Iterator[Raw]:
        archive, members = open_zip(name, file, self.allowance)
        for member in members:
            path = member.filename.replace("\\", "/")
            inner, path = PurePosixPath(path).name, f"{outer}/{path}" if outer else path
            try:
                yield from self._inner(inner, path, member_pieces(archive, member), depth)
            except (PackingError, UnreadableError) as problem:
                stand_in = f"{path} {member.CRC} {member.file_size}".encode(errors="replace")
                yield Raw(inner, None, self.encoding, stand_in, member=path, problem=str(problem))

    def _inner(self, name: str, member: str, pieces: Iterable[bytes], depth: int) -> Iterator[Raw]:
        with saved(pieces, self.scratch) as file:
            yield from self.documents(name, member, file, depth + 1)

    def _unpacked(self, name: str, member: str, content: Bytes) -> Iterator[Raw]:
        chosen = self.chosen or format_of(name, content)
        if chosen == "mbox" or (chosen is None and is_mailbox(content)):
            for line, message in split_mailbox(content):
                yield Raw(name, "mbox", self.encoding, message, line, member)
        else:
            yield Raw(name, chosen, self.encoding, content[: MAX_DOCUMENT_BYTES + 1], member=member)
