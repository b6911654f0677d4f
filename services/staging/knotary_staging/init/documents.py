"""The sources that hold mail and documents."""

import glob
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from knotary.errors import BadInputError
from knotary.formats.mail_start import starts_as_mail
from knotary.model.formats import DOCUMENT_EXTENSIONS, extension_of
from knotary_staging.init.encodings import doubt_about, guess_encoding
from knotary_staging.init.inputs import Inputs, file_at, matches_exactly
from knotary_staging.init.words import unused, words

# Up to this many folders in the project's own get a source each, since they may well hold different things.
_FEW_FOLDERS = 3
_NAMES_ENCODING = re.compile(rb"(?i)(?:charset|encoding) ?=")


class Documents(NamedTuple):
    source_name: str
    options: dict[str, str]
    doubts: list[str]


def document_sources(inputs: Inputs, scratch: Path, taken: set[str]) -> Iterator[Documents]:
    """The sources for the documents that were given.

    A source has one encoding, so files in different ones get sources of their own.
    """
    for folder in inputs.maildirs:
        yield Documents(unused(_source_name(folder), taken), {"path": folder}, [])
    guesses = {name: _encoding(name, scratch) for name in inputs.documents}
    for encoding in sorted({encoding for encoding, _ in guesses.values()}):
        names = sorted(name for name, guess in guesses.items() if guess[0] == encoding)
        for path in _paths(names, 0):
            word = guesses[path if path in guesses else names[0]][1]
            options = {"path": path} | ({"encoding": encoding} if encoding else {})
            name = _source_name(path)
            name = "_".join([name, *words(_suffix(path))]) if name in taken else name
            yield Documents(unused(name, taken), options, [doubt_about(encoding, word)] if word else [])


def _encoding(name: str, scratch: Path) -> tuple[str, str]:
    """A guess at a document's encoding, with a word as it reads.

    Empty for UTF-8, and for the formats that name their own.
    """
    try:
        file, inner = file_at(name).unpacked(scratch)
        kind = DOCUMENT_EXTENSIONS.get(extension_of(inner))
        if kind not in ("text", "markdown", "html"):
            return "", ""
        start = next(iter(file.pieces()), b"")
        if starts_as_mail(start) or (kind == "html" and _NAMES_ENCODING.search(start[:4096])):
            return "", ""
        encoding, word = guess_encoding(file)
    except BadInputError:  # The build lists it among the rejects.
        return "", ""
    return "" if encoding in (None, "utf-8") else str(encoding), word


def _paths(names: Sequence[str], depth: int) -> Iterator[str]:
    """As few paths as name these files and no others. A glob also takes in the files that come later."""
    folder = PurePosixPath(*PurePosixPath(names[0]).parts[:depth])
    here = [name for name in names if PurePosixPath(name).parent == folder]
    pattern = PurePosixPath(glob.escape(str(folder)))
    if depth and matches_exactly(everything := str(pattern / ("*" if here == names else "**/*")), names):
        yield everything
        return
    below = []
    for suffix, group in itertools.groupby(sorted(names, key=_suffix), _suffix):
        alike = list(group)
        branches = {PurePosixPath(name).parent.parts[depth : depth + 1] for name in alike}
        is_spread = len(branches) > (1 if depth else _FEW_FOLDERS)
        if suffix and is_spread and matches_exactly(everywhere := str(pattern / f"**/*{suffix}"), alike):
            yield everywhere
            continue
        near = [name for name in alike if PurePosixPath(name).parent == folder]
        below += [name for name in alike if PurePosixPath(name).parent != folder]
        whole = suffix and near and matches_exactly(str(pattern / f"*{suffix}"), near)
        yield from [str(pattern / f"*{suffix}")] if whole else near
    for _, group in itertools.groupby(sorted(below), lambda name: PurePosixPath(name).parts[depth]):
        yield from _paths(list(group), depth + 1)


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix


def _source_name(path: str) -> str:
    parts = PurePosixPath(path)
    named = [
        word for part in (parts.stem, parts.parent.name, parts.parent.parent.name) if (word := "_".join(words(part)))
    ]
    return named[0] if named and named[0] != "data" else "_".join([*words(parts.suffix), "documents"])
