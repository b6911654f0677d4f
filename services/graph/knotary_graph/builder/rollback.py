"""What a rollback does not undo: the files are still on disk, and the batches still in the ledger."""

from knotary.ledger.client import LedgerClient
from knotary.ledger.records import from_ranges
from knotary.v1.record_pb2 import RecordKind
from knotary.v1.state_pb2 import State

_MAX_LISTED = 50


def read_again(ledger: LedgerClient, undone: State, restored: State) -> list[str]:
    def files(state: State) -> set[int]:
        return {index for source in state.sources.values() for index in from_ranges(source.records)}

    batches = {envelope.index for envelope in ledger.of_kind(RecordKind.RECORD_KIND_BATCH, restored.pin)}
    again = sorted(((files(undone) - files(restored)) | batches) - {one.record for one in undone.retracted})
    notes = [
        f"The next build would read {envelope.path} (source {envelope.source}) again."
        f" `knotary retract {envelope.index}` prevents that."
        for envelope in map(ledger.envelope, again[:_MAX_LISTED])
    ]
    if len(again) > _MAX_LISTED:
        notes.append(
            f"So it would {len(again) - _MAX_LISTED:,} more: `knotary log --from {again[_MAX_LISTED]}` lists them."
        )
    return notes
