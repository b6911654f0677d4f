"""Joins the files that are parts or copies of one table into one source."""

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from knotary.errors import listed
from knotary.formats.name_order import natural, series_among
from knotary.formats.table_header import Row
from knotary.model.names import fold
from knotary_staging.init.inputs import matches_exactly
from knotary_staging.init.words import MONTH

_PART = rf"(?:\d+|(?<![a-z])(?:{MONTH})(?![a-z]))"
# A number or a date in a path.
_COUNTER = re.compile(rf"({_PART}(?:[-_. ]?{_PART})*)", re.IGNORECASE)


@dataclass
class Found:
    """A table that has been found in files, and not yet read."""

    paths: list[str]
    title: str
    options: dict[str, Any] = field(default_factory=dict)
    header: Row | None = None
    doubts: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [cell for cell in self.header.cells if cell.strip()] if self.header else []


def with_series_joined(found: Sequence[Found]) -> Iterator[Found]:
    """Joins the files that have the same columns, and paths that differ only in numbers or dates."""
    series: dict[tuple[str, str, frozenset[str]], list[Found]] = {}
    for one in found:
        reading = repr({name: given for name, given in one.options.items() if name != "encoding"})
        series.setdefault((_COUNTER.sub("*", one.paths[0]), reading, frozenset(map(fold, one.names))), []).append(one)
    for members in series.values():
        paths = [one.paths[0] for one in members]
        encoded = {one.options["encoding"]: one for one in members if "encoding" in one.options}
        if paths[1:] and len(encoded) < 2 and matches_exactly(pattern := _pattern(paths), paths):
            first = next(iter(encoded.values()), members[0])
            ordered = [one.paths for one in series_among(paths) if len(one.paths) == len(paths)]
            options = {"path": pattern} | first.options
            yield replace(first, paths=ordered[0] if ordered else sorted(paths, key=natural), options=options)
            continue
        for one in members:
            if others := [path for path in paths[:4] if path not in one.paths]:
                one.doubts.append(f"it has the columns of {listed(others, 3)}. If they are one table, use `imports`.")
            yield replace(one, options={"path": one.paths[0]} | one.options)


def _pattern(paths: Sequence[str]) -> str:
    """A glob with a star for each number or date in the name, and for each that differs among the folders."""
    folders, names = zip(*(path.rpartition("/")[::2] for path in paths), strict=True)
    pieces = zip(*(_COUNTER.split(glob.escape(folder)) for folder in folders), strict=True)
    folder = "".join(piece[0] if len(set(piece)) == 1 else "*" for piece in pieces)
    return "/".join(filter(None, [folder, _COUNTER.sub("*", glob.escape(names[0]))]))
