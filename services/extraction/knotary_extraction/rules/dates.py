"""Days that are written in full. One that needs today's date, or a guess at the order of its parts, is not read."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_NUMBERS = {name: n for n, month in enumerate(MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}
_MONTH = rf"(?:{'|'.join(sorted(_NUMBERS, key=len, reverse=True))})\.?"
_DAY, _YEAR = r"(\d\d?)(?:st|nd|rd|th)?", r"([12]\d{3})"
_DATE = re.compile(
    rf"(?<![\w./-])(?:{_DAY}(?:\.?\s{{1,3}}(?:(?:day )?of\s)?|-)({_MONTH})(?: ?,?\s{{1,3}}|-){_YEAR}"
    rf"|({_MONTH})\s{{1,3}}{_DAY} ?,?\s{{1,3}}{_YEAR}"
    rf"|{_YEAR}[-/](\d\d)[-/](\d\d)|(\d\d?)([./-])(\d\d?)\11{_YEAR})(?![^\WT]|[./-]\d)",
    re.IGNORECASE | re.ASCII,
)
_ANY_YEAR = re.compile(_YEAR, re.ASCII)
# No date, with what is looked at after it, reaches further than this from the start of its year.
_REACH = 32


def dates_in(text: str) -> Iterator[tuple[int, int, datetime]]:
    """Each day in a text, with its span. Years are quick to find, so only the text around them is read."""
    position = 0
    for year in _ANY_YEAR.finditer(text):
        match = _DATE.search(text, max(position, year.start() - _REACH), year.start() + _REACH)
        if match and match.start() <= year.start():
            position = match.end()
            with suppress(ValueError):
                yield match.start(), match.end(), _day([part for part in match.groups() if part], match.lastindex)


def _day(parts: list[str], last_group: int | None) -> datetime:
    if last_group == 3:
        day, month, year = parts
    elif last_group == 6:
        month, day, year = parts
    elif last_group == 9:
        year, month, day = parts
    else:
        day, mark, month, year = parts
        if int(month) > 12:
            day, month = month, day
        elif mark != "." and int(day) <= 12 and int(day) != int(month):
            raise ValueError("03/04/2026 is March in one country and April in the next")
    return datetime(int(year), _NUMBERS.get(month.lower().rstrip(".")) or int(month), int(day), tzinfo=UTC)
