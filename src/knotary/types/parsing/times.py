"""Reads days and times of day, with the order of day and month that a column uses."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from knotary.types.parsing.column import Column, Conversion, by_file, first_where, let, matches, with_null_advice
from knotary.values.sql import commas, literal

DAY_ORDERS = ("day-first", "month-first")
ISO_DAY = r"\d{4}-\d\d-\d\d"
DATABASE_MOMENT = r"^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d+)?Z?)?$"

# Takes SQL for a local time and for its offset, which may be null, and gives SQL for the value.
Finish = Callable[[str, str], str]

_PARTS = ("day", "hour", "minute", "second", "fraction", "half", "utc", "sign", "zone_hours", "zone_minutes")
_GRAMMAR = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?(.+?)"
    r"(?:(?:t|,? +(?:at )?)([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:[.,](\d{1,6})0*)?)?(?:[ \x{202f}]?([ap])\.?m\.?)?"
    r" *(z|utc|gmt)?(?:([+-])([01]?\d):?([0-5]\d)?)?)?$"
)
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def moments(column: Column, sql_type: str, finish: Finish, complaint: str, *, castable: str | None) -> Conversion:
    """Converts a column to dates or times. If all its cells match `castable`, DuckDB's own cast does it quicker."""
    if castable and column.source.dates in (None, *DAY_ORDERS) and column.all_match(castable):
        sql = f"try_cast({column.cell} as {sql_type})"
        in_range = f"case when year({sql}) between 1 and 9999 then {sql} end"
    else:
        parsed = _parsed(column, finish)
        in_range = let("moment", parsed, "case when year(moment) between 1 and 9999 then moment end")
    return with_null_advice(
        column,
        in_range,
        f"{complaint}. For another spelling, set {column.option('dates')} to a pattern such as '%d/%m/%y'."
        " A spreadsheet's serial number must be formatted as a date before it is saved.",
    )


def _parsed(column: Column, finish: Finish) -> str:
    day_first, month_first = (_day("words", order) for order in ("%d %m %Y", "%m %d %Y"))
    if column.source.dates == "month-first":
        day = month_first
    else:
        day = by_file([] if column.source.dates else _month_first_files(column), month_first, day_first)
    day = let("words", _words("part.day"), day)

    pattern = column.source.dates if column.source.dates not in DAY_ORDERS else None
    if pattern:
        column.check_option("dates", _by_pattern(literal(""), pattern), "is not a pattern")
        # The pattern is the user's word on the order, so only a day that starts with its year may depart from it.
        iso_day = f"case when {matches('part.day', ISO_DAY)} then try_cast(part.day as timestamp) end"
        day = f"coalesce(case when not {column.native} then {_by_pattern('part.day', pattern)} end, {iso_day})"
    sql = let("part", _parts(column), let("local", f"{day} + {_time_of_day()}", finish("local", _offset())))
    if pattern and re.search("%-?[HI]", pattern):
        whole = f"case when not {column.native} then {_by_pattern(column.cell, pattern)} end"
        offset = "interval 0 second" if re.search("%[zZ]", pattern) else "null::interval"
        return f"coalesce({let('local', whole, finish('local', offset))}, {sql})"
    return sql


def _by_pattern(text: str, pattern: str) -> str:
    parsed = f"try_strptime({text}, {literal(pattern)})::timestamp"
    # %Y would take 26 for the year 26.
    return f"case when regexp_matches({text}, '\\d{{4}}') then {parsed} end" if "%Y" in pattern else parsed


def _words(day: str) -> str:
    """A day's three parts, with one space between them."""
    bare = rf"regexp_replace(regexp_replace(lower({day}), 'sept\b', 'sep'), '(\d)(st|nd|rd|th)\b', '\1')"
    return f"trim(regexp_replace({bare}, '[-/., ]+', ' ', 'g'))"


def _day(words: str, numeric_order: str) -> str:
    """SQL for the day that some words name. A year of two digits is never completed by guess."""
    shapes = {
        r"\d{4} \w+ \d\d?": ("%Y %m %d", "%Y %b %d", "%Y %B %d"),
        r"\d{8}": ("%Y%m%d",),
        r"\w+ \w+ \d{4}": (numeric_order, *_NAMED_MONTHS),
    }
    cases = (
        f"when {matches(words, shape)} then try_strptime({words}, [{commas(map(literal, formats))}])"
        for shape, formats in shapes.items()
    )
    return f"case {' '.join(cases)} end"


def _parts(column: Column) -> str:
    return f"regexp_extract({column.cell}, {literal(_GRAMMAR)}, [{commas(map(literal, _PARTS))}])"


def _orders(column: Column) -> list[tuple[Any, ...]]:
    """By file: how many values can only have the day first, and the month; and the first that could have either."""
    numeric = matches("text", r"\d\d? \d\d? \d{4}")
    first, second = (f"try_cast(split_part(text, ' ', {n}) as integer)" for n in (1, 2))
    return column.survey(
        _words(f"{_parts(column)}.day"),
        f"count(*) filter ({numeric} and {first} > 12 and {second} <= 12)",
        f"count(*) filter ({numeric} and {second} > 12 and {first} <= 12)",
        first_where(f"{numeric} and {first} <> {second} and greatest({first}, {second}) <= 12"),
    )


def orders_shown(column: Column) -> Iterator[tuple[int, str]]:
    """Each file with each order of day and month that some value in it must have."""
    for order, *counts, _ in _orders(column):
        yield from ((order, name) for name, count in zip(DAY_ORDERS, counts, strict=True) if count)


def _month_first_files(column: Column) -> list[int]:
    files = []
    for order, days_first, months_first, either in _orders(column):
        shown = "month-first" if months_first > days_first else "day-first"
        # A column that has both orders settles nothing.
        if either and bool(days_first) == bool(months_first):
            shown = "" if days_first else column.shown_nearby("dates", orders_shown).get(order, "")
        if not shown:
            raise column.ambiguous(
                order, either, "whether the day or the month comes first", "`dates: day-first` or `dates: month-first`"
            )
        if shown == "month-first":
            files.append(order)
    return files


def _number(part: str) -> str:
    return f"coalesce(try_cast(part.{part} as integer), 0)"


def _time_of_day() -> str:
    hour = _number("hour")
    hours = (
        f"case when coalesce(part.half, '') = '' then {hour}"
        f" when {hour} between 1 and 12 then {hour} % 12 + if(lower(part.half) = 'p', 12, 0) end"
    )
    seconds = f"({hours}) * 3600 + {_number('minute')} * 60 + {_number('second')}"
    return f"to_microseconds(({seconds})::bigint * 1000000 + rpad(coalesce(part.fraction, ''), 6, '0')::bigint)"


def _offset() -> str:
    minutes = f"if(part.sign = '-', -1, 1) * ({_number('zone_hours')} * 60 + {_number('zone_minutes')})"
    return f"case when part.sign <> '' or part.utc <> '' then to_minutes({minutes}) end"
