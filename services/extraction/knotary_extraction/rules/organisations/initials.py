"""Initials: what they are short for, and whether that is a kind of thing and no name."""

from functools import lru_cache

from knotary_extraction.rules.vocabulary import EVERYDAY_INITIALS, STOP_WORDS, word_set
from knotary_extraction.rules.words import SMALL_WORDS, Words

_BEFORE_A_PAPER = word_set("sign signed signing execute executed draft drafted amend amended terminate attached")
_MAX_LETTERS = 9


def has_inner_capital(word: str) -> bool:
    return any(map(str.isupper, word[1:]))


def abbreviates(initials: str, name: str) -> bool:
    """Whether a name has the letters of these initials in their order, the first at the start of a word."""
    letters = iter(name.lower())
    return (
        any(word[0] == initials[0] for word in name.split())
        and not (initials.endswith("s") and initials[:-1].isupper())
        and initials.lower() not in EVERYDAY_INITIALS
        and all(letter in letters for letter in initials.lower() if letter.isalpha())
    )


def spelled_by(words: Words, number: int) -> str | None:
    """For initials in brackets, the words before them that they spell. Small words need no letter."""
    if "(" not in words.gap(number) or ")" not in words.after(number, 3):
        return None
    letters = [letter.lower() for letter in words[number] if letter.isalpha()]
    for first in range(number - 1, max(-1, number - 20), -1) if 1 < len(letters) <= _MAX_LETTERS else ():
        if words.lower(first)[0] == letters[-1]:
            letters.pop()
        elif words[first] not in SMALL_WORDS and words[first] != "&":
            return None
        if not letters:
            return words.between(first, number - 1)
    return None


@lru_cache(maxsize=1)
def common_initials(words: Words) -> set[str]:
    """The initials that a text uses as a common noun: "two PPAs", "an RTO", "signed the MSA"."""
    plurals = {words[n][:-1] for n in words.capitalised if words[n].endswith("s") and words[n][:-1].isupper()}
    return plurals | {words[n] for n in words.capitalised if words[n].isupper() and _is_a_noun(words, n)}


def _is_a_noun(words: Words, number: int) -> bool:
    before, after = words.lower(number - 1), words.lower(number + 1)
    if before in ("a", "an", "our", "your", "their", "this", "each"):
        return after in STOP_WORDS or after == "s" or not words.follows(number + 1)
    if (words.lower(number - 2) if before == "the" else before) in _BEFORE_A_PAPER:
        return not words.follows(number + 1) or after in STOP_WORDS
    explained = words.gap(number + 1) == ", " and after == "or" and words[number + 2][:1] == words.lower(number)[0]
    return explained or (spelled_by(words, number) or "")[1:].islower()
