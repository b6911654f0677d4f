"""The time in a Date header. Python's own reader takes a zone that it does not know for UTC, and varies by release."""

import re
from datetime import UTC, datetime, timedelta, timezone

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_CLOCK = re.compile(
    r"(?<![\d.])(?P<hour>\d\d?)(?P<mark>[:.])(?P<minute>\d\d?)(?:(?P=mark)(?P<second>\d\d?)(?:\.\d+)?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?(?P<zone>(?: ?[a-z]{1,5}\b)?(?: ?[+-]\d\d?:?(?:\d\d)?)?)"
)
_DAYS = [
    re.compile(r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)"),
    re.compile(rf"\b(?P<day>\d\d?)[ -]*{_MONTH}[ ,-]*(?P<year>\d{{2,4}})\b"),
    re.compile(rf"\b{_MONTH} (?P<day>\d\d?)[ ,]+(?P<year>\d{{2,4}})\b"),
]
_OFFSET = re.compile(r"([+-])(\d\d?):?(\d\d)?\b")
# Hours from UTC: the names in RFC 5322, then others that mail has and that mean one zone only.
_ZONES = {
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "hst": -10,
    "akst": -9,
    "akdt": -8,
    "adt": -3,
    "brt": -3,
    "west": 1,
    "bst": 1,
    "cet": 1,
    "met": 1,
    "mez": 1,
    "cest": 2,
    "mest": 2,
    "mesz": 2,
    "eet": 2,
    "sast": 2,
    "eest": 3,
    "msk": 3,
    "sgt": 8,
    "hkt": 8,
    "awst": 8,
    "jst": 9,
    "kst": 9,
    "acst": 9.5,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
}
_MAX_CHARACTERS = 200


def sent_time(value: str) -> datetime | None:
    value = " ".join(value[:_MAX_CHARACTERS].lower().split())
    if not (clock := _CLOCK.search(value)):
        return None
    rest = f"{value[: clock.start()]}{value[clock.end() :]}"
    if not (day := next(filter(None, (pattern.search(rest) for pattern in _DAYS)), None)):
        return None
    month = int(day["month"]) if day["month"].isdigit() else _MONTHS.index(day["month"]) + 1
    hour = int(clock["hour"]) % 12 + 12 * (clock["half"] == "p") if clock["half"] else int(clock["hour"])
    # A leap second is 60.
    minute, second = int(clock["minute"]), min(int(clock["second"] or 0), 59)
    try:
        zone = timezone(_offset(clock["zone"], value[clock.end() :]))
        return datetime(_year(int(day["year"])), month, int(day["day"]), hour, minute, second, 0, zone).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def _year(written: int) -> int:
    return written if written >= 1000 else written + (2000 if written < 69 else 1900)


def _offset(zone: str, after: str) -> timedelta:
    """The distance from UTC. It may also stand after the year, or as a name in brackets. With none, it is zero."""
    if offset := _OFFSET.search(zone) or _OFFSET.search(after):
        return int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
    name = next(iter(re.findall("[a-z]+", f"{zone} {after}")), "")
    return timedelta(hours=_ZONES.get(name, 0))
