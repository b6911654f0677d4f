"""A copy of an archive that takes an erasure in one step.

An erasure and the segments that it changes are sound only together. So they are written aside, get the name `pending`
in one rename, and are then moved to their places. A copy that is cut short meanwhile is read as if that had ended.
"""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from knotary.ledger.archive import Archive
from knotary.storage import durable
from knotary.storage.store import Store

_PENDING, _ASIDE = "pending/", "tmp/.pending/"


def is_draft(path: Path) -> bool:
    """Whether something in a copy's `tmp` is what a copy that was cut short leaves there."""
    return path.name.startswith(".") and (path.is_file() or path.name == Path(_ASIDE).name)


class ArchiveCopy(Archive):
    def __init__(self, folder: Path, left_out: Collection[str] = ()) -> None:
        """`left_out` has the files that it does not list."""
        super().__init__(Store(folder), ".")
        self._root, self._left_out, self._writing_aside = folder, set(left_out), False

    def has(self, name: str) -> bool:
        return super().has(name) or super().has(_PENDING + name)

    def get(self, name: str) -> bytes:
        return super().get(_PENDING + name if super().has(_PENDING + name) else name)

    def all_names(self) -> list[str]:
        names = {name.removeprefix(_PENDING) for name in super().all_names() if not name.startswith("tmp/.")}
        return sorted(names - self._left_out)

    def names(self, part: str, least: int = 0) -> list[str]:
        pending = Archive(Store(self._root / _PENDING), ".")
        return sorted({*super().names(part, least), *pending.names(part, least)})

    def put(self, name: str, content: bytes) -> None:
        # A chunk changes nothing until a segment names it.
        super().put(_ASIDE + name if self._writing_aside and not name.startswith("content/") else name, content)

    @contextmanager
    def in_one_step(self) -> Iterator[None]:
        """What is written inside counts only at the end, and only if nothing is raised."""
        self._writing_aside = True
        try:
            yield
        finally:
            self._writing_aside = False
        if (self._root / _ASIDE).is_dir():
            durable.publish(self._root / _ASIDE, self._root / _PENDING, replace=True)
            self.settle()

    def settle(self) -> None:
        """Moves what is pending to its place."""
        for name in Store(self._root).all_names(_PENDING):
            durable.publish(self._root / _PENDING / name, self._root / name, replace=True)
        shutil.rmtree(self._root / _PENDING, ignore_errors=True)
