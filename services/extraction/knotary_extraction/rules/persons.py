"""Persons in text: those of the headers, names with a title or a known given name, and later surnames."""

import re
from collections.abc import Iterator

from knotary_extraction.document import Mailbox, Mention
from knotary_extraction.rules.addresses import as_address
from knotary_extraction.rules.known_persons import KnownPersons
from knotary_extraction.rules.name_lists import name_lists
from knotary_extraction.rules.person_names import (
    MAX_WORDS,
    NOT_PERSONAL,
    SUFFIXES,
    as_mention,
    name_parts,
)
from knotary_extraction.rules.vocabulary import (
    BEFORE_A_PERSON,
    JOB_WORDS,
    OPENING_VERBS,
    PARTICLES,
    PLACE_PREFIXES,
    RANKS,
    STOP_WORDS,
    TITLES,
)
from knotary_extraction.rules.words import Words, is_attribute, is_initial

_SAYS_SO = re.compile(r" \( ?(?:born|née|b\.) | ?,? (?:who|said|says|wrote|told|was born|died|married)\b")
_CAPITALISED_NEXT = re.compile(r"[ \u00a0]([A-Z][\w']*)")
_ADDRESS_AFTER = re.compile(r"\"? ?(?:<|\[mailto:)([^\s<>\]]+)[>\]]")


def find_persons(document: str, words: Words, persons: KnownPersons) -> Iterator[Mention]:
    done = -1
    for start in words.capitalised:
        if start <= done or not words.is_proper(start) or is_attribute(words[start]):
            continue
        done = last = _end_of_run(words, start)
        first = _past_titles(words, start, last)
        if first > last or last - first >= MAX_WORDS + 2:
            continue
        if found := _person_in(words, persons, start, first, last):
            first, person, rule = found
            end = words.ends[last] + (words.lower(last) in ("jr", "sr") and words.after(last, 1) == ".")
            yield words.taken.take(as_mention(document, person, words.starts[first], end, rule))


def _end_of_run(words: Words, last: int) -> int:
    while True:
        following = last + 1
        if _is_nickname(words, following):
            last += 2
            continue
        while following - last < 3 and words[following] in PARTICLES and words.follows(following):
            following += 1
        if not words.goes_on(following):
            return last
        last = following


def _is_nickname(words: Words, number: int) -> bool:
    """Whether a word is a nickname in quotes, as in Ines "Skip" Varga."""
    quoted = words.gap(number).strip(" ") in ('"', "\u201c") and words.gap(number + 1).strip(" ") in ('"', "\u201d")
    return quoted and words.is_proper(number) and words.is_proper(number + 1)


def _past_titles(words: Words, start: int, last: int) -> int:
    """The first word of a name after any title, and all that is before that: Acme Chief Executive Ines Varga."""
    ranks = (n for n in range(last, start - 1, -1) if words.lower(n) in (TITLES if n == last else BEFORE_A_PERSON))
    title = next(ranks, start - 1)
    if words[title + 1] == "Dean" and last > title + 2 and words.lower(title + 2) in name_lists().given:
        return title + 2
    # In Ines King Varga, it is a name.
    return (
        start
        if title > start and words.lower(start) in name_lists().given and words.lower(title) in name_lists().surnames
        else title + 1
    )


def _person_in(
    words: Words, persons: KnownPersons, start: int, first: int, last: int
) -> tuple[int, Mailbox, str] | None:
    title = words.lower(first - 1) if first > start and words[first - 1] != "MS" else ""
    # The first word of a sentence has a capital whatever it is.
    skips = not title and first < last and words.begins_sentence(first) and words.is_plain(first)
    for begin in (first, first + 1) if skips else (first,):
        name = words.between(begin, last)
        parts = name_parts(name)
        written = _ADDRESS_AFTER.match(words.after(last, 300))
        address = as_address(written[1]) if written else None
        if not parts or (
            words.lower(begin - 1) in PLACE_PREFIXES and _is_next_to(words, begin) and words[begin - 1][0].isupper()
        ):
            return None
        if persons.knows(parts) and not (address and len(parts) > 1):
            person = persons.only(parts)
            if person and (len(parts) > 1 or title or _can_stand_alone(words, begin)):
                return begin, person, "known-name" if len(parts) > 1 else "bare-name"
            if len(parts) > 1 or title:
                return None
        elif rule := _rule_for(words, begin, last, title, addressed=bool(address)):
            persons.add(person := Mailbox(address, name))
            return begin, person, rule
    return None


def _is_next_to(words: Words, number: int) -> bool:
    return words.follows(number) or words.may_be_cut(number, number)


