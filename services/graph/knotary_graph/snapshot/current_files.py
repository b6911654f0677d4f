"""Which files a state's sources hold now. That decides what a citation gives as `latest`."""

from knotary.ledger.records import from_ranges, without_retracted
from knotary.pipeline.rules import fingerprint
from knotary.v1.state_pb2 import State


def current_records(state: State, source: str) -> list[int]:
    records = state.sources[source].records if source in state.sources else ()
    return without_retracted(from_ranges(records), state.retracted)


def documents_fingerprint(state: State) -> str:
    """A hash of the files of documents: those that were parsed, and those that are there now."""
    sources = [state.sources[name] for name in sorted(state.extraction.reading) if name in state.sources]
    return fingerprint(
        [table.sha256 for table in (*state.extraction.batches, state.extraction.moved)],
        [(span.first, span.count) for files in sources for span in files.records],
    )
