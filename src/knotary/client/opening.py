"""A client for a project folder, with services of its own if none run there."""

import atexit
import os
import sys
from contextlib import ExitStack
from pathlib import Path

from knotary.access.keys import ADMIN
from knotary.client.blocking import Client
from knotary.operations.runner.folder import Folder, checked_workspace
from knotary.operations.runner.starting import running
from knotary.settings import SERVICES


class _FolderClient(Client):
    def __init__(self, server: str, token: str, timeout: float | None, services: ExitStack) -> None:
        super().__init__(server, token, timeout=timeout)
        self._services = services
        # Not when it is forgotten: a notebook's cell that runs again replaces it with a client of these same services.
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._services:
            super().close()


def open(folder: str | os.PathLike[str] = ".", *, timeout: float | None = None) -> Client:
    """A client for a project folder, with the admin's role.

    If no services run there, it starts them. They stop when it is closed, or when Python ends. Until then, commands
    and other clients in that folder use them too.
    """
    home = Folder(Path(folder).expanduser().resolve())
    workspace = checked_workspace(home.project)
    home.prepare()
    with ExitStack() as services:
        held = home.lock_or_join(_say)
        if not isinstance(held, dict):
            held = dict(services.enter_context(running(home, workspace, held, SERVICES, say=_say)).settings.addresses)
            services.enter_context(home.announce(held))
        return _FolderClient(held["graph"], home.keys.token(ADMIN), timeout, services.pop_all())


def _say(message: str) -> None:
    print(message, file=sys.stderr)
