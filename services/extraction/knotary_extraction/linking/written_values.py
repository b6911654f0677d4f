"""Finds where a document writes what a mention says of its node. A role or a phone number is below the name."""

import re
from collections.abc import Iterator
from functools import cache

import pyarrow as pa

from knotary_extraction.document import Mention
from knotary_extraction.rules.dates import dates_in

WRITTEN = pa.list_(pa.struct([("value", pa.string()), ("start", pa.int64())]))
# As far as a signature runs below its name.
_REACH = 1500


def written_values(mention: Mention, text: str) -> Iterator[tuple[str, int]]:
    """Each of a mention's values that the text has there, with its start. A name may be known only from a header."""
    start = mention.start
    for value in filter(None, (mention.name, mention.email, mention.role)):
        if text.startswith(value, start):
            yield value, start
        elif (at := _find(text[start : mention.end + _REACH], value)) >= 0:
            yield value, start + at
    if mention.phone:
        length = len(mention.phone)
        if found := _same_digits(length).match(mention.phone + text[start : mention.end + _REACH]):
            yield mention.phone, start + found.start("written") - length
    if mention.date:
        days = dates_in(text[start : mention.end])
        if days_at := [at for at, _, day in days if day.date() == mention.date.date()]:
            yield str(mention.date.replace(tzinfo=None)), start + days_at[0]


@cache
def _same_digits(length: int) -> re.Pattern[str]:
    """Matches a number followed by a text that has it, however spaced. A pattern for each number is slow to compile."""
    again = r"(?:\(0\)|[^\w\n]){0,4}".join(f"(?:\\{digit + 1})" for digit in range(length))
    return re.compile(f"{'(.)' * length}.*?(?P<written>{again})", re.DOTALL)


def _find(text: str, value: str) -> int:
    """Where a text first has a value, in any case and over any line breaks; or -1."""
    lowered, wanted = text.lower(), value.lower()
    if len(lowered) == len(text) and (at := lowered.find(wanted)) >= 0:
        return at
    # Nearly all searches end at one of these, before a pattern is compiled.
    words = value.split()
    if not all(word in lowered for word in wanted.split()) or wanted not in " ".join(lowered.split()):
        return -1
    if text.split(None, len(words))[: len(words)] == words and not text[0].isspace():
        return 0
    found = re.search(r"\s+".join(map(re.escape, words)), text, re.IGNORECASE)
    return found.start() if found else -1
