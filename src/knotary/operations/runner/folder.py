"""A project's data folder: who holds it, and where its running services are."""

import fcntl
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from knotary.access.keys import Keys
from knotary.errors import BadSetupError
from knotary.settings import Settings, data_folder, given_keys, keys_folder
from knotary.storage import durable
from knotary.storage.opening import open_store

_POLL_SECONDS = 0.05


class Folder:
    def __init__(self, project: Path) -> None:
        self.project, self.data = project, data_folder(project)
        self.keys, self._run = Keys(keys_folder(project)), self.data / "run"

    def prepare(self) -> None:
        durable.make_folder(self._run)
        durable.make_folder(self.data / "logs")
        if not (self.data / ".gitignore").exists():
            durable.write(self.data / ".gitignore", b"*\n")
        if not given_keys():
            self.keys.make_missing()

    def keep_to_store(self, settings: Settings) -> None:
        """Raises if the settings name another store than the one that this folder's ledger is in.

        With another store, this folder's stream would fill a second archive, and the ledger would fork.
        """
        path, wanted = (
            self.data / "store",
            settings.store_url and f"{settings.store_url.rstrip('/')}/{settings.workspace}",
        )
        if wanted and not (self.data / "archive").exists() and not path.exists():
            open_store(settings).has("probe")  # A store that was mistyped is not remembered.
            durable.write(path, wanted.encode())
        if (had := path.read_text() if path.exists() else "") != wanted:
            raise BadSetupError(
                f"The ledger of {self.data} is in {had or 'that folder'}, but KNOTARY_STORE and the workspace's name"
                f" put it in {wanted or 'that folder'}. To move a ledger, use `knotary archive` and `knotary restore`."
            )

    def log_of(self, service: str) -> Path:
        return self.data / "logs" / f"{service}.log"

    def last_workspace(self) -> str | None:
        """The workspace that last ran here. It lets the graph be read while the model is being edited, or is broken."""
        path = self._run / "workspace"
        return path.read_text() if path.exists() else None

    def remember_workspace(self, name: str) -> None:
        if name != self.last_workspace():
            durable.write(self._run / "workspace", name.encode(), replace=True)

    def last_console_port(self) -> int:
        """The port that the console last had here; 0 if it has had none."""
        path = self._run / "console-port"
        return int(path.read_text()) if path.exists() else 0

    def remember_console_port(self, port: int) -> None:
        if port != self.last_console_port():
            durable.write(self._run / "console-port", str(port).encode(), replace=True)

    def lock(self, name: str = "folder", *, shared: bool = False) -> BinaryIO | None:
        """Takes a lock, or gives None if it is held.

        The lock lasts while any process has the file open, so it outlives no one and is never stale.
        """
        file = (self._run / f"{name}.lock").open("ab")
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return None
        return file

    def lock_or_join(self, say: Callable[[str], None], *, peeking: bool = False) -> BinaryIO | dict[str, str]:
        """Waits for the folder's lock, or for the addresses of services that are there to be shared.

        With `peeking`, those that another command started for itself will do, though they may stop at any moment.
        """
        started, told = time.monotonic(), False
        while not (held := self.lock() or self.announced("serving") or (peeking and self.announced("building"))):
            if not told and time.monotonic() - started > 1:
                told = True
                say("Waiting for another knotary command in this folder.")
            time.sleep(_POLL_SECONDS)
        return held

    def announce(self, addresses: dict[str, str], as_what: str = "serving") -> BinaryIO:
        """Offers the services to other commands, for as long as the returned file is open."""
        durable.write(self._run / "endpoints.json", json.dumps(addresses).encode(), replace=True)
        file = (self._run / f"{as_what}.lock").open("ab")
        fcntl.flock(file, fcntl.LOCK_EX)
        return file

    def announced(self, as_what: str) -> dict[str, str] | None:
        if unheld := self.lock(as_what, shared=True):
            unheld.close()
            return None
        return dict(json.loads((self._run / "endpoints.json").read_bytes()))


def keep_open_across_exec(file: BinaryIO) -> None:
    os.set_inheritable(file.fileno(), True)


def checked_workspace(project: Path) -> str:
    """The name of a project's workspace. Raises if its model has a mistake."""
    from knotary.model.load import parse_model, read_model_file  # Slow to import, and most commands need no model.

    return parse_model(read_model_file(project)).file.name
