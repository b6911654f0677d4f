"""A CSV file as UTF-8 whose quoting is known to be sound. Every line keeps its number."""

import mmap
import re
from collections.abc import Iterator
from pathlib import Path

import webencodings

from knotary.model.sources import Source
from knotary_staging.reading.files import File

LINE_BREAK = r"\r\n|\r|\n"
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
            _line_at(path.read_bytes(), path.stat().st_size),
            f"the byte 0x{failure.object[failure.start]:02X} is not {failure.encoding} text."
            f" Set {file.option('encoding')}: Excel on Windows writes windows-1252.",
        )
    for text in _mapped(path):
        if (at := text.find(b"\0")) >= 0:
            raise file.error(
                _line_at(text, at),
                "it holds a NUL byte, so it is damaged or is not text."
                f" If it is UTF-16, set {file.option('encoding')}.",
            )


def tidy_quotes(path: Path, start: int, delimiter: str, file: File, source: Source) -> None:
    """From the byte `start` on, blanks comments and drops spaces before quotes; then refuses broken quoting.

    Arrow's reader would take the rest of the file for the value of a quote that is never closed.
    """
    mark, ends = re.escape(source.quote.encode()), re.escape(delimiter.encode()) + rb"\r\n"
    cell_start = rb"(?<![^%b])" % ends
    quoted = rb"%b(?:[^%b]++|%b%b)*+%b(?= *+(?:[%b]|\Z))" % (mark, mark, mark, mark, mark, ends) if mark else b"(?!)"
    padding = b"" if delimiter == " " else b" *+"
    comment = rb"(?<![^\r\n])%b[^\r\n]*+" % re.escape(source.comment.encode()) if source.comment else b"(?!)"

    tidied = None
    for text in _mapped(path):
        if source.comment or (mark and padding and text.find(b" " + source.quote.encode(), start) >= 0):
            tidied = text[:start] + re.sub(
                rb"%b|%b%b(%b)" % (comment, cell_start, padding, quoted), rb"\1", text[start:]
            )
    if tidied is not None:
        path.write_bytes(tidied)
    for text in _mapped(path):
        if mark and text.find(source.quote.encode(), start) >= 0:
            sound = re.compile(rb"(?:[^%b]++|%b%b|(?<=[^%b])%b)*+" % (mark, cell_start, quoted, ends, mark))
            if (match := sound.match(text, start)) and (end := match.end()) < len(text):
                raise file.error(
                    _line_at(text, end),
                    f"a value opens with {source.quote} but does not close with it. Double each {source.quote} inside"
                    f""" a quoted value; if the file uses no quoting, set {file.option('quote: ""')}.""",
                )


def _mapped(path: Path) -> Iterator[mmap.mmap]:
    """The file's bytes once, unless it is empty, which cannot be mapped."""
    if path.stat().st_size:
        with path.open("rb") as file:
            yield mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _line_at(text: bytes | mmap.mmap, end: int) -> int:
    line = 1
    for start in range(0, end, _SCAN_BYTES):
        stop = min(start + _SCAN_BYTES, end)
        piece = text[start:stop]
        line += piece.count(b"\n") + piece.count(b"\r") - text[start : stop + 1].count(b"\r\n")
    return line
