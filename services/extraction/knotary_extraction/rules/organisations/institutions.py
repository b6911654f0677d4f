"""Organisations by a word such as University."""

import re
from collections.abc import Iterator

from knotary_extraction.document import Mention
from knotary_extraction.rules.dates import MONTHS
from knotary_extraction.rules.name_lists import is_ordinary, name_lists
from knotary_extraction.rules.organisations.lookalikes import is_a_lookalike
from knotary_extraction.rules.organisations.names import (
    FOR_A_PURPOSE,
    GENERIC,
    HEADS,
    MAX_WORDS,
    first_word,
    is_field_of_work,
    last_word,
    may_be_part,
    organisation_at,
)
from knotary_extraction.rules.vocabulary import (
    BEFORE_A_PERSON,
    INSTITUTIONS,
    OFFICIAL_WORDS,
    RANKS,
    TITLES,
    TRADES,
)
from knotary_extraction.rules.words import Words

# Every firm has its Sales Department and its Summer Party.
_IN_ANY_FIRM = {"department", "committee", "party"}
_FIXED_HEADS = re.compile(
    r"(?:House of (?:Representatives|Commons|Lords|Assembly|Delegates)|Hall of Fame|(?<=United )Nations|Air Lines"
    r"|(?:Medical|Research) Cent(?:er|re)|(?:Health|Postal|Civil|Secret|Intelligence|Forest|Park) Service)\b"
)
_FOREIGN = {"université", "universidad", "universidade", "universitat", "banco", "banque", "instituto", "institut"}
_LEADING = {"Air", "Radio", "Universität", "Grupo", "Groupe", "Stiftung", *map(str.title, _FOREIGN)}
_NUMBERED = {"squadron", "wing", "division", "battalion", "brigade", "regiment", "corps"}
_KNOWN_ALONE = {"Congress", "Senate", "Parliament"}
_OF_FIRMS = TRADES | {"energy", "capital", "insurance", "shipping", "engineering", "media", "steel", "mining"}
_ALWAYS_OF = {"department", "ministry", "bureau", "office"}
_ADJECTIVE = re.compile(r"\w{3,}(?:ative|itive|ential|ical|able|ible|ated|ized|ised|ected|itted|ensed)")


def by_institution_word(words: Words) -> Iterator[Mention]:
    for head in words.capitalised:
        span = words.is_proper(head) and (_with_fixed_words(words, head) or _around(words, head))
        if span and words.taken.is_free(*span):
            yield organisation_at(words, *span, "institution")


def _with_fixed_words(words: Words, head: int) -> tuple[int, int] | None:
    if (last := _led_by(words, head)) > head:
        return words.starts[head], words.ends[last]
    if found := _FIXED_HEADS.match(words.text, words.starts[head]):
        start = words.starts[first_word(words, head)]
        return (start, found.end()) if start < found.start() or words[head] == "House" else None
    return None


def _around(words: Words, head: int) -> tuple[int, int] | None:
    kind = words.lower(head)
    if kind not in HEADS and not (kind in FOR_A_PURPOSE and words[head + 1] == "for"):
        return None
    first = first_word(words, head)
    last = _last_word(words, head, named=first < head)
    if words[first - 1].isdigit() and len(words[first - 1]) < 4 and words.follows(first):
        if kind not in _NUMBERED:
            return None
        first -= 1 + (words[first - 2] == "No" and words.follows(first - 1))
    placed = words.gap(last + 1) == " " and words.lower(last + 1) in name_lists().places
    if first < head and placed and words.is_proper(last + 1):
        last += 1  # King's College London
    if words.goes_on(last + 1) and words.lower(last + 1) not in BEFORE_A_PERSON:
        return None
    if may_be_part(words, first, last) or not _is_a_name(words, first, head, last):
        return None
    return None if is_a_lookalike(words, first, head, last) else (words.starts[first], words.ends[last])


def _is_a_name(words: Words, first: int, head: int, last: int) -> bool:
    """Whether the words around one such as University are a name, and not a heading or a part of any firm."""
    kind = words.lower(head)
    if first == last:
        return words[head] in _KNOWN_ALONE and not words.begins_sentence(head)
    others = [n for n in range(first, last + 1) if n != head and not words[n][0].islower() and words[n] != "The"]
    if all(words.lower(n) in GENERIC for n in others):
        return False
    # Contracts define their Derivative Works and their Confidential Records.
    if kind not in INSTITUTIONS and any(_ADJECTIVE.fullmatch(words[n]) for n in others if n == head - 1):
        return words.lower(head - 1) in OFFICIAL_WORDS or (
            len(others) > 1 and not any(map(words.is_plain, others[:-1]))
        )
    if last > head and kind in INSTITUTIONS | FOR_A_PURPOSE:
        return True
    for n in others if kind in HEADS else ():
        if kind in _NUMBERED if words[n][0].isdigit() else words.lower(n) in OFFICIAL_WORDS or not words.is_plain(n):
            return True
    definite = "the" in (words.lower(first - 1), words.lower(first))
    return kind in INSTITUTIONS - _IN_ANY_FIRM and (definite or len(others) > 1)


def _led_by(words: Words, head: int) -> int:
    """The last word of a name such as Radio Oban or Banco Azul."""
    if words[head] not in _LEADING or not words.is_proper(head) or first_word(words, head) < head:
        return head
    last = last_word(words, head)
    rest = [words.lower(n) for n in range(head + 1, last + 1)]
    if words[head] in ("Air", "Radio"):
        return last if " ".join(rest) in name_lists().places else head
    return head if any(map(is_ordinary, rest)) else last


def _last_word(words: Words, head: int, *, named: bool) -> int:
    """The last word of an institution's name, which takes in "of Westminster" and "for Food and Rural Affairs"."""
    last, kind = head, words.lower(head)
    links = {"de"} if kind in _FOREIGN else {"of", "for"} if kind in INSTITUTIONS | FOR_A_PURPOSE else {"of"}
    if kind in ("committee", "commission", "council"):
        links.add("on")
    if named and kind in _OF_FIRMS and words.lower(head + 2) not in name_lists().regions:
        return last  # Kestrel Logistics of Oban is only from there.
    while last - head < MAX_WORDS and words[last + 1] in links and words.follows(last + 1):
        start = end = last + 2 + (words[last + 2] == "the")
        if not words.goes_on(start) or words.lower(start) in TITLES or words.lower(start) in MONTHS:
            break
        while end - head < MAX_WORDS and words.goes_on(end + 1) and words.lower(end + 1) not in TITLES | RANKS:
            end += 1
        if end > start and words.lower(end) in INSTITUTIONS and words[end + 1] == "of":
            return end - 1  # The next name has begun: University of Oban Department of Physics.
        if words.lower(end) in HEADS and (
            words[last + 1] == "and" or (named and end > start and kind not in _ALWAYS_OF)
        ):
            break  # One organisation is part of another: the Youth Wing of the Oban Pilots Guild.
        subject = all(is_ordinary(words.lower(n)) for n in range(start, end + 1))
        subject |= start == end and is_field_of_work(words, end)
        if words[last + 1] not in ("of", "de", "&") and not (subject or is_ordinary(words.lower(start))):
            break
        last, links = end, {"&", "and"} if subject and start == last + 2 else {"&"}
    return last
