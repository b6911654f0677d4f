"""Events: a sentence that says that something was done, and on which day."""

import bisect
import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from knotary_extraction.document import Mention, event_id, one_line
from knotary_extraction.rules.dates import MONTHS, dates_in
from knotary_extraction.rules.vocabulary import ABBREVIATIONS, EVENT_WORDS, STOP_WORDS, one_of

_MAX_SENTENCE = 1000
_MAX_NAME = 200
_EVENT_WORD = re.compile(rf"(?<![\w-]){one_of(EVENT_WORDS)}(?![\w-])", re.IGNORECASE | re.ASCII)
_BREAK = re.compile(
    r"(?<!\w)(\w*+)[.!?][\"')\u201d]?(?=\s+[^\sa-z]|\s*\Z)|\n[ \t\r]*(?=\n|[-*\u2022#|] |\d\d?[.)] )|\0+"
)
_SENTENCE_OPENERS = STOP_WORDS - set(MONTHS)
_NEXT_WORD = re.compile(r"\s+(\w+)")
# It did not happen, or has not yet, or someone only supposes so.
_DOUBT = re.compile(
    r"\b(?:not|never|no(?!\.)|nobody|nothing|none|neither|nor|cannot|if|unless|whether"
    r"|would|shall|should|could|might|must|(?-i:will|may|can)|be|being|to have|until|once"
    r"|denie[sd]|deny|allegedly|unsigned)\b|n['\u2019]t\b|['\u2019]ll\b",
    re.IGNORECASE,
)
# The day of something else, or only a bound.
_OTHER_DAY = re.compile(
    r"\b(?:by|before|after|until|till|since|from|to|due|dated|of|for|than|through|between|and|expir\w+|effective"
    r"|starting|ending|ends|starts|begins|expected|scheduled|payable)(?:\s+on)?(?:\s+the)?(?:\s+\w+day,?)?\s+\Z",
    re.IGNORECASE,
)
_CLAUSE = re.compile(r";|\b(?:but|although|though|whereas|which|that|because)\b", re.IGNORECASE)

_Dated = tuple[int, int, datetime]


def find_events(document: str, text: str, names: Sequence[Mention]) -> Iterator[Mention]:
    """The events in a text. A full stop inside a name that has been found ends no sentence."""
    dates = list(dates_in(text))
    if not dates:
        return
    inside = {at for start, end, _ in [*(name[:3] for name in names), *dates] for at in range(start, end - 1)}
    ends = [0, *_sentence_ends(text, inside), len(text)]
    by_sentence: dict[int, list[_Dated]] = {}
    for dated in dates:
        by_sentence.setdefault(bisect.bisect(ends, dated[0]), []).append(dated)
    for number, days in by_sentence.items():
        start, end = ends[number - 1], ends[number]
        sentence = text[start:end].rstrip("\0 \t\r\n")
        if len(sentence) > _MAX_SENTENCE or sentence.endswith("?"):
            continue
        first, name = start + len(sentence) - len(sentence.lstrip()), one_line(sentence)
        shown = name if len(name) <= _MAX_NAME else name[: _MAX_NAME - 3] + "..."
        for kind, day in dict.fromkeys(_deeds(sentence, [(a - start, b - start, day) for a, b, day in days])):
            key = [event_id(document, name, kind, day)]
            yield Mention(first, start + len(sentence), "dated-sentence", "Event", key, name=shown, kind=kind, date=day)


def _sentence_ends(text: str, inside: set[int]) -> Iterator[int]:
    for match in _BREAK.finditer(text):
        word = match[1]
        abbreviated = word and (word.lower() in ABBREVIATIONS or (len(word) == 1 and word.isalpha()))
        following = _NEXT_WORD.match(text, match.end())
        if following and len(following[1]) > 1 and following[1].lower() in _SENTENCE_OPENERS:
            abbreviated = False  # "... by Azul S.A. The ship ..."
        if not abbreviated and match.end() - 1 not in inside:
            yield match.end()


def _deeds(sentence: str, days: Sequence[_Dated]) -> Iterator[tuple[str, datetime]]:
    """What a sentence says was done, and on which day.

    Each day goes with the event word before it, or else with the one after, within its clause.
    """
    words = [
        word for word in _EVENT_WORD.finditer(sentence) if word[0].islower() or not sentence[: word.start()].strip()
    ]
    for number, (start, end, day) in enumerate(days):
        if _OTHER_DAY.search(sentence[:start]):
            continue
        low = max([days[number - 1][1] if number else 0, *(m.end() for m in _CLAUSE.finditer(sentence, 0, start))])
        following = [days[number + 1][0]] if number + 1 < len(days) else []
        high = min([len(sentence), *following, *(m.start() for m in _CLAUSE.finditer(sentence, end))])
        candidates = [word for word in reversed(words) if low <= word.start() < start]
        if word := next(iter(candidates or [word for word in words if end <= word.start() < high]), None):
            words.remove(word)
            # A denial or a condition reaches over "that" and "which".
            reach = max([0, *(m.end() for m in re.finditer(r";|\bbut\b", sentence[: min(start, word.start())]))])
            if not _DOUBT.search(sentence, reach, max(start, word.start())):
                yield word[0].lower(), day
