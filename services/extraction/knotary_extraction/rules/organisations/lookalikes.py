"""What has a word such as Office or Energy, and is no organisation: a job, a person, a place or a headline."""

from knotary_extraction.rules.name_lists import name_lists
from knotary_extraction.rules.organisations.names import HEADS, is_descriptive
from knotary_extraction.rules.vocabulary import (
    BEFORE_A_PERSON,
    INSTITUTIONS,
    OFFICIAL_WORDS,
    RANKS,
    STOP_WORDS,
    TRADES,
    word_set,
)
from knotary_extraction.rules.words import Words

_IN_A_JOB = word_set("chief chairman chairwoman president governor manager director secretary former")
_BUILDINGS = word_set("building room tower hall campus")
# With only ordinary words before it, each of these is a heading or a kind of thing: Domestic News, Business School.
_NEED_A_NAME = word_set("fund news software group associates administration school media office industries")
# Each of these is an event or a place, unless one of its words is near.
_ALSO_THINGS = {
    "conference": word_set("team teams football basketball athletic league season"),
    "channel": word_set("television radio TV cable broadcast aired show channel"),
}
# What ordinary words before one of these name is a subject: the State Disability Insurance plan.
_DESCRIBED = word_set("plan plans program programme hearing bill act policy report issues meeting crisis market")
_PARTS = word_set("bureau office department group committee division")
_COUNTS = word_set("two three four five six seven eight nine ten several many other")
_PAPERS = word_set("times journal herald tribune gazette chronicle")


def is_a_lookalike(words: Words, first: int, head: int, last: int) -> bool:
    """Whether the words around a `head` such as Office only look like an organisation's name."""
    return any(
        test(words, first, head, last)
        for test in (_is_a_job, _is_a_person, _is_a_thing, _is_any_of_a_kind, _is_part_of_a_headline)
    )


def _is_a_job(words: Words, first: int, head: int, last: int) -> bool:
    """Whether it is like Chief Financial (Officer), U.S. Energy (Secretary) or Office of the Chairman."""
    kind = words.lower(head)
    if any(words.lower(n) in _IN_A_JOB for n in range(first, head)):
        return True
    if kind == "office" and words.lower(last) in RANKS:
        return True
    common = all(words.is_plain(n) or words[n].isupper() for n in range(first, head))
    return common and kind not in INSTITUTIONS and words.lower(last + 1) in BEFORE_A_PERSON


def _is_a_person(words: Words, first: int, head: int, last: int) -> bool:
    """Whether it is like Brian Mills."""
    lists, kind = name_lists(), words.lower(head)
    surname = first + 1 == head == last and kind in lists.surnames and kind not in INSTITUTIONS
    return surname and words.lower(first) in lists.given


def _is_a_thing(words: Words, first: int, head: int, last: int) -> bool:
    kind = words.lower(head)
    if words.lower(last) in _BUILDINGS or (kind in _ALSO_THINGS and not words.near(head, _ALSO_THINGS[kind])):
        return True
    if kind == "office" and first < head == last and not words.is_plain(head - 1):
        return True  # our Oban Office
    common = all(words.is_plain(n) or words.lower(n) in HEADS for n in range(first, head))
    if common and kind not in INSTITUTIONS and words.follows(last + 1) and words[last + 1] in _DESCRIBED:
        return True
    return kind == "fund" and first < head and all(map(words.is_plain, range(first, head))) and last > head


def _is_any_of_a_kind(words: Words, first: int, head: int, last: int) -> bool:
    """Whether it is like "a major Shipping Company", "five National Laboratories" or "our Oban Bureau"."""
    kind, before = words.lower(head), words.lower(first - 1)
    if (before in _COUNTS and kind.endswith("s")) or (before in ("our", "your") and head == last and kind in _PARTS):
        return True
    indefinite = not {before, words.lower(first - 2)}.isdisjoint(("a", "an")) and before not in STOP_WORDS - {"a", "an"}
    return (indefinite or kind in _NEED_A_NAME) and all(
        is_descriptive(words, n) or words[n] in ("General", "&") for n in range(first, last + 1)
    )


def _is_part_of_a_headline(words: Words, first: int, head: int, last: int) -> bool:
    kind = words.lower(head)
    if kind not in INSTITUTIONS and last - first > 1 and words.between(first, last).isupper():
        return True
    wraps = any("\n" in words.gap(n) for n in range(first + 1, last + 1))
    if wraps or words[first - 1] == "the" or words.is_in_prose(first, last):
        return False
    # Outside running text, a name has its line, or its part of the line, to itself.
    if (words.follows(first) and words.lower(first - 1) not in ("the", "of", "at")) or words.follows(last + 1):
        return True
    if any(words.lower(n) in OFFICIAL_WORDS for n in range(first, head)):
        return False
    if kind in INSTITUTIONS:
        return last == head and all(is_descriptive(words, n) for n in range(first, head))
    return last - first > 2 or is_descriptive(words, first) or kind not in TRADES | _PAPERS
