"""Reads only the end of a mailbox that has grown. The ledger's chunks tell that the rest is as it was."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from knotary.ledger.consumer import Consumer
from knotary.ledger.records import Entry
from knotary_extraction.formats.charsets import without_wide_characters
from knotary_extraction.formats.mailbox import first_separator, split_mailbox

# Adding to a file changes its last chunk, and rarely the one before.
_MAX_CHANGED_CHUNKS = 2


class End(NamedTuple):
    """The end of a mailbox, from the line that opens one of its messages."""

    lines_before: int
    pieces: Iterator[bytes]


def end_of_mailbox(records: Consumer, before: Entry, now: Entry, last_line: int) -> End | None:
    """The part of a mailbox that may differ from its earlier version, whose last message started on `last_line`.

    None if the whole must be read.
    """
    had, has = before.record.chunks, now.record.chunks
    shared = sum(itertools.takewhile(bool, map(bytes.__eq__, had, has)))
    if shared < 2 or len(had) - shared > _MAX_CHANGED_CHUNKS:
        return None
    if without_wide_characters(opening := records.chunk(now, 0)[:4]) != opening:
        return None
    last_shared = records.chunk(now, shared - 1)
    if (start := first_separator(last_shared)) is None:
        return None

    def pieces(entry: Entry) -> Iterator[bytes]:
        yield last_shared[start:]
        yield from (records.chunk(entry, number) for number in range(shared, len(entry.record.chunks)))

    # Counting back from the last message saves counting the lines of all the rest.
    lines = [line for line, _ in split_mailbox(b"".join(pieces(before)))]
    return End(last_line - lines[-1], pieces(now)) if lines else None
