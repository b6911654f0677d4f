"""Finds a subject's keys, names and addresses in text, as whole words and whatever their case."""

import json
import re
from collections.abc import Iterable, Iterator

from knotary.v1.forget_pb2 import SubjectWord

_BLANK = "[forgotten]"
_LEAST_TELLING = 4


class SubjectWords:
    def __init__(self, words: Iterable[SubjectWord]) -> None:
        self.words = [word for word in words if word.text.strip()]
        spellings = {(word.kind, one) for word in self.words for one in _spellings(word.text.strip())}
        self._patterns = [(kind, _whole(spelling)) for kind, spelling in sorted(spellings)]

    def found_in(self, text: str) -> dict[str, int]:
        """For each kind of word that the text has, how many line breaks come before one."""
        lower, found = text.lower(), dict[str, int]()
        for kind, pattern in self._patterns:
            if kind not in found and (match := pattern.search(lower)):
                found[kind] = lower.count("\n", 0, match.start())
        return found

    def found_in_name(self, path: str) -> bool:
        """Whether a file's name has one, with any marks between its words."""
        name = _spaced(path)
        return any(f" {spaced} " in f" {name} " for word in self.words if (spaced := _spaced(word.text)))

    def blanked(self, text: str, *, parts: bool = False) -> str:
        """Someone's remark without the subject's words. With `parts`, it also loses each longer part of a name."""
        texts = {word.text for word in self.words}
        texts |= {part for word in self.words if parts and word.kind == "name" for part in word.text.split()}
        for one in sorted(filter(_is_telling, texts), key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(one)}(?!\w)", _BLANK, text, flags=re.IGNORECASE)
        return text


def _is_telling(word: str) -> bool:
    """A short number, or a short word, is seldom the subject's."""
    return len(word) >= _LEAST_TELLING or not (word.isdecimal() or word.rstrip(".").isalpha())


def _spellings(text: str) -> Iterator[str]:
    yield text.lower()
    yield json.dumps(text)[1:-1].lower()


def _whole(word: str) -> re.Pattern[str]:
    # The word comes first, and what precedes it is looked at afterwards: that is many times faster.
    escaped = re.escape(word)
    return re.compile(rf"{escaped}(?!\w)(?<!\w{escaped})")


def _spaced(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))
