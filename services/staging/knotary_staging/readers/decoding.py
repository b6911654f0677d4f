"""A text file as UTF-8. Every line keeps its number."""

import mmap
from collections.abc import Iterator
from pathlib import Path

import webencodings

from knotary.model.sources import Source
from knotary_staging.readers.files import File

_SCAN_BYTES = 2**24


def decode_to(path: Path, file: File, source: Source) -> None:
    with path.open("wb") as out:
        try:
            for text in webencodings.iter_decode(file.pieces(), source.encoding, errors="strict")[0]:
                out.write(text.encode())
            failure = None
        except UnicodeDecodeError as error:
            out.write(error.object[: error.start])
            failure = error
    if failure:
        raise file.error(
            line_at(next(mapped(path), b""), path.stat().st_size),
            f"the byte 0x{failure.object[failure.start]:02X} is not {failure.encoding} text."
            f" Set {file.option('encoding')}: Excel on Windows writes windows-1252.",
        )
    for text in mapped(path):
        if (at := text.find(b"\0")) >= 0:
            raise file.error(
                line_at(text, at),
                "it holds a NUL byte, so it is damaged or is not text."
                f" If it is UTF-16, set {file.option('encoding')}.",
            )


def mapped(path: Path) -> Iterator[mmap.mmap]:
    """The file's bytes once, unless it is empty, which cannot be mapped."""
    if path.stat().st_size:
        with path.open("rb") as file:
            yield mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def line_at(text: bytes | mmap.mmap, end: int) -> int:
    line = 1
    for start in range(0, end, _SCAN_BYTES):
        stop = min(start + _SCAN_BYTES, end)
        piece = text[start:stop]
        line += piece.count(b"\n") + piece.count(b"\r") - text[start : stop + 1].count(b"\r\n")
    return line
