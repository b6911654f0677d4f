"""Organisations by the words around them: what they do, and what is done with them."""

import re
from collections.abc import Iterator

from knotary_extraction.document import Mention
from knotary_extraction.rules.name_lists import is_of_a_nation, is_ordinary, name_lists
from knotary_extraction.rules.organisations.initials import common_initials
from knotary_extraction.rules.organisations.names import (
    goes_on_a_list,
    is_a_place,
    is_personal,
    organisation_at,
    whole_names,
)
from knotary_extraction.rules.vocabulary import (
    EVERYDAY_INITIALS,
    ORGANISATION_NOUNS,
    RANKS,
    STOP_WORDS,
    THINGS,
    TITLES,
    one_of,
    word_set,
)
from knotary_extraction.rules.words import Words

_PLURALS = one_of(re.sub("y$", "ie", noun) + "s" for noun in ORGANISATION_NOUNS)
# Nothing but an organisation comes next.
_LEADS_TO_ONE = re.compile(
    r"\b(?:(?:subsidiary|affiliate|ceo|shareholders?|employees?) of"
    r"|(?:acquired|manufactured|employed|sponsored|operated|distributed|taken over) by|merge[dr] with"
    r"|(?:signed|contract|traded|drafted) (?:with|to|by|for)|play(?:s|ed|ing) for|work(?:s|ed|ing) for"
    r"|(?:spokes\w+|executive|chairman|founder|founders) (?:for|of|at)"
    r"|(?:drummer|guitarist|bassist|vocalist|singer|frontman|keyboardist) (?:for|of|with|in)|tour(?:ed|ing|s)? with"
    r"|(?:division|unit|imprint) of|sold the (?:company|business|rights) to|(?:purchased|bought) by"
    r"|on loan (?:to|at|from)|(?:debut|debuted|seasons?) (?:for|with)|graduated from"
    r"|educated at|(?:job|intern|internship|employed|professor|lecturer) at"
    r"|(?:partnership|venture|agreement|deal|cooperation|lawsuit|suit) (?:with|against)"
    r"|(?:owned|managed|hired|sued) by|(?:analyst|economist|lobbyist|attorney|engineer) (?:at|for|with)"
    r"|(?:vice president|chief executive(?: officer)?|managing director) (?:at|of|for)) (?:the )?\Z",
    re.IGNORECASE,
)
# A name after these may as well be that of a place, a product or an event, but initials seldom are.
_LEADS_TO_INITIALS = re.compile(
    r"\b(?:joined|joining|(?:members?|president|director|head|chair|secretary) of|(?:published|funded|founded"
    r"|approved|aired|broadcast|recogni[sz]ed) (?:by|on)|(?:worked|works|studied|served) (?:at|in|with)"
    r"|(?:student|undergraduate|researcher|scientist) at|(?:certified|licensed) by) (?:the )?\Z"
)
_ACTS = re.compile(
    r" (?:has |had |also )?(?:announced|acquired|purchased|merged|hired|employs|sued|manufactures|sells|operates|owns"
    r"|was (?:formed|acquired)|(?:is|was) (?:headquartered|owned by|founded by|renamed)"
    r"|(?:released|recorded) (?:their|its)|broke up|toured|disbanded|went bankrupt)\b"
    r"|(?: ?['\u2019]s)? (?:CEO|employees?|spokes\w+|subsidiar\w+|shareholders|executives?|board of|lineup|line-up)\b"
    r"| (?:magazine|newspaper|record label|(?:radio|television|TV) (?:station|network)"
    r"|(?:football|hockey|rugby|cricket|basketball|baseball) (?:team|club))\b"
)
_LEADS_TO_SEVERAL = re.compile(rf"\b{_PLURALS}(?: ?,)? (?:also )?(?:such as|like|including|includes?) (?:the )?\Z")
# Before a name, the others are as often verbs or something else.
_NOUNS_BEFORE = ORGANISATION_NOUNS - word_set("""
    group network team chain party school provider developer union business label studio""")
_INTRODUCES_ONE = re.compile(
    rf"\b(?<!aircraft )(?:{one_of(_NOUNS_BEFORE)}|(?:record|independent) label"
    r"|(?:rock|pop|media|industry|banking) group"
    r"|(?:retail|supermarket|hotel|restaurant) chain|political party"
    r"|trade union|(?:radio|television|TV) (?:station|network))"
    r"(?: (?:called|named|known as))? (?:[\"\u201c] ?)?\Z"
)
_PUBLIC_LIFE = word_set("""
    founded formed established membership elected election elections party league union government organisation
    organization companies headquarters political federal""")
# Manuals and contracts give initials to all sorts of things.
_TECHNICAL = word_set("software file files code server format version copyright hereby herein hereunder clause")
_OF_A_BODY = word_set("member members membership leader leaders candidate candidates official officials president")
_CALL_SIGN = re.compile(r"[A-Z]{3,4}-(?:FM|AM|TV)")
_NO_ORGANISATIONS = TITLES | RANKS | THINGS
_REACH = 80
# The most that a phrase before a name has, as in "sold the company to the ".
_PHRASE_SPACES = 6