def _can_stand_alone(words: Words, number: int) -> bool:
    """Whether one word can name a known person. It cannot in "the Brandt", "Will you" or "May 2026"."""
    if words.has_article(number) or words.lower(number) in name_lists().regions or _may_have_a_surname(words, number):
        return False
    if words.begins_sentence(number) and words.lower(number) in words.in_lower_case and words[number + 1].endswith("s"):
        return words[number + 1] in ("s", "is", "was", "has", "says")  # "Power stations are ..."
    if words.lower(number) in ("april", "may", "june", "august"):
        return not (
            words[number + 1][:1].isdigit() or words[number - 1][:1].isdigit() or words.lower(number - 1) == "in"
        )
    return not (
        words.begins_sentence(number)
        and words.lower(number) in OPENING_VERBS | {"will", "mark", "bill", "grant", "hope"}
    )


def _may_have_a_surname(words: Words, number: int) -> bool:
    """Whether what follows a word could be a surname, though it is part of something else or on the next line."""
    following = _CAPITALISED_NEXT.match(words.after(number))
    return bool(following and following[1].lower() not in STOP_WORDS) or words.may_be_cut(number, number)


def _is_placed(words: Words, first: int, last: int) -> bool:
    """Whether a name stands where a place's or a firm's does: "in Van Nuys", "700 W. Jefferson", "analyst at"."""
    if not words.follows(first) or words[last + 1] == "s":
        return False
    if words[first - 1] in ("at", "with") and words.lower(first - 2) in JOB_WORDS and words.follows(first - 1):
        return True
    return words[first - 1] in ("in", "near") or (words[first - 1].isdigit() and words[first] in ("N", "S", "E", "W"))


def _rule_for(words: Words, first: int, last: int, title: str, *, addressed: bool) -> str | None:
    if first == last and title not in TITLES and title not in RANKS:  # As for the first word of most sentences.
        return None
    lists = name_lists()
    last -= last > first and words.lower(last) in SUFFIXES
    numbers = [
        n for n in range(first, last + 1) if words[n] not in PARTICLES and not (n > first and _is_nickname(words, n))
    ]
    spelled = [n for n in numbers if not is_initial(words[n])]
    if not spelled or len(numbers) > MAX_WORDS or not all(_is_name_shaped(words[n]) for n in spelled):
        return None
    given, surname = words.lower(first), words.lower(last)
    listed = surname in lists.surnames
    if title in TITLES:
        return "title" if surname not in NOT_PERSONAL or listed else None
    if spelled[-1] != last or words.between(first, last).lower() in lists.places or given in PLACE_PREFIXES:
        return None
    if _is_placed(words, first, last) or (given in lists.regions and (words.is_plain(last) or not listed)):
        return None
    if (given in PARTICLES and given != "al") or (surname in lists.regions and not listed):
        return None
    # Jane Park is as likely a person as a place, until the text says "Park" alone.
    borne = listed and first < last and words.stands_alone_after(last)
    if any(words.lower(n) in NOT_PERSONAL for n in spelled[: -1 if borne else None]) or words.has_article(first):
        return None
    plain = [n for n in spelled if words.is_plain(n)]
    known = given.partition("-")[0] in lists.given
    doubtful = first in plain or given in lists.places or words[first] in words.used_as_places
    # A text that goes on to use the last word alone is using it as a surname.
    if known and first < last and len(plain) < 2 and words.stands_alone_after(last):
        return "given-name"
    if any(
        words.lower(n)
        not in (lists.surnames if n == last else lists.given | lists.surnames if n > first else lists.given)
        for n in plain
    ):
        return None
    if first == last:
        return "title" if title in RANKS and listed and not plain else None
    if known and (not doubtful or (listed and last not in plain) or len(numbers) > len(spelled)):
        return "given-name"
    if first not in spelled:
        dotted = words.after(first, 1) == "." or (words[first].endswith(".") and words[first] not in ("U.S.", "U.K."))
        return "initials" if dotted and not plain and (listed or len(numbers) > 2 or len(words[first]) > 2) else None
    if title in RANKS and not plain:
        return "title"
    return "context" if addressed or (not plain and _SAYS_SO.match(words.after(last))) else None


def _is_name_shaped(word: str) -> bool:
    """Whether a word is written like a name: McKay and O'Neill are, but not HTTP, IPv6 or JavaScript."""
    stem = re.sub(r"^(?:Ma?c|O['\u2019]|D['\u2019]|D[eiu]|L[ae]|Fitz|Van)(?=[A-Z])", "", word)
    first, *rest = stem.split("-")
    return (
        first.istitle() and all(part.istitle() or part.islower() for part in rest) and not any(map(str.isdigit, word))
    )
