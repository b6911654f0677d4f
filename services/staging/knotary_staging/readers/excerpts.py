"""Cuts two versions of a CSV file down to the rows in which they differ, and enough others to read those rightly."""

import codecs
import hashlib
import mmap
import tempfile
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from knotary.formats.csv_cells import open_csv
from knotary.formats.csv_changes import RowEnds, SharedRows, Version, line_starts
from knotary.formats.csv_text import find_layout, first_lines
from knotary.formats.file import File
from knotary.formats.layout import BadRow, Block, Opened, Wanted
from knotary.formats.text import Text
from knotary.model.sources import Source
from knotary_staging.readers.formats import with_format

# So many rows, evenly spread, are read again to show how the file writes its numbers and dates.
SAMPLE_ROWS = 256
# The end is always read, since it may be a row of totals.
LAST_BYTES = 2**12
_PIECE_BYTES = 2**22


@dataclass(frozen=True)
class Excerpt:
    """Some whole rows of a file, from its first lines to its last."""

    path: Path
    # By its number here: each line's number in the file.
    lines: pa.Array
    # From this line on, it has all of the file.
    whole_from: int

    def open(self, folder: Path, file: File, source: Source, wanted: Wanted) -> Opened:
        """Opens it in place of the file."""
        layout, read = open_csv(folder / "file", replace(file, pieces=self._pieces), source, wanted)

        def renumbered(positions: Collection[int]) -> Iterator[Block | BadRow]:
            for part in read(positions):
                if isinstance(part, Block):
                    yield part._replace(lines=self.lines.take(part.lines))
                else:
                    yield part._replace(line=self.lines[part.line].as_py())

        return Opened(layout, renumbered)

    def _pieces(self) -> Iterator[bytes]:
        yield codecs.BOM_UTF8  # It overrules the source's `encoding`.
        with self.path.open("rb") as text:
            yield from iter(partial(text.read, _PIECE_BYTES), b"")


class Excerpts(NamedTuple):
    """Each version is its excerpt and the same other rows."""

    earlier: Excerpt
    later: Excerpt
    # Where those other rows are: the `first` and `last` line of each stretch in the earlier version, and the `shift`.
    stretches: pa.Table


def excerpts_of(
    folder: Path, earlier: File, later: File, source: Source, wanted: Wanted, lines: Sequence[int], start_sha256: bytes
) -> Excerpts | None:
    """The excerpts, unless the versions are too unlike. The first has some `lines` whether they changed or not.

    If the file seems only to have grown, `start_sha256` is the earlier version's hash, and that need not be unpacked.
    """
    opened = partial(_opened, folder, source=source, wanted=wanted)
    if start_sha256 and source.encoding == "utf-8":
        second_opened = opened(later)
        first_opened = second_opened and (_start_of(second_opened, earlier.size, start_sha256) or opened(earlier))
    else:
        with ThreadPoolExecutor(2) as threads:  # Most of this is unpacking and hashing, which threads can share.
            first_opened, second_opened = threads.map(opened, (earlier, later))
    if not (first_opened and second_opened and first_opened.shape == second_opened.shape):
        return None
    old, new, ends = first_opened.version, second_opened.version, second_opened.ends
    shared, samples = SharedRows(old, new, ends), range(0, old.size, old.size // SAMPLE_ROWS + 1)
    if not (shared.find([*samples, *line_starts(old.text, lines)]) and shared.sizes):
        return None
    (before, first), (after, first_now) = (
        _excerpt(shared, version, folder / name) for version, name in ((old, "earlier"), (new, "later"))
    )
    last = pc.subtract(pc.add(first, _numbers(shared.heights)), 1)
    return Excerpts(before, after, pa.table({"first": first, "last": last, "shift": pc.subtract(first_now, first)}))


class _Opened(NamedTuple):
    version: Version
    ends: RowEnds
    # What two versions must have in common to be compared.
    shape: object


def _opened(scratch: Path, packed: File, source: Source, wanted: Wanted) -> _Opened | None:
    """A version, unless it is not CSV or has no rows past its first lines."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:  # Its room is freed with the view.
        file, kind = (packed, "") if packed.from_database else with_format(Path(folder), packed, source)
        if kind != "csv":
            return None
        text = Text(Path(folder, "text"), file, source)
        layout, start = find_layout(text, file, source, wanted)
        ends, view = RowEnds(layout.delimiter, source.quote, source.comment), text.view()
        # The layout is found from the first lines, so an excerpt starts with all of those.
        top = sum(len(line.encode()) for line in first_lines(text, file, source))
    beyond = ends.one(view, start.byte + ends.whole(view[start.byte : top]))
    if not (beyond and isinstance(view, mmap.mmap)) or beyond.end() < top:
        return None
    shape = (tuple(layout.names), layout.delimiter, start.spare_field)
    return _Opened(Version(view, beyond.end(), len(view) - LAST_BYTES, len(view)), ends, shape)


def _start_of(later: _Opened, size: int, sha256: bytes) -> _Opened | None:
    """The version with a size and a hash, if a later one in UTF-8 starts with all of it."""
    text, start = later.version.text, later.version.start
    for mark in (b"", codecs.BOM_UTF8):  # The text has lost any such mark.
        if start < (length := size - len(mark)) - LAST_BYTES and length <= len(text):
            hashed = hashlib.sha256(mark)
            for first in range(0, length, _PIECE_BYTES):
                hashed.update(memoryview(text)[first : min(first + _PIECE_BYTES, length)])
                later.version.release()
            if hashed.digest() == sha256:
                return later._replace(version=Version(text, start, length - LAST_BYTES, length))
    return None


def _excerpt(shared: SharedRows, version: Version, path: Path) -> tuple[Excerpt, pa.Array]:
    """A version's excerpt, and the first line of each stretch that it leaves out."""
    with path.open("wb") as out:
        lines, stretches = shared.unshared(version, out)
    return Excerpt(path, _numbers(lines), stretches[-1] + shared.heights[-1]), _numbers(stretches)


def _numbers(packed: Sequence[int]) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(packed), [None, pa.py_buffer(packed)])
