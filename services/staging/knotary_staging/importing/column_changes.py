"""Holds new files to the columns that their import had before, and notes what else is unusual about them."""

from collections.abc import Collection, Iterable, Sequence

from knotary.errors import counted, listed
from knotary.model.names import fold
from knotary.v1.state_pb2 import ImportState
from knotary_staging.readers.tables import Cells

_MAX_FILE_NOTES = 5


def check_columns(
    entity: str, label: str, tables: Sequence[Cells], before: ImportState, fresh: Collection[int]
) -> list[str]:
    """Raises if a fresh file has lost a column. Adds new columns to the import's state, and returns notes."""
    notes, file_notes = [], [note for cells in tables for note in cells.notes]
    places = {order: cells for cells in tables for order in cells.files if not cells.layouts[order].blank}
    # An old file that is issued again need not have the columns that came after it.
    expected, last = list(before.shared_properties), max(places, default=0)
    seen = set()  # A table may have a million batches, and only its first and the fresh files can say anything.
    for order, cells in sorted(places.items()):
        file, layout = cells.files[order], cells.layouts[order]
        if id(cells) in seen and file.record not in fresh:
            continue
        seen.add(id(cells))
        new = _without(cells.names, before.properties)
        if file.record in fresh:
            if lost := _without(before.properties if order == last else expected, [*cells.names, *cells.vacant]):
                renamed = f"If it is now {new[0]!r}, list both names" if new else "If it was renamed, list its names"
                raise file.error(
                    layout.header_line,
                    f"it lacks the column {listed(lost)}, which the import {label} had before. {renamed} in the"
                    " import's `rename`; if it is gone for good, list the other columns in `columns`, or start from"
                    f" the current files alone: build {entity} with --clear-staging.",
                )
            if layout.note:
                file_notes.append(f"{file.path}: {layout.note}")
            if (layout.header_line or 1) > 1:
                file_notes.append(f"{file.path}: the header is on line {layout.header_line}.")
        if new and before.properties and fresh:
            notes.append(f"{entity}: the import {label} has new columns: {listed(new)}.")
        before.properties.extend(new)
        expected += _without(cells.names, expected)
    if places:
        lacked = [name for cells in tables if id(cells) in seen for name in _without(expected, cells.names)]
        before.shared_properties[:] = _without(expected, lacked)
    if more := len(file_notes[_MAX_FILE_NOTES:]):
        file_notes[_MAX_FILE_NOTES:] = [f"{entity}: {counted(more, 'more such note')} on files, not shown."]
    return [*notes, *file_notes]


def _without(names: Iterable[str], others: Iterable[str]) -> list[str]:
    folded = set(map(fold, others))
    return [name for name in names if fold(name) not in folded]
