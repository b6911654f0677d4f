"""Reads the files of an import into tables of text. Files with the same columns share a table."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from knotary.errors import counted, quoted
from knotary.formats.dropped import dropped_positions
from knotary.formats.file import File
from knotary.formats.layout import BadRow, Block, Layout, Opened, Wanted, match_columns
from knotary.formats.repeated_headers import may_repeat_header, without_headers
from knotary.formats.table_header import column_names
from knotary.model.entities import Import
from knotary.model.names import fold, value_column
from knotary.model.sources import Source
from knotary.tables.sql import value
from knotary.tables.workbench import Workbench
from knotary.types.parsing.column import MARK
from knotary_staging.readers.evidence import Evidence
from knotary_staging.readers.extra_rows import adds_up, looks_like_totals, without_empty
from knotary_staging.readers.formats import open_file
from knotary_staging.readers.shields import drop_apostrophes, has_apostrophes, without_formula_shields
from knotary_staging.readers.small_batches import Joined, joined

# Each insert ends a row group of DuckDB's, and many small groups slow all that follows.
_BYTES_PER_INSERT = 2**25
_BLOCKS_PER_INSERT = 10_000
_BAD_ROWS_PER_INSERT = 100_000
_NULL = pa.scalar(None, pa.string())
_FAULT_FIELDS = [
    ("_fault", pa.string()),
    ("_text", pa.string()),
    ("_aligned", pa.bool_()),
    ("_unread", pa.list_(pa.string())),
]


@dataclass
class Cells:
    """A temporary table: `_order` (the file's place among the import's), `_line`, and each property's text."""

    table: str
    names: list[str]
    # What the files say that their columns hold, by folded name.
    types: dict[str, str]
    files: dict[int, File] = field(default_factory=dict)
    layouts: dict[int, Layout] = field(default_factory=dict)
    # Properties whose column has no header and no value: a delimiter at the end of each line makes these.
    vacant: set[str] = field(default_factory=set)
    # A table of the rows that the reader found bad. It also has `_fault`, `_text`, `_aligned` and `_unread`.
    bad: str | None = None
    # Repeated headers, and totals.
    passed_over: int = 0
    notes: list[str] = field(default_factory=list)
    evidence: Evidence = field(default_factory=Evidence)
    # By folded name, once they are typed: the units of the columns whose numbers have signs.
    units: dict[str, str] = field(default_factory=dict)

    @property
    def first_file(self) -> File:
        return self.files[self._first]

    @cached_property
    def only_written(self) -> bool:
        """Whether every cell is text that someone wrote."""
        return all(layout.format == "csv" for layout in self.layouts.values())

    @cached_property
    def _first(self) -> int:
        return min(self.files)


def read_tables(
    bench: Workbench,
    files: Iterable[File],
    source: Source,
    rules: Import,
    wanted: Wanted,
    opener: Callable[[Path, File, Source, Wanted], Opened] = open_file,
) -> list[Cells]:
    groups: dict[frozenset[tuple[str, str | None]], _Group] = {}
    wanted, had = replace(wanted, each=rules.each), set(map(fold, wanted.expected))

    def group_for(file: File, layout: Layout) -> tuple[_Group, dict[str, int]]:
        matched = match_columns(layout.names, layout.header_line, file, rules)
        # A dropped column is no property, unless it was one before. Its nulls then replace the earlier values.
        dropped = dropped_positions(source.drop, layout.names, rules.each)
        matched = {n: at for n, at in matched.items() if at not in dropped or fold(rules.column_names(n)[0]) in had}
        shape = frozenset((fold(name), layout.types.get(position)) for name, position in matched.items())
        if shape not in groups:
            groups[shape] = _Group(bench, source, matched, layout, tolerant=wanted.tolerant)
        return groups[shape], matched

    for some in joined(files, source, wanted):
        if len(some.files) > 1 and (opened := some.open(bench.folder, source, wanted)):
            group, matched = group_for(next(iter(some.files.values())), opened[0])
            if group.add_joined(some, matched, *opened):
                continue
        for order, file in some.files.items():
            layout, read = opener(bench.folder, file, source, wanted)
            group, matched = group_for(file, layout)
            group.add(order, file, layout, matched, read(list(matched.values())))
    return [group.finish() for group in groups.values()]


