"""Reads numbers and quoted text."""

import math
import re

from knotary.errors import BadQueryError, quoted

_ESCAPE = re.compile(r"\\(?:U([0-9a-fA-F]{8})|[uU]([0-9a-fA-F]{4})|(.))", re.DOTALL)
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_MAX_DIGITS = 39


def read_integer(digits: str) -> int:
    if len(digits) > _MAX_DIGITS:
        raise BadQueryError(f"The number {quoted(digits)} is too large.")
    if digits.startswith("0") and len(digits) > 1:
        raise BadQueryError(f"The number {digits} starts with 0. Drop the 0, or put a code in quotes.")
    return int(digits)


def read_float(digits: str) -> float:
    if math.isinf(number := float(digits)):
        raise BadQueryError(f"The number {quoted(digits)} is too large.")
    return number


def read_text(written: str) -> str:
    """A backslash before anything but a known escape stays, as regular expressions need."""
    try:
        text = _ESCAPE.sub(_unescaped, written[1:-1])
        text = text.encode("utf-16", "surrogatepass").decode("utf-16")  # Joins the halves of a pair of escapes.
    except (ValueError, OverflowError):
        raise BadQueryError(f"An escape in {quoted(written)} is not a character.") from None
    if "\0" in text:
        raise BadQueryError("The query holds a NUL character.")
    return text


def _unescaped(escape: re.Match[str]) -> str:
    if code := escape[1] or escape[2]:
        return chr(int(code, 16))
    return _ESCAPED.get(escape[3].lower(), escape[0])
