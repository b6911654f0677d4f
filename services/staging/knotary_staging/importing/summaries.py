"""What a build's summary says of an import, besides its counts."""

from collections.abc import Iterator

from knotary.errors import counted
from knotary.model.entities import Entity
from knotary.v1.record_pb2 import ImportMode
from knotary.v1.state_pb2 import ImportSummary
from knotary_staging.importing.given import Given


def notes_on(given: Given, entity: Entity) -> Iterator[str]:
    """Notes on a run that has been applied."""
    summary = given.summary
    if summary.rejected:
        rows = counted(summary.rejected, "bad row was", "bad rows were")
        yield f"{summary.entity}: {rows} set aside. See `knotary rejects`."
    if given.merging and given.unsure:
        yield (
            f"{summary.entity}: the merge removed nothing, since a bad row has no sure key and could be any row."
            " Correct it, or skip it with `where`."
        )
    if not (entity.key or given.deleting or given.pushed) and entity.all_imports[summary.id].overlap == "once":
        files = {file.record for part in given.parts for file in part.files.values()}
        # If every file is new, a row that is already staged came from an earlier export.
        earlier = summary.unchanged if files == given.fresh and not (given.merging and given.complete) else 0
        keys = given.keys(given.parts[0].table) if len(files) > 1 else None
        again = given.bench.count(keys) - given.bench.count(f"(select distinct * from {keys})") if keys else 0
        if shared := earlier + again:
            rows = counted(shared, "row that another export has too counts", "rows that another export has too count")
            yield f"{summary.entity}: {rows} once. If files never overlap, set `overlap: keep` on the import."


def kept_note(summary: ImportSummary) -> str | None:
    if not (summary.kept and summary.mode == ImportMode.IMPORT_MODE_PRESERVING_MERGE):
        return None
    return (
        f"{summary.entity}: {counted(summary.kept, 'row is', 'rows are')} kept that the import {summary.id} no longer"
        " has. `_missing_since` marks those that no import has; `mode: merge` would remove them."
    )


def repeated(summary: ImportSummary, *, pushed: bool) -> ImportSummary:
    """What the same import would do if it ran again at once."""
    again = ImportSummary(entity=summary.entity, id=summary.id, mode=summary.mode)
    if not pushed:
        writes = summary.mode not in (ImportMode.IMPORT_MODE_INSERT, ImportMode.IMPORT_MODE_DELETE)
        again.read, again.rejected, again.kept = summary.read, summary.rejected, summary.kept
        again.unchanged = summary.added + summary.updated + summary.unchanged if writes else 0
        again.skipped = again.read - again.unchanged - again.rejected
    return again
