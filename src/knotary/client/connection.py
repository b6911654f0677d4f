"""Which server a client talks to, and with which token."""

import os
from pathlib import Path

from knotary.access.keys import ADMIN
from knotary.errors import BadSetupError, UnavailableError
from knotary.operations.runner.folder import Folder


def server_and_token(server: str | None, token: str | None, project: str | os.PathLike[str] | None) -> tuple[str, str]:
    """As on the command line, a folder's own token goes only to that folder's services."""
    if project is None:
        server, token = server or os.environ.get("KNOTARY_SERVER"), token or os.environ.get("KNOTARY_TOKEN")
    if server:
        if not token:
            raise BadSetupError("A server needs a token: pass one, or set KNOTARY_TOKEN.")
        return server, token
    folder = Folder(Path(project or ".").resolve())
    if not (folder.last_workspace() and (addresses := folder.announced("serving"))):
        raise UnavailableError(f"Knotary is not running in {folder.project}. Run `knotary up` there, or name a server.")
    return addresses["graph"], token or folder.keys.token(ADMIN)
