"""One version of one file, and how its faults are reported."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from knotary.errors import BadInputError
from knotary.formats.unpacking import PackingError, check_expansion, compression_of, name_inside, pieces_inside
from knotary.v1.record_pb2 import Envelope, RecordKind


class UnreadableFileError(BadInputError):
    def __init__(self, message: str, record: int) -> None:
        super().__init__(message)
        self.record = record


@dataclass(frozen=True, slots=True)
class File:
    record: int
    path: str
    source: str
    pieces: Callable[[], Iterable[bytes]]
    from_database: bool = False
    size: int = 0
    # Whether it is a batch. A batch is never packed, whatever its name.
    pushed: bool = False

    @classmethod
    def of_record(cls, envelope: Envelope, source: str, pieces: Callable[[], Iterable[bytes]]) -> "File":
        from_database, pushed = (
            envelope.kind == kind for kind in (RecordKind.RECORD_KIND_ROWS, RecordKind.RECORD_KIND_BATCH)
        )
        return cls(envelope.index, envelope.path, source, pieces, from_database, envelope.size, pushed)

    def closed(self) -> "File":
        """The file without its content, which is enough to say where a fault is."""
        return File(self.record, self.path, self.source, tuple)

    def saved(self, path: Path) -> Path:
        with path.open("wb") as out:
            out.writelines(self.pieces())
        return path

    def unpacked(self, folder: Path) -> tuple["File", str]:
        """The file as it was before it was compressed, and its name then."""
        if self.pushed or not compression_of(self.path):
            return self, self.path
        path = self.saved(folder / "packed")

        def pieces() -> Iterator[bytes]:
            with self._unpacking(), path.open("rb") as packed:
                yield from pieces_inside(self.path, packed)

        with self._unpacking(), path.open("rb") as packed:
            return replace(self, pieces=pieces), name_inside(self.path, packed)

    def check_expansion(self, packed_bytes: int, size_bytes: int) -> None:
        with self._unpacking():
            check_expansion(packed_bytes, size_bytes)

    @contextmanager
    def _unpacking(self) -> Iterator[None]:
        try:
            yield
        except PackingError as problem:
            raise self.error(None, f"{problem}.") from None

    def error(self, line: int | None, message: str) -> UnreadableFileError:
        place = self.path if line is None else f"{self.path}, line {line}"
        return UnreadableFileError(f"{place}: {message}", self.record)

    def bad_row(self, line: int, reason: str) -> UnreadableFileError:
        return self.error(line, f"{reason} (`max_rejects` sets bad rows aside, and `where` skips rows.)")

    def option(self, setting: str) -> str:
        return f"`{setting}` on the source {self.source}"
