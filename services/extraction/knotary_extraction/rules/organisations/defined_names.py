"""Short names that one document defines and others use: Oban Pilots Guild (OPG).

A document is read alone, so these rules only note the definitions and the words that could be uses.
`linking/defined_names.py` brings them together.
"""

from collections.abc import Iterator

from knotary_extraction.document import Mention
from knotary_extraction.rules.organisations.initials import common_initials, has_inner_capital, spelled_by
from knotary_extraction.rules.organisations.names import organisation_id
from knotary_extraction.rules.organisations.short_names import IN_BRACKETS, is_distinctive, is_short_for
from knotary_extraction.rules.vocabulary import BEFORE_A_PERSON, EVERYDAY_INITIALS
from knotary_extraction.rules.words import Words

DEFINED_NAME = "defined-name"
_MIN_LETTERS, _MAX_LETTERS = 3, 12


def with_definition(words: Words, organisation: Mention) -> Mention:
    """The mention, with the short name that follows it in brackets.

    A contract's "Buyer" is not made from the name, and means another firm in the next contract.
    """
    given = IN_BRACKETS.match(words.text, organisation.end)
    defines = given and given[2] != organisation.name and is_short_for(given[2], organisation.name or "")
    return organisation._replace(short=given[2]) if given and defines else organisation


def possible_short_names(words: Words) -> Iterator[Mention]:
    """The free words that another document may define. They have no entity until one does.

    Where this text spells initials out as something that is no organisation, they note that other meaning.
    """
    for number in words.capitalised:
        word = words[number]
        if not (_MIN_LETTERS <= len(word) <= _MAX_LETTERS and words.is_proper(number)):
            continue
        meaning = spelled_by(words, number)
        if meaning or _could_be_short(words, number):
            key, span = [organisation_id(meaning or word)], (words.starts[number], words.ends[number])
            yield Mention(*span, DEFINED_NAME, None, key, name=word, short=word if meaning else None)


def _could_be_short(words: Words, number: int) -> bool:
    word = words[number]
    if word.lower() in EVERYDAY_INITIALS or not is_distinctive(word.lower()) or word in common_initials(words):
        return False
    # It is part of something else in "Orkney OPG" and "ISO 9001".
    after_a_name = words.follows(number) and words.is_proper(number - 1) and not words.begins_sentence(number - 1)
    if after_a_name or (words.follows(number + 1) and words[number + 1].isdigit() and len(words[number + 1]) > 2):
        return False
    if has_inner_capital(word):
        return True
    alone = not words.goes_on(number + 1) or words.lower(number + 1) in BEFORE_A_PERSON
    return alone and word.lower() not in words.in_lower_case and word not in words.used_as_places
