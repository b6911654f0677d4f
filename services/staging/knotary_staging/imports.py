"""Runs the imports of one entity's card."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from knotary.errors import BadInputError, listed
from knotary.ledger.records import from_ranges, to_ranges
from knotary.model.entities import Import
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.pinned import Pinned
from knotary.rules import fingerprint
from knotary.steps import Step
from knotary.v1.record_pb2 import ImportMode, ImportRun, RecordKind
from knotary.v1.state_pb2 import EntityState, ImportState, ImportSummary
from knotary_staging.reading.files import File, UnreadableFileError
from knotary_staging.reading.rows import Rows, typed_rows
from knotary_staging.reading.tables import Cells, read_tables
from knotary_staging.staged import Staged


class Importer:
    def __init__(self, step: Step, model: Model, name: str, state: EntityState) -> None:
        self._step, self._model, self._name, self._state = step, model, name, state
        self._entity = model.entities[name]
        self.staged = Staged(step.bench, state.staged, self._entity.key)
        self.notes: list[str] = []

    def run(self, build: Pinned, runs: Sequence[ImportRun], *, replaying: bool = False) -> list[ImportSummary]:
        """When history is replayed, a file may lack any column but the key."""
        if not runs:
            return []
        inputs = self._inputs(build, runs)
        if inputs == self._state.settled:
            return list(self._state.settled_summaries)
        try:
            summaries = [self._run(build, run, replaying) for run in runs]
        except UnreadableFileError as error:
            if self._step.records.entry(error.record).envelope.kind != RecordKind.RECORD_KIND_BATCH:
                raise
            advice = (
                f"That is the pushed batch in record {error.record}. `knotary retract {error.record}` withdraws it."
            )
            raise BadInputError(f"{error}\n{advice}") from None
        # Other mixes of modes can do more the second time, as when an update comes before an insert.
        repeatable = len(runs) == 1 or all(run.mode == ImportMode.IMPORT_MODE_PRESERVING_MERGE for run in runs)
        self._state.settled = inputs if repeatable else ""
        del self._state.settled_summaries[:]
        self._state.settled_summaries.extend(map(_repeated, summaries))
        return summaries

    def _inputs(self, build: Pinned, runs: Sequence[ImportRun]) -> str:
        return fingerprint(
            [(run.id, run.mode, run.distinct, self._unread(build, run)) for run in runs],
            [(other.label, self._content(build, other.source)) for run in runs for other in self._sparing(run)],
        )

    def _unread(self, build: Pinned, run: ImportRun) -> list[int]:
        return self._content(build, run.source, self._state.imports[run.id].cursor)

    def _content(self, build: Pinned, source: str, cursor: int = 0) -> list[int]:
        """A source's files, and its batches after the cursor."""
        if any(files.source == source for files in build.pin.sources):
            return build.files(source)
        return build.batches(self._step.ledger, source, cursor)

    def _sparing(self, run: ImportRun) -> list[Import]:
        """The other imports whose keys a merge does not remove."""
        if run.mode != ImportMode.IMPORT_MODE_MERGE:
            return []
        return [one for one in self._entity.all_imports.values() if one.label != run.id and one.mode != "delete"]

    def _run(self, build: Pinned, run: ImportRun, replaying: bool) -> ImportSummary:
        rules = self._entity.all_imports[run.id]
        rules = rules.model_copy(update={"distinct": rules.distinct or run.distinct})
        before, records = self._state.imports[run.id], self._unread(build, run)
        if pushed := all(files.source != run.source for files in build.pin.sources):
            rules = rules.model_copy(update={"duplicates": "last"})
            before.cursor = build.index
        fresh = set(records) - set(from_ranges(before.records))
        summary = ImportSummary(entity=self._name, id=run.id, mode=run.mode)
        deleting, was_empty = run.mode == ImportMode.IMPORT_MODE_DELETE, not self.staged
        keys = []
        for cells in self._read(records, rules):
            if not deleting:
                self._check_columns(cells, before, rules, set() if replaying or pushed else fresh)
            rows = self._typed(cells, rules, keys_only=deleting)
            summary.read += rows.read
            keys.append(self.staged.keys_of(rows))
            if not deleting:
                self.staged.apply(rows, run.mode, fresh, build.time_micros, summary)

        if deleting:
            summary.removed = self.staged.remove(keys, present=True)
        elif run.mode == ImportMode.IMPORT_MODE_MERGE and records:  # With its only file retracted, it never ran.
            summary.removed = self.staged.remove([*keys, *self._spared_keys(build, run)], present=False)
        if not (deleting or was_empty or pushed):
            summary.kept = self.staged.count_absent(keys)
        used = summary.removed if deleting else summary.added + summary.updated + summary.unchanged
        summary.skipped = summary.read - used
        if not deleting:
            del before.records[:]
            before.records.extend(to_ranges(records))
        return summary

    def _spared_keys(self, build: Pinned, run: ImportRun) -> Iterator[str]:
        for other in self._sparing(run):
            rules = other.model_copy(update={"duplicates": "first"})
            for cells in self._read(self._content(build, other.source), rules):
                yield self.staged.keys_of(self._typed(cells, rules, keys_only=True))

    def _read(self, records: Sequence[int], rules: Import) -> Iterator[Cells]:
        def files() -> Iterator[File]:
            for entry in self._step.records.entries(records):
                self._step.bench.check_cancelled()
                yield File(
                    entry.envelope.index, entry.envelope.path, rules.source, partial(self._step.records.pieces, entry)
                )

        vias = [use.name for use in self._model.property_uses if use.entity == self._name and use.place[-1] == "via"]
        source = self._model.file.sources[rules.source]
        return read_tables(self._step.bench, files(), source, rules, self._entity.key or vias)

    def _typed(self, cells: Cells, rules: Import, *, keys_only: bool) -> Rows:
        if keys_only and self._entity.key:
            cells.names = [name for name in cells.names if fold(name) in map(fold, self._entity.key)]
        return typed_rows(self._step.bench, cells, self._entity, self._model.file.sources[rules.source], rules)

    def _check_columns(self, cells: Cells, before: ImportState, rules: Import, fresh: set[int]) -> None:
        lost = _without(before.properties, [*cells.names, *cells.vacant])
        new = _without(cells.names, before.properties)
        for file, layout in zip(cells.files, cells.layouts, strict=True):
            if file.record not in fresh:
                continue
            if lost:
                renamed = f"If it is now {new[0]!r}, list both names" if new else "If it was renamed, list its names"
                raise file.error(
                    layout.header_line,
                    f"it lacks the column {listed(lost)}, which the import {rules.label} had before. {renamed} in"
                    " the import's `columns`; if it is gone for good, list the other columns there.",
                )
            if (layout.header_line or 1) > 1 and len(cells.files) == 1:
                self.notes.append(f"{file.path}: the header is on line {layout.header_line}.")
        if new and before.properties and fresh:
            self.notes.append(f"{self._name}: the import {rules.label} has new columns: {listed(new)}.")
        before.properties.extend(new)


def _without(names: Iterable[str], others: Iterable[str]) -> list[str]:
    folded = set(map(fold, others))
    return [name for name in names if fold(name) not in folded]


def _repeated(summary: ImportSummary) -> ImportSummary:
    """What the same import would do if it ran again at once."""
    writes = summary.mode not in (ImportMode.IMPORT_MODE_INSERT, ImportMode.IMPORT_MODE_DELETE)
    unchanged = summary.added + summary.updated + summary.unchanged if writes else 0
    return ImportSummary(
        entity=summary.entity,
        id=summary.id,
        mode=summary.mode,
        read=summary.read,
        unchanged=unchanged,
        skipped=summary.read - unchanged - summary.rejected,
        rejected=summary.rejected,
        kept=summary.kept,
    )
