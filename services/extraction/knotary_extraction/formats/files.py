"""Which format a file has, and the documents that it holds, each still as bytes."""

import mmap
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from knotary.formats.unpacking import PackingError, compression_of, name_inside, pieces_inside
from knotary.model.formats import DOCUMENT_EXTENSIONS
from knotary_extraction.document import MAX_DOCUMENT_BYTES, UnreadableError
from knotary_extraction.formats.mailbox import Bytes, is_mailbox, split_mailbox


class Raw(NamedTuple):
    """One document to read. With no format, it is mail if it has the headers of one."""

    name: str
    format: str | None
    encoding: str
    content: bytes
    line: int = 1


def format_of(name: str) -> str | None:
    return DOCUMENT_EXTENSIONS.get(PurePosixPath(name).suffix.lower())


def mapped(file: IO[bytes]) -> Bytes:
    file.flush()
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.seek(0, 2) else b""


def documents_in(path: str, file: IO[bytes], chosen: str | None, encoding: str, scratch: Path | None) -> Iterator[Raw]:
    name = PurePosixPath(path).name
    if compression_of(path):
        with tempfile.TemporaryFile(dir=scratch) as unpacked:
            try:
                name = name_inside(path, file)
                unpacked.writelines(pieces_inside(path, file))
            except PackingError as problem:
                raise UnreadableError(str(problem)) from None
            content = mapped(unpacked)
    else:
        content = file.getvalue() if hasattr(file, "getvalue") else mapped(file)
    chosen = "eml" if chosen == "maildir" else chosen or format_of(name)
    if chosen == "mbox" or (chosen is None and is_mailbox(content)):
        yield from (Raw(name, "mbox", encoding, message, line) for line, message in split_mailbox(content))
    else:
        yield Raw(name, chosen, encoding, content[: MAX_DOCUMENT_BYTES + 1])
