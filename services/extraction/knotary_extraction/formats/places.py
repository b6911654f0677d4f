"""Finds where each stretch of a document's text is in its file.

A format gives its text, and beside it the *pieces* that the text was made of: words, in reading order, each with the
spot where it is written. They are looked for in the finished text, so a format may clean that, reflow it or add to it.
Words that no piece has get a coarser spot, which says so. A citation can thus be vague, but not wrong.
"""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from knotary.tables.places import Place
from knotary_extraction.document import REMEMBERED, storable

# How far past the last piece the next is looked for. Without a bound, pieces that the text lacks take quadratic time.
_REACH = 300
_BETWEEN_WORDS = 20
LINE_END = re.compile(r"\r\n|\r|\n")
_WORD_START = re.compile(r"\w")
_UNSEEN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|title|template)\b.*?(?:</\1|\Z)[^>]*>?|<[a-z/!?][^>]*>?",
    re.DOTALL | re.IGNORECASE,
)


class Spot(NamedTuple):
    """The last fields of a Place."""

    line: int
    page: int = 0
    sheet: str = ""
    line_is: str = ""


Piece = tuple[str, Spot]

WHOLE_FILE = Spot(1, line_is="file")


@lru_cache(maxsize=REMEMBERED)
def on_line(number: int) -> Spot:
    """The spot of words that can be read on a line. Every line needs one, and they are slow to make."""
    return Spot(number)


def split_lines(text: str) -> list[str]:
    return LINE_END.split(text) if "\r" in text else text.split("\n")


def places_of(text: str, pieces: Iterable[Piece], whole: Spot = WHOLE_FILE, name: str = "text") -> list[Place]:
    """The places of the property `name`, whose value is `text`. What no piece has is at `whole`."""
    starts: list[tuple[int, Spot]] = []
    done, next_word = 0, _next_word(text, 0)
    for words, spot in pieces:
        if next_word == len(text):
            break
        end = done + 1 + len(words := words.strip())
        # Most pieces are simply the text's next line.
        is_next = next_word < min(end, done + _REACH) and text.startswith(f"\n{words}", done)
        if found := (done + 1, end) if is_next else _found(text, words, done, next_word + _REACH):
            if next_word < found[0]:
                starts.append((done, whole))
            starts.append((found[0], spot))
            done = found[1]
            next_word = next_word if next_word >= done else _next_word(text, done)
    if next_word < len(text):
        starts.append((done, whole))
    places, last = list[Place](), None
    for start, spot in starts:
        if spot != last:
            places.append(Place._make((name, start if places else 0, *spot)))
            last = spot
    return places


def lines_of(text: str, first: int = 1) -> Iterator[Piece]:
    return ((line, on_line(number)) for number, line in enumerate(split_lines(text), first))


def title_places(title: str | None, text: str, places: Sequence[Place], lines: Iterable[Piece]) -> list[Place]:
    """The place of a title: where the text first has it, or else the first line of the file that does."""
    if title and (at := text.find(title)) >= 0:
        return [one._replace(property="title", start=0) for one in places if one.start <= at][-1:]
    holding = (spot for line, spot in lines if title and title in line)
    return [Place("title", 0, *spot) for spot in islice(holding, 1)]


def without_markup(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """What a reader sees of some pieces of HTML. A tag may start in one piece and end in another."""
    pieces = list(pieces)
    blanked = _UNSEEN.sub(lambda unseen: "\0" * len(unseen[0]), "".join(words for words, _ in pieces))
    start = 0
    for words, spot in pieces:
        yield from ((html.unescape(seen), spot) for seen in re.findall("[^\0]+", blanked[start : start + len(words)]))
        start += len(words)


def _next_word(text: str, start: int) -> int:
    found = _WORD_START.search(text, start)
    return found.start() if found else len(text)


def _found(text: str, words: str, start: int, last_start: int) -> tuple[int, int] | None:
    """Where some words first stand in a stretch of a text, however they are spaced."""
    if not (words and _WORD_START.search(words := storable(words).strip())):
        return None
    first = words.split(None, 1)[0]
    start = max(start, last_start - 2 * _REACH)  # Or a long run of punctuation would be searched for each piece.
    if (at := text.find(first, start, last_start + len(first))) < 0:
        return None
    if text.startswith(words, at):
        return at, at + len(words)
    end = at + len(first)
    for word in words.split()[1:]:
        found = text.find(word, end, end + _BETWEEN_WORDS + len(word))
        if found < 0 or _WORD_START.search(text, end, found):
            return None
        end = found + len(word)
    return at, end
