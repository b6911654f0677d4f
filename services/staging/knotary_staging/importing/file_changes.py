"""Imports only what differs between a large CSV file and its last version.

Both versions are cut down to excerpts, which leave out the same rows. Each excerpt is read and typed like any file. If
both lead to the conclusions that the whole last version led to, the rows left out are rightly staged already.
"""

from copy import deepcopy
from dataclasses import replace
from functools import partial

from knotary.formats.file import File
from knotary.formats.layout import Wanted
from knotary.pipeline.rules import fingerprint
from knotary.pipeline.steps import Step
from knotary.tables.sql import commas, value
from knotary.v1.record_pb2 import ImportMode, ImportRun
from knotary.v1.state_pb2 import EntityState, LastRead
from knotary_staging.importing.conventions import settle_conventions
from knotary_staging.importing.files_read import carry_rows
from knotary_staging.importing.recipe import Recipe
from knotary_staging.importing.row_keys import file_in_keys
from knotary_staging.importing.touched_rows import TouchedRows
from knotary_staging.importing.typed_rows import Rows, typed_rows
from knotary_staging.readers.excerpts import Excerpt, excerpts_of
from knotary_staging.readers.tables import Cells, read_tables

# A smaller file is read whole in less time than two excerpts.
MIN_FILE_BYTES = 2**20
# After these modes, the staged rows have every row of the file.
WRITING_MODES = (ImportMode.IMPORT_MODE_MERGE, ImportMode.IMPORT_MODE_PRESERVING_MERGE)


class WholeFileNeededError(Exception):
    """The changes alone might give another result than the whole file."""


def last_read(step: Step, run: ImportRun, recipe: Recipe, cells: Cells, rows: Rows) -> LastRead:
    """What a later build needs to know of an import's only file to read only its changes. Empty if it cannot."""
    [layout], file, evidence = cells.layouts.values(), cells.first_file, cells.evidence
    if layout.format != "csv" or file.from_database or file.size < MIN_FILE_BYTES or run.mode not in WRITING_MODES:
        return LastRead()
    if rows.rejected:
        evidence.add_rows(step.bench, f"from {rows.rejected}")
    if evidence.needs_every_row or not rows.properties:
        return LastRead()
    return LastRead(
        record=file.record,
        sha256=step.records.entry(file.record).held.sha256,
        conclusions=_conclusions(run, recipe, cells, rows),
        lines=sorted(evidence.lines),
        read=rows.read,
        keys=step.bench.count(rows.table),
    )


def _conclusions(run: ImportRun, recipe: Recipe, cells: Cells, rows: Rows) -> str:
    [layout] = cells.layouts.values()
    return fingerprint(
        [run.mode, run.distinct, layout.names, layout.delimiter, cells.names],
        [(one.name, one.type) for one in rows.properties],
        "" if recipe.entity.key else file_in_keys(cells.first_file, recipe),
        [recipe.settled, cells.evidence.findings, cells.evidence.needs_every_row],
    )


class FileChanges:
    """It raises `WholeFileNeededError` as soon as there is any doubt."""

    def __init__(self, step: Step, state: EntityState, run: ImportRun, record: int, recipe: Recipe, wanted: Wanted):
        self._step, self._bench, self._state, self._run = step, step.bench, state, run
        self._recipe, self._wanted = recipe, wanted
        # A copy, since the import's state changes as the new excerpt is read.
        before = deepcopy(state.imports[run.id])
        self._last, self._conventions = before.last_read, before.conventions
        entries = step.records.entry(self._last.record), step.records.entry(record)
        _require(entries[0].held.sha256 == self._last.sha256)
        earlier, self._file = (
            File.of_record(one.envelope, recipe.rules.source, partial(step.records.pieces, one)) for one in entries
        )
        *chunks, _ = entries[0].record.chunks or [b""]
        grown = self._last.sha256 if chunks == entries[1].record.chunks[: len(chunks)] else b""
        excerpts = excerpts_of(self._bench.folder, earlier, self._file, recipe.source, wanted, self._last.lines, grown)
        if not excerpts:
            raise WholeFileNeededError
        self._excerpts = excerpts

    def cells(self) -> Cells:
        """The excerpt of the new version."""
        return self._cells(self._excerpts.later)

    def changed_rows(self, rows: Rows) -> tuple[Rows, TouchedRows]:
        """Those of the new excerpt's rows that need applying, and the staged rows to apply them to.

        The import's `last_read` has been made from that excerpt. Its counts become the whole file's.
        """
        bench, staged, now = self._bench, self._state.staged, self._state.imports[self._run.id].last_read
        _require(now.conclusions == self._last.conclusions and now.keys > 0)
        old, key = self._earlier_rows(), commas(map(value, staged.key))
        keys = self._differing_keys(old, rows)
        touched = TouchedRows(bench, staged, keys)
        # If more are staged than the old excerpt had, a changed row has the key of one that was left out.
        _require(touched.untouched == self._last.keys - bench.count(f"{old.table} semi join {keys} using ({key})"))
        if self._recipe.rules.where and self._recipe.entity.key:
            # A row that `where` rejects withdraws its key once no other has that, and may be among those left out.
            known = " union all ".join(f"select {key} from {table}" for table in (rows.table, rows.voided) if table)
            _require(not bench.row(f"from {old.table} anti join ({known}) using ({key})"))
        stretches = bench.append(None, self._excerpts.stretches)
        _require(carry_rows(bench, self._state, self._run.id, rows, stretches, self._last.record))
        table = bench.temporary(f"from {rows.table} semi join {keys} using ({key})")
        now.read, now.keys = self._last.read - old.read + rows.read, touched.untouched + bench.count(table)
        return replace(rows, table=table, read=now.read), touched

    def _cells(self, excerpt: Excerpt) -> Cells:
        recipe = self._recipe
        [cells] = read_tables(self._bench, [self._file], recipe.source, recipe.rules, self._wanted, excerpt.open)
        # Only the file's last row is taken for totals, so the excerpt must end with that one.
        _require(self._bench.row(f"from {cells.table} where _line >= {excerpt.whole_from}"))
        return cells

    def _earlier_rows(self) -> Rows:
        cells = self._cells(self._excerpts.earlier)
        settled = settle_conventions(
            self._bench, [cells], self._recipe, self._conventions, binding=False, working_out=False
        )
        recipe = replace(self._recipe, settled=settled)
        rows = typed_rows(self._bench, cells, recipe)
        _require(_conclusions(self._run, recipe, cells, rows) == self._last.conclusions)
        return rows

    def _differing_keys(self, old: Rows, new: Rows) -> str:
        """A table of the keys of the rows that only one excerpt has, and of the rows that are bad or withdrawn."""
        key, values = commas(map(value, self._state.staged.key)), commas(value(one.name) for one in new.properties)
        before, after = (f"select {values} from {rows.table}" for rows in (old, new))
        tables = [f"({before} except {after})", f"({after} except {before})"]
        if self._recipe.entity.key:
            tables += filter(None, [old.rejected, new.rejected, new.voided])
        return self._bench.temporary(" union ".join(f"select {key} from {table}" for table in tables))


def _require(condition: object) -> None:
    if not condition:
        raise WholeFileNeededError
