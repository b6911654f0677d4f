"""Reads a file as one import does, and notes in a cut which rows and cells must go."""

import bisect
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from knotary.formats.file import File
from knotary.formats.layout import BadRow, Block, match_columns
from knotary.model.names import fold
from knotary.screening.targets import Target
from knotary.tables.workbench import Workbench
from knotary_staging.readers.extra_rows import looks_like_totals, without_empty
from knotary_staging.readers.formats import open_file
from knotary_staging.readers.tables import Cells, read_table
from knotary_staging.screening.cut import PLACEHOLDER, Cell, Change, Cut
from knotary_staging.screening.readings import Reading
from knotary_staging.screening.typed_values import has_word, is_plain, matching_rows, passing_rows


class ReadTable:
    """The columns of a file that one reading's targets and `where` need.

    In JSON and Parquet a line may hold many rows, so there `_line` is the row's number among all.
    """

    def __init__(self, bench: Workbench, file: File, reading: Reading) -> None:
        self._bench, self._file, self.reading, rules = bench, file, reading, reading.rules
        self.layout, read = open_file(bench.folder, file, reading.source, reading.wanted)
        matched = match_columns(self.layout.names, self.layout.header_line, file, rules)
        self._matched, self._positions = matched, {fold(name): position for name, position in matched.items()}
        self.bad: list[BadRow] = []
        self._lines: list[pa.Array] = []
        self._last: Block | None = None
        self.first_line: int | None = None
        self._targets = self._under_new_key(reading.targets)
        needed = [*(name for target in self._targets for name in target.properties), *rules.filtered_by]
        inputs = set(map(fold, rules.inputs_of(needed)))
        wanted = {name: position for name, position in matched.items() if fold(name) in inputs}
        # A sheet gives every column anyway, and finds fault only with those that are asked for.
        parts = self._numbered(read(() if self.layout.sheet else list(wanted.values())))
        as_data = reading.source.model_copy(update={"totals": False})
        self._cells: Cells = read_table(bench, file, as_data, self.layout, wanted, parts)

    @property
    def key_columns(self) -> set[str]:
        return {fold(cell.column) for cell in self._cells_behind(self.reading.required)}

    def lost_columns(self, had: Collection[str]) -> list[str]:
        """The columns that targets need and that the import once had, if they may now be here under other names."""
        rules, before = self.reading.rules, set(map(fold, had))
        if self.layout.blank or not (rules.columns or self._positions.keys() - before):
            return []
        needed = rules.inputs_of(name for target in self.reading.targets for name in target.properties)
        return [name for name in needed if fold(name) in before - self._positions.keys()]

    def add_to(self, cut: Cut, others: Sequence["ReadTable"]) -> None:
        """Notes what must go. `others` are the readings of the same table."""
        for target in self._targets:
            found = matching_rows(self._bench, self._cells, self.reading, target)
            spared = self._spared(target, list(found), others)
            cells = self._cells_behind(target.properties)
            computed = not set(map(fold, target.properties)).isdisjoint(map(fold, self.reading.rules.compute))
            # A row cannot do without its key, nor without that of another import of the same rows.
            keys = self.key_columns | (set() if self.reading.rules.each else cut.keys)
            removes_row = target.removes_row or any(fold(cell.column) in keys for cell in cells)
            for number in sorted(found.keys() - spared):
                items = frozenset(() if computed else found[number])
                its = [cell._replace(items=items, separator=target.separator) for cell in cells]
                line, ordinal = self._place(number)
                cut.changes.setdefault(line, []).append(Change(self.reading.rules.each, ordinal, removes_row, its))
        self._add_bad_rows(cut)

    def totals_line(self) -> int | None:
        """The line of the row that a build passes over as totals, which only all its columns can tell."""
        if not (self._last and self.layout.is_grid and looks_like_totals(self._last.row(-1))):
            return None
        bench, source, line = self._bench, self.reading.source, self._last.lines[-1].as_py()
        layout, read = open_file(bench.folder, self._file, source, self.reading.wanted)
        cells = read_table(bench, self._file, source, layout, self._matched, read(()))
        kept = (bench.row(f"from {table} where _line = {line:d}") for table in (cells.table, cells.bad) if table)
        return None if any(kept) else int(line)

    def _under_new_key(self, targets: Sequence[Target]) -> list[Target]:
        """If nothing is known by the entity's key, what neither the model nor the file has any more was its key."""
        key = self.reading.entity.key
        if any(set(map(fold, one.properties)) <= set(map(fold, key)) for one in targets):
            return list(targets)

        def was_key(target: Target) -> bool:
            names = target.properties
            is_gone = not (self._cells_behind(names) or all(fold(name) in self.reading.named for name in names))
            return is_gone and target.removes_row and len(names) == len(key)

        return [replace(one, properties=key) if was_key(one) else one for one in targets]

    def _add_bad_rows(self, cut: Cut) -> None:
        """Which cell is which is not known in these. One stays only if none of its words can be a forgotten value."""
        targets = self._targets
        rows = [row for row in self.bad if row.text.replace(PLACEHOLDER, "").strip(f'"[], {self.layout.delimiter}')]
        own = {
            row.line
            for row in rows
            if any(is_plain(target) and has_word(target, [row.text, *row.cells]) for target in targets)
        }
        for row in rows:
            # A line break without quotes makes two short rows, and only one of them has the key.
            is_other_half = 0 < len(row.cells) < len(self.layout.names) and own & {row.line - 1, row.line + 1}
            if row.line in own or is_other_half:
                cut.unread[row.line] = True
            elif cut.dropped or not all(map(is_plain, targets)):
                cut.unread.setdefault(row.line, False)

    def _spared(self, target: Target, numbers: Sequence[int], others: Sequence["ReadTable"]) -> set[int]:
        """The rows that `where` shows to be another entity's."""
        rivals = [one for one in others if any(one.reading.rules is rules for _, rules in target.spared_by)]
        rivals = [one for one in rivals if numbers and one.reading.rules.each == self.reading.rules.each]
        theirs = {number for one in rivals for number in one._passing(numbers)}
        return theirs - self._passing(numbers) if theirs else set()

    def _passing(self, numbers: Sequence[int]) -> set[int]:
        return passing_rows(self._bench, self._cells, self.reading, numbers)

    def _cells_behind(self, properties: Sequence[str]) -> list[Cell]:
        positions = (self._positions.get(fold(name)) for name in self.reading.rules.inputs_of(properties))
        return [Cell(position, self.layout.names[position]) for position in positions if position is not None]

    def _numbered(self, parts: Iterator[Block | BadRow]) -> Iterator[Block]:
        count = 0
        for part in parts:
            if isinstance(part, BadRow):
                self.bad.append(part)
            elif self.layout.format in ("json", "parquet"):
                self._lines.append(part.lines)
                yield Block(pa.arange(count, count := count + len(part.lines)), part.columns)
            elif len(part.lines):
                self.first_line = self.first_line or part.lines[0].as_py()
                self._last = filled if len((filled := without_empty(part)).lines) else self._last
                yield filled

    def _place(self, number: int) -> tuple[int, int]:
        """A row's line, and which it is of the rows on that line."""
        if not self._lines:
            return number, 0
        line = self._all_lines[number].as_py()
        return line, number - bisect.bisect_left(self._all_lines, line, key=lambda one: one.as_py())

    @cached_property
    def _all_lines(self) -> pa.Array:
        return pa.concat_arrays(self._lines)