def read_table(
    bench: Workbench,
    file: File,
    source: Source,
    layout: Layout,
    matched: Mapping[str, int],
    parts: Iterator[Block | BadRow],
) -> Cells:
    """Some columns of one file that has been opened. Its bad rows are set aside."""
    group = _Group(bench, source, matched, layout, tolerant=True)
    group.add(0, file, layout, matched, parts)
    return group.finish()


def _as_cells(null_words: Iterable[str]) -> set[str]:
    """The cells that are null: the empty one, and each word as text and as a file's own number."""
    return {"", *(mark + word.strip() for word in null_words for mark in ("", MARK))}


class _Group:
    def __init__(
        self, bench: Workbench, source: Source, matched: Mapping[str, int], layout: Layout, *, tolerant: bool
    ) -> None:
        self._bench, self._source, self._tolerant = bench, source, tolerant
        self._columns = sorted(map(value_column, matched))
        self._schema = pa.schema(
            [("_order", pa.int32()), ("_line", pa.int64()), *((column, pa.string()) for column in self._columns)]
        )
        headers = column_names(layout.names)
        self._null_words = {
            value_column(name): _as_cells(source.nulls_in(name, headers[at])) for name, at in matched.items()
        }
        # The columns in which a value of a CSV file or a sheet starts with an apostrophe.
        self._shielded: set[str] = set()
        self._cells = Cells(
            bench.append(None, self._schema.empty_table()),
            list(matched),
            {fold(name): layout.types[position] for name, position in matched.items() if position in layout.types},
            vacant={name for name, position in matched.items() if not layout.names[position].strip()},
        )
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_bytes = 0
        self._waiting_bad: list[tuple[object, ...]] = []

    def add(
        self, order: int, file: File, layout: Layout, matched: Mapping[str, int], parts: Iterator[Block | BadRow]
    ) -> None:
        self._order, self._file, self._is_grid, self._has_good_rows = order, file, layout.is_grid, False
        self._positions = {value_column(name): position for name, position in matched.items()}
        self._places = {fold(name): position for name, position in matched.items()}
        self._cells.files[order], self._cells.layouts[order] = file, layout
        last, repeats = None, 0
        for part in parts:
            self._bench.check_cancelled()
            if isinstance(part, BadRow):
                self._add_bad(part)
                continue
            block = without_empty(part) if len(part.columns) == len(layout.names) else part
            if layout.is_grid:
                filled, block = block.lines, without_headers(block, layout.names, file)
                if len(block.lines) < len(filled):
                    repeats += len(filled) - len(block.lines)
                    self._cells.evidence.add_lines(filled.filter(pc.invert(pc.is_in(filled, block.lines))).to_pylist())
            if len(block.lines):
                if last:
                    self._add_block(last)
                last, self._has_good_rows = block, True
        if repeats:
            headers = counted(repeats, "repeat of the header was", "repeats of the header were")
            self._pass_over(repeats, f"{file.path}: {headers} passed over.")
        may_have_totals = self._source.totals or (self._source.totals is None and not self._source.push)
        if last and layout.is_grid and may_have_totals and looks_like_totals(last.row(-1)):
            self._add_block(Block(last.lines[:-1], {at: column[:-1] for at, column in last.columns.items()}))
            self._add_totals(last.lines[-1].as_py(), last.row(-1))
        elif last:
            self._add_block(last)

    def add_joined(self, some: Joined, matched: Mapping[str, int], layout: Layout, blocks: Sequence[Block]) -> bool:
        """Adds the rows of batches that were read as one.

        Returns False, with nothing added, if one of them repeats its header, which its own reading will note.
        """
        blocks = [without_empty(block) for block in blocks]
        if layout.is_grid and any(may_repeat_header(block, layout.names) for block in blocks):
            return False
        self._is_grid = layout.is_grid
        self._positions = {value_column(name): position for name, position in matched.items()}
        self._cells.files |= {order: file.closed() for order, file in some.files.items()}
        self._cells.layouts |= dict.fromkeys(some.files, layout)
        for block in blocks:
            orders, lines = some.places(block.lines)
            self._add_block(block._replace(lines=lines), orders)
        return True

    def finish(self) -> Cells:
        self._insert()
        self._cells.evidence.needs_every_row |= len(self._cells.files) > 1
        for column in sorted(self._shielded):
            grids = [order for order, layout in self._cells.layouts.items() if layout.is_grid]
            drop_apostrophes(self._bench, self._cells.table, column, grids, self._cells.evidence)
        self._cells.names = [name for name in self._cells.names if name not in self._cells.vacant]
        return self._cells

    def _add_block(self, block: Block, orders: pa.Array | None = None) -> None:
        columns = {name: self._bare(name, block.columns[self._positions[name]]) for name in self._columns}
        rows = len(block.lines)
        self._cells.vacant -= {name for name in self._cells.vacant if columns[value_column(name)].null_count < rows}
        order = pa.repeat(pa.scalar(self._order, pa.int32()), rows) if orders is None else orders
        self._waiting.append(pa.record_batch([order, block.lines, *columns.values()], schema=self._schema))
        self._waiting_bytes += self._waiting[-1].nbytes
        if self._waiting_bytes >= _BYTES_PER_INSERT or len(self._waiting) >= _BLOCKS_PER_INSERT:
            self._insert()

    def _bare(self, name: str, column: pa.Array) -> pa.Array:
        """A column without its formula shields, and with nulls for the words that mean null."""
        if self._is_grid:
            column = without_formula_shields(column)
            self._shielded |= {name} if has_apostrophes(column) else set()
        words = self._null_words[name]
        absent = pc.is_in(column, pa.array(words, pa.string())) if len(words) > 1 else pc.equal(column, "")
        return pc.if_else(absent, _NULL, column) if absent.true_count else column

    def _add_bad(self, row: BadRow) -> None:
        if not self._tolerant:
            raise (self._file.bad_row if self._has_good_rows else self._file.error)(row.line, row.reason)
        cells = ((row.cells[at : at + 1] or [""])[0] for at in map(self._positions.__getitem__, self._columns))
        values = (None if cell in self._null_words[n] else cell for n, cell in zip(self._columns, cells, strict=True))
        reason, text = (one.encode(errors="replace").decode() for one in (row.reason, row.text))
        unread = [name for name, position in self._places.items() if position >= row.telling]
        self._waiting_bad.append((self._order, row.line, *values, reason, text, row.aligned, unread))
        if len(self._waiting_bad) >= _BAD_ROWS_PER_INSERT:
            self._insert()

    def _add_totals(self, line: int, cells: list[str]) -> None:
        self._insert()
        self._cells.evidence.needs_every_row = True
        text = ", ".join(cell.strip() for cell in cells)
        figures = [(value(name), cells[self._positions[value_column(name)]]) for name in self._cells.names]
        summed = adds_up([(column, figure) for column, figure in figures if any(map(str.isdigit, figure))])
        query = f"select {summed}, count(*) from {self._cells.table} where _order = {self._order}"
        if self._source.totals or self._bench.rows(query)[0][0]:
            self._pass_over(1, f"{self._file.path}: the totals on line {line} were passed over.")
        else:
            reason = (
                f"{quoted(text)} looks like a row of totals, but is not the sum of the rows above. Set"
                f" {self._file.option('totals: true')} to pass over it, or `totals: false` if it is data."
            )
            self._add_bad(BadRow(line, reason, text, cells, aligned=True, telling=len(cells)))

    def _pass_over(self, rows: int, note: str) -> None:
        self._cells.passed_over += rows
        self._cells.notes.append(note)

    def _insert(self) -> None:
        if self._waiting:
            self._bench.append(self._cells.table, pa.table(pa.concat_batches(self._waiting)))
        if self._waiting_bad:
            columns = list(map(list, zip(*self._waiting_bad, strict=True)))
            bad = pa.table(columns, schema=pa.schema([*self._schema, *_FAULT_FIELDS]))
            self._cells.bad = self._bench.append(self._cells.bad, bad)
        self._waiting, self._waiting_bytes, self._waiting_bad = [], 0, []
