"""Persons in text: those of the headers, names with a title or a known given name, and later surnames."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from knotary_extraction.document import REMEMBERED, Document, Mailbox, Mention, person_id
from knotary_extraction.rules.addresses import as_address, domain_of
from knotary_extraction.rules.name_lists import is_ordinary, name_lists
from knotary_extraction.rules.vocabulary import (
    BEFORE_A_PERSON,
    INSTITUTIONS,
    JOB_WORDS,
    OPENING_VERBS,
    PARTICLES,
    PLACE_PREFIXES,
    RANKS,
    THINGS,
    TITLES,
    WEAK_INSTITUTIONS,
)
from knotary_extraction.rules.words import Words, is_initial

_MAX_WORDS = 5
_NOT_PERSONAL = THINGS | INSTITUTIONS | WEAK_INSTITUTIONS | JOB_WORDS
_SUFFIXES = {"jr", "sr", "ii", "iii", "iv"}
_SAYS_SO = re.compile(r" \( ?(?:born|née|b\.) | ?,? (?:who|said|says|wrote|told|was born|died|married)\b")
_ADDRESS_AFTER = re.compile(r"\"? ?(?:<|\[mailto:)([^\s<>\]]+)[>\]]")


def name_parts(name: str) -> tuple[str, ...]:
    """A name's words in the order of speech and in lower case, without titles.

    "Varga, Dr. Ines (Sales)" is Ines Varga.
    """
    return _parts_of(name[:200])


@lru_cache(maxsize=REMEMBERED)
def _parts_of(name: str) -> tuple[str, ...]:
    surname, _, rest = re.sub(r"\([^()]*\)|\[[^\[\]]*\]", " ", name).lower().partition(",")
    parts = re.findall(
        r"[^\W\d_]+(?:['\u2019-][^\W\d_]+)*",
        surname if len(surname.split()) > 1 and not _has_particle(surname) else f"{rest} {surname}",
    )
    return tuple(part for part in parts if part not in TITLES and part not in _SUFFIXES)


def _has_particle(surname: str) -> bool:
    return surname.split()[0] in PARTICLES


def as_mention(document: str, person: Mailbox, start: int, end: int, rule: str) -> Mention:
    key, domain = [person_id(document, person)], person.address and domain_of(person.address)
    return Mention(start, end, rule, "Person", key, name=person.name, email=person.address, domain=domain)


def looks_personal(parts: Sequence[str]) -> bool:
    """Whether a name looks like a person's. Headers also name desks, lists and robots."""
    lists = name_lists()
    return (
        1 < len(parts) <= _MAX_WORDS
        and _NOT_PERSONAL.isdisjoint(parts[:-1] if parts[0] in lists.given and parts[-1] in lists.surnames else parts)
        and (parts[0] in lists.given or not any(map(is_ordinary, parts)))
    )


class KnownPersons:
    """The persons of one document so far, by each way of naming them. A name that fits two of them names neither."""

    def __init__(self, document: Document) -> None:
        self._document = document.id
        self._full: dict[tuple[str, ...], dict[str, Mailbox]] = {}
        self._short: dict[tuple[str, ...], dict[str, Mailbox]] = {}
        guests = [Mailbox(one.email, one.name) for one in document.found if one.entity == "Person"]
        for person in [*(mailbox for _, mailbox in document.people), *guests]:
            if looks_personal(name_parts(person.name or "")):
                self.add(person)

    def add(self, person: Mailbox) -> None:
        parts, identity = name_parts(person.name or ""), person_id(self._document, person)
        surname = next((n for n, part in enumerate(parts) if n and part in PARTICLES), len(parts) - 1)
        for full in {parts, parts[:1] + parts[surname:]} if len(parts) > 1 else ():
            self._full.setdefault(full, {}).setdefault(identity, person)
        for short in {parts[:1], parts[:surname], parts[surname:], parts[-1:]}:
            if short and len(short[-1]) > 1:
                self._short.setdefault(short, {}).setdefault(identity, person)

    def knows(self, parts: tuple[str, ...]) -> bool:
        return parts in self._full or parts in self._short

    def only(self, parts: tuple[str, ...]) -> Mailbox | None:
        named = self._full.get(parts) or self._short.get(parts, {})
        return next(iter(named.values())) if len(named) == 1 else None


def find_persons(document: str, words: Words, persons: KnownPersons) -> Iterator[Mention]:
    done = -1
    for start in words.capitalised:
        if start <= done or not words.is_proper(start):
            continue
        done = last = _end_of_run(words, start)
        first = _past_titles(words, start, last)
        if first > last or last - first >= _MAX_WORDS + 2:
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
            words.lower(begin - 1) in PLACE_PREFIXES and words.follows(begin) and words[begin - 1][0].isupper()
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


def _can_stand_alone(words: Words, number: int) -> bool:
    """Whether one word can name a known person. It cannot in "the Brandt", "Will you" or "May 2026"."""
    if words.has_article(number):
        return False
    if words.lower(number) in ("april", "may", "june", "august"):
        return not (
            words[number + 1][:1].isdigit() or words[number - 1][:1].isdigit() or words.lower(number - 1) == "in"
        )
    return not (
        words.begins_sentence(number)
        and words.lower(number) in OPENING_VERBS | {"will", "mark", "bill", "grant", "hope"}
    )


def _rule_for(words: Words, first: int, last: int, title: str, *, addressed: bool) -> str | None:
    lists = name_lists()
    last -= last > first and words.lower(last) in _SUFFIXES
    numbers = [
        n for n in range(first, last + 1) if words[n] not in PARTICLES and not (n > first and _is_nickname(words, n))
    ]
    spelled = [n for n in numbers if not is_initial(words[n])]
    if not spelled or len(numbers) > _MAX_WORDS or not all(_is_name_shaped(words[n]) for n in spelled):
        return None
    given, surname = words.lower(first), words.lower(last)
    listed = surname in lists.surnames
    if title in TITLES:
        return "title" if surname not in _NOT_PERSONAL or listed else None
    if spelled[-1] != last or words.between(first, last).lower() in lists.places or given in PLACE_PREFIXES:
        return None
    # Jane Park is as likely a person as a place, until the text says "Park" alone.
    borne = listed and first < last and words.stands_alone_after(last)
    if any(words.lower(n) in _NOT_PERSONAL for n in spelled[: -1 if borne else None]) or words.has_article(first):
        return None
    plain = [n for n in spelled if words.is_plain(n)]
    known = given.partition("-")[0] in lists.given
    doubtful = first in plain or given in lists.places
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
