"""Organisations in text: by their legal form, by a word such as University, or because the text says what they are."""

import bisect
import re
from collections.abc import Iterator

from cleanco.termdata import terms_by_country, terms_by_type

from knotary_extraction.document import Mention, one_line
from knotary_extraction.rules.name_lists import is_ordinary, name_lists
from knotary_extraction.rules.vocabulary import (
    EVENT_WORDS,
    INSTITUTIONS,
    OPENING_VERBS,
    ORGANISATION_NOUNS,
    RANKS,
    THINGS,
    TITLES,
    WEAK_INSTITUTIONS,
)
from knotary_extraction.rules.words import Words

_MAX_WORDS = 8
_HEADS = INSTITUTIONS | WEAK_INSTITUTIONS
_LISTED = {term.strip() for terms in [*terms_by_type.values(), *terms_by_country.values()] for term in terms}
# The list has forms that are also words or everyday abbreviations: as, ok, vat, e.g., private.
_NOT_FORMS = {"e.g.", "a.d.", "e.u.", "s.e.", "p.c.", "s.s.", "s.f.", "c.v.", "p/s", "b.m.", "c.a.", "d.d.", "s.p."}
_DOTTED = [t.rstrip(".") for t in _LISTED - _NOT_FORMS if t.isascii() and re.search(r"\w[./]\w|\w\.? \w", t)]
_SURE = "ltd inc corp llc llp pllc plc gmbh mbh kgaa ohg ltda lda sarl srl sprl bvba oyj kft zrt bhd pty pte pvt sicav"
# Only as they are properly written.
_SHORT = "Limited LIMITED Incorporated Corporation CORPORATION Co AG AB AS ASA ApS BV NV KG LP Oy SA SAS SpA UG eG"
_FORM = "(?i:{})|{}".format(
    "|".join(map(re.escape, sorted({*_DOTTED, *_SURE.split()}, key=lambda form: (-len(form), form)))),
    "|".join(_SHORT.split()),
)
_FORMS = re.compile(rf"(?<=[\w.)])(?:(?:\.?(?: ?,)?(?: &)?(?:[ \u00a0]|\r?\n))(?:{_FORM})(?![\w/@-]|\.\w)){{1,4}}")
_SPELLINGS = {"limited": "ltd", "incorporated": "inc", "corporation": "corp", "company": "co", "&": "and"}
_GENERIC = {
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
# Every firm has its Sales Department and its Summer Party.
_IN_ANY_FIRM = {"department", "committee", "party"}
_IN_BRACKETS = re.compile(r" \( ?(?:the )?([\"\u201c] ?)?([A-Z][\w&]{1,11}) ?[\"\u201d]? ?\)")
_FIELD_OF_WORK = re.compile(r"[A-Z][a-z]+(?:s|ion|ure|y|ing|ment)")
_OWNED_BY = {
    *((noun, "of") for noun in ("subsidiary", "division", "affiliate", "ceo", "shares", "acquisition")),
    *((verb, "by") for verb in ("acquired", "manufactured", "employed", "sponsored", "operated")),
    ("merged", "with"),
    ("merger", "with"),
}
_NOUNS = "|".join(sorted(ORGANISATION_NOUNS))
_IS_ONE = re.compile(
    rf"(?: \([^()]{{1,60}}\))?(?: is| was| are| were| ?,) an? (?:(?!(?:of|in|at|for|by|from|with|to|on|the|that|who)\b)"
    rf"[\w-]+ ){{0,5}}(?:{_NOUNS})(?= ?[.,;]| (?:based|from|in|that|which|of|founded|formed|with|and|for)\b)"
)


def organisation_id(name: str) -> str:
    """Equal for Kestrel Marine Ltd. and KESTREL MARINE LIMITED."""
    words = re.findall(r"\w+|&", re.sub(r"[./'\u2019]", "", name.casefold()))
    return "name:" + " ".join(_SPELLINGS.get(word, word) for word in words[words[:1] == ["the"] :])


def _mention(words: Words, start: int, end: int, rule: str) -> Mention:
    name = one_line(words.text[start:end])
    return words.taken.take(Mention(start, end, rule, "Organisation", [organisation_id(name)], name=name))


def by_legal_form(words: Words) -> Iterator[Mention]:
    for form in _FORMS.finditer(words.text):
        last = bisect.bisect(words.starts, form.start()) - 1
        if last < 0 or words.ends[last] < form.start() - 1 or not _is_name_word(words, last):
            continue
        first, end, written = _first_word(words, last), form.end(), form[0].strip(" ,.\r\n")
        following = bisect.bisect(words.starts, end)
        if written in _SHORT.split() and (
            (words.goes_on(following) and words.lower(following) not in TITLES | RANKS)
            or (len(written) < 4 and ("," in form[0] or "\n" in form[0] or words.lower(last) in name_lists().places))
            or (written == "AS" and words[last].isupper())
        ):
            continue
        if form[0].startswith(".") and len(words[last]) > 4:  # The full stop of the sentence before.
            continue
        if all(words.lower(n) in _GENERIC for n in range(first, last + 1)):
            continue
        # A last full stop is the name's if the form has others, or if the sentence goes on.
        if re.match(r"\.(?: ?[,.;)'(]| [a-z])" if "." not in written else r"\.", words.text[end : end + 3]):
            end += 1
        if words.taken.is_free(words.starts[first], end):
            yield _mention(words, words.starts[first], end, "legal-form")


def by_institution_word(words: Words) -> Iterator[Mention]:
    for head in words.capitalised:
        if words.lower(head) not in _HEADS or not words.is_proper(head):
            continue
        first, last = _first_word(words, head), _last_word(words, head)
        if words.goes_on(last + 1) and words.lower(last + 1) not in TITLES | RANKS:
            continue
        others = [words.lower(n) for n in range(first, last + 1) if n != head and words[n][0].isupper()]
        proper = any(not is_ordinary(word) and word not in words.in_lower_case for word in others)
        plain = words.lower(head) in INSTITUTIONS and (
            len(others) > 1 or words.lower(first - 1) == "the" or last > head
        )
        plain &= last > head or words.lower(head) not in _IN_ANY_FIRM
        if set(others) - _GENERIC and (proper or plain):
            yield _mention(words, words.starts[first], words.ends[last], "institution")


def by_description(words: Words) -> Iterator[Mention]:
    """Such as "Lodestar is a Finnish manufacturer of compasses", or "the firm Lodestar"."""
    for last in words.capitalised:
        if not words.is_proper(last) or words.goes_on(last + 1):
            continue
        first = _first_word(words, last)
        introduced = words[first - 1] in ORGANISATION_NOUNS and words.gap(first) == " "
        subject = words.begins_sentence(first) or words[first - 1] == "The" or words.after(last, 2).strip()[:1] == ","
        owner = words.lower(first - 2), words[first - 1]
        introduced |= owner in _OWNED_BY and words.follows(first) and words.lower(first) not in name_lists().given
        if (introduced or (subject and _IS_ONE.match(words.after(last, 160)))) and not _is_something_else(
            words, first, last
        ):
            yield _mention(words, words.starts[first], words.ends[last], "described")


def _is_something_else(words: Words, first: int, last: int) -> bool:
    return words.between(first, last).lower() in name_lists().places or words.lower(last) in TITLES | RANKS | THINGS


def short_names(words: Words, found: list[Mention]) -> Iterator[Mention]:
    """Later in the document, a name is cut short. A short name that fits two organisations names neither."""
    known: dict[str, dict[str, Mention]] = {}
    for one in sorted(found):
        for name in _short_forms(one.name or "", words.text[one.end : one.end + 24]):
            known.setdefault(name, {}).setdefault(one.key[0], one)
    for first in words.capitalised if known else ():
        if not words.is_proper(first) or (words.follows(first) and words.is_proper(first - 1)):
            continue
        last = first
        while last - first < _MAX_WORDS and words.goes_on(last + 1 + (words[last + 1] == "&")):
            last += 1 + (words[last + 1] == "&")
        name = words.between(first, last)
        named = known.get(name) or (known.get(f"the {name}", {}) if words.lower(first - 1) == "the" else {})
        if len(named) == 1 and (one := next(iter(named.values()))).start < words.starts[first]:
            yield words.taken.take(one._replace(start=words.starts[first], end=words.ends[last], rule="short-name"))


def _short_forms(name: str, following: str) -> Iterator[str]:
    """Without its legal form; its initials; what it is given in brackets; "the Institute"."""
    bare = _FORMS.sub("", name).rstrip(".")
    parts = [part for part in bare.split() if part[0].isupper()]
    if " " in bare or bare.isupper() or not (is_ordinary(bare.lower()) or bare.lower() in name_lists().places):
        yield bare
    if len(parts) > 2:
        yield "".join(part[0] for part in parts)
    if (given := _IN_BRACKETS.match(following)) and (given[1] or given[2][0] == name[0]):
        yield given[2]
    yield from (f"the {part}" for part in parts if part.lower() in INSTITUTIONS)


def _is_name_word(words: Words, number: int) -> bool:
    word = words[number]
    if re.fullmatch(r"\d+(?:st|nd|rd|th)", word):
        return words.lower(number - 1) == "the"
    # 3M and eBay, too.
    mixed = not word.islower() and word[:1].isalnum() and not word[:1].isupper() and any(map(str.isupper, word))
    return (words.is_proper(number) or mixed) and word.lower() not in TITLES


def _first_word(words: Words, last: int) -> int:
    first = last
    while last - first < _MAX_WORDS and words.follows(first):
        joined = words[first - 1] == "&" or (words[first - 1] == "of" and words.lower(first - 2) in INSTITUTIONS)
        # In "the Tern and Plover Society", one word is too little to be a name of its own.
        joined |= words[first - 1] == "and" and words.lower(first - 3) == "the" and words.lower(first - 2) not in _HEADS
        if joined and words.follows(first - 1) and _is_name_word(words, first - 2):
            first -= 2
        elif _is_name_word(words, first - 1) and not _is_sentence_opener(words, first - 1):
            first -= 1
        else:
            break
    return first


def _is_sentence_opener(words: Words, number: int) -> bool:
    """A verb that has its capital from the sentence: "Paid Kestrel Marine Ltd"."""
    word = words.lower(number)
    verb = word in OPENING_VERBS or word in EVENT_WORDS - {"incorporated", "registered"}
    return verb and words.begins_sentence(number)


def _is_listed(word: str) -> bool:
    lists = name_lists()
    return word in lists.places or word in lists.given or word in lists.surnames


def _last_word(words: Words, head: int) -> int:
    """Takes in "of Westminster", and "for Food and Rural Affairs"."""
    last, links = head, ("of", "for") if words.lower(head) in INSTITUTIONS else ("of",)
    while last - head < _MAX_WORDS and words[last + 1] in links and words.follows(last + 1):
        start = end = last + 2 + (words[last + 2] == "the")
        if not words.goes_on(start) or words.lower(start) in TITLES:
            break
        while end - head < _MAX_WORDS and words.goes_on(end + 1) and words.lower(end + 1) not in TITLES | RANKS:
            end += 1
        if end > start and words.lower(end) in INSTITUTIONS and words[end + 1] == "of":
            end -= 1  # The next name has begun: University of Oban Department of Physics.
        subject = all(is_ordinary(words.lower(n)) for n in range(start, end + 1))
        subject |= start == end and bool(_FIELD_OF_WORK.fullmatch(words[end])) and not _is_listed(words.lower(end))
        if words[last + 1] not in ("of", "&") and not (subject or is_ordinary(words.lower(start))):
            break
        last, links = end, ("&", "and") if subject and start == last + 2 else ("&",)
    return last
