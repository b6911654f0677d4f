"""One version of one file, and how its faults are reported."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from knotary.errors import BadInputError


class UnreadableFileError(BadInputError):
    def __init__(self, message: str, record: int) -> None:
        super().__init__(message)
        self.record = record


@dataclass(frozen=True)
class File:
    record: int
    path: str
    source: str
    pieces: Callable[[], Iterable[bytes]]
    from_database: bool = False

    def saved(self, path: Path) -> Path:
        with path.open("wb") as out:
            out.writelines(self.pieces())
        return path

    def error(self, line: int | None, message: str) -> UnreadableFileError:
        place = self.path if line is None else f"{self.path}, line {line}"
        return UnreadableFileError(f"{place}: {message}", self.record)

    def bad_row(self, line: int, reason: str) -> UnreadableFileError:
        return self.error(line, f"{reason} (`max_rejects` sets bad rows aside, and `where` skips rows.)")

    def option(self, setting: str) -> str:
        return f"`{setting}` on the source {self.source}"
