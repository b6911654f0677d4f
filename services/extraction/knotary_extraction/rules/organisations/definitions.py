"""Organisations that the text defines: "Lodestar is a Finnish manufacturer of compasses"."""

import re
from collections.abc import Iterator

from knotary_extraction.document import Mention
from knotary_extraction.rules.organisations.initials import common_initials
from knotary_extraction.rules.organisations.names import (
    first_word,
    is_a_place,
    is_personal,
    organisation_at,
    whole_names,
)
from knotary_extraction.rules.vocabulary import (
    ORGANISATION_NOUNS,
    STOP_WORDS,
    word_set,
)
from knotary_extraction.rules.words import Words

_NOUNS = "|".join([*sorted(ORGANISATION_NOUNS), "(?:radio|television|TV) (?:station|channel|network)", "think tank"])
_LINKS = "of|in|at|for|by|from|with|to|on|the|that|who|which|near"
_MODIFIERS = rf"(?:(?!(?:{_LINKS})\b)[\w/.'&-]+(?: ?,)? ){{0,7}}"
_WHAT = rf"{_MODIFIERS}(?P<noun>{_NOUNS})(?= ?[.,;(]| (?:{_LINKS}|and|[a-z]+ed|[a-z]+ing)\b)"
_ASIDE = r"(?: \([^()]{1,160}\))?"
_IS_ONE = re.compile(rf"{_ASIDE}(?: ?,)? (?:is|was|are|were) (?:an?|the) {_WHAT}")
_APPOSITION = re.compile(rf"{_ASIDE} ?, an? {_WHAT}")
# How both of those begin.
_MAY_SAY_WHAT = re.compile(r" \(| ?, a|(?: ?,)? (?:is|was|are|were) ")
_SMALL_WORDS = word_set("of the and to in for de on &")
_MAX_WORDS = 6


def by_definition(words: Words) -> Iterator[Mention]:
    for first, last in whole_names(words, lambda last: _MAY_SAY_WHAT.match(words.text, words.ends[last])):
        after = words.after(last, 300)
        if said := _IS_ONE.match(after):
            opening = _subject(words, last)
            if opening is None or (
                opening == last and words.is_plain(last) and words[last] not in words.capitalised_within
            ):
                continue
            # A band keeps its article.
            first = opening + (words[opening] == "The" and said["noun"] not in ("band", "duo", "trio"))
        elif (
            not _APPOSITION.match(after)
            or words.lower(first - 1) in ("in", "of", "near", "from")
            or is_personal(words, first, last)
        ):
            continue
        start, end = words.starts[first], words.ends[last]
        if (
            words.taken.is_free(start, end)
            and not is_a_place(words, first, last)
            and words.between(first, last) not in common_initials(words)
        ):
            yield organisation_at(words, start, end, "described")


def _subject(words: Words, last: int) -> int | None:
    """The first word of the sentence, if all from there on is written as a title."""
    for first in range(last, last - _MAX_WORDS, -1):
        if words[first][:1].islower() and words[first] not in _SMALL_WORDS:
            return None
        if words.begins_sentence(first):
            opener = words.lower(first) in STOP_WORDS and words[first] != "The"
            return None if words[first].islower() else first_word(words, last) if opener else first
        if not words.follows(first):
            return None
    return None
