"""Reads the files of an import into tables of text. Neighbouring files with the same columns share a table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import pyarrow as pa

from knotary.errors import listed
from knotary.model.entities import Import
from knotary.model.names import fold, value_column
from knotary.model.sources import Source
from knotary.workbench import Workbench
from knotary_staging.reading.columns import column_names, match_columns
from knotary_staging.reading.csv_cells import read_cells
from knotary_staging.reading.csv_layout import Layout, find_layout
from knotary_staging.reading.csv_text import decode_to, tidy_quotes
from knotary_staging.reading.files import File

_NOT_CSV = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".parquet", ".gz", ".zst", ".zip", ".eml", ".mbox", ".pdf"}
_ROWS_PER_INSERT = 100_000


@dataclass
class Cells:
    """A temporary table: `_order` (the file's place in `files`), `_line`, and one text column for each property."""

    table: str
    names: list[str]
    files: list[File] = field(default_factory=list)
    layouts: list[Layout] = field(default_factory=list)
    # Properties whose column has no header and no value: a delimiter at the end of each line makes these.
    vacant: set[str] = field(default_factory=set)


def read_tables(
    bench: Workbench, files: Iterable[File], source: Source, rules: Import, key: Sequence[str]
) -> Iterator[Cells]:
    path, group = bench.folder / "file.csv", None
    for file in files:
        layout = _prepare(path, file, source, [column_names(rules, part) for part in key])
        matched = match_columns(layout.names, layout.header_line, file, rules)
        if lacking := [part for part in key if fold(part) not in map(fold, matched)]:
            raise file.error(None, f"{file.option('header')} lacks the key column {listed(lacking)}.")
        if group and group.columns != sorted(map(value_column, matched)):
            yield group.finish()
            group = None
        group = group or _Group(bench, matched, layout)
        group.add(file, layout, matched, read_cells(path, layout, file, source))
    path.unlink(missing_ok=True)
    if group:
        yield group.finish()


def _prepare(path: Path, file: File, source: Source, required: Sequence[Sequence[str]]) -> Layout:
    extension = PurePosixPath(file.path).suffix.lower()
    if source.format != "csv" and (source.format or extension in _NOT_CSV):
        kind = source.format or extension
        raise file.error(
            None, f"an entity is read from CSV, not {kind}. If it is CSV, set {file.option('format: csv')}."
        )
    decode_to(path, file, source)
    layout = find_layout(path, file, source, required)
    tidy_quotes(path, layout.first_byte, layout.delimiter, file, source)
    return layout


class _Group:
    def __init__(self, bench: Workbench, matched: dict[str, int], layout: Layout) -> None:
        self._bench, self.columns = bench, sorted(map(value_column, matched))
        self._schema = pa.schema(
            [("_order", pa.int32()), ("_line", pa.int64()), *((column, pa.string()) for column in self.columns)]
        )
        vacant = {name for name, position in matched.items() if not layout.names[position].strip()}
        self._cells = Cells(bench.append(None, self._schema.empty_table()), list(matched), vacant=vacant)
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_rows = 0

    def add(
        self, file: File, layout: Layout, matched: dict[str, int], blocks: Iterable[tuple[pa.Array, list[pa.Array]]]
    ) -> None:
        order = pa.scalar(len(self._cells.files), pa.int32())
        self._cells.files.append(file)
        self._cells.layouts.append(layout)
        positions = {value_column(name): position for name, position in matched.items()}
        for lines, columns in blocks:
            self._cells.vacant -= {
                n for n in self._cells.vacant if columns[positions[value_column(n)]].null_count < len(lines)
            }
            chosen = [columns[positions[column]] for column in self.columns]
            self._waiting.append(pa.record_batch([pa.repeat(order, len(lines)), lines, *chosen], schema=self._schema))
            self._waiting_rows += len(lines)
            if self._waiting_rows >= _ROWS_PER_INSERT:
                self._insert()

    def finish(self) -> Cells:
        self._insert()
        self._cells.names = [name for name in self._cells.names if name not in self._cells.vacant]
        return self._cells

    def _insert(self) -> None:
        if self._waiting_rows:
            self._bench.append(self._cells.table, pa.Table.from_batches(self._waiting))
        self._waiting, self._waiting_rows = [], 0
