"""What the names of files say about their order: the dates and the numbers in them."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

from knotary.formats.file_names import bare_path

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = re.compile(
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
# The parts of a date in a name that `_plain` has rewritten.
_PARTS = {
    "y": r"(?P<year>(?:19|20|21)\d\d)",
    "m": r"<?(?P<month>\d\d)>?",
    "d": r"(?<!<)(?P<day>\d\d)(?!>)",
    "p": r"(?<![a-z])[qwh](?P<period>\d\d)",
}
_TIME = r"(?:[-_ t]?(?P<hour>\d\d)(?:[-_.:h]?(?P<minute>\d\d)(?:[-_.:m]?(?P<second>\d\d))?)?)?"
# Whole dates are tried first, since a part of one would pass for a month and its year.
_READINGS = [
    [re.compile(rf"(?<!\d){'[-_./, ]*'.join(_PARTS[part] for part in order)}{end}(?!\d)") for order in orders]
    for orders, end in ((("ymd", "dmy", "mdy"), _TIME), (("ym", "my", "yp", "py"), ""))
]


class Series(NamedTuple):
    """Files whose names put them in an order."""

    paths: list[str]
    # A number may start again, as a date cannot.
    numbered: bool


def natural(path: str) -> tuple[Any, ...]:
    """Sorts names as people do: without regard to case, and 9 before 10."""
    parts = re.split(r"([0-9]+)", bare_path(path).casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], path


def series_among(paths: Sequence[str]) -> list[Series]:
    """The groups of names that differ in a date with one reading, or only in one number."""
    alike: dict[str, list[tuple[str, str]]] = {}
    for path in sorted(paths, key=natural):
        alike.setdefault(re.sub(r"[0-9]+", "0", name := _plain(path)), []).append((path, name))
    return [found for group in alike.values() if len(group) > 1 and (found := _series(group))]


def _series(group: list[tuple[str, str]]) -> Series | None:
    """The series, if any, of some paths, each given with its plain name."""
    paths, names = zip(*group, strict=True)
    if orders := _date_orders(names):
        return Series([paths[at] for at in orders[0]], numbered=False) if len(orders) == 1 else None
    numbers = zip(*(map(int, re.findall(r"[0-9]+", name)) for name in names), strict=True)
    varying = [column for column in numbers if len(set(column)) > 1]
    if len(varying) != 1:
        return None
    return Series([path for _, path in sorted(zip(varying[0], paths, strict=True))], numbered=True)


def _plain(path: str) -> str:
    """A name in lower case, with a month's name as <03>, and two digits or more in every number."""
    name = re.sub(r"(?:year|month|day)=|(?<=[0-9])(?:st|nd|rd|th)(?![a-z])", "", bare_path(path).casefold())
    name = _MONTH_NAME.sub(lambda month: f"<{_MONTHS.index(month[0][:3]) + 1}>", name)
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(2), name)


def _date_orders(names: Sequence[str]) -> list[tuple[int, ...]]:
    """The orders in which the names can be put, one for each way to read the first date that differs among them."""
    for patterns in _READINGS:
        orders: dict[int, set[tuple[int, ...]]] = {}
        for pattern in patterns:
            found = [match for name in names if (match := pattern.search(name))]
            dates = [moment for match in found if (moment := _moment(match))]
            if len(dates) == len(names):
                order = {tuple(sorted(range(len(dates)), key=dates.__getitem__))} if len(set(dates)) > 1 else set()
                orders.setdefault(found[0].start(), set()).update(order)
        if orders:
            return sorted(next((orders[start] for start in sorted(orders) if orders[start]), ()))
    return []


def _moment(match: re.Match[str]) -> tuple[Any, ...] | None:
    parts = {name: int(digits) for name, digits in match.groupdict().items() if digits}
    try:
        day = date(parts["year"], parts.get("month", 1), parts.get("day", 1))
    except ValueError:
        return None
    return day, *(parts.get(name, 0) for name in ("period", "hour", "minute", "second"))
