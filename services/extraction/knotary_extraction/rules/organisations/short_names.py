"""Other mentions of an organisation that has been found."""

import re
from collections.abc import Iterator

from knotary_extraction.document import Mention, one_line
from knotary_extraction.rules.dictionary import Dictionary
from knotary_extraction.rules.name_lists import is_listed, is_of_a_nation, is_ordinary, name_lists
from knotary_extraction.rules.organisations.initials import abbreviates, has_inner_capital
from knotary_extraction.rules.organisations.legal_forms import without_legal_form
from knotary_extraction.rules.organisations.names import last_word
from knotary_extraction.rules.vocabulary import INSTITUTIONS, TRADES
from knotary_extraction.rules.words import Words

# A short name in brackets, perhaps in quotes, after the name that it stands for.
IN_BRACKETS = re.compile(r"\.?\s{1,10}\( ?(?:the )?([\"\u201c] ?)?([A-Z][\w&]{1,11}) ?[\"\u201d]? ?\)")


def short_names(words: Words, found: list[Mention]) -> Iterator[Mention]:
    """Finds where the document cuts a known name short. A short name that fits two organisations names neither."""
    if not found:
        return
    known: dict[str, dict[str, Mention]] = {}
    for one in sorted(found):
        for name in _short_forms(one.name or "", one.rule, words.text[one.end : one.end + 40]):
            known.setdefault(name, {}).setdefault(one.key[0], one)
    yield from _titles_again(words, found)
    letters = {name.removeprefix("the ")[:1] for name in known}
    for first in words.capitalised:
        if (
            words[first][0] not in letters
            or not words.is_proper(first)
            or (words.follows(first) and words.is_proper(first - 1))
        ):
            continue
        last = last_word(words, first)
        name = words.between(first, last)
        if name not in known and f"the {name}" not in known:
            continue
        if (name in words.used_as_places and not name.isupper()) or words.may_be_cut(first, last):
            continue
        if name in known and first == last and words.has_article(first) and not has_inner_capital(name):
            continue  # "The Tern plant" may be named after a place, as the firm is.
        named = known.get(name) or (known.get(f"the {name}", {}) if words.lower(first - 1) == "the" else {})
        if len(named) == 1 and (name in known or next(iter(named.values())).start < words.starts[first]):
            [one] = named.values()
            start = words.starts[first - (words[first - 1] == "The" and (one.name or "").startswith("The "))]
            if words.taken.is_free(start, words.ends[last]):
                yield words.taken.take(one._replace(start=start, end=words.ends[last], rule="short-name", short=None))


def _titles_again(words: Words, found: list[Mention]) -> Iterator[Mention]:
    """Finds repeats of names with small words in them, such as Boats for Oban, which are no runs of capitals."""
    titles = {one.name: one for one in found if one.name and one.rule == "described" and not one.name.istitle()}
    for start, end, names in (
        Dictionary((name, name) for name in titles if " " in name).find(words.text) if titles else ()
    ):
        if one_line(words.text[start:end]) in names and words.taken.is_free(start, end):
            yield words.taken.take(
                titles[one_line(words.text[start:end])]._replace(start=start, end=end, rule="short-name")
            )


def is_distinctive(word: str) -> bool:
    return len(word) > 2 and not (is_ordinary(word) or is_listed(word) or is_of_a_nation(word))


def is_short_for(short: str, name: str) -> bool:
    """Whether a word is made from a name, as its initials or one of its distinctive words."""
    if has_inner_capital(short):
        return abbreviates(short, name)
    return short in name.replace(",", " ").split() and is_distinctive(short.lower())


def _short_forms(name: str, rule: str, following: str) -> Iterator[str]:
    """The short forms of a name: without its legal form or its trade; its initials; what it is given in brackets; "the
    Institute".
    """
    bare = without_legal_form(name).removeprefix("The ")
    parts = [part for part in bare.split() if part[0].isupper()]
    if " " in bare or bare.isupper() or not (is_ordinary(bare.lower()) or bare.lower() in name_lists().places):
        yield bare
    trading = rule == "legal-form" or (len(parts) == 2 and parts[1].lower() in TRADES)
    if trading and len(parts) > 1 and "&" not in bare and is_distinctive(parts[0].lower()):
        yield parts[0]
    if len(parts) > 2 and parts[-2:] == ["State", "University"]:
        yield " ".join(parts[:-1])
    if len(parts) > 2 and not is_ordinary((initials := "".join(part[0] for part in parts)).lower()):
        yield initials
    if (given := IN_BRACKETS.match(following)) and (given[1] or is_short_for(given[2], name)):
        yield given[2]
    yield from (f"the {part}" for part in parts if part.lower() in INSTITUTIONS)
    if len(parts) > 1 and rule == "team":
        yield from (f"the {parts[-1]}", " ".join(parts[-2:]))
