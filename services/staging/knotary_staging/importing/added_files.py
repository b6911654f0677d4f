"""Imports only the files that have been added after those which an import has already applied.

Rows of later files win, so the staged rows can stand for the earlier files. That holds as long as reading all of the
files together would type each of them as it is typed apart.
"""

from collections.abc import Sequence
from copy import deepcopy

from knotary.model.names import fold
from knotary.pipeline.rules import fingerprint
from knotary.tables.sql import commas, value
from knotary.tables.workbench import Workbench
from knotary.v1.record_pb2 import ImportRun
from knotary.v1.state_pb2 import EntityState, ImportSummary
from knotary_staging.importing.file_changes import WholeFileNeededError
from knotary_staging.importing.files_read import reissued_rows
from knotary_staging.importing.given import Given
from knotary_staging.importing.recipe import Recipe
from knotary_staging.importing.touched_rows import TouchedRows
from knotary_staging.importing.typed_rows import Rows
from knotary_staging.readers.tables import Cells


def readings_of(recipe: Recipe, tables: Sequence[Cells], parts: Sequence[Rows]) -> list[str]:
    """For each table that has been typed, a hash of all that its files settle together."""
    return sorted(
        fingerprint(
            sorted(map(fold, cells.names)),
            sorted((fold(one.name), one.type) for one in rows.properties),
            [cells.types, cells.units, recipe.settled],
        )
        for cells, rows in zip(tables, parts, strict=True)
    )


class AddedFiles:
    """It raises `WholeFileNeededError` as soon as there is any doubt."""

    def __init__(self, bench: Workbench, state: EntityState, run: ImportRun) -> None:
        self._bench, self._state, self._run = bench, state, run
        # Copies, since the state changes as the new files are read.
        self._before, self._earlier = deepcopy(state.imports[run.id]), deepcopy(state.settled_summaries[0])
        # How many of the source's files have been applied.
        self.applied = sum(span.count for span in self._before.records)
        self._kept = 0

    def admit(self, recipe: Recipe, tables: Sequence[Cells], parts: Sequence[Rows], summary: ImportSummary) -> None:
        """Checks that the new files are like the earlier ones, and adds what those said to the state and summary."""
        state, now, columns = self._state, self._state.imports[self._run.id], set(map(fold, self._before.properties))
        if (
            not set(readings_of(recipe, tables, parts)) <= set(self._before.readings)
            or any(set(map(fold, cells.names)) != columns for cells in tables)
            or any(part.rejected for part in parts)
            or reissued_rows(self._bench, state, parts, state.staged.key).rows
        ):
            raise WholeFileNeededError
        now.shared_properties[:] = self._before.shared_properties
        for name, convention in self._before.conventions.items():
            now.conventions[name].CopyFrom(convention)
        summary.read += self._earlier.read
        summary.rejected = self._earlier.rejected

    def touched(self, given: Given) -> TouchedRows:
        """The staged rows that the new files bear on."""
        bench, key = self._bench, commas(map(value, given.key))
        keys = given.keys(bench.scan(self._state.staged))
        keys = f"(from {keys} union all from {given.voided})" if given.voided else keys
        rows = TouchedRows(bench, self._state.staged, keys)
        # The rows that no file has must be known by their marks, which a merge does not leave.
        missing = f"(from {rows.rows} where _missing_since is not null)"
        if bench.count(missing) != self._earlier.kept or (given.merging and self._earlier.kept):
            raise WholeFileNeededError
        self._kept = bench.count(f"{missing} anti join {keys} using ({key})") if self._earlier.kept else 0
        return rows

    def count(self, summary: ImportSummary, rows: TouchedRows) -> None:
        """Makes the summary of the new files that of them all, once they are applied to the `touched` rows."""
        present = rows.untouched + len(rows) - self._kept
        summary.kept, summary.unchanged = self._kept, present - summary.added - summary.updated
        summary.skipped = summary.read - present - summary.rejected
