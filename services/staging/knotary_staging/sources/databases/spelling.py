"""Turns what drivers give into columns of text, in the spellings of the typed encoding."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from knotary.formats.native import plain_number
from knotary.types.decimals import MAX_DECIMAL_DIGITS

ROWS_PER_BATCH = 10_000
WIDE_DECIMAL = f"decimal(38,{MAX_DECIMAL_DIGITS})"
# Where a column's values are of several of these, it gets the last.
_NUMBERS = ("integer", WIDE_DECIMAL, "float")


def decimal_type(precision: int, scale: int) -> str:
    return f"decimal({min(precision, 38)},{scale})" if 0 <= scale <= min(precision, 38) else WIDE_DECIMAL


def type_of_decimals(texts: pa.Array) -> str:
    """The type for exact numbers whose column has no declared size, from their digits as the database wrote them.

    A quotient has more digits than a decimal holds. Its zeros count too, so that 10/2.0 has the type of 10/3.0.
    """
    too_many = MAX_DECIMAL_DIGITS + 1
    if pc.match_substring_regex(texts, rf"^-?\d{{{too_many}}}").true_count:
        return "text"  # No number here holds all the digits of these, and they are often keys.
    digits = pc.replace_substring_regex(texts, r"^-?0?\.|[-.]", "")
    return "float" if pc.match_substring_regex(digits, rf"\d{{{too_many}}}|Inf").true_count else WIDE_DECIMAL


def common_type(types: Iterable[str]) -> str:
    """The type that holds the values of some types. Empty, for unknown, if there are none."""
    kinds = set(types) - {""}
    if len(kinds) < 2:
        return "".join(kinds)
    if kinds <= set(_NUMBERS):
        return max(kinds, key=_NUMBERS.index)
    return "timestamp" if kinds == {"date", "timestamp"} else "text"


def plain_times(texts: pa.Array) -> pa.Array:
    """Times without zeros at the end of their fractions."""
    return pc.replace_substring_regex(texts, r"(\.\d*[1-9])0+$|\.0+$", r"\1")


def spelt(values: Sequence[Any], types: set[str]) -> pa.Array:
    """A column of Python's values as text. It adds the type of each to `types`."""
    cells = [(None, "") if value is None else _cell(value) for value in values]
    types.update(kind for _, kind in cells)
    if decimals := [f"{value:f}" for value in values if isinstance(value, Decimal)]:
        types.add(type_of_decimals(pa.array(decimals)))
    return pa.array([text for text, _ in cells], pa.string())


def _cell(value: Any) -> tuple[str | None, str]:
    """A value's text, and its type. That of a Decimal is left to `type_of_decimals`."""
    match value:
        case Enum():
            return _cell(value.value)
        case str():
            return value, "text"
        case bool():
            return str(value).lower(), "boolean"
        case Integral():
            return str(value), "integer"
        case Decimal():
            return plain_number(str(value)), ""
        case Real():
            return plain_number(repr(float(value))), "float"
        case datetime():
            has_zone = value.utcoffset() is not None
            text = (value.astimezone(UTC) if has_zone else value).replace(tzinfo=None).isoformat(" ")
            return (text.rstrip("0") if "." in text else text) + "Z" * has_zone, "timestamp"
        case date():
            return value.isoformat(), "date"
        case bytes() | bytearray() | memoryview():
            return value.hex(), "text"
        case list() | tuple() if not any(isinstance(item, list | tuple | dict) for item in value):
            return _json([None if item is None else _cell(item)[0] for item in value]), "list"
        case list() | tuple() | dict():
            return _json(value), "text"
    return str(value), "text"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=lambda other: _cell(other)[0])
