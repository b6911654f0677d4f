"""The parts of a person's name, and which spellings are one person."""

import re
from collections.abc import Sequence
from functools import lru_cache

from knotary_extraction.document import REMEMBERED, Mailbox, Mention, hash_of
from knotary_extraction.rules.addresses import domain_of
from knotary_extraction.rules.name_lists import is_ordinary, name_lists
from knotary_extraction.rules.vocabulary import (
    INSTITUTIONS,
    JOB_WORDS,
    PARTICLES,
    THINGS,
    TITLES,
    WEAK_INSTITUTIONS,
    word_set,
)

MAX_WORDS = 5
_OF_BUSINESS = word_set("gas oil water natural dept assn univ complaint lawsuit proposal update presentation")
NOT_PERSONAL = THINGS | INSTITUTIONS | WEAK_INSTITUTIONS | JOB_WORDS | _OF_BUSINESS
SUFFIXES = {"jr", "sr", "ii", "iii", "iv"}


def person_id(document: str, person: Mailbox) -> str:
    """A person's id: the address, or else the full name. Part of a name is a person of one document alone."""
    name = person.name or ""
    return person.address or full_name_id(name) or f"{name.casefold()}#{hash_of(document)[:16]}"


@lru_cache(maxsize=REMEMBERED)
def full_name_id(name: str) -> str | None:
    """The id of all who have this name, if it has a given name and a surname, both spelled out.

    It is equal for "Varga, Dr. Ines" and INES VARGA. A middle initial or a "Jr" makes another name.
    """
    parts = name_parts(name)
    spelled = [part for part in parts if len(part) > 1 and (part not in PARTICLES or part == parts[0] == "al")]
    if len(spelled) < 2 or len(parts[-1]) < 2 or any(map(str.isdigit, name)):
        return None
    suffixes = [word for word in re.findall(r"\w+", name.lower()) if word in SUFFIXES]
    return "name:" + " ".join([*parts, *suffixes]).replace("\u2019", "'")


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
    return tuple(part for part in parts if part not in TITLES and part not in SUFFIXES)


def _has_particle(surname: str) -> bool:
    return surname.split()[0] in PARTICLES


def as_mention(document: str, person: Mailbox, start: int, end: int, rule: str) -> Mention:
    key, domain = [person_id(document, person)], person.address and domain_of(person.address)
    return Mention(start, end, rule, "Person", key, name=person.name, email=person.address, domain=domain)


@lru_cache(maxsize=REMEMBERED)
def looks_personal(parts: tuple[str, ...]) -> bool:
    """Whether a name looks like a person's. Headers also name desks, lists and robots."""
    lists = name_lists()
    return (
        1 < len(parts) <= MAX_WORDS
        and NOT_PERSONAL.isdisjoint(parts[:-1] if parts[0] in lists.given and parts[-1] in lists.surnames else parts)
        and (parts[0] in lists.given or not any(map(is_ordinary, parts)))
    )


def is_spelled_in(address: str, parts: Sequence[str]) -> bool:
    """Whether an address is made from a name: ines.varga@, i..varga@, ivarga@, vargai@ or ines@."""
    words = re.findall(r"[^\W\d_]+", address.partition("@")[0])
    if not (words and parts):
        return False
    parts = [re.sub(r"\W", "", part) for part in parts]
    given, surname, initials = parts[0], parts[-1], "".join(part[0] for part in parts[:-1])
    joined = {given + surname, surname + given, given[0] + surname, initials + surname, surname + given[0]}
    if "".join(words) in {*joined, given + surname[0], given, surname}:
        return True
    return len(words) > 1 and words[-1] == surname and any(part.startswith(words[0]) for part in parts[:-1])
