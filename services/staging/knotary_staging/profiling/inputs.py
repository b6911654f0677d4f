"""Sorts what `init` was given into databases, documents and files of tables."""

import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from knotary.errors import BadInputError, BadRequestError
from knotary.model.formats import TABLE_EXTENSIONS, extension_of
from knotary.settings import DATA_FOLDER, Settings
from knotary_staging.reading.files import File

_DOCUMENTS = {".eml", ".mbox", ".mbx", ".text", ".md", ".markdown", ".html", ".htm", ".xhtml", ".pdf", ".docx", ".ics"}
_PIECE_BYTES = 2**20


@dataclass
class Inputs:
    urls: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    documents: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)


def sort_inputs(settings: Settings, given: Sequence[str]) -> Inputs:
    inputs = Inputs(urls=[one for one in given if "://" in one or one.startswith("${")])
    for name in dict.fromkeys(name for one in given if one not in inputs.urls for name in _files(settings, one)):
        extension = extension_of(name)
        with Path(name).open("rb") as file:
            start = file.read(4096)
        if start.startswith(b"SQLite format 3\0"):
            inputs.urls.append(f"sqlite:///{name}")
        elif extension in TABLE_EXTENSIONS:
            inputs.tables.append(name)
        elif extension in _DOCUMENTS or (re.search(rb"(?mi)^from:? \S", start) and re.search(rb"(?mi)^date: ", start)):
            inputs.documents.append(name)
        else:
            (inputs.tables if name.lower().endswith(".zip") else inputs.others).append(name)
    return inputs


def file_at(name: str) -> File:
    def pieces() -> Iterator[bytes]:
        with Path(name).open("rb") as file:
            yield from iter(lambda: file.read(_PIECE_BYTES), b"")

    return File(0, name, "in your model", pieces)


def matches_exactly(pattern: str, names: Sequence[str]) -> bool:
    found = glob.glob(pattern, recursive=True)  # noqa: PTH207 As a build matches them.
    return {name for name in found if Path(name).is_file() and not Path(name).name.startswith("~$")} == set(names)


def document_paths(names: Sequence[str]) -> list[str]:
    """As few paths as name these files and no others. A glob also takes in the files that come later."""

    def paths(names: list[str], depth: int) -> Iterator[str]:
        folder = PurePosixPath(*PurePosixPath(names[0]).parts[:depth])
        here = [name for name in names if PurePosixPath(name).parent == folder]
        pattern = PurePosixPath(glob.escape(str(folder)))
        if depth and matches_exactly(everything := str(pattern / ("*" if here == names else "**/*")), names):
            yield everything
            return
        for suffix, group in itertools.groupby(sorted(here, key=_suffix), _suffix):
            alike = list(group)
            whole = suffix and matches_exactly(str(pattern / f"*{suffix}"), alike)
            yield from [str(pattern / f"*{suffix}")] if whole else alike
        below = sorted(set(names) - set(here))
        for _, group in itertools.groupby(below, lambda name: PurePosixPath(name).parts[depth]):
            yield from paths(list(group), depth + 1)

    return list(paths(sorted(names), 0)) if names else []


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix


def _files(settings: Settings, given: str) -> Iterator[str]:
    """By path from the project folder."""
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
