"""Marks each file or folder of the cache with its checksum, since none of their readers would notice a flipped bit."""

import mmap
import shutil
from pathlib import Path

import xxhash

# Mapping a file is several times quicker than reading it. Mapped pages count as memory in use, so it goes by windows.
_WINDOW_BYTES = 2**25


def checksum_of(path: Path) -> str:
    checksum = xxhash.xxh3_64()
    for part in files_in(path):
        with part.open("rb") as file:
            size = part.stat().st_size
            for start in range(0, size, _WINDOW_BYTES):
                length = min(_WINDOW_BYTES, size - start)
                with mmap.mmap(file.fileno(), length, offset=start, access=mmap.ACCESS_READ) as window:
                    checksum.update(window)
    return checksum.hexdigest()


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
