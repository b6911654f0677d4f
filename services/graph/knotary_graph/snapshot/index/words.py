"""Names as words, without case, accents or punctuation. Names and the texts that look for them are folded alike."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

# They tell C from C++, and $100 from 100, so each is a word of a whole name. A search ignores them.
SIGNS = frozenset("+#&%$€£¥")
# They say nothing of what a text is about.
SMALL_WORDS = SIGNS | frozenset(
    """a about all also am an and any anybody anyone anything are as at be been being both but by can could d did do
    does for from had has have he hello her here hers hi him his how i if in into is it its ll m many may me might much
    must my no nor not nothing of on or our ours please re s shall she should so some somebody someone something such t
    than thanks that the their them then there these they this those to us ve was we were what when where whether which
    while who whom whose why will with would you your""".split()  # noqa: SIM905
)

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


@lru_cache(maxsize=20_000)
def label_words(label: str) -> list[str]:
    """The words of a name in the model, such as PLACED_BY or unitPrice, without the small ones."""
    return [word for word in words_of(re.sub("(?<=[a-z])(?=[A-Z])", " ", label)) if word not in SMALL_WORDS]


def run_together(text: str) -> list[str]:
    """The words that punctuation splits, each as one, so that a search for obrien finds O'Brien."""
    split = (words_of(chunk) for chunk in text.split() if not chunk.isalnum())
    return ["".join(word for word in words if word not in SIGNS) for words in split if len(words) > 1]


def spelled(parts: Iterable[object]) -> str:
    """Values as one name."""
    return " ".join([spelled(part) if isinstance(part, list) else str(part) for part in parts if part is not None])
