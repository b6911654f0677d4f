"""Sorts what `init` was given into databases, documents and files of tables."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from knotary.errors import BadInputError, BadRequestError
from knotary.formats.file import File
from knotary.formats.mail_start import START_BYTES, starts_as_mail
from knotary.formats.unpacking import PackingError, compression_of, name_inside
from knotary.formats.unread import OLD_OFFICE
from knotary.model.formats import DOCUMENT_EXTENSIONS, TABLE_EXTENSIONS, extension_of
from knotary.settings import DATA_FOLDER, Settings
from knotary_staging.init.document_files import among_documents, is_zip_of_documents
from knotary_staging.sources.databases.duckdb_file import is_duckdb
from knotary_staging.sources.paths import is_maildir

_MAILDIR_LISTS = re.compile("dovecot|courier|maildir|subscriptions")
_PIECE_BYTES = 2**20
_MAX_NAMED_FILES = 3


@dataclass
class Inputs:
    urls: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    documents: list[str] = field(default_factory=list)
    maildirs: list[str] = field(default_factory=list)
    # What is left out, in words.
    others: list[str] = field(default_factory=list)


def sort_inputs(settings: Settings, given: Sequence[str]) -> Inputs:
    inputs = Inputs(urls=[one for one in given if "://" in one or one.startswith(("${", "plugin:"))])
    for name in dict.fromkeys(name for one in given if one not in inputs.urls for name in _files(settings, one)):
        if maildir := _maildir_of(Path(name)):
            inputs.maildirs = sorted({*inputs.maildirs, maildir.as_posix()})
            continue
        extension = _inner_extension(name)
        with Path(name).open("rb") as file:
            start = file.read(START_BYTES)
        if start.startswith(b"SQLite format 3\0"):
            inputs.urls.append(f"sqlite:///{name}")
        elif is_duckdb(start):
            inputs.urls.append(f"duckdb:///{name}")
        elif starts_as_mail(start) or is_zip_of_documents(name):
            inputs.documents.append(name)
        elif extension in TABLE_EXTENSIONS:
            inputs.tables.append(name)
        elif extension in DOCUMENT_EXTENSIONS or extension in OLD_OFFICE:
            inputs.documents.append(name)
        else:
            (inputs.tables if name.lower().endswith(".zip") else inputs.others).append(name)
    unread = among_documents(inputs.others, inputs.documents)
    inputs.documents += unread
    inputs.others = _summed_up(sorted(set(inputs.others) - set(unread)))
    return inputs


def _summed_up(names: Sequence[str]) -> list[str]:
    """Some files by name, but those of a common extension by their number."""
    counts = Counter(map(extension_of, names))
    common = {extension: count for extension, count in counts.items() if extension and count > _MAX_NAMED_FILES}
    named = [name for name in names if extension_of(name) not in common]
    return [*(f"{count:,} {extension} files" for extension, count in common.items()), *named]


def file_at(name: str) -> File:
    def pieces() -> Iterator[bytes]:
        with Path(name).open("rb") as file:
            yield from iter(lambda: file.read(_PIECE_BYTES), b"")

    return File(0, name, "in your model", pieces)


def matches_exactly(pattern: str, names: Sequence[str]) -> bool:
    found = glob.glob(pattern, recursive=True)  # noqa: PTH207 As a build matches them.
    return {name for name in found if Path(name).is_file() and not Path(name).name.startswith("~$")} == set(names)


def _maildir_of(path: Path) -> Path | None:
    """The outermost Maildir that has this file as mail, or as a list of its mail."""
    inner = path.parent.parent if path.parent.name in ("cur", "new", "tmp") else path.parent
    if inner == path.parent and not _MAILDIR_LISTS.match(path.name):
        return None
    return next((folder for folder in (inner.parent, inner) if is_maildir(inner) and is_maildir(folder)), None)


def _inner_extension(name: str) -> str:
    with Path(name).open("rb") as file, suppress(PackingError):
        return extension_of(name_inside(name, file) if compression_of(name) else name)
    return ""


def _files(settings: Settings, given: str) -> Iterator[str]:
    """The files that an argument names, by path from the project folder."""
    paths = [Path(given)] if Path(given).exists() else sorted(map(Path, glob.glob(given, recursive=True)))  # noqa: PTH207
    if not paths:
        raise BadRequestError(f"There is no file {given}.")
    for top in paths:
        for path in [top, *(sorted(top.rglob("*")) if top.is_dir() and _reachable(settings, top) else ())]:
            hidden = any(part.startswith((".", "~$")) for part in path.relative_to(top).parts)
            if not (hidden or DATA_FOLDER in path.parts or path.name.startswith("~$")) and path.is_file():
                _reachable(settings, path)
                yield Path(os.path.relpath(path)).as_posix()


def _reachable(settings: Settings, path: Path) -> bool:
    if not any(map(path.resolve().is_relative_to, settings.roots)):
        raise BadInputError(
            f"{path} is outside this folder, where a build could not read it. Move it here, or name its folder in"
            " KNOTARY_ROOTS."
        )
    return True
