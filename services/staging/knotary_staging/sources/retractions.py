"""Which records are retracted, and which earlier version of each stands."""

from collections import defaultdict
from collections.abc import Iterable

from knotary.ledger.client import Appender
from knotary.ledger.consumer import Consumer
from knotary.ledger.records import from_ranges, to_ranges
from knotary.pipeline.pinned import ancestors
from knotary.v1.record_pb2 import Envelope, RecordKind, Retracted, Retraction
from knotary.v1.state_pb2 import State


def retractions(records: Consumer, ledger: Appender, parent: int, state: State) -> list[Retracted]:
    notices = records.entries(envelope.index for envelope in ledger.of_kind(RecordKind.RECORD_KIND_RETRACTION))
    targets = sorted({Retraction.FromString(records.content(notice)).record for notice in notices})
    if targets == [one.record for one in state.retracted]:
        return list(state.retracted)

    def envelopes(indexes: Iterable[int]) -> list[Envelope]:
        return [one for span in to_ranges(sorted(indexes)) for one in ledger.read(span.first, span.count)]

    withdrawn, pinned = envelopes(targets), set[int]()
    if sources := {one.source for one in withdrawn if one.kind != RecordKind.RECORD_KIND_BATCH}:
        for files in (files for build in ancestors(records, parent) for files in build.pin.sources):
            pinned.update(from_ranges(files.records) if files.source in sources else ())
    versions = defaultdict[tuple[str, str], list[int]](list)
    for version in envelopes(pinned - set(targets)):
        versions[version.source, version.path].append(version.index)
    return [
        Retracted(
            record=one.index,
            source=one.source,
            standing=max((index for index in versions[one.source, one.path] if index < one.index), default=0),
        )
        for one in withdrawn
    ]
