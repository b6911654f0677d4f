"""Teams, in a text about sport."""

import re
from collections.abc import Iterator

from knotary_extraction.document import Mention
from knotary_extraction.rules.name_lists import is_of_a_nation, name_lists
from knotary_extraction.rules.organisations.names import (
    goes_on_a_list,
    is_personal,
    organisation_at,
    whole_names,
)
from knotary_extraction.rules.vocabulary import (
    PLACE_PREFIXES,
    THINGS,
    word_set,
)
from knotary_extraction.rules.words import Words

_SPORT = word_set("""
    team teams season seasons league coach football baseball basketball hockey rugby cricket soccer played player
    players championship tournament game games pitcher quarterback striker goalkeeper innings scored playoffs""")
_ALSO_IN_BUSINESS = word_set("team teams season seasons played player players game games")
_NO_TEAMS = THINGS | word_set("games olympics championships finals playoffs wars nations cups leagues masters")
_CLUB_ENDINGS = {"United", "Rovers", "Wanderers", "Athletic", "HC", "AFC", "A.F.C."}
_CLUB_BEGINNINGS = {"FC", "AFC", "SC", "FK"}


def by_team_name(words: Words) -> Iterator[Mention]:
    previous = -1
    for first, last in whole_names(words) if len(_SPORT & words.in_lower_case) > 1 else ():
        club = words[last] in _CLUB_ENDINGS or words[first] in _CLUB_BEGINNINGS
        if last - first < 4 and ((club and first < last) or _is_a_place_and_a_plural(words, first, last, previous)):
            if not words.near(first, _SPORT - _ALSO_IN_BUSINESS, 500):
                continue
            previous = last
            yield organisation_at(words, words.starts[first], words.ends[last], "team")


def _is_a_place_and_a_plural(words: Words, first: int, last: int, previous: int) -> bool:
    """Whether a name is shaped like a team's: the Oban Otters, or just the Otters."""
    places = name_lists().places
    if not re.fullmatch(r"[A-Z][a-z]+[^su]s", words[last]) or words.lower(last) in _NO_TEAMS:
        return False
    if first == last and (words.lower(last) in words.in_lower_case or words[last] in words.ending_longer_names):
        return False
    if words.between(first, last).lower() in places or is_of_a_nation(words[last][:-1]):
        return False
    if words.lower(first) in PLACE_PREFIXES and last == first + 1:  # the Los Angeles suburb
        return False
    placed = any(words.between(first, end).lower() in places for end in range(first, last))
    if words.lower(first - 1) == "the" or goes_on_a_list(words, previous, first):
        return placed or first == last or not all(words.is_plain(n) for n in range(first, last))
    return placed and not is_personal(words, first, last)
