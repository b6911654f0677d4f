"""Organisations by their legal form, from the list of the cleanco library."""

import bisect
import re
from collections.abc import Iterator

from cleanco.termdata import terms_by_country, terms_by_type

from knotary_extraction.document import Mention
from knotary_extraction.rules.name_lists import name_lists
from knotary_extraction.rules.organisations.names import (
    GENERIC,
    first_word,
    is_descriptive,
    is_name_word,
    is_run_on,
    may_be_part,
    organisation_at,
)
from knotary_extraction.rules.vocabulary import RANKS, TITLES, one_of
from knotary_extraction.rules.words import Words

_LISTED = {term.strip() for terms in [*terms_by_type.values(), *terms_by_country.values()] for term in terms}
# The list has forms that are also words or everyday abbreviations: as, ok, vat, e.g., private.
_NOT_FORMS = {"e.g.", "a.d.", "e.u.", "s.e.", "p.c.", "s.s.", "s.f.", "c.v.", "p/s", "b.m.", "c.a.", "d.d.", "s.p."}
_DOTTED = [t.rstrip(".") for t in _LISTED - _NOT_FORMS if t.isascii() and re.search(r"\w[./]\w|\w\.? \w", t)]
_SURE = "ltd inc corp llc llp pllc plc gmbh mbh kgaa ohg ltda lda sarl srl sprl bvba oyj kft zrt bhd pty pte pvt sicav"
# Only as they are properly written.
_SHORT = "Limited LIMITED Incorporated Corporation CORPORATION Co AG AB AS ASA ApS BV NV KG LP Oy SA SAS SpA UG eG"
_FORM = f"(?i:{one_of(form.lower() for form in [*_DOTTED, *_SURE.split()])})|{'|'.join(_SHORT.split())}"
_FORMS = re.compile(
    rf"(?=[.,\s])(?<=[\w.)])(?:(?:\.?(?: ?,)?(?: &)?(?:[ \u00a0]|\r?\n))(?:{_FORM})(?![\w/@-]|\.\w)){{1,4}}"
)


def without_legal_form(name: str) -> str:
    return _FORMS.sub("", name).rstrip(".")


def by_legal_form(words: Words) -> Iterator[Mention]:
    for form in _FORMS.finditer(words.text.rstrip("\0\n")):
        last = bisect.bisect(words.starts, form.start()) - 1
        if last < 0 or words.ends[last] < form.start() - 1 or not is_name_word(words, last):
            continue
        first, end, written = first_word(words, last), form.end(), form[0].strip(" ,.\r\n")
        following = bisect.bisect(words.starts, end)
        if written in _SHORT.split() and (
            (words.goes_on(following) and words.lower(following) not in TITLES | RANKS)
            or (len(written) < 4 and ("," in form[0] or "\n" in form[0] or words.lower(last) in name_lists().places))
            or (written == "AS" and words[last].isupper())
        ):
            continue
        if form[0].startswith(".") and len(words[last]) > 4:  # The full stop of the sentence before.
            continue
        if all(words.lower(n) in GENERIC for n in range(first, last + 1)) or _is_cut(words, first, last):
            continue
        # A last full stop is the name's if the form has others, or if the sentence goes on.
        if re.match(r"\.(?: ?[,.;)'(]| [a-z])" if "." not in written else r"\.", words.text[end : end + 3]):
            end += 1
        if words.taken.is_free(words.starts[first], end):
            yield organisation_at(words, words.starts[first], end, "legal-form")


def _is_cut(words: Words, first: int, last: int) -> bool:
    """Whether the words may be only the end of a name, as Trading may in Trading, Inc."""
    return is_run_on(words, first) or (
        is_descriptive(words, first) and (words[first - 1] == "s" or may_be_part(words, first, last))
    )
