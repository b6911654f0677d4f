"""Opens small batches of one shape as one file. Opening a file costs as much as reading thousands of its rows."""

import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from knotary.formats.batches import batch_format
from knotary.formats.file import File, UnreadableFileError
from knotary.formats.layout import Block, Layout, Wanted
from knotary.model.sources import Source
from knotary_staging.readers.formats import open_file

_SMALL_BYTES = 2**16
_JOINED_BYTES = 2**24
_decode = json.JSONDecoder(parse_int=bool, parse_float=bool).decode


@dataclass
class Joined:
    """Files by their order, which give the same rows whether they are read one by one or as one."""

    files: dict[int, File] = field(default_factory=dict)
    _texts: list[bytes] = field(default_factory=list)
    # For each line of the whole, from 0: its file's order, and its line there.
    _orders: list[int] = field(default_factory=lambda: [0])
    _lines: list[int] = field(default_factory=lambda: [0])

    def add(self, order: int, file: File, text: bytes, *, headed: bool) -> None:
        first = 2 if headed and self.files else 1
        self.files[order] = file
        self._texts.append(text := text.partition(b"\n")[2] if first == 2 else text)
        self._orders += [order] * (height := text.count(b"\n"))
        self._lines += range(first, first + height)

    def open(self, folder: Path, source: Source, wanted: Wanted) -> tuple[Layout, list[Block]] | None:
        """Reads the files as one. It gives nothing if any of them has a fault, which only its own reading can place."""
        whole = replace(next(iter(self.files.values())), pieces=lambda: [b"".join(self._texts)])
        with suppress(UnreadableFileError):
            layout, read = open_file(folder, whole, source, wanted)
            blocks = list(read(range(len(layout.names))))
            if (layout.header_line or 1) == 1 and all(isinstance(part, Block) for part in blocks):
                return layout, [part for part in blocks if isinstance(part, Block)]
        return None

    def places(self, lines: pa.Array) -> tuple[pa.Array, pa.Array]:
        """The order and the line in its own file, for lines of the whole."""
        return pc.take(pa.array(self._orders, pa.int32()), lines), pc.take(pa.array(self._lines, pa.int64()), lines)


def joined(files: Iterable[File], source: Source, wanted: Wanted) -> Iterator[Joined]:
    """Groups the files that can be read as one.

    Each is in one group, and groups come in the order of their first files.
    """
    laid_out = source.header or source.header_rows > 1 or source.label_rows or source.comment or source.totals
    joinable = source.push and source.encoding == "utf-8" and not (laid_out or wanted.each)
    nested = any("." in name for name in wanted.expected)
    waiting: dict[Hashable, Joined] = {}
    size = 0
    for order, file in enumerate(files):
        shape, text, kind = None, b"", ""
        if joinable and file.pushed and file.size <= _SMALL_BYTES:
            kind, text = batch_format(file), b"".join(file.pieces())
            text += b"" if text.endswith(b"\n") else b"\n"
            shape = _shape(kind, text, source, nested)
        group = waiting.get(key := (kind, shape) if shape else order) or waiting.setdefault(key, Joined())
        group.add(order, file, text if shape else b"", headed=kind == "csv")
        if (size := size + len(text)) > _JOINED_BYTES or not joinable:
            yield from waiting.values()
            waiting, size = {}, 0
    yield from waiting.values()


def _shape(kind: str, text: bytes, source: Source, nested: bool) -> Hashable:
    """All that decides a file's columns. Nothing, if it could end its lines or its quotes differently among others."""
    if text.count(b"\r") != text.count(b"\r\n") or text.startswith(b"\xef\xbb\xbf"):
        return None
    if kind == "csv":
        header, _, rows = text.partition(b"\n")
        quote = source.quote.encode()
        return header if rows.strip() and not (quote and (header.count(quote) % 2 or rows.count(quote) % 2)) else None
    if kind == "jsonl":
        with suppress(ValueError, RecursionError, AttributeError):
            return _fields([_decode(line) for line in text.decode().split("\n") if line.strip()], nested)
    return None


def _fields(rows: Sequence[Any], nested: bool) -> Hashable:
    """The fields of some rows, with what each holds.

    A null counts as any scalar, unless it may stand for the fields of an object.
    """
    return tuple(
        dict.fromkeys(
            (name, _holds(value, nested)) if type(value) in (dict, list) or (nested and value is None) else name
            for row in rows
            for name, value in row.items()
        )
    )


def _holds(value: Any, nested: bool) -> Hashable:
    if type(value) is list:
        return any(type(item) in (dict, list) for item in value)
    return value if value is None else _fields([value], nested)
