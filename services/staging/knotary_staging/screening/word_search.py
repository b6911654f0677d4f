"""Searches content for a subject's words. It shares no reader with the screen, so it also checks that."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq
import webencodings

from knotary.formats.unpacking import PackingError, check_expansion
from knotary.screening.subject_words import SubjectWords

_PIECE_BYTES = 4 * 2**20
# No word is longer, so none is missed where two pieces meet.
_OVERLAP_CHARACTERS = 1000
_MAX_DEPTH = 3
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_FAULTS = (PackingError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, pa.ArrowException)


def search(words: SubjectWords, path: Path, encoding: str, depth: int = 0) -> dict[str, int]:
    """For each kind of word that a file has, a line that has one; 0 where lines are not known.

    Packed files, workbooks and Parquet are opened, as far as they are whole.
    """
    with path.open("rb") as file:
        start = file.read(4)
    found: dict[str, int] = {}
    compression = next((name for magic, name in _COMPRESSIONS.items() if start.startswith(magic)), None)
    with suppress(*_FAULTS):
        if start == b"PAR1":
            for batch in pq.ParquetFile(path).iter_batches():
                found |= dict.fromkeys(words.found_in("\n".join(map(_as_text, batch.columns))), 0)
        elif depth < _MAX_DEPTH and (compression or start == b"PK\3\4"):
            for inner in _unpacked(path, compression):
                lines = search(words, inner, encoding, depth + 1)
                found = (lines if compression else dict.fromkeys(lines, 0)) | found
        else:
            found = _in_text(words, path, encoding)
    return found


def _in_text(words: SubjectWords, path: Path, encoding: str) -> dict[str, int]:
    found, line, tail = dict[str, int](), 1, ""
    with path.open("rb") as file:
        pieces = iter(partial(file.read, _PIECE_BYTES), b"")
        for piece in webencodings.iter_decode(pieces, encoding, errors="replace")[0]:
            text = tail + piece
            found = {kind: line + breaks for kind, breaks in words.found_in(text).items()} | found
            tail = text[-_OVERLAP_CHARACTERS:]
            line += text.count("\n") - tail.count("\n")
    return found


def _as_text(column: pa.Array) -> str:
    return "\n".join(map(str, column.unique().to_pylist() if column.type.num_fields == 0 else column.to_pylist()))


def _unpacked(path: Path, compression: str | None) -> Iterator[Path]:
    """Each file that a packed one holds, in turn at one path."""
    inner, size = path.with_name(f"{path.name}.inner"), 0
    for stream in [pa.input_stream(str(path), compression=compression)] if compression else _members(path):
        with stream, inner.open("wb") as out, suppress(EOFError, OSError, zlib.error, zipfile.BadZipFile):
            while piece := stream.read(2**16):
                check_expansion(path.stat().st_size, size := size + out.write(piece))
        yield inner


def _members(path: Path) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive:
        yield from map(archive.open, archive.infolist())
