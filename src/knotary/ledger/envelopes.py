"""Reads the envelopes of scattered records in few calls."""

from collections.abc import Iterable

from knotary.ledger.client import Appender
from knotary.v1.record_pb2 import Envelope

# Reading so many envelopes that are not wanted costs about as much as one more call.
_MAX_GAP = 64


def envelopes_of(ledger: Appender, indexes: Iterable[int]) -> dict[int, Envelope]:
    """The envelopes by record, in the order given. A source's dated files lie a night's records apart."""
    wanted, spans = dict.fromkeys(indexes), list[list[int]]()
    for index in sorted(wanted):
        if spans and index - spans[-1][1] <= _MAX_GAP:
            spans[-1][1] = index
        else:
            spans.append([index, index])
    read = (one for first, last in spans for one in ledger.read(first, last + 1 - first))
    found = {one.index: one for one in read if one.index in wanted}
    return {index: found[index] for index in wanted}
