"""What stays of a file's name when it is packed, or saved in another format."""

from pathlib import PurePosixPath

from knotary.model.formats import COMPRESSIONS, TABLE_EXTENSIONS


def bare_path(path: str) -> str:
    """A path without the extensions of a compression and of a table's format."""
    for extensions in (COMPRESSIONS, TABLE_EXTENSIONS):
        if (suffix := PurePosixPath(path).suffix).lower() in extensions:
            path = path.removesuffix(suffix)
    return path
