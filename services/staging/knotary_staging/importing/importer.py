"""Runs the imports of one entity's card."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from knotary.errors import BadInputError, DamagedError
from knotary.formats.file import File, UnreadableFileError
from knotary.formats.layout import Wanted
from knotary.ledger.envelopes import envelopes_of
from knotary.ledger.records import from_ranges, to_ranges
from knotary.model.entities import Import
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.pipeline.pinned import Pinned
from knotary.pipeline.rules import fingerprint
from knotary.pipeline.steps import Step
from knotary.tables.sql import commas, value
from knotary.v1.record_pb2 import ImportMode, ImportRun
from knotary.v1.state_pb2 import EntityState, ImportSummary, Table
from knotary_staging.importing.added_files import AddedFiles, readings_of
from knotary_staging.importing.column_changes import check_columns
from knotary_staging.importing.conventions import settle_conventions
from knotary_staging.importing.file_changes import WRITING_MODES, FileChanges, WholeFileNeededError, last_read
from knotary_staging.importing.files_read import note_files, reissued_rows
from knotary_staging.importing.given import Given
from knotary_staging.importing.layers import Layers
from knotary_staging.importing.lone_import import apply_alone
from knotary_staging.importing.overlay import imported_nodes
from knotary_staging.importing.recipe import Recipe
from knotary_staging.importing.rejects import RefusedFile, advising_on_batches, check_rejects, with_rejects
from knotary_staging.importing.renamings import keep_names_in_keys, renamings
from knotary_staging.importing.staged_rows import StagedRows
from knotary_staging.importing.summaries import notes_on, repeated
from knotary_staging.importing.typed_rows import typed_rows
from knotary_staging.readers.tables import Cells, read_tables


class Importer:
    def __init__(self, step: Step, model: Model, name: str, state: EntityState, *, keeping_nodes: bool = False) -> None:
        self._step, self._model, self._name, self._state = step, model, name, state
        self._entity, self._keeping_nodes = model.entities[name], keeping_nodes
        self.staged = StagedRows(step.bench, state.staged, self._entity.row_key)
        self.notes: list[str] = []
        # By record: the files that today's rules refuse, in a build that is being worked out.
        self._refused: dict[int, RefusedFile] = {}
        # Nodes that outlived a staging Clear keep their types too.
        tables = [state.nodes, state.staged] if keeping_nodes else [state.staged]
        tables += [one.layer for one in state.imports.values()]
        self._types = {fold(one.name): one.type for table in tables if table.rows for one in table.properties}

    def run(self, build: Pinned, runs: Sequence[ImportRun], *, replaying: bool = False) -> list[ImportSummary]:
        """Runs a build's imports in order, and says what each did.

        When history is replayed, a file may lack any column but the key.
        """
        if not runs:
            return []
        if self._inputs(build, runs) == self._state.settled:
            for run in (one for one in runs if not build.collects(one.source)):
                self._state.imports[run.id].cursor = build.index  # Or each build would search from further back.
            return list(self._state.settled_summaries)
        with advising_on_batches(self._step):
            summaries = self._run_all(build, runs, replaying)
        self._state.settled = self._inputs(build, runs)
        del self._state.settled_summaries[:]
        self._state.settled_summaries.extend(
            repeated(summary, pushed=not build.collects(run.source))
            for run, summary in zip(runs, summaries, strict=True)
        )
        return summaries

    def _run_all(self, build: Pinned, runs: Sequence[ImportRun], replaying: bool) -> list[ImportSummary]:
        """Runs each import. A build that is being worked out starts again without any file that cannot be read."""
        at_start, types = self._state.SerializeToString(), dict(self._types)

        def start_again() -> None:
            self._state.ParseFromString(at_start)
            self.staged = StagedRows(self._step.bench, self._state.staged, self._entity.row_key)
            self.notes, self._types = [], dict(types)

        if len(runs) == 1 and self._has_next_version(build, runs[0]):
            # A fault is worded from the whole file. The last version may be damaged, and is not needed for that.
            with suppress(WholeFileNeededError, BadInputError, DamagedError):
                return self._apply(build, [self._read(build, runs[0], replaying, changes_only=True)])
            start_again()
        elif len(runs) == 1 and self._has_added_files(build, runs[0]):
            with suppress(WholeFileNeededError, BadInputError):
                return [self._add_files(build, runs[0], replaying)]
            start_again()
        while True:
            try:
                return self._apply(build, [self._read(build, run, replaying or self._step.working_out) for run in runs])
            except UnreadableFileError as error:
                if not self._step.working_out or error.record in self._refused:
                    raise
                envelope = self._step.records.entry(error.record).envelope
                self._refused[error.record] = RefusedFile(error.record, envelope.source, envelope.path, str(error))
            start_again()

    def _has_next_version(self, build: Pinned, run: ImportRun) -> bool:
        """Whether the source's one file follows another, with which it may be compared."""
        last, files = self._state.imports[run.id].last_read.record, self._unread(build, run)
        return bool(last) and len(files) == 1 and files != [last] and not self._needs_every_row(run)

    def _has_added_files(self, build: Pinned, run: ImportRun) -> bool:
        """Whether the source's files start with those of the last run, which was like this one."""
        before = self._state.imports[run.id]
        had = list(from_ranges(before.records))
        if not (before.readings and self._state.staged.rows) or build.files(run.source)[: len(had)] != had:
            return False
        return self._inputs(build, [run], had) == self._state.settled and not self._needs_every_row(run)

    def _needs_every_row(self, run: ImportRun) -> bool:
        # To find the nodes that a merge removes, all keys are needed.
        return self._step.working_out or (run.mode == ImportMode.IMPORT_MODE_MERGE and bool(self._unstaged_nodes()))

    def _add_files(self, build: Pinned, run: ImportRun, replaying: bool) -> ImportSummary:
        added = AddedFiles(self._step.bench, self._state, run)
        given = self._read(build, run, replaying, added)
        self.staged = touched = added.touched(given)
        self._apply(build, [given])
        added.count(given.summary, touched)
        return given.summary

    def _inputs(self, build: Pinned, runs: Sequence[ImportRun], files: Sequence[int] = ()) -> str:
        """A hash of what some runs are to do; or of what they did, when they had other `files`."""
        return fingerprint(
            self._step.working_out,  # So that a real build refuses what was only set aside.
            [(run.id, run.mode, run.distinct, files or self._unread(build, run)) for run in runs],
            [(one.label, one.mode, one.max_rejects) for one in self._entity.all_imports.values()],
        )

    def _unread(self, build: Pinned, run: ImportRun) -> list[int]:
        """A source's files, or its batches after the import's cursor."""
        if build.collects(run.source):
            return build.files(run.source)
        return build.batches(self._step.ledger, run.source, self._state.imports[run.id].cursor)

    def _read(
        self,
        build: Pinned,
        run: ImportRun,
        replaying: bool,
        added: AddedFiles | None = None,
        *,
        changes_only: bool = False,
    ) -> Given:
        """Reads and types the rows of a run, or only those of its `added` files.

        With `changes_only`, both they and the staged rows are cut down to what the file's changes bear on.
        """
        bench, pushed = self._step.bench, not build.collects(run.source)
        rules = self._rules(run, pushed=pushed)
        before, unread = self._state.imports[run.id], self._unread(build, run)
        records = [record for record in unread if record not in self._refused]
        refused = [self._refused[record] for record in unread if record in self._refused]
        if pushed:
            before.cursor = build.index
        fresh = set(records) - set(from_ranges(before.records))
        deleting = run.mode == ImportMode.IMPORT_MODE_DELETE
        recipe = Recipe(self._entity, self._model.file.sources[rules.source], rules, self._types, deleting)
        if fresh and before.records and not (pushed or deleting):
            self._follow_renamings(build, run)
        if run.mode == ImportMode.IMPORT_MODE_MERGE:
            before.ClearField("names_in_keys")  # It gives what a fresh folder would.
        recipe = replace(recipe, names_in_keys=before.names_in_keys)
        past_allowance = self._past_rules(build, run) if replaying else None
        required = self._model.required_properties(self._name)
        wanted = recipe.wanted(required, list(before.properties), tolerant=bool(past_allowance))
        changes = FileChanges(self._step, self._state, run, records[0], recipe, wanted) if changes_only else None
        tables = (
            [changes.cells()] if changes else self._tables(records[added.applied if added else 0 :], recipe, wanted)
        )
        if not deleting:
            self.notes += check_columns(self._name, run.id, tables, before, () if replaying or pushed else fresh)
        binding = pushed or run.mode in (ImportMode.IMPORT_MODE_PRESERVING_MERGE, ImportMode.IMPORT_MODE_INSERT)
        settled = settle_conventions(
            bench, tables, recipe, before.conventions, binding=binding, working_out=self._step.working_out
        )
        recipe = replace(recipe, settled=settled)
        parts = [typed_rows(bench, cells, recipe) for cells in tables]
        before.ClearField("last_read")
        if len(unread) == len(tables) == len(self._entity.all_imports) == 1 and not (pushed or self._step.working_out):
            before.last_read.CopyFrom(last_read(self._step, run, recipe, tables[0], parts[0]))
        if not deleting:
            note_files(bench, self._state, run.id, recipe.source, list(zip(tables, parts, strict=True)))
        summary = ImportSummary(entity=self._name, id=run.id, mode=run.mode)
        if changes:
            parts[0], touched = changes.changed_rows(parts[0])
            self.staged, summary.unchanged = touched, touched.untouched
        elif not (deleting or pushed or added):
            self._state.reissued[run.id].CopyFrom(reissued_rows(bench, self._state, parts, self._entity.row_key))
            before.ClearField("carried")

        summary.read = sum(part.read for part in parts) + len(refused)
        if added:
            added.admit(recipe, tables, parts, summary)
        else:
            allowed = max(one.rejects_allowed(summary.read) for one in (rules, past_allowance) if one)
            summary.rejected = check_rejects(bench, parts, allowed) + len(refused)
            # A batch is read only once, so what was set aside from it must stay in view.
            rejects = with_rejects(bench, self._state.rejects, run.id, parts, refused, replacing=not pushed)
            self._state.rejects.CopyFrom(rejects)
            growing = len(self._entity.all_imports) == 1 and len(records) > 1 and run.mode in WRITING_MODES
            before.readings[:] = readings_of(recipe, tables, parts) if growing and not pushed else []
        if not deleting or rules.mode == "delete":
            del before.records[:]
            before.records.extend(to_ranges(records))
        complete = bool(records) and not (pushed or refused or added)
        return Given(bench, run, self._entity.row_key, parts, summary, pushed, fresh, complete)

    def _follow_renamings(self, build: Pinned, run: ImportRun) -> None:
        """Notes the files that have new paths since the import last ran."""
        before, ledger = self._state.imports[run.id], self._step.ledger
        # With `files: latest`, an earlier file may be unread and still there.
        pinned = next(files.records for files in build.pin.sources if files.source == run.source)
        envelopes = envelopes_of(ledger, from_ranges([*before.records, *pinned]))
        earlier, now = ([envelopes[record] for record in from_ranges(spans)] for spans in (before.records, pinned))
        renamed = list(renamings(earlier, now))
        before.renamings.extend(renamed)
        if self._entity.all_imports[run.id].overlap == "keep" and run.mode != ImportMode.IMPORT_MODE_MERGE:
            self.notes += (
                f"{self._name}: {one.now} has the bytes that {one.was} had, so it counts as that file, renamed."
                for one in keep_names_in_keys(before, renamed, now)
            )

    def _rules(self, run: ImportRun, *, pushed: bool) -> Import:
        rules = self._entity.all_imports[run.id]
        changed: dict[str, object] = {"distinct": rules.distinct or run.distinct}
        if self._step.working_out:
            changed["max_rejects"] = "100%"
        if self._entity.key and (pushed or self._step.working_out):
            changed["duplicates"] = "last" if pushed else rules.duplicates or "first"
        return rules.model_copy(update=changed)

    def _apply(self, build: Pinned, runs: Sequence[Given]) -> list[ImportSummary]:
        imports = self._entity.all_imports
        for part in (part for given in runs for part in given.parts):
            self.staged.widen(part.properties)
        if self.staged.properties and len(imports) == 1:
            for given in runs:
                apply_alone(self.staged, given, build.time_micros)
        elif self.staged.properties:
            pushed = [label for label, one in imports.items() if self._model.file.sources[one.source].push]
            Layers(self._step.bench, self._entity, self._state, self.staged, pushed).apply(runs, build.time_micros)
        for given in runs:
            summary = given.summary
            used = summary.removed if given.deleting else summary.added + summary.updated + summary.unchanged
            # Without a key, one row of a delete list may remove several.
            summary.skipped = max(0, summary.read - used - summary.rejected)
            self.notes += notes_on(given, self._entity)
            if given.merging and self.staged.properties:
                self._remove_unstaged(given)
            if given.unsure:  # Some staged rows are then neither in the file nor marked as missing.
                self._state.imports[given.run.id].ClearField("last_read")
        return [given.summary for given in runs]

    def _unstaged_nodes(self) -> Table | None:
        """The nodes that are being kept, if a staging Clear may have left some without a row."""
        state = self._state
        processed = state.resolution.rows if state.resolution.rows.rows else state.nodes
        in_step = state.staged.sha256 in (processed.sha256, imported_nodes(state))
        return processed if self._keeping_nodes and processed.rows and not in_step else None

    def _remove_unstaged(self, merge: Given) -> None:
        """Removes the nodes that a staging Clear has left without a row."""
        if processed := self._unstaged_nodes():
            nodes = self._step.bench.entity_rows(processed, self.staged.properties)
            key = commas(map(value, self.staged.key))
            unstaged = f"(from {nodes} anti join {self.staged.rows} using ({key}))"
            self.staged.removed += filter(None, [merge.absent_among(unstaged)])

    def _past_rules(self, build: Pinned, run: ImportRun) -> Import | None:
        """The import as a past build had it, if that allowed bad rows.

        What a build once set aside must not fail its replay because `max_rejects` has since been lowered.
        """
        entity = build.model(self._step.records).entities.get(self._name)
        rules = entity.all_imports.get(run.id) if entity else None
        return rules if rules and rules.max_rejects != "0" else None

    def _tables(self, records: Sequence[int], recipe: Recipe, wanted: Wanted) -> list[Cells]:
        def files() -> Iterator[File]:
            for entry in self._step.records.entries(records):
                self._step.bench.check_cancelled()
                yield File.of_record(entry.envelope, recipe.rules.source, partial(self._step.records.pieces, entry))

        return read_tables(self._step.bench, files(), recipe.source, recipe.rules, wanted)
