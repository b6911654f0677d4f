"""Which records are retracted, and which earlier version of each stands."""

from knotary.ledger.client import Appender
from knotary.ledger.consumer import Consumer
from knotary.ledger.records import from_ranges
from knotary.pinned import ancestors
from knotary.v1.record_pb2 import RecordKind, Retracted, Retraction
from knotary.v1.state_pb2 import State


def retractions(records: Consumer, ledger: Appender, parent: int, state: State) -> list[Retracted]:
    notices = records.entries(envelope.index for envelope in ledger.of_kind(RecordKind.RECORD_KIND_RETRACTION))
    targets = sorted({Retraction.FromString(records.content(notice)).record for notice in notices})
    if targets == [one.record for one in state.retracted]:
        return list(state.retracted)

    history, retracted = list(ancestors(records, parent)), []
    for target in (next(ledger.read(index, 1)) for index in targets):
        pinned = (files for build in history for files in build.pin.sources if files.source == target.source)
        earlier = {index for files in pinned for index in from_ranges(files.records) if index < target.index}
        versions = (next(ledger.read(index, 1)) for index in sorted(earlier - set(targets), reverse=True))
        standing = next((version.index for version in versions if version.path == target.path), 0)
        retracted.append(Retracted(record=target.index, source=target.source, standing=standing))
    return retracted
