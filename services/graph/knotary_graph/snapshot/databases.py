"""The cache of databases and their indexes: one for each distinct graph, made from its state when it is missing."""

import tempfile
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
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
from knotary_graph.snapshot.layout import (
    LAYOUT_VERSION,
    graph_fingerprint,
    graph_totals,
    naming_fingerprint,
    schema_fingerprint,
)
from knotary_graph.snapshot.lineage import Lineage
from knotary_graph.snapshot.loader_process import Loader, Report
from knotary_graph.snapshot.loaders import Loaders

_TEXT = f"{fingerprint(text.VERSION, unidata_version)[:8]}.text"
# A graph with fewer nodes and edges is loaded about as quickly as it is amended.
_AMENDED_FROM_ROWS = 100_000


class Files(NamedTuple):
    database: Path
    arrays: Path
    names: Path
    # A folder.
    text: Path


class Predecessor(NamedTuple):
    """The files that a snapshot's own may start from."""

    lineage: Lineage
    database: Path
    arrays: list[Path]
    names: list[Path]


class Databases:
    def __init__(self, settings: Settings, scratch: Path, amended_from_rows: int = _AMENDED_FROM_ROWS) -> None:
        self.loaders, self._scratch, self._amended_from_rows = Loaders(settings, scratch), scratch, amended_from_rows
        self._lineages = settings.cache / "lineages"
        self._folder, self._indexes = settings.cache / "graphs", settings.cache / "indexes"
        self._reloading = threading.Lock()
        self._marks = settings.cache / "checksums"
        self._checksums = Checksums(self._marks)

    def path_of(self, state: State) -> Path:
        return self._folder / f"{fingerprint(_family(state), graph_fingerprint(state))}.{engine.NAME}"

    def predecessor(self, state: State) -> Predecessor | None:
        """The latest database of the same family."""
        for note in _latest_first(self._lineages.glob(f"*.{_family(state)}")):
            with suppress(FileNotFoundError):
                if lineage := Lineage.read(note):
                    arrays, names = (list(self._indexes.glob(f"{note.stem}.*.{kind}")) for kind in ("arrays", "sqlite"))
                    return Predecessor(lineage, self._folder / f"{note.stem}.{engine.NAME}", arrays, names)
        return None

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
        return [file.parent for file in _latest_first(self._indexes.glob(f"*.{_TEXT}/{text.DOCUMENTS}"))]

    def is_sound(self, path: Path) -> bool:
        return self._checksums.is_sound(path)

    def keep_only(self, paths: Collection[Path], older_than_seconds: float) -> None:
        kept = {path.stem for path in paths}
        folders = (self._folder, self._indexes, self._marks, self._lineages)
        for path in [path for folder in folders for path in folder.glob("*")]:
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
                    with self.loaders.lent() as loader:
                        self.load(state, loader)
        return files.database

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
            parts = [*missing, *(["digest"] if with_digest else [])]
            amend = engine.NAME == "ladybug" and sum(graph_totals(state)) >= self._amended_from_rows
            sums = loader.make(Path(folder), state, parts, report, amend=amend)
            if with_digest:
                with_digest(bytes.fromhex(sums["digest"]))
            for part, path in missing.items():
                durable.make_folder(path.parent)
                self._checksums.mark(Path(folder) / part, path, sums[part])
                _publish(Path(folder) / part, path)
            if "database" in missing:
                durable.make_folder(self._lineages)
                (Path(folder) / "lineage").replace(self._lineages / f"{missing['database'].stem}.{_family(state)}")

    def has(self, state: State) -> bool:
        """Whether all of a state's files are there. They may yet be damaged."""
        return all(path.exists() for path in self.files_of(state))

    @contextmanager
    def made_by(self, engine_name: str, state: State, started: Callable[[Loader], object]) -> Iterator[Path]:
        """A fresh database in either engine's format, outside the cache. It is removed when the caller is done."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            with closing(self.loaders.new(engine_name)) as loader:
                started(loader)
                loader.make(Path(folder), state, ["database"], None, amend=False)
            yield Path(folder) / "database"


def _family(state: State) -> str:
    """Equal for states whose databases may be made from each other.

    An amended file may keep traces of earlier rows. So no two views are of one family, and an erasure starts a new one.
    """
    return fingerprint(engine.VERSION, LAYOUT_VERSION, schema_fingerprint(state), state.view, state.erasure)


def _latest_first(paths: Iterable[Path]) -> list[Path]:
    made = {}
    for path in paths:
        with suppress(FileNotFoundError):
            made[path] = path.stat().st_mtime_ns
    return sorted(made, key=made.__getitem__, reverse=True)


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
