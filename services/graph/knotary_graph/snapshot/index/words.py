"""Names as words, without case, accents or punctuation. Names and the texts that look for them are folded alike."""

import re
import unicodedata
from collections.abc import Iterable

# They tell C from C++, and $100 from 100, so each is a word of a whole name. A search ignores them.
SIGNS = frozenset("+#&%$€£¥")

_ACCENT = re.compile("[\u0300-\u036f]")
# Letters that Unicode does not take apart.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th", "\u02bc": " "}
)
# Chinese and Japanese have no spaces, so each character counts as a word.
_UNSPACED = re.compile("[\u3041-\u30ff\u3400-\u9fff\U00020000-\U000323af]")


class _Folding(dict[int, str]):
    def __missing__(self, point: int) -> str:
        character = chr(point)
        category = unicodedata.category(character)
        if character in SIGNS:
            folded = f" {character} "
        elif category == "Cf" and character != "\u200b":  # Such as a soft hyphen.
            folded = ""
        elif category[0] not in "LMN":
            folded = " "
        else:
            bare = _ACCENT.sub("", unicodedata.normalize("NFKD", character).casefold()).translate(_PLAIN_LETTERS)
            folded = "".join(part if unicodedata.category(part)[0] in "LMN" else " " for part in bare)
            folded = f" {folded} " if _UNSPACED.match(folded) else folded
        if point < 2**16:
            self[point] = folded
        return folded


_FOLDING = _Folding()


def words_of(text: str) -> list[str]:
    return unicodedata.normalize("NFC", text).translate(_FOLDING).split()


def run_together(text: str) -> list[str]:
    """The words that punctuation splits, each as one, so that a search for obrien finds O'Brien."""
    split = (words_of(chunk) for chunk in text.split() if not chunk.isalnum())
    return ["".join(word for word in words if word not in SIGNS) for words in split if len(words) > 1]


def spelled(parts: Iterable[object]) -> str:
    """Values as one name."""
    return " ".join([spelled(part) if isinstance(part, list) else str(part) for part in parts if part is not None])
