"""The store: immutable files under `archive/` and `state/`, named by paths with forward slashes."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from knotary.errors import DamagedError, UnavailableError
from knotary.storage import durable

# Holds the record of the latest erasure, once all that was derived before it has been deleted.
ERASURE_NOTE = "state/erasure"


class Store:
    """The store in a folder. Only a file that is known to be missing raises DamagedError."""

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

    def delete(self, name: str, version: object = None) -> None:
        """Deletes a file, unless it was written since it had a version that `versions` gave.

        A build may then be about to name it.
        """
        with suppress(FileNotFoundError):
            if version in (None, (self._root / name).stat().st_mtime_ns):
                (self._root / name).unlink()

    def delete_folder(self, folder: str) -> None:
        shutil.rmtree(self._root / folder, ignore_errors=True)

    def versions(self, folder: str) -> dict[str, object]:
        """The name of every file below a folder, with a value that changes when the file is written again."""
        found: dict[str, object] = {}
        for name in self.all_names(folder):
            with suppress(FileNotFoundError):
                found[f"{folder}/{name}"] = (self._root / folder / name).stat().st_mtime_ns
        return found

    def has(self, name: str) -> bool:
        return (self._root / name).is_file()

    def get(self, name: str) -> bytes:
        return self.local(name).read_bytes()

    def local(self, name: str) -> Path:
        """A path on this machine, for engines that open files themselves."""
        if not self.has(name):
            raise DamagedError(f"{name} is missing from {self._root}.")
        return self._root / name

    def drop_copy(self, name: str) -> bool:
        """Forgets this machine's copy of a file, so that `local` fetches it again.

        Returns whether there was such a copy.
        """
        return False

    def mend_from_copy(self, name: str, sha256: str) -> None:
        """Puts a file back from the copy that `local` gives, if only the copy has this hash. A folder has no copies."""

    def discard_derived(self, erasure: int) -> None:
        """Deletes every state, table and plan, once for each erasure."""
        with suppress(DamagedError):
            if self.get(ERASURE_NOTE) == b"%d" % erasure:
                return
        for folder in ("state", "cache/plans"):
            self.delete_folder(folder)
            if left := self.all_names(folder):
                raise UnavailableError(f"{folder}/{left[0]} is from before an erasure, and could not be deleted.")
        self.put(ERASURE_NOTE, b"%d" % erasure)

    def heed_erasure(self) -> None:
        """Deletes this machine's copies of the files that an erasure has discarded. A folder has no copies."""

    def require_deletable(self) -> None:
        """Raises if the store is set to keep what is deleted. A folder never is."""

    def delete_old_versions(self) -> None:
        """Deletes what the store keeps of files that were written over or deleted. A folder keeps nothing."""

    def all_names(self, folder: str) -> list[str]:
        """The names of every file below a folder, from that folder, hidden ones too."""
        top = str(self._root / folder)
        return sorted(f"{below}/{name}"[len(top) + 1 :] for below, _, names in os.walk(top) for name in names)

    def names(self, folder: str, after: str = "") -> list[str]:
        """The names of the files in a folder, in order."""
        try:
            found = os.listdir(self._root / folder)  # noqa: PTH208 A Path for each is slow.
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted(name for one in found if one[0] != "." and (name := f"{folder}/{one}") > after)
