"""Opens the file that takes the place of a text."""

from pathlib import Path
from typing import IO

from knotary.model.sources import Source


def open_text(path: Path, source: Source) -> IO[str]:
    """Opens a file to write UTF-8 to. Where the source names another encoding, a byte-order mark overrides that."""
    encoding = "utf-8" if source.encoding == "utf-8" else "utf-8-sig"
    # JSON may spell half of a surrogate pair, and this spells it the same way.
    return path.open("w", encoding=encoding, errors="backslashreplace", newline="")
