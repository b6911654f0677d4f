"""Packs what is left of a file as the file was packed. The same content always gives the same bytes."""

import shutil
import zipfile
from pathlib import Path
from typing import IO

from knotary.formats.unpacking import compression_of


def pack(content: Path, name: str, name_inside: str, packed: Path) -> None:
    """Packs one file, by the method that `name` stands for."""
    import pyarrow as pa  # Slow to import.

    with content.open("rb") as plain:
        if compression_of(name) == "zip":
            with zipfile.ZipFile(packed, "w") as archive:
                add_member(archive, name_inside, plain)
        else:
            with pa.output_stream(str(packed), compression=compression_of(name)) as out:
                shutil.copyfileobj(plain, out)


def add_member(archive: zipfile.ZipFile, name: str, content: IO[bytes]) -> None:
    member = zipfile.ZipInfo(name)
    member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, content.seek(0, 2)
    content.seek(0)
    with archive.open(member, "w") as out:
        shutil.copyfileobj(content, out)
