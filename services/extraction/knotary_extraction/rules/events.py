"""Events: a sentence that says that something was done, and on which day."""

import bisect
import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from knotary_extraction.document import Mention, event_id, one_line
from knotary_extraction.rules.dates import dates_in
from knotary_extraction.rules.name_lists import is_ordinary
from knotary_extraction.rules.sentences import DOUBT, sentence_bounds
from knotary_extraction.rules.vocabulary import EVENT_WORDS, STOP_WORDS, one_of

_MAX_SENTENCE = 1000
_MAX_NAME = 200
_EVENT_WORD = re.compile(rf"(?<![\w-]){one_of(EVENT_WORDS)}(?![\w-])", re.IGNORECASE | re.ASCII)
# A sentence with no name in it is the same event elsewhere only if it has this many words.
_DISTINCTIVE_WORDS = 12
# A deed's day follows "on". A date with nothing before it may be a dateline, and one after "by" is only a bound.
_ON = re.compile(r"\bon[\s>]+(?:[a-z]+day,?[\s>]+)?(?:the[\s>]+)?\Z", re.IGNORECASE)
_BEFORE_A_CLAUSE = re.compile(r"(?:\A|[,;:(\"]|\b(?:and|but|that|then))[\W\d]*\Z", re.IGNORECASE)
_DIRECTLY = re.compile(r":? +(?:[A-Z][a-z]+day,? )?")
# Between the event word and the day, any of these may be what the day belongs to.
_OTHER_DEED = re.compile(
    r"(?<!\ba )(?<!\ban )(?<!\bthe )\b(?:[a-z]{2,}ed|Forwarded|[Ss]ent|made|held|written|wrote|said|says|told"
    r"|given|gave|took|began|due|effective|payable|expir\w+|(?:start|end)(?:s|ing)|begin(?:s|ning)|is|are|will"
    r"|who|when|after|before|until|since|last (?:year|month|week)|ago|yesterday|earlier|previously"
    r"|to (?:be|take|meet|hold|attend|start|begin))\b"
    r"|\b(?:for|about|of|to|regarding|following) (?:\w+ ){0,3}"
    r"(?:meeting|hearing|call|visit|delivery|payment|launch|conference|event|session|interview|flight|trip)\b"
)
# "The signed lease" and "offices are closed" tell of no deed.
_NO_VERB = re.compile(
    r"\b(?:an?|the|your|our|their|its|my|of|for|with|any|is|are|am|gets?)\s+(?:\w+ly\s+)?\Z", re.IGNORECASE
)
_CLAUSE = re.compile(r";|\b(?:but|although|though|whereas|which|that|because)\b", re.IGNORECASE)

_Dated = tuple[int, int, datetime]


def find_events(document: str, text: str, names: Sequence[Mention]) -> Iterator[Mention]:
    """The events in a text. A full stop inside a name that has been found ends no sentence."""
    dates = list(dates_in(text))
    if not dates:
        return
    inside = {at for start, end, _ in [*(name[:3] for name in names), *dates] for at in range(start, end - 1)}
    ends = sentence_bounds(text, inside)
    by_sentence: dict[int, list[_Dated]] = {}
    for dated in dates:
        by_sentence.setdefault(bisect.bisect(ends, dated[0]), []).append(dated)
    for number, days in by_sentence.items():
        start, end = ends[number - 1], ends[number]
        sentence = text[start:end].rstrip("\0 \t\r\n")
        if len(sentence) > _MAX_SENTENCE or sentence.endswith("?"):
            continue
        first = start + len(sentence) - len(sentence.lstrip("> \t\r\n\u00a0").lstrip())
        name = one_line(re.sub(r"(?m)^[ \t>]+", "", sentence))
        shown = name if len(name) <= _MAX_NAME else name[: _MAX_NAME - 3] + "..."
        for kind, day in dict.fromkeys(_deeds(sentence, [(a - start, b - start, day) for a, b, day in days])):
            key = [event_id(_identity(document, name), kind, day)]
            yield Mention(first, start + len(sentence), "dated-sentence", "Event", key, name=shown, kind=kind, date=day)


def _identity(document: str, sentence: str) -> list[str]:
    """What makes a sentence one event wherever it is quoted: its words, however they were wrapped.

    "We paid on 3 May 2026" names nothing, so in another document it may tell of another payment.
    """
    said = re.findall(r"\w+", sentence)
    for start, end, _ in reversed(list(dates_in(sentence))):
        sentence = sentence[:start] + sentence[end:]
    first, *others = re.findall(r"\w+", sentence)
    named = any(len(word) > 1 and not word.islower() for word in others)
    named |= not (first.lower() in STOP_WORDS or first.lower() in EVENT_WORDS or is_ordinary(first.lower()))
    return [word.casefold() for word in said] + ([] if named or len(said) >= _DISTINCTIVE_WORDS else [document])


def _deeds(sentence: str, days: Sequence[_Dated]) -> Iterator[tuple[str, datetime]]:
    """What a sentence says was done, and on which day.

    Each day goes with the event word before it, or else with the one after, within its clause.
    """
    words = [
        word
        for word in _EVENT_WORD.finditer(sentence)
        if (word[0].islower() or not sentence[: word.start()].strip())
        and not _NO_VERB.search(sentence, 0, word.start())
    ]
    for number, (start, end, day) in enumerate(days):
        low = max([days[number - 1][1] if number else 0, *(m.end() for m in _CLAUSE.finditer(sentence, 0, start))])
        following = [days[number + 1][0]] if number + 1 < len(days) else []
        high = min([len(sentence), *following, *(m.start() for m in _CLAUSE.finditer(sentence, end))])
        candidates = [word for word in reversed(words) if low <= word.start() < start]
        if word := next(iter(candidates or [word for word in words if end <= word.start() < high]), None):
            if not _is_its_day(sentence, word, start, end):
                continue
            words.remove(word)
            # A denial or a condition reaches over "that" and "which".
            reach = max([0, *(m.end() for m in re.finditer(r";|\bbut\b", sentence[: min(start, word.start())]))])
            if not DOUBT.search(sentence, reach, max(start, word.start())):
                yield word[0].lower(), day


def _is_its_day(sentence: str, word: re.Match[str], start: int, end: int) -> bool:
    """Whether the day at this span is that of the event word, and of nothing else in the sentence."""
    on = _ON.search(sentence, 0, start)
    if word.end() <= start:
        between = sentence[word.end() : start]
        return bool(_DIRECTLY.fullmatch(between) or (on and not _OTHER_DEED.search(between)))
    # In "Since its launch on 3 May 2026, ...", the day is the launch's.
    opens = on and _BEFORE_A_CLAUSE.search(sentence, 0, on.start()) and not _OTHER_DEED.search(sentence, 0, on.start())
    return bool(opens) and not _OTHER_DEED.search(sentence, end, word.start())
