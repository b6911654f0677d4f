"""Where an organisation's name begins and ends, and which spellings are one name."""

import re
from collections.abc import Callable, Iterator

from knotary_extraction.document import Mention, one_line
from knotary_extraction.rules.name_lists import is_listed, is_ordinary, name_lists
from knotary_extraction.rules.vocabulary import (
    BEFORE_A_PERSON,
    EVENT_WORDS,
    INSTITUTIONS,
    OFFICIAL_WORDS,
    OPENING_VERBS,
    STOP_WORDS,
    TITLES,
    WEAK_INSTITUTIONS,
    word_set,
)
from knotary_extraction.rules.words import Words, is_attribute

MAX_WORDS = 8
HEADS = INSTITUTIONS | WEAK_INSTITUTIONS
FOR_A_PURPOSE = {"centre", "center", "campaign", "office", "fund"}
_SPELLINGS = {"limited": "ltd", "incorporated": "inc", "corporation": "corp", "company": "co", "&": "and"}
_BEFORE_A_NAME = TITLES | {"chairman", "chairwoman", "president", "ceo", "cfo"}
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
_AFTER_AND = {"associates", "partners", "company"}
_COMMON_ENDINGS = tuple(word_set("ing tion tions sion ment ments ility ness ous ical ance ence eric anic omic"))
_FIELD_OF_WORK = re.compile(r"[A-Z][a-z]+(?:s|ion|ure|y|ing|ment)")


def organisation_id(name: str) -> str:
    """An organisation's id, which is equal for Kestrel Marine Ltd. and KESTREL MARINE LIMITED."""
    words = re.findall(r"\w+|&", re.sub(r"[./'\u2019]", "", name.casefold()))
    return "name:" + " ".join(_SPELLINGS.get(word, word) for word in words[words[:1] == ["the"] :])


def organisation_at(words: Words, start: int, end: int, rule: str) -> Mention:
    name = one_line(words.text[start:end])
    return words.taken.take(Mention(start, end, rule, "Organisation", [organisation_id(name)], name=name))


def is_name_word(words: Words, number: int) -> bool:
    word = words[number]
    if is_attribute(word):
        return False
    if word[:1].isdigit() and re.fullmatch(r"\d+(?:st|nd|rd|th)", word):
        return words.lower(number - 1) == "the" or words.begins_sentence(number)
    # 3M and eBay, too.
    mixed = not word.islower() and word[:1].isalnum() and not word[:1].isupper() and any(map(str.isupper, word))
    mixed = mixed and not re.match(r"\d+[A-Z][a-z]{2}", word)
    return (words.is_proper(number) or mixed) and word.lower() not in _BEFORE_A_NAME


def first_word(words: Words, last: int) -> int:
    first = last
    while last - first < MAX_WORDS and words.follows(first):
        link = words[first - 1]
        joined = link == "&" or (link == "of" and words.lower(first - 2) in INSTITUTIONS)
        # In "the Tern and Plover Society", one word is too little to be a name of its own.
        paired = link == "and" and words.lower(first) not in INSTITUTIONS - _AFTER_AND
        joined |= paired and words.lower(first - 3) == "the" and words.lower(first - 2) not in HEADS
        joined |= paired and last - first < 2 and _is_half_a_pair(words, first, last)
        if link == "s" and words.gap(first - 1).strip() in ("'", "\u2019"):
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


def is_field_of_work(words: Words, number: int) -> bool:
    """Whether a word is shaped like Trading, Taxation or Fisheries, and is no known name."""
    return bool(_FIELD_OF_WORK.fullmatch(words[number])) and not is_listed(words.lower(number))


def is_descriptive(words: Words, number: int) -> bool:
    """Whether a word with a capital says what is done, so that it seldom begins a name."""
    lower = words.lower(number)
    plain = words.is_plain(number) or lower in HEADS or (lower.endswith(_COMMON_ENDINGS) and not is_listed(lower))
    plain &= lower not in name_lists().places
    return plain and words[number][:1].isupper() and lower not in OFFICIAL_WORDS and lower not in STOP_WORDS


def _is_half_a_pair(words: Words, first: int, last: int) -> bool:
    """Whether the words after "and" are too little for a name, as in Tern Research and Trading, Inc."""
    if not is_descriptive(words, first) or words.lower(first - 2) in HEADS or words.after(first - 2, 1) != " ":
        return False
    if words[first - 2].isupper():
        return False
    if first < last:
        return words.lower(last) in HEADS and is_descriptive(words, first - 2)
    return is_field_of_work(words, first) or is_descriptive(words, first - 2)


