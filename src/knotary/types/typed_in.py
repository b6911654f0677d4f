"""Values that a person typed, as in a correction. No file's conventions apply, so each type has one spelling."""

import decimal
import json
import math

from knotary.types import type_named
from knotary.types.decimals import MAX_DECIMAL_DIGITS, Decimal
from knotary.values.sql import commas, literal


def typed_in(property_type: str, text: str) -> str:
    """SQL for the value that some text is. Raises ValueError if it is none of that type, or would be rounded."""
    kind = type_named(property_type)
    if "\0" in text:
        raise ValueError(text)
    if kind.item:
        items = json.loads(text, parse_int=str, parse_float=str)
        if not (isinstance(items, list) and all(isinstance(item, str) for item in items)):
            raise ValueError(text)
        return f"[{commas(typed_in(str(kind.item), item) for item in items)}]::{kind.sql}"
    try:
        typed = _exact_decimal(kind, text) if isinstance(kind, Decimal) else kind.from_key(text.strip())
    except ArithmeticError:
        raise ValueError(text) from None
    if isinstance(typed, float) and not math.isfinite(typed):
        raise ValueError(text)
    return f"{literal(str(typed))}::{kind.sql}"


def _exact_decimal(kind: Decimal, text: str) -> str:
    number = decimal.Decimal(text)
    exactly = decimal.Context(prec=kind.precision, traps=[decimal.Inexact, decimal.InvalidOperation])
    written = f"{exactly.quantize(number, decimal.Decimal(1).scaleb(-kind.scale)):f}"
    if not number.is_finite() or len(written.replace(".", "").strip("-0")) > MAX_DECIMAL_DIGITS:
        raise ValueError(text)
    return written
