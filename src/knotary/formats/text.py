"""A text file as UTF-8. Every line keeps its number."""

import io
import mmap
from collections.abc import Iterable
from pathlib import Path
from typing import IO, TYPE_CHECKING

import webencodings

from knotary.formats.file import File

if TYPE_CHECKING:
    from knotary.model.sources import Source

_SCAN_BYTES = 2**24


class Text:
    """A file's decoded content. It is kept at a path in scratch space or, without one, in memory."""

    def __init__(self, path: Path | None, file: File, source: "Source") -> None:
        self.path, self._held = path, b""
        if path is None and source.encoding == "utf-8" and (content := b"".join(file.pieces())).isascii():
            self._held = content  # The quick way, for a producer of many small batches.
        else:
            self._decode(file, source.encoding)
        if (at := (view := self.view()).find(b"\0")) >= 0:
            raise file.error(
                line_at(view, at),
                "it holds a NUL byte, so it is damaged or is not text."
                f" If it is UTF-16, set {file.option('encoding')}.",
            )

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path else len(self._held)

    def view(self) -> bytes | mmap.mmap:
        """Its bytes, without a copy. A file is mapped anew each time, so that its pages are let go after each use."""
        if not (self.path and self.size):  # An empty file cannot be mapped.
            return self._held
        with self.path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def open(self, newline: str | None = None) -> IO[str]:
        if self.path:
            return self.path.open(encoding="utf-8", newline=newline)
        return io.StringIO(self._held.decode(), newline=newline)

    def replace(self, pieces: Iterable[bytes | memoryview]) -> None:
        """Makes some pieces its content. They may be parts of a view of what it held."""
        if self.path is None:
            self._held = b"".join(pieces)
            return
        self.path.unlink(missing_ok=True)  # A view keeps the old file, which writing over it would cut short.
        with self.path.open("wb") as out:
            out.writelines(pieces)

    def _decode(self, file: File, encoding: str) -> None:
        failures = []

        def pieces() -> Iterable[bytes]:
            try:
                yield from map(str.encode, webencodings.iter_decode(file.pieces(), encoding, errors="strict")[0])
            except UnicodeDecodeError as error:
                failures.append(error)
                yield error.object[: error.start]  # So that the lines before the fault can be counted.

        self.replace(pieces())
        for failure in failures:
            raise file.error(
                line_at(self.view(), self.size),
                f"the byte 0x{failure.object[failure.start]:02X} is not {failure.encoding} text."
                f" Set {file.option('encoding')}: Excel on Windows writes windows-1252.",
            )


def line_at(text: bytes | mmap.mmap, end: int) -> int:
    """The number of the line that a byte is on."""
    line = 1
    for start in range(0, end, _SCAN_BYTES):
        stop = min(start + _SCAN_BYTES, end)
        piece = text[start:stop]
        line += piece.count(b"\n") + piece.count(b"\r") - text[start : stop + 1].count(b"\r\n")
    return line