def may_be_part(words: Words, first: int, last: int) -> bool:
    """Whether a name may be only the end or the beginning of a longer one, whose bounds cannot be told."""
    unsure = is_run_on(words, first) or words.may_be_cut(first, last)
    return unsure or _may_begin_earlier(words, first, last) or _may_end_later(words, last)


def is_run_on(words: Words, first: int) -> bool:
    """Whether punctuation may join a name to what is before it: Royal Tern/Plover Ltd; Tern, Plover & Knot LLP."""
    if words.gap(first) in ("/", ";"):
        return True
    partner = words.gap(first).strip() == "," and words.is_proper(first - 1) and words[first + 1] == "&"
    return partner and not (words.follows(first - 1) and words.is_proper(first - 2))


def _may_begin_earlier(words: Words, first: int, last: int) -> bool:
    """Whether it is like the end of Housing and Urban Affairs Committee, or of Centre for Coastal Studies."""
    link, before = words[first - 1], first - 2
    if link.istitle() and link != "The" and words.follows(first) and words.goes_on(before) and words.follows(first - 1):
        return words.lower(first - 1) in STOP_WORDS  # Jobs Through Trade
    if link not in ("and", "for") or words.gap(first - 1).strip() or not words[before][:1].isupper():
        return False
    head = before if link == "for" else before - 2 if words[before - 1] in ("for", "of") else -1
    if (
        words.lower(head) in FOR_A_PURPOSE | INSTITUTIONS
        and words.lower(last) not in HEADS
        and is_descriptive(words, last)
    ):
        return True
    short = last == first + 1 and words.lower(last) in ("committee", "commission", "department", "administration")
    return (short or is_descriptive(words, first)) and is_descriptive(words, before)


def _may_end_later(words: Words, last: int) -> bool:
    """Whether it is like the start of Oban Electric and Gas, or of School of Policy, Planning and Trade."""
    kind, mark = words.lower(last), words.gap(last + 1).strip()
    if mark == "," and kind not in HEADS:
        listed = words[last + 2] in ("and", "&") or (words.gap(last + 2).strip() == "," and words.is_proper(last + 2))
        return listed and is_descriptive(words, last) and is_descriptive(words, last + 1)
    links = ("and", "&", "on", "in") if kind in HEADS else ("and", "&", "on", "in", "of", "for")
    linked = not mark and words[last + 1] in links and kind not in INSTITUTIONS
    return linked and is_descriptive(words, last) and is_descriptive(words, last + 2)


def _is_sentence_opener(words: Words, number: int) -> bool:
    """Whether a word only opens a sentence or labels a line: "Paid Kestrel Marine Ltd", "SOURCE Kestrel Ltd"."""
    word = words[number]
    is_label = word.isupper() and len(word) > 4 and is_ordinary(word.lower()) and not words[number + 1].isupper()
    return (is_label or word.lower() in _OPENERS) and words.begins_sentence(number)


def last_word(words: Words, first: int) -> int:
    last = first
    while last - first < MAX_WORDS and words.goes_on(last + 1 + (words[last + 1] == "&")):
        last += 1 + (words[last + 1] == "&")
    return last


def whole_names(words: Words, may_end_at: Callable[[int], object] = lambda _: True) -> Iterator[tuple[int, int]]:
    """The first and last word of each name that is still free. `may_end_at` spares the work for those of no use."""
    for last in words.capitalised:
        if (
            may_end_at(last)
            and words.is_proper(last)
            and last_word(words, last) == last
            and not is_attribute(words[last])
        ):
            first = first_word(words, last)
            if not may_be_part(words, first, last):
                yield first, last


def goes_on_a_list(words: Words, previous: int, first: int) -> bool:
    near = 0 <= previous < first <= previous + 3
    return near and bool(
        re.fullmatch(r" ?(?:,|,? and|,? or) (?:the )?", words.text[words.ends[previous] : words.starts[first]])
    )


def is_personal(words: Words, first: int, last: int) -> bool:
    lists = name_lists()
    titled = words.lower(first - 1) in TITLES or any(words.lower(n) in BEFORE_A_PERSON for n in range(first, last + 1))
    return titled or words.lower(first) in lists.given or (first == last and words.lower(last) in lists.surnames)


def is_a_place(words: Words, first: int, last: int) -> bool:
    name = words.between(first, last)
    return name.lower() in name_lists().places or (name in words.used_as_places and not name.isupper())
