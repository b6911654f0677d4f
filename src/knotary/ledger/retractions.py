"""What a retraction does to a list of records."""

from collections.abc import Iterable

from knotary.v1.record_pb2 import Retracted


def without_retracted(indexes: Iterable[int], retracted: Iterable[Retracted]) -> list[int]:
    """The records that stand. An earlier version of a retracted file goes back to its place in the order of arrival."""
    standing, kept, returning = {one.record: one.standing for one in retracted}, [], []
    for index in indexes:
        if index not in standing:
            kept.append(index)
        elif standing[index]:
            returning.append(standing[index])
    for index in returning:
        kept.insert(next((place for place, other in enumerate(kept) if other > index), len(kept)), index)
    return kept
