"""The cache of databases and their indexes: one for each distinct graph, made from its state when it is missing."""

import tempfile
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unicodedata import unidata_version

from knotary.pipeline.rules import fingerprint
from knotary.settings import Settings
from knotary.storage import durable
from knotary.v1.state_pb2 import State
from knotary_graph.snapshot import engine, index, text
from knotary_graph.snapshot.checksums import Checksums, remove
from knotary_graph.snapshot.current_files import documents_fingerprint
from knotary_graph.snapshot.layout import LAYOUT_VERSION, graph_fingerprint, naming_fingerprint
from knotary_graph.snapshot.loader_process import Loader, Report

_TEXT = f"{fingerprint(text.VERSION, unidata_version)[:8]}.text"


class Files(NamedTuple):
    database: Path
    arrays: Path
    names: Path
    # A folder.
    text: Path


class Databases:
    def __init__(self, settings: Settings, scratch: Path) -> None:
        self._settings, self._scratch = settings, scratch
        self._folder, self._indexes = settings.cache / "graphs", settings.cache / "indexes"
        self._reloading = threading.Lock()
        self._marks = settings.cache / "checksums"
        self._checksums = Checksums(self._marks)

    def path_of(self, state: State) -> Path:
        return self._folder / f"{fingerprint(engine.VERSION, LAYOUT_VERSION, graph_fingerprint(state))}.{engine.NAME}"

    def files_of(self, state: State) -> Files:
        """The paths of a state's database and index.

        They share a name up to the first dot, and are deleted together.
        """
        database = self.path_of(state)
        name = f"{database.stem}.{fingerprint(index.VERSION, unidata_version, naming_fingerprint(state))[:16]}"
        kinds = ("arrays", "sqlite", f"{documents_fingerprint(state)[:8]}.{_TEXT}")
        return Files(database, *(self._indexes / f"{name}.{kind}" for kind in kinds))

    def text_indexes(self) -> list[Path]:
        """The text indexes that a new one may grow from, latest first."""
        made = {}
        for folder in self._indexes.glob(f"*.{_TEXT}"):
            with suppress(FileNotFoundError):
                made[folder] = (folder / text.DOCUMENTS).stat().st_mtime_ns
        return sorted(made, key=made.__getitem__, reverse=True)

    def is_sound(self, path: Path) -> bool:
        return self._checksums.is_sound(path)

    def keep_only(self, paths: Collection[Path], older_than_seconds: float) -> None:
        kept = {path.stem for path in paths}
        for path in (*self._folder.glob("*"), *self._indexes.glob("*"), *self._marks.glob("*")):
            with suppress(FileNotFoundError):
                if path.name.partition(".")[0] not in kept and path.stat().st_mtime <= older_than_seconds:
                    remove(path)
                    self._checksums.forget(path)

    def ensure(self, state: State) -> Path:
        """Makes the database and its index if they are missing or damaged. Sound ones wait for no other's load."""
        files = self.files_of(state)
        if not all(map(self._checksums.is_sound, files)):
            with self._reloading:
                if not all(map(self._checksums.is_sound, files)):
                    with self.loader() as loader:
                        self.load(state, loader)
        return files.database

    def loader(self, engine_name: str = engine.NAME) -> closing[Loader]:
        return closing(Loader(self._settings, self._scratch, engine_name))

    def load(
        self,
        state: State,
        loader: Loader,
        report: Report | None = None,
        with_digest: Callable[[bytes], object] | None = None,
    ) -> None:
        """Makes the files that are missing, and names them in the cache.

        If `with_digest` is given, the digest is worked out meanwhile. Should that function raise, nothing is kept.
        """
        files = self.files_of(state)._asdict()
        missing = {part: path for part, path in files.items() if not self._checksums.is_sound(path)}
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            sums = loader.make(Path(folder), state, [*missing, *(["digest"] if with_digest else [])], report)
            if with_digest:
                with_digest(bytes.fromhex(sums["digest"]))
            for part, path in missing.items():
                durable.make_folder(path.parent)
                self._checksums.mark(Path(folder) / part, path, sums[part])
                _publish(Path(folder) / part, path)

    def has(self, state: State) -> bool:
        """Whether all of a state's files are there. They may yet be damaged."""
        return all(path.exists() for path in self.files_of(state))

    @contextmanager
    def made_by(self, engine_name: str, state: State, started: Callable[[Loader], object]) -> Iterator[Path]:
        """A database in either engine's format, outside the cache. It is removed when the caller is done."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            with self.loader(engine_name) as loader:
                started(loader)
                loader.make(Path(folder), state, ["database"], None)
            yield Path(folder) / "database"


def _publish(draft: Path, path: Path) -> None:
    if not draft.is_dir():
        durable.publish(draft, path)
        return
    try:
        draft.rename(path)
    except OSError:
        if not path.is_dir():  # Otherwise another maker came first.
            raise
    durable.sync(path.parent)
