"""The cache of databases: one for each distinct graph, made from its state when it is missing."""

import json
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from knotary import durable
from knotary.errors import UnavailableError, error_of
from knotary.rules import fingerprint
from knotary.settings import Settings
from knotary.v1.state_pb2 import Progress, State
from knotary_graph import engine
from knotary_graph.layout import graph_fingerprint


class Load:
    """A running loader."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process

    def kill(self) -> None:
        self._process.kill()

    def follow(self, report: Callable[[str, Progress], None]) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            event = json.loads(line)
            if "error" in event:
                raise error_of(event["reason"], event["error"])
            report(event.pop("step"), Progress(**event))
        if status := self._process.wait():
            raise UnavailableError(f"The process that loads the graph ended with status {status}. Is memory short?")


class Databases:
    def __init__(self, settings: Settings, scratch: Path) -> None:
        self._settings, self._scratch = settings, scratch
        self._folder = settings.cache / "graphs"
        self._reloading = threading.Lock()

    def path_of(self, state: State) -> Path:
        return self._folder / f"{fingerprint(engine.VERSION, graph_fingerprint(state))}.kuzu"

    def keep_only(self, paths: Collection[Path], older_than_seconds: float) -> None:
        for path in self._folder.glob("*"):
            if path not in paths and path.stat().st_mtime <= older_than_seconds:
                path.unlink()

    def ensure(self, state: State) -> Path:
        with self._reloading:
            if not self.path_of(state).exists():
                with self.loading(state) as load:
                    load.follow(lambda _step, _progress: None)
        return self.path_of(state)

    @contextmanager
    def loading(self, state: State) -> Iterator[Load]:
        """The caller follows the load to its end. The database gets its name only if nothing was raised."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder, tempfile.TemporaryFile(dir=folder) as given:
            given.write(state.SerializeToString())
            given.seek(0)
            draft = Path(folder) / "graph.kuzu"
            command = [sys.executable, "-P", "-m", "knotary_graph.loader", str(self._settings.data), str(draft)]
            with subprocess.Popen(command, stdin=given, stdout=subprocess.PIPE) as process:
                try:
                    yield Load(process)
                finally:
                    process.kill()
            durable.publish(draft, self.path_of(state))
