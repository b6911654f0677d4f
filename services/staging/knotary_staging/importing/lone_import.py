"""What each mode does to an entity that has one import. All that the import has given is in the staged rows."""

from knotary.v1.record_pb2 import ImportMode
from knotary_staging.importing.given import Given
from knotary_staging.importing.row_keys import keys_listed
from knotary_staging.importing.staged_rows import StagedRows


def apply_alone(staged: StagedRows, given: Given, time_micros: int) -> None:
    """Applies a run to the staged rows, and counts what it did in its summary."""
    summary, mode = given.summary, given.run.mode
    if given.deleting:
        summary.removed = staged.remove(keys_listed(staged.rows, given.keys(staged.rows), staged.key))
        return
    if given.voided:
        summary.removed = staged.remove(given.voided)
    given.decide(staged.rows)
    present = 0
    if given.parts:
        rows = staged.merged(given.parts, whole=given.merging and given.complete)
        # A lone file may have been read before in a mode that left a row alone. Nothing else can undo its work.
        uncounted = [file.record for file in rows.files.values()] if len(rows.files) == 1 else given.fresh
        present = staged.apply(rows, mode, uncounted, time_micros, summary)
    absent = given.absent_among(staged.rows) if present < len(staged) else None
    if absent and given.merging:
        summary.removed += staged.remove(absent)
    if not given.pushed:
        summary.kept = len(staged) - present
    preserving = mode == ImportMode.IMPORT_MODE_PRESERVING_MERGE
    staged.mark_missing(given.keys(staged.rows), absent if preserving else None, time_micros)
