"""Where an organisation's name begins and ends, and which spellings are one name."""

import re
from collections.abc import Iterator

from knotary_extraction.document import Mention, one_line
from knotary_extraction.rules.name_lists import name_lists
from knotary_extraction.rules.vocabulary import (
    EVENT_WORDS,
    INSTITUTIONS,
    OPENING_VERBS,
    RANKS,
    TITLES,
    WEAK_INSTITUTIONS,
)
from knotary_extraction.rules.words import Words

MAX_WORDS = 8
HEADS = INSTITUTIONS | WEAK_INSTITUTIONS
_SPELLINGS = {"limited": "ltd", "incorporated": "inc", "corporation": "corp", "company": "co", "&": "and"}
_OPENERS = OPENING_VERBS | EVENT_WORDS - {"incorporated", "registered"}
GENERIC = {
    "public",
    "private",
    "liability",
    "limited",
    "parent",
    "holding",
    "joint",
    "stock",
    "working",
    "high",
    "christmas",
    "third",
}
# These own a name, and not only the thing named: King's College, but not Acme's Board.
_OWNERS = {"people", "women", "men", "children", "king", "queen"}


def organisation_id(name: str) -> str:
    """An organisation's id, which is equal for Kestrel Marine Ltd. and KESTREL MARINE LIMITED."""
    words = re.findall(r"\w+|&", re.sub(r"[./'\u2019]", "", name.casefold()))
    return "name:" + " ".join(_SPELLINGS.get(word, word) for word in words[words[:1] == ["the"] :])


def organisation_at(words: Words, start: int, end: int, rule: str) -> Mention:
    name = one_line(words.text[start:end])
    return words.taken.take(Mention(start, end, rule, "Organisation", [organisation_id(name)], name=name))


def is_name_word(words: Words, number: int) -> bool:
    word = words[number]
    if re.fullmatch(r"\d+(?:st|nd|rd|th)", word):
        return words.lower(number - 1) == "the" or words.begins_sentence(number)
    # 3M and eBay, too.
    mixed = not word.islower() and word[:1].isalnum() and not word[:1].isupper() and any(map(str.isupper, word))
    return (words.is_proper(number) or mixed) and word.lower() not in TITLES


def first_word(words: Words, last: int) -> int:
    first = last
    while last - first < MAX_WORDS and words.follows(first):
        joined = words[first - 1] == "&" or (words[first - 1] == "of" and words.lower(first - 2) in INSTITUTIONS)
        # In "the Tern and Plover Society", one word is too little to be a name of its own.
        joined |= words[first - 1] == "and" and words.lower(first - 3) == "the" and words.lower(first - 2) not in HEADS
        if words[first - 1] == "s" and words.gap(first - 1).strip() in ("'", "\u2019"):
            joined = words.lower(first - 2) in _OWNERS or words.lower(first - 3) in ("st", "saint")
            first -= 2 * joined
            if not joined:
                break
        elif joined and words.follows(first - 1) and is_name_word(words, first - 2):
            first -= 2
        elif is_name_word(words, first - 1) and not _is_sentence_opener(words, first - 1):
            first -= 1
        else:
            break
    # In the middle of a sentence, only a name gives the article a capital.
    return first - (words[first - 1] == "The" and words.follows(first) and not words.begins_sentence(first - 1))


def _is_sentence_opener(words: Words, number: int) -> bool:
    """Whether a word is a verb that has its capital from the sentence: "Paid Kestrel Marine Ltd"."""
    return words.lower(number) in _OPENERS and words.begins_sentence(number)


def last_word(words: Words, first: int) -> int:
    last = first
    while last - first < MAX_WORDS and words.goes_on(last + 1 + (words[last + 1] == "&")):
        last += 1 + (words[last + 1] == "&")
    return last


def whole_names(words: Words) -> Iterator[tuple[int, int]]:
    """The first and last word of each name that is still free."""
    for last in words.capitalised:
        if words.is_proper(last) and last_word(words, last) == last:
            yield first_word(words, last), last


def goes_on_a_list(words: Words, previous: int, first: int) -> bool:
    near = 0 <= previous < first <= previous + 3
    return near and bool(
        re.fullmatch(r" ?(?:,|,? and|,? or) (?:the )?", words.text[words.ends[previous] : words.starts[first]])
    )


def is_personal(words: Words, first: int, last: int) -> bool:
    lists = name_lists()
    titled = words.lower(first - 1) in TITLES or words.lower(first) in RANKS
    return titled or words.lower(first) in lists.given or (first == last and words.lower(last) in lists.surnames)
