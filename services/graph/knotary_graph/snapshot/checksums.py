"""Marks each file or folder of the cache with its checksum, since none of their readers would notice a flipped bit."""

import shutil
import zlib
from pathlib import Path

_PIECE_BYTES = 2**20


def checksum_of(path: Path) -> str:
    value, piece = 0, memoryview(bytearray(_PIECE_BYTES))
    for part in files_in(path):
        with part.open("rb", buffering=0) as file:
            while size := file.readinto(piece):
                value = zlib.crc32(piece[:size], value)
    return f"{value:08x}"


def files_in(path: Path) -> list[Path]:
    """A file by itself; or a folder's files, but for the empty ones that its readers lock."""
    return sorted(file for file in path.iterdir() if file.suffix != ".lock") if path.is_dir() else [path]


def remove(path: Path) -> None:
    """Deletes a file or a folder of the cache, if it is there."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


class Checksums:
    """Notes each cached file's checksum in a mark, and holds the file to it.

    A mark is an empty file that is named after the checksum, so two makers of one file cannot spoil each other's.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sound: dict[Path, object] = {}

    def mark(self, finished: Path, path: Path, checksum: str) -> None:
        """Notes a finished file's checksum. Call it before the file is moved to `path`."""
        self._folder.mkdir(exist_ok=True)
        self._mark_of(path, checksum).touch()
        self._sound[path] = _identity(finished)

    def is_sound(self, path: Path) -> bool:
        """Whether a file matches its mark; a damaged one is removed. Each version of a file is read only once."""
        try:
            if self._sound.get(path) != (identity := _identity(path)):
                if not self._mark_of(path, checksum_of(path)).exists():
                    remove(path)
                    return False
                self._sound[path] = identity
        except FileNotFoundError:
            return False
        return True

    def forget(self, path: Path) -> None:
        self._sound.pop(path, None)

    def _mark_of(self, path: Path, checksum: str) -> Path:
        return self._folder / f"{path.name}.{checksum}"


def _identity(path: Path) -> object:
    return [(status.st_ino, status.st_mtime_ns) for status in map(Path.stat, files_in(path))]
