"""Which records are retracted, and which earlier version of each stands."""

import math
from collections import defaultdict
from collections.abc import Collection

from knotary.ledger.client import Appender
from knotary.ledger.consumer import Consumer
from knotary.ledger.envelopes import envelopes_of
from knotary.ledger.records import from_ranges
from knotary.pipeline.pinned import ancestors
from knotary.v1.record_pb2 import Envelope, RecordKind, Retracted, Retraction
from knotary.v1.state_pb2 import State

_VERSIONED = {RecordKind.RECORD_KIND_FILE, RecordKind.RECORD_KIND_ROWS}


def retractions(records: Consumer, ledger: Appender, parent: int, state: State) -> list[Retracted]:
    notices = records.entries(envelope.index for envelope in ledger.of_kind(RecordKind.RECORD_KIND_RETRACTION))
    targets = sorted({Retraction.FromString(records.content(notice)).record for notice in notices})
    if targets == [one.record for one in state.retracted]:
        return list(state.retracted)
    known = {one.record: one for one in state.retracted if one.standing not in targets}
    withdrawn = envelopes_of(ledger, (record for record in targets if record not in known)).values()
    standing = _standing(records, ledger, parent, withdrawn, set(targets))
    known |= {
        one.index: Retracted(record=one.index, source=one.source, standing=standing[one.index]) for one in withdrawn
    }
    return [known[record] for record in targets]


def _standing(
    records: Consumer, ledger: Appender, parent: int, withdrawn: Collection[Envelope], retracted: Collection[int]
) -> dict[int, int]:
    """For each withdrawn record, the latest earlier version of its file that a build has pinned, or else 0."""
    versions = defaultdict[tuple[str, str], list[int]](list)
    for kind in {one.kind for one in withdrawn} & _VERSIONED:
        for version in (one for one in ledger.of_kind(kind) if one.index not in retracted):
            versions[version.source, version.path].append(version.index)
    candidates = {one.index: [at for at in versions[one.source, one.path] if at < one.index] for one in withdrawn}
    sources, pinned = {one.source for one in withdrawn}, set[int]()
    builds = ancestors(records, parent)
    # The builds come latest first, and none pins a record that is later than itself.
    reached = math.inf
    for indexes in candidates.values():
        while indexes and indexes[-1] not in pinned:
            if indexes[-1] > reached:
                indexes.pop()
            elif build := next(builds, None):
                reached = build.index
                pinned.update(*(from_ranges(files.records) for files in build.pin.sources if files.source in sources))
            else:
                reached = 0
    return {record: indexes[-1] if indexes else 0 for record, indexes in candidates.items()}
