"""A file of named arrays, read in place. It ends with its table of contents as JSON, and the length of that."""

import json
import mmap
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from knotary.errors import DamagedError
from knotary.types import type_named

Column = Callable[[int], Any]

_ALIGNMENT = _LENGTH_BYTES = 8


class ArrayWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._contents: dict[str, tuple[int, int, str]] = {}

    def add(self, name: str, code: str, buffers: Iterable[Any]) -> None:
        """Writes one named array. `code` is its items' type, as `struct` spells it."""
        self._file.write(bytes(-self._file.tell() % _ALIGNMENT))
        start = self._file.tell()
        self._file.writelines(buffers)
        self._contents[name] = (start, self._file.tell(), code)

    def finish(self) -> None:
        contents = json.dumps(self._contents).encode()
        self._file.write(contents + len(contents).to_bytes(_LENGTH_BYTES, "little"))


class Arrays:
    """Maps a file of arrays into memory. It is unmapped when the last of its arrays is dropped."""

    def __init__(self, path: Path) -> None:
        try:
            with path.open("rb") as file:
                whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            length = int.from_bytes(whole[-_LENGTH_BYTES:], "little")
            if length > len(whole):
                raise ValueError("it is cut short")
            contents = json.loads(bytes(whole[-_LENGTH_BYTES - length : -_LENGTH_BYTES]))
        except ValueError as error:
            raise DamagedError(f"{path} is not an index: {error}") from error
        self._arrays = {name: whole[start:end].cast(code) for name, (start, end, code) in contents.items()}

    def __getitem__(self, name: str) -> memoryview:
        """The array with a name. It is empty if there is none, since tables without rows are not written."""
        return self._arrays.get(name, memoryview(b""))

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def under(self, prefix: str) -> dict[str, memoryview]:
        return {name: array for name, array in self._arrays.items() if name.startswith(f"{prefix}/")}

    def column(self, name: str, property_type: str) -> Column:
        """A function that gives a property's value in a row."""
        kind = type_named(property_type)
        values, ends, present = self[name], self[f"{name}/ends"], self[f"{name}/present"]
        if kind.item:
            item = self.column(f"{name}/items", str(kind.item))
            stored: Column = lambda row: list(map(item, range(ends[row], ends[row + 1])))  # noqa: E731
        elif not kind.index_code:
            stored = lambda row: str(values[ends[row] : ends[row + 1]], "utf-8")  # noqa: E731
        else:
            stored = values.__getitem__
        decode = kind.from_index
        read: Column = (lambda row: decode(stored(row))) if decode else stored
        return (lambda row: read(row) if present[row] else None) if present else read

    def rows_with(self, name: str, text: str) -> Iterator[int]:
        """The rows whose whole text is this one, but for the case of ASCII letters. It reads the whole column."""
        values, ends, wanted = bytes(self[name]).lower(), self[f"{name}/ends"], text.encode().lower()
        at = -1
        while (at := values.find(wanted, at + 1)) >= 0:
            row = bisect_right(ends, at) - 1
            if (ends[row], ends[row + 1]) == (at, at + len(wanted)):
                yield row

    def text_start(self, name: str, row: int, characters: int) -> str:
        """The start of a text, without decoding the rest of a long one."""
        ends = self[f"{name}/ends"]
        end = min(ends[row + 1], ends[row] + 4 * characters)
        return str(self[name][ends[row] : end], "utf-8", "ignore")[:characters]
