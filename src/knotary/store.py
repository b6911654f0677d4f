"""The store: immutable files under `archive/` and `state/`, named by paths with forward slashes."""

from contextlib import suppress
from pathlib import Path

from knotary import durable
from knotary.errors import DamagedError
from knotary.settings import Settings


def open_store(settings: Settings) -> "Store":
    return Store(settings.data)


class Store:
    def __init__(self, root: Path) -> None:
        self._root = root

    def create(self, name: str, content: bytes) -> bool:
        """Writes a file unless it exists. Of two writers, one is told False."""
        return durable.write(self._root / name, content, aside=self._root / "tmp")

    def put(self, name: str, content: bytes) -> None:
        """Writes a file whose name fixes its content, over a damaged copy if there is one."""
        durable.write(self._root / name, content, aside=self._root / "tmp", replace=True)

    def put_file(self, name: str, finished: Path) -> None:
        """As `put`, taking the file away."""
        durable.publish(finished, self._root / name, replace=True)

    def delete_older(self, name: str, than_seconds: float) -> None:
        """Not if it was written since: a build may be about to name it."""
        with suppress(FileNotFoundError):
            if (self._root / name).stat().st_mtime <= than_seconds:
                (self._root / name).unlink()

    def has(self, name: str) -> bool:
        return (self._root / name).is_file()

    def get(self, name: str) -> bytes:
        return self.local(name).read_bytes()

    def local(self, name: str) -> Path:
        """A path on this machine, for engines that open files themselves."""
        if not self.has(name):
            raise DamagedError(f"{name} is missing from {self._root}.")
        return self._root / name

    def all_names(self, folder: str) -> list[str]:
        """Of every file below a folder, from that folder, hidden ones too."""
        top = self._root / folder
        return sorted(path.relative_to(top).as_posix() for path in top.rglob("*") if not path.is_dir())

    def names(self, folder: str) -> list[str]:
        """The names of the files in a folder, in order."""
        return sorted(f"{folder}/{path.name}" for path in (self._root / folder).glob("[!.]*"))
