"""Which of the files that `init` was given are documents."""

import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from knotary.formats.unpacking import PackingError, compression_of, members_of, unpacking
from knotary.formats.unread import why_unreadable
from knotary.model.formats import DOCUMENT_EXTENSIONS, TABLE_EXTENSIONS, extension_of


def is_zip_of_documents(name: str) -> bool:
    """Whether it is a zip of several files that are not all tables."""
    if compression_of(name) == "zip":
        with suppress(PackingError), unpacking(name), zipfile.ZipFile(name) as archive:
            extensions = [extension_of(member.filename) for member in members_of(archive)]
            return len(extensions) > 1 and not set(extensions) <= TABLE_EXTENSIONS.keys() - DOCUMENT_EXTENSIONS.keys()
    return False


def among_documents(others: Sequence[str], documents: Sequence[str]) -> list[str]:
    """The scans, pictures and recordings that are in a folder of documents, or below one. Each becomes a node."""
    folders = {PurePosixPath(name).parent for name in documents}
    return [name for name in others if why_unreadable(name) and not folders.isdisjoint(PurePosixPath(name).parents)]