def by_context(words: Words) -> Iterator[Mention]:
    civic = len(_PUBLIC_LIFE & words.in_lower_case) > 1 and len(_TECHNICAL & words.in_lower_case) < 2
    previous = -1
    for first, last in whole_names(words):
        before = words.text[max(0, words.starts[first] - _REACH) : words.starts[first]].replace("\n", " ")
        if _ends_with(_LEADS_TO_SEVERAL, before) or goes_on_a_list(words, previous, first):
            previous = last
        said = (
            previous == last
            or _is_introduced(words, first, last, before)
            or _behaves_as_one(words, first, last, before)
            or (first == last and _CALL_SIGN.fullmatch(words[last]))
        )
        if (said or (civic and _is_a_body(words, first, last))) and not _is_something_else(words, first, last):
            yield organisation_at(words, words.starts[first], words.ends[last], "described")


def _ends_with(phrase: re.Pattern[str], before: str) -> bool:
    """Whether one of the phrases above ends the text before a name. None can start before its last words."""
    if not before.endswith(('"', "\u201c", " ")) or before.endswith((". ", "  ")):  # Most names open a sentence.
        return False
    earlier, *last = before.rsplit(" ", _PHRASE_SPACES + 1)
    return bool(phrase.search(before, len(earlier) if len(last) > _PHRASE_SPACES else 0))


def _is_introduced(words: Words, first: int, last: int, before: str) -> bool:
    """Whether a noun for an organisation introduces a name, as in "the firm Lodestar"."""
    if not _ends_with(_INTRODUCES_ONE, before) or (words[last + 1][:1].isupper() and words.follows(last + 1)):
        return False
    if words.lower(first) in name_lists().given and (
        words.lower(last) in name_lists().surnames if first < last else words[last + 1].endswith("ed")
    ):
        return False
    return first < last or not is_of_a_nation(words[last])


def _behaves_as_one(words: Words, first: int, last: int, before: str) -> bool:
    initials = first == last and _is_initials(words[last])
    acts = _ACTS.match(words.after(last)) and words.lower(first - 1) not in ("in", "of", "near", "at")
    led = _ends_with(_LEADS_TO_ONE, before) or (initials and _ends_with(_LEADS_TO_INITIALS, before))
    if not (acts or led) or is_personal(words, first, last):
        return False
    if first == last and not initials and not _is_a_name_alone(words, last):
        return False
    if acts:
        return first == last or not all(words.is_plain(n) or words[n].endswith(".") for n in range(first, last + 1))
    modifies = words.has_article(first) or words[last + 1].endswith(("s", "leader")) or words[last + 1][:1].isupper()
    # "Works for Tern and Plover" may name one firm or two.
    if first == last and not initials and words[last + 1] == "and" and words.goes_on(last + 2):
        return False
    return words.is_in_prose(first, last) and not (modifies and _describes_a_noun(words, last))


def _is_a_name_alone(words: Words, number: int) -> bool:
    """Whether one word is a name by itself.

    A surname is not, nor a word that has its capital from the sentence: "Manually merged".
    """
    word = words[number]
    return word in words.capitalised_within and not (
        word in words.ending_longer_names
        or words.is_plain(number)
        or word.isupper()
        or word.rpartition("-")[2].islower()
        or any(map(str.isdigit, word))
        or is_of_a_nation(word)
    )


def _describes_a_noun(words: Words, last: int) -> bool:
    """Whether a name only describes the noun after it, as in "played for Scottish clubs"."""
    following = words[last + 1] if words.follows(last + 1) else ""
    return following[:1].isupper() or (
        following.islower() and following not in STOP_WORDS and not following.endswith("ed")
    )


def _is_initials(word: str) -> bool:
    return (
        word.isupper()
        and word.isalnum()
        and 2 < len(word) < 7
        and word.lower() not in EVERYDAY_INITIALS
        and not is_ordinary(word.lower())
    )


def _initials_of(words: Words, first: int, last: int) -> str:
    return "".join(words[n][0] for n in range(first, last + 1) if words[n] not in ("The", "&"))


def _is_a_body(words: Words, first: int, last: int) -> bool:
    """Whether a name in a text about public life is a body's: it has initials, or is initials with an article."""
    if first < last:
        return words.after(last).replace(" ", "").startswith(f"({_initials_of(words, first, last)})")
    if not _is_initials(words[last]) or words.after(last, 1) == "/":
        return False
    owns = words[last + 1] == "s" or words.lower(last + 1) in _OF_A_BODY
    return owns or (words.has_article(first) and not _describes_a_noun(words, last))


def _is_something_else(words: Words, first: int, last: int) -> bool:
    return (
        is_a_place(words, first, last)
        or words.lower(last) in _NO_ORGANISATIONS
        or (first < last and words[first].endswith("ed") and words.begins_sentence(first) and words[first] != "United")
        or words.lower(first) in TITLES | RANKS - {"general"}
        or (first == last and words[last] in common_initials(words))
    )
