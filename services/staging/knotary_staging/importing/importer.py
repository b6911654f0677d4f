"""Runs the imports of one entity's card."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from knotary.errors import BadInputError, listed
from knotary.formats.file import File, UnreadableFileError
from knotary.ledger.records import from_ranges, to_ranges
from knotary.model.entities import Import
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.pipeline.pinned import Pinned
from knotary.pipeline.rules import fingerprint
from knotary.pipeline.steps import Step
from knotary.v1.record_pb2 import ImportMode, ImportRun, RecordKind
from knotary.v1.state_pb2 import EntityState, ImportState, ImportSummary
from knotary_staging.importing.recipe import Recipe
from knotary_staging.importing.rejects import RefusedFile, check_rejects, with_rejects
from knotary_staging.importing.staged_rows import StagedRows
from knotary_staging.importing.typed_rows import Rows, typed_rows
from knotary_staging.readers.tables import Cells, read_tables

_MAX_FILE_NOTES = 5


class Importer:
    def __init__(self, step: Step, model: Model, name: str, state: EntityState, *, keeping_nodes: bool = False) -> None:
        self._step, self._model, self._name, self._state = step, model, name, state
        self._entity = model.entities[name]
        self.staged = StagedRows(step.bench, state.staged, self._entity.row_key)
        self.notes: list[str] = []
        # By record: the files that today's rules refuse, in a build that is being worked out.
        self._refused: dict[int, RefusedFile] = {}
        # Nodes that outlived a staging Clear keep their types too.
        tables = [state.nodes, state.staged] if keeping_nodes else [state.staged]
        self._types = {fold(one.name): one.type for table in tables if table.rows for one in table.properties}

    def run(self, build: Pinned, runs: Sequence[ImportRun], *, replaying: bool = False) -> list[ImportSummary]:
        """Runs a build's imports in order, and says what each did.

        When history is replayed, a file may lack any column but the key.
        """
        if not runs:
            return []
        inputs = self._inputs(build, runs)
        if inputs == self._state.settled:
            for run in (one for one in runs if not build.collects(one.source)):
                self._state.imports[run.id].cursor = build.index  # Or each build would search from further back.
            return list(self._state.settled_summaries)
        try:
            summaries = self._run_all(build, runs, replaying)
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

    def replay(self, build: Pinned, runs: Sequence[ImportRun], last: tuple[Pinned, Sequence[ImportRun]] | None) -> None:
        """Runs a past build's imports again.

        `last` was replayed just before. Dated files pile up, so those that it applied are not read again.
        """
        if last and len(runs) == 1 and runs == last[1] and runs[0].mode == ImportMode.IMPORT_MODE_PRESERVING_MERGE:
            [run] = runs
            applied = last[0].files(run.source)
            # An allowance may be a share of all the rows.
            strict = self._entity.all_imports[run.id].max_rejects == "0" and not self._past_rules(build, run)
            if applied and strict and not self._step.working_out and build.files(run.source)[: len(applied)] == applied:
                if len(applied) < len(build.files(run.source)):
                    self._run(build, run, replaying=True, applied=len(applied))
                    self._state.settled = ""
                return
        self.run(build, runs, replaying=True)

    def _run_all(self, build: Pinned, runs: Sequence[ImportRun], replaying: bool) -> list[ImportSummary]:
        """Runs each import. A build that is being worked out starts again without any file that cannot be read."""
        at_start, types = self._state.SerializeToString(), dict(self._types)
        while True:
            try:
                return [self._run(build, run, replaying or self._step.working_out) for run in runs]
            except UnreadableFileError as error:
                if not self._step.working_out or error.record in self._refused:
                    raise
                envelope = self._step.records.entry(error.record).envelope
                self._refused[error.record] = RefusedFile(error.record, envelope.source, envelope.path, str(error))
            self._state.ParseFromString(at_start)
            self.staged = StagedRows(self._step.bench, self._state.staged, self._entity.row_key)
            self.notes, self._types = [], dict(types)

    def _inputs(self, build: Pinned, runs: Sequence[ImportRun]) -> str:
        return fingerprint(
            self._step.working_out,  # So that a real build refuses what was only set aside.
            [(run.id, run.mode, run.distinct, self._unread(build, run)) for run in runs],
            [self._entity.all_imports[run.id].max_rejects for run in runs],
            [(other.label, self._content(build, other.source)) for run in runs for other in self._sparing(run)],
        )

    def _unread(self, build: Pinned, run: ImportRun) -> list[int]:
        return self._content(build, run.source, self._state.imports[run.id].cursor)

    def _content(self, build: Pinned, source: str, cursor: int = 0) -> list[int]:
        """A source's files, and its batches after the cursor."""
        if build.collects(source):
            return build.files(source)
        return build.batches(self._step.ledger, source, cursor)

    def _sparing(self, run: ImportRun) -> list[Import]:
        """The other imports whose keys a merge does not remove."""
        if run.mode != ImportMode.IMPORT_MODE_MERGE:
            return []
        return [one for one in self._entity.all_imports.values() if one.label != run.id and one.mode != "delete"]

    def _run(self, build: Pinned, run: ImportRun, replaying: bool, applied: int = 0) -> ImportSummary:
        rules = self._entity.all_imports[run.id]
        rules = rules.model_copy(update={"distinct": rules.distinct or run.distinct})
        if self._step.working_out:
            rules = rules.model_copy(update={"max_rejects": "100%"})
        if self._entity.key and self._step.working_out:
            rules = rules.model_copy(update={"duplicates": rules.duplicates or "first"})
        before, unread = self._state.imports[run.id], self._unread(build, run)
        records = [record for record in unread if record not in self._refused]
        refused = [self._refused[record] for record in unread if record in self._refused]
        if pushed := not build.collects(run.source):
            rules = rules.model_copy(update={"duplicates": "last"}) if self._entity.key else rules
            before.cursor = build.index
        fresh = set(records) - set(from_ranges(before.records))
        summary = ImportSummary(entity=self._name, id=run.id, mode=run.mode)
        deleting = run.mode == ImportMode.IMPORT_MODE_DELETE
        recipe = self._recipe(rules, keys_only=deleting)
        past_allowance = self._past_rules(build, run) if replaying else None
        tables = self._read(records[applied:], recipe, list(before.properties), tolerant=bool(past_allowance))
        if not deleting:
            self._check_columns(tables, before, rules, set() if replaying or pushed else fresh)
        parts = [typed_rows(self._step.bench, cells, recipe) for cells in tables]
        summary.read = sum(part.read for part in parts) + len(refused)
        allowed = max(one.rejects_allowed(summary.read) for one in (rules, past_allowance) if one)
        summary.rejected = check_rejects(self._step.bench, parts, allowed) + len(refused)
        # A batch is read only once, so what was set aside from it must stay in view.
        rejects = with_rejects(self._step.bench, self._state.rejects, run.id, parts, refused, replacing=not pushed)
        self._state.rejects.CopyFrom(rejects)
        if summary.rejected:
            self.notes.append(f"{self._name}: {summary.rejected:,} bad rows were set aside. See `knotary rejects`.")
        parts = [part for part in parts if part.properties]
        keys = [self.staged.keys_of(part) for part in parts]

        if deleting:
            summary.removed, absent = self.staged.remove([*map(self.staged.keys_listed, parts)], present=True), 0
        else:
            # A lone file may have been read before in a mode that left a row alone. Nothing else can undo its work.
            uncounted = set(records) if len(records) == len(self._entity.all_imports) == 1 else fresh
            present = [
                self.staged.apply(rows, run.mode, uncounted, build.time_micros, summary)
                for rows in self.staged.merged(parts)
            ]
            absent = len(self.staged) - sum(present) if len(present) < 2 else self.staged.count_absent(keys)
        # A merge removes nothing if its file was retracted, or if a file that was set aside may have had the rows.
        if run.mode == ImportMode.IMPORT_MODE_MERGE and records and absent and not self._refused:
            summary.removed = self._remove_absent(parts + self._spared_rows(build, run))
        if not (deleting or pushed):
            summary.kept = absent - summary.removed
        used = summary.removed if deleting else summary.added + summary.updated + summary.unchanged
        summary.skipped = max(0, summary.read - used - summary.rejected)
        if not deleting:
            del before.records[:]
            before.records.extend(to_ranges(records))
        return summary

    def _past_rules(self, build: Pinned, run: ImportRun) -> Import | None:
        """The import as a past build had it, if that allowed bad rows.

        What a build once set aside must not fail its replay because `max_rejects` has since been lowered.
        """
        entity = build.model(self._step.records).entities.get(self._name)
        rules = entity.all_imports.get(run.id) if entity else None
        return rules if rules and rules.max_rejects != "0" else None

    def _remove_absent(self, parts: Sequence[Rows]) -> int:
        keys = [self.staged.keys_of(part) for part in parts if part.properties]
        if (spared := self.staged.rejected_keys(parts, keys)) is not None:
            return self.staged.remove([*keys, *spared], present=False)
        if self.staged.count_absent(keys):
            self.notes.append(
                f"{self._name}: the merge removed nothing, since a bad row has no sure key and could be any row."
                " Correct it, or skip it with `where`."
            )
        return 0

    def _spared_rows(self, build: Pinned, run: ImportRun) -> list[Rows]:
        parts = []
        for other in self._sparing(run):
            rules = other.model_copy(update={"duplicates": "first"}) if self._entity.key else other
            recipe = self._recipe(rules, keys_only=True)
            tables = self._read(self._content(build, other.source), recipe, [], tolerant=True)
            parts += [typed_rows(self._step.bench, cells, recipe) for cells in tables]
        return parts

    def _recipe(self, rules: Import, *, keys_only: bool) -> Recipe:
        return Recipe(self._entity, self._model.file.sources[rules.source], rules, self._types, keys_only)

    def _read(self, records: Sequence[int], recipe: Recipe, expected: list[str], *, tolerant: bool) -> list[Cells]:
        def files() -> Iterator[File]:
            for entry in self._step.records.entries(records):
                self._step.bench.check_cancelled()
                envelope, pieces = entry.envelope, partial(self._step.records.pieces, entry)
                from_database = envelope.kind == RecordKind.RECORD_KIND_ROWS
                yield File(envelope.index, envelope.path, recipe.rules.source, pieces, from_database, envelope.size)

        wanted = recipe.wanted(self._model.required_properties(self._name), expected, tolerant=tolerant)
        return read_tables(self._step.bench, files(), recipe.source, recipe.rules, wanted)

    def _check_columns(self, tables: Sequence[Cells], before: ImportState, rules: Import, fresh: set[int]) -> None:
        notes = [note for cells in tables for note in cells.notes]
        places = {order: cells for cells in tables for order in cells.files if not cells.layouts[order].blank}
        seen = set()  # A table may have a million batches, and only its first and the fresh files can say anything.
        for order, cells in sorted(places.items()):
            file, layout = cells.files[order], cells.layouts[order]
            if id(cells) in seen and file.record not in fresh:
                continue
            seen.add(id(cells))
            new = _without(cells.names, before.properties)
            if file.record in fresh:
                if lost := _without(before.properties, [*cells.names, *cells.vacant]):
                    renamed = (
                        f"If it is now {new[0]!r}, list both names" if new else "If it was renamed, list its names"
                    )
                    raise file.error(
                        layout.header_line,
                        f"it lacks the column {listed(lost)}, which the import {rules.label} had before. {renamed} in"
                        " the import's `columns`; if it is gone for good, list the other columns there, or start from"
                        f" the current files alone: build {self._name} with --clear-staging.",
                    )
                if layout.note:
                    notes.append(f"{file.path}: {layout.note}")
                if (layout.header_line or 1) > 1:
                    notes.append(f"{file.path}: the header is on line {layout.header_line}.")
            if new and before.properties and fresh:
                self.notes.append(f"{self._name}: the import {rules.label} has new columns: {listed(new)}.")
            before.properties.extend(new)
        self.notes += notes[:_MAX_FILE_NOTES]
        if notes[_MAX_FILE_NOTES:]:
            self.notes.append(f"{self._name}: there are {len(notes) - _MAX_FILE_NOTES:,} more such notes on files.")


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
