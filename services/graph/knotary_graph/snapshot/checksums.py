"""Marks each file of the cache with its checksum: neither the engine nor a memory map would notice a flipped bit."""

import zlib
from pathlib import Path

_PIECE_BYTES = 2**20


def checksum_of(path: Path) -> str:
    value, piece = 0, memoryview(bytearray(_PIECE_BYTES))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(piece):
            value = zlib.crc32(piece[:size], value)
    return f"{value:08x}"


class Checksums:
    """Notes each cached file's checksum in a mark, and holds the file to it.

    A mark is an empty file that is named after the checksum, so two makers of one file cannot spoil each other's.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sound: dict[Path, tuple[int, int]] = {}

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
                    path.unlink()
                    return False
                self._sound[path] = identity
        except FileNotFoundError:
            return False
        return True

    def forget(self, path: Path) -> None:
        self._sound.pop(path, None)

    def _mark_of(self, path: Path, checksum: str) -> Path:
        return self._folder / f"{path.name}.{checksum}"


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns
