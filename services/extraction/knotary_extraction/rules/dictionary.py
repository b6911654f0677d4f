"""Finds known names in text: whole words, across line breaks, longest first, in any case."""

import bisect
import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

import ahocorasick

T = TypeVar("T", bound=Hashable)

# Each keeps its length when folded, as every other character does, so that offsets hold.
_SAME_LENGTH = list(zip("\u2019\u2018\u0130\u03a3\u03c2", "''i\u03c3\u03c3", strict=True))
_SPACE_RUN = re.compile(r"\s\s+")


class Match(NamedTuple, Generic[T]):
    start: int
    end: int
    # More than one if several things share the name.
    targets: frozenset[T]


class Dictionary(Generic[T]):
    def __init__(self, names: Iterable[tuple[str, T]], ignored: Iterable[str] = ()) -> None:
        by_folded: dict[str, list[tuple[str, T]]] = {}
        for written, target in names:
            if any(character.isalnum() for character in written):
                name = " ".join(written.split())
                by_folded.setdefault(_fold(name), []).append((name, target))
        for name in ignored:
            by_folded.pop(_fold(" ".join(name.split())), None)
        self._automaton = ahocorasick.Automaton()
        for folded, entries in by_folded.items():
            self._automaton.add_word(folded, entries)
        self._automaton.make_automaton()

    def find(self, text: str) -> list[Match[T]]:
        if not len(self._automaton):
            return []
        text = text.rstrip("\0\n")  # Most of a reply is its quotation, which is blanked.
        taken, matches = bytearray(len(text)), []
        for match in sorted(self._candidates(text), key=lambda match: (match.start - match.end, match.start)):
            if 1 not in taken[match.start : match.end]:
                taken[match.start : match.end] = b"\1" * (match.end - match.start)
                matches.append(match)
        return sorted(matches, key=lambda match: match.start)

    def _candidates(self, text: str) -> Iterator[Match[T]]:
        # The dots keep the spaces at either end.
        if not (hits := list(self._automaton.iter(" ".join(f".{_fold(text)}.".split())[1:-1]))):
            return
        # Where each run of spaces ends once it is one space, and how much has been dropped by then.
        ends, dropped = [0], [0]
        for run in _SPACE_RUN.finditer(text):
            dropped.append(dropped[-1] + len(run[0]) - 1)
            ends.append(run.end() - dropped[-1])
        for last, entries in hits:
            start, end = (at + dropped[bisect.bisect(ends, at) - 1] for at in (last + 1 - len(entries[0][0]), last))
            end += 1
            if in_word(text[start - 1 : start]) or in_word(text[end : end + 1]):
                continue
            found = text[start:end]
            if targets := frozenset(target for name, target in entries if " " in name or _keeps_capitals(name, found)):
                yield Match(start, end, targets)


def _fold(text: str) -> str:
    for written, folded in _SAME_LENGTH:  # Many times faster than `translate`.
        text = text.replace(written, folded)
    return text.lower()


def in_word(character: str) -> bool:
    return bool(character) and (character == "_" or unicodedata.category(character)[0] in "LMN")


def _keeps_capitals(name: str, found: str) -> bool:
    """Whether the text has each capital that the name has.

    A name of one word is often a common word too: Apple, apple.
    """
    return all(theirs.isupper() for ours, theirs in zip(name, found, strict=True) if ours.isupper())
