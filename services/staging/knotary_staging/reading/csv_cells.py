"""A CSV file's rows as Arrow columns of trimmed text, each row with its line."""

import functools
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from knotary.errors import quoted
from knotary.model.sources import Source
from knotary_staging.reading.csv_layout import MAX_ROW_BYTES, Layout
from knotary_staging.reading.csv_text import LINE_BREAK
from knotary_staging.reading.files import File

_NULL = pa.scalar(None, pa.string())


def read_cells(path: Path, layout: Layout, file: File, source: Source) -> Iterator[tuple[pa.Array, list[pa.Array]]]:
    """Yields lines and columns, a block at a time. Nulls are applied, and rows of empty cells passed over."""
    if path.stat().st_size <= layout.first_byte:
        return
    lines = _Lines(layout, file, source)
    nulls = pa.array(["", *(text.strip() for text in source.nulls)], pa.string())
    for block in _blocks(path, layout, source, lines):
        numbers = lines.of(block)
        columns = [pc.utf8_trim_whitespace(column) for column in block.columns]
        filled = functools.reduce(pc.or_, (pc.not_equal(column, "") for column in columns))
        if filled.false_count:
            numbers, columns = numbers.filter(filled), [column.filter(filled) for column in columns]
        yield numbers, [_with_nulls(column, nulls) for column in columns]
    lines.finish()


def _with_nulls(column: pa.Array, nulls: pa.Array) -> pa.Array:
    absent = pc.is_in(column, nulls) if len(nulls) > 1 else pc.equal(column, "")
    return pc.if_else(absent, _NULL, column) if absent.true_count else column


def _blocks(path: Path, layout: Layout, source: Source, lines: "_Lines") -> Iterator[pa.RecordBatch]:
    names = [str(position) for position in range(len(layout.names))]
    with pa.OSFile(str(path)) as text:
        size = text.size() - layout.first_byte
        try:
            yield from csv.open_csv(
                text.get_stream(layout.first_byte, size),
                # Only on one thread does Arrow number the rows that it cannot split.
                csv.ReadOptions(column_names=names, use_threads=False, block_size=min(size + 1, MAX_ROW_BYTES)),
                csv.ParseOptions(
                    delimiter=layout.delimiter,
                    quote_char=source.quote or False,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=lines.misfit,
                ),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid as error:
            raise lines.unsplittable(error) from None


class _Lines:
    """Works out line numbers, which quoted line breaks and rows of the wrong width put out of step with rows."""

    def __init__(self, layout: Layout, file: File, source: Source) -> None:
        self._layout, self._file = layout, file
        self._blank = re.compile(rf"[\s{re.escape(layout.delimiter + source.quote)}]*")
        self._rows, self._line = 0, layout.first_line
        self._misfits: deque[csv.InvalidRow] = deque()
        self._failing = False

    def misfit(self, row: csv.InvalidRow) -> str:
        """Arrow reads ahead, so the row's line is known only once the rows before it have been handed over."""
        if not self._failing:
            self._misfits.append(row)
            self._failing = not self._blank.fullmatch(row.text)
        return "skip"

    def of(self, block: pa.RecordBatch) -> pa.Array:
        heights = pa.repeat(pa.scalar(1, pa.int64()), block.num_rows)
        for column in block.columns:
            text = column.buffers()[2].to_pybytes()
            if b"\n" in text or b"\r" in text:
                heights = pc.add(heights, pc.count_substring_regex(column, LINE_BREAK))
        runs = [heights[:0]]
        while len(heights):
            self._pass_misfits()
            run = heights[: self._misfits[0].number - 1 - self._rows] if self._misfits else heights
            ends = pc.cumulative_sum(run, start=self._line)
            runs.append(pc.subtract(ends, run))
            self._rows, self._line, heights = self._rows + len(run), ends[-1].as_py(), heights[len(run) :]
        return pa.concat_arrays(runs)

    def finish(self) -> None:
        self._pass_misfits()

    def unsplittable(self, error: Exception) -> Exception:
        self._pass_misfits()
        if "straddl" in str(error):
            return self._file.error(self._line, f"a row from here on is longer than {MAX_ROW_BYTES // 2**20} MiB.")
        return self._file.error(self._line, f"the rows from here on cannot be split: {error}")

    def _pass_misfits(self) -> None:
        while self._misfits and self._misfits[0].number == self._rows + 1:
            row = self._misfits.popleft()
            if not self._blank.fullmatch(row.text):
                raise self._file.error(
                    self._line,
                    f"the row has {row.actual_columns} fields, but the header has {row.expected_columns}:"
                    f" {quoted(row.text)}. Put quotes around a value that holds {self._layout.delimiter!r}.",
                )
            self._rows, self._line = self._rows + 1, self._line + 1 + len(re.findall(LINE_BREAK, row.text))
