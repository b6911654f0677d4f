"""Given names, surnames, ordinary words and places, from the lists of the Faker library (MIT licence)."""

import importlib
import pkgutil
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from knotary_extraction.document import REMEMBERED
from knotary_extraction.rules.vocabulary import BUSINESS_WORDS

# One capitalised word, in Latin, Greek or Cyrillic letters.
_NAME = re.compile(r"[A-Z\u00c0-\u052f][a-z\u00df-\u052f]+")
_MIN_LETTERS = 3
_ENDINGS = (("s", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e"), ("ly", ""))


class NameLists(NamedTuple):
    """The lists, all in lower case."""

    given: frozenset[str]
    surnames: frozenset[str]
    ordinary: frozenset[str]
    places: frozenset[str]
    # The places that are countries, states or provinces.
    regions: frozenset[str]


@cache
def name_lists() -> NameLists:
    from faker.providers import geo, person  # Slow to import, and most builds have no new document.
    from faker.providers.address import en as countries
    from faker.providers.address import en_AU, en_CA, en_US
    from faker.providers.lorem import en_US as english

    locales = [
        importlib.import_module(f"{person.__name__}.{module.name}").Provider
        for module in pkgutil.iter_modules(person.__path__)
    ]

    def names(prefix: str) -> Iterator[str]:
        for locale in locales:
            for attribute, listed in vars(locale).items():
                if attribute.startswith(prefix) and isinstance(listed, tuple | list | dict):
                    yield from (n.lower() for n in listed if isinstance(n, str) and _NAME.fullmatch(n))

    words = [*english.Provider.word_list, *(w for part in english.Provider.parts_of_speech.values() for w in part)]
    regions = [
        *countries.Provider.countries,
        *en_US.Provider.states,
        *en_AU.Provider.states,
        *en_CA.Provider.provinces,
    ]
    places = [*regions, *(place[2] for place in geo.Provider.land_coords)]
    languages = {name.lower() for name in person.Provider.language_names}
    return NameLists(
        given=frozenset([*names("first_"), *names("male_first"), *names("female_first")]) - languages,
        surnames=frozenset(names("last_")),
        ordinary=frozenset(word.lower() for word in words if word.islower()) | BUSINESS_WORDS,
        places=frozenset(place.lower() for place in places),
        regions=frozenset(region.lower() for region in regions),
    )


@lru_cache(maxsize=REMEMBERED)
def is_ordinary(word: str) -> bool:
    """Whether a word in lower case is an ordinary English word, or a form of one."""
    ordinary = name_lists().ordinary
    stems = (word.removesuffix(ending) + mend for ending, mend in _ENDINGS if word.endswith(ending))
    return word in ordinary or any(len(stem) > _MIN_LETTERS and stem in ordinary for stem in stems)


def is_listed(word: str) -> bool:
    lists = name_lists()
    return word in lists.places or word in lists.given or word in lists.surnames


def is_of_a_nation(word: str) -> bool:
    """Whether a word ends as Finnish, Japanese and Canadian do."""
    return word.endswith(("ish", "ese", "ian", "can", "ean", "ch"))
