"""What stays of a file's name when it is packed, or saved in another format."""

from knotary.model.formats import COMPRESSIONS, TABLE_EXTENSIONS


def bare_path(path: str) -> str:
    """A path without the extensions of a compression and of a table's format."""
    for extensions in (COMPRESSIONS, TABLE_EXTENSIONS):
        stem, _, extension = path.rpartition(".")
        if f".{extension.lower()}" in extensions and stem and not stem.endswith("/"):
            path = stem
    return path
