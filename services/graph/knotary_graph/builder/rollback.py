"""Warns of what a rollback leaves: files still on disk, batches still in the ledger, and retractions."""

from collections.abc import Iterable, Iterator

from knotary.errors import listed
from knotary.ledger.client import LedgerClient
from knotary.ledger.records import from_ranges, to_ranges
from knotary.v1.record_pb2 import Envelope, Pin, RecordKind, Retraction, SourceFiles
from knotary.v1.state_pb2 import State

_MAX_LISTED = 50


def rollback_notes(ledger: LedgerClient, undone: State, restored: State) -> list[str]:
    notices = ledger.of_kind(RecordKind.RECORD_KIND_RETRACTION)
    retracted = {Retraction.FromString(ledger.content(notice.index)).record for notice in notices}
    unread = [*_files(ledger, restored), *_batches(ledger, undone, restored)]
    again = sorted((one for one in unread if one.index not in retracted), key=lambda one: one.index)
    notes = [
        f"The next build would read {one.path} (source {one.source}) again."
        f" `knotary retract {one.index}` prevents that."
        for one in again[:_MAX_LISTED]
    ]
    if rest := again[_MAX_LISTED:]:
        notes.append(f"So it would {len(rest):,} more: `knotary log --from {rest[0].index}` lists them.")
    decisions = ledger.of_kind(RecordKind.RECORD_KIND_DECISION, restored.pin)
    if later := [f"record {one.index}" for one in decisions if one.index not in retracted]:
        notes.append(f"The next build would apply later decisions again, unless they are retracted: {listed(later)}.")
    if any(index < restored.pin for index in retracted - {one.record for one in restored.retracted}):
        notes.append("Records have been retracted since that build. The next build takes out what they fed.")
    return notes


def _files(ledger: LedgerClient, restored: State) -> Iterator[Envelope]:
    """The files last seen on disk, even by a build that was itself rolled back, unless the restored build had them."""
    seen: dict[str, SourceFiles] = {}
    standing = set[int]()  # These are pinned in place of what the disk has.
    for index, pin in _pins(ledger):
        if index <= restored.pin and restored.sources.keys() <= seen.keys():
            break
        standing.update(one.standing for one in pin.retracted)
        for files in pin.sources:
            seen.setdefault(files.source, files)
    for source, files in seen.items():
        now, then = (list(from_ranges(one.records)) for one in (files, restored.sources.get(source, SourceFiles())))
        had = {(one.path, one.sha256) for one in _envelopes(ledger, set(then) - set(now))}
        new = _envelopes(ledger, set(now) - set(then) - standing)
        yield from (one for one in new if (one.path, one.sha256) not in had)


def _batches(ledger: LedgerClient, undone: State, restored: State) -> Iterator[Envelope]:
    """The batches that the restored state has not read. An import's cursor may lie well before its build."""
    from knotary.model.load import recorded_model

    cursors: dict[str, int] = {}
    if record := undone.model or restored.model:
        model = recorded_model(ledger.content(record)).file
        for name, entity in model.entities.items():
            imports = restored.entities[name].imports if name in restored.entities else None
            for label, one in entity.all_imports.items():
                if model.sources[one.source].push:
                    cursor = imports[label].cursor if imports and label in imports else 0
                    cursors[one.source] = min(cursor, cursors.get(one.source, cursor))
    for batch in ledger.of_kind(RecordKind.RECORD_KIND_BATCH, min(cursors.values())) if cursors else ():
        if batch.index > cursors.get(batch.source, batch.index):
            yield batch


def _pins(ledger: LedgerClient) -> Iterator[tuple[int, Pin]]:
    """The pin of every committed build, with its record, latest first."""
    before = 0
    while page := ledger.commits(before):
        yield from ((one.commit.pin, Pin.FromString(ledger.content(one.commit.pin))) for one in page)
        before = page[-1].commit.build


def _envelopes(ledger: LedgerClient, indexes: Iterable[int]) -> Iterator[Envelope]:
    return (one for span in to_ranges(sorted(indexes)) for one in ledger.read(span.first, span.count))
