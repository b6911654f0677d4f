"""Finds the time that a prompt asks about: days, months, quarters, years, and ranges of them. All are in UTC."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from knotary_graph.server.ground.wording import Wording

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {form: number for number, name in enumerate(_NAMES.split(), 1) for form in (name, name[:3])} | {"sept": 9}
_MONTH, _YEAR, _DAY = "|".join(_MONTHS), r"(?:19|20)\d\d", r"[0-3]?\d(?:st|nd|rd|th)?"
# These read folded words, so 2026-04-03 is "2026 04 03".
_DATE = re.compile(
    rf"""\b(?: (?P<iso>{_YEAR}\ [01]\d(?:\ [0-3]\d)?)
        | (?:(?P<day>{_DAY})\ (?:of\ )?)? (?P<month>{_MONTH}) (?:\ (?P<day_after>{_DAY}))?
          (?:\ (?:of\ )?(?P<year>{_YEAR}))?
        | (?:q(?P<quarter>[1-4])\ (?:of\ )?)? (?P<whole_year>{_YEAR}) )\b""",
    re.VERBOSE,
)
_ANY_DATE = frozenset([*_MONTHS, *map(str, range(1900, 2100))])
_LEADS = frozenset(["in", "during", "on", "of", "from", "between", "since", "after", "before", "until", "till"])
_JOINS = frozenset(["", "to", "until", "till", "through"])
_EVERY_YEAR = range(1900, 2100)
_MAX_DATES = 8
_FIRST, _LAST = datetime.min, datetime.max  # noqa: DTZ901

Span = tuple[datetime, datetime]


class Period(NamedTuple):
    # In order, and apart. Each lasts until before its end.
    spans: list[Span]
    # The dates as the prompt has them, in folded words; but not a bare "may", which texts use otherwise.
    said: list[str]

    def has(self, when: date) -> bool:
        moment = when if isinstance(when, datetime) else datetime.combine(when, time.min)
        at = bisect_right(self.spans, (moment, _LAST))
        return at > 0 and moment < self.spans[at - 1][1]


class _Date(NamedTuple):
    match: re.Match[str]
    # 0 where the prompt does not say.
    year: int
    month: int
    day: int
    months: int

    def span(self, year: int) -> Span:
        first = datetime(self.year or year, self.month, self.day or 1)  # noqa: DTZ001
        years, month = divmod(self.month - 1 + self.months, 12)
        return first, first + timedelta(1) if self.day else first.replace(first.year + years, month + 1)


def period_in(wording: Wording) -> Period | None:
    if _ANY_DATE.isdisjoint(wording.words):
        return None
    text = " ".join(wording.words)
    dates, spans, said = list(map(_date, _DATE.finditer(text)))[:_MAX_DATES], list[Span](), list[str]()
    while dates:
        first = last = dates.pop(0)
        lead = text[: first.match.start()].rstrip().rpartition(" ")[2]
        if dates:
            join = text[first.match.end() : dates[0].match.start()].strip()
            if join in _JOINS or (lead, join) == ("between", "and"):
                last = dates.pop(0)
        # Alone, "may" or "2000" is as likely a word or a number.
        if lead in _LEADS or " " in first.match[0] or last is not first or (said and lead in ("and", "or")):
            spans += _spans(first, last, lead)
            said += [first.match[0], last.match[0]]
    return Period(_merged(spans), [one for one in dict.fromkeys(said) if one != "may"]) if spans else None


def _date(match: re.Match[str]) -> _Date:
    if match["iso"]:
        year, month, day, *_ = map(int, f"{match['iso']} 0".split())
        return _Date(match, year, month, day, 1)
    if match["month"]:
        day = int((match["day"] or match["day_after"] or "0").rstrip("stndrh"))
        return _Date(match, int(match["year"] or 0), _MONTHS[match["month"]], day, 1)
    quarter = int(match["quarter"] or 0)
    return _Date(match, int(match["whole_year"]), max(1, 3 * quarter - 2), 0, 3 if quarter else 12)


def _spans(first: _Date, last: _Date, lead: str) -> Iterator[Span]:
    """The spans of a date or a range. One without a year has one in every year."""
    year = first.year or last.year
    crosses = not (first.year and last.year) and last.month < first.month
    for one in [year - (crosses and not first.year)] if year else _EVERY_YEAR:
        with suppress(ValueError):  # There is no such day.
            start, end = first.span(one)[0], last.span(one + crosses)[1]
            if first is last:
                earliest, latest = (_FIRST, _LAST) if year else (start.replace(one, 1, 1), start.replace(one + 1, 1, 1))
                open_ended = {"since": (start, latest), "after": (end, latest), "before": (earliest, start)}
                start, end = (open_ended | dict.fromkeys(("until", "till"), (earliest, end))).get(lead, (start, end))
            if start < end:
                yield start, end


def _merged(spans: list[Span]) -> list[Span]:
    # "After March 2025 and before June 2025" is the time between them.
    start = max((first for first, end in spans if end == _LAST), default=None)
    stop = min((end for first, end in spans if first == _FIRST), default=None)
    if start and stop and start < stop:
        return [(start, stop)]
    merged: list[Span] = []
    for first, end in sorted(spans):
        if merged and first <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((first, end))
    return merged
