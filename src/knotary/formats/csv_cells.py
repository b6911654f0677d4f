"""A CSV file's rows as Arrow columns of trimmed text, each row with its line."""

import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from knotary.errors import quoted
from knotary.formats.csv_text import Start, find_layout, tidy_quotes
from knotary.formats.file import File
from knotary.formats.layout import BadRow, Block, Layout, Opened, Wanted
from knotary.formats.table_header import MAX_ROW_BYTES, split_row
from knotary.formats.text import Text
from knotary.model.sources import Source

_LINE_BREAK = r"\r\n|\r|\n"


def open_csv(path: Path, file: File, source: Source, wanted: Wanted) -> Opened:
    text = Text(path, file, source)
    layout, start = find_layout(text, file, source, wanted)

    def read(_positions: object) -> Iterator[Block | BadRow]:
        tidy_quotes(text, start.byte, layout.delimiter, file, source)
        yield from split_rows(text, layout, start, file, source, tolerant=wanted.tolerant)

    return Opened(layout, read)


def split_rows(
    text: Text, layout: Layout, start: Start, file: File, source: Source, *, tolerant: bool = False
) -> Iterator[Block | BadRow]:
    """The rows of a text whose quotes have been tidied. Unless `tolerant`, one of the wrong width is an error."""
    if text.size <= start.byte:
        return
    lines = _Lines(layout, start, file, source, tolerant=tolerant)
    for block in _blocks(text, layout, start, source, lines):
        yield Block(lines.of(block), dict(enumerate(map(pc.utf8_trim_whitespace, block.columns))))
        yield from lines.bad_rows()
    yield from lines.bad_rows()


def _blocks(text: Text, layout: Layout, start: Start, source: Source, lines: "_Lines") -> Iterator[pa.RecordBatch]:
    names, size = [str(position) for position in range(len(layout.names))], text.size - start.byte
    with pa.OSFile(str(text.path)) if text.path else pa.BufferReader(text.view()) as content:
        try:
            yield from csv.open_csv(
                content.get_stream(start.byte, size),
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

    def __init__(self, layout: Layout, start: Start, file: File, source: Source, *, tolerant: bool) -> None:
        self._layout, self._file, self._quote, self._tolerant = layout, file, source.quote, tolerant
        self._bad: list[BadRow] = []
        self._blank = re.compile(rf"[\s{re.escape(layout.delimiter + source.quote)}]*")
        self._rows, self._line = 0, start.line
        self._misfits: deque[csv.InvalidRow] = deque()
        self._failing = False

    def misfit(self, row: csv.InvalidRow) -> str:
        """Notes a row of the wrong width. Arrow reads ahead, so its line is known only after the rows before it."""
        if not self._failing:
            self._misfits.append(row)
            self._failing = not (self._tolerant or self._blank.fullmatch(row.text))
        return "skip"

    def of(self, block: pa.RecordBatch) -> pa.Array:
        """The line on which each row of a block begins."""
        heights = pa.repeat(pa.scalar(1, pa.int64()), block.num_rows)
        for column in block.columns:
            text = column.buffers()[2].to_pybytes()
            if b"\n" in text or b"\r" in text:
                heights = pc.add(heights, pc.count_substring_regex(column, _LINE_BREAK))
        runs = [heights[:0]]
        while len(heights):
            self._pass_misfits()
            run = heights[: self._misfits[0].number - 1 - self._rows] if self._misfits else heights
            ends = pc.cumulative_sum(run, start=self._line)
            runs.append(pc.subtract(ends, run))
            self._rows, self._line, heights = self._rows + len(run), ends[-1].as_py(), heights[len(run) :]
        return pa.concat_arrays(runs)

    def bad_rows(self) -> list[BadRow]:
        """Takes the rows of the wrong width whose line has become known."""
        self._pass_misfits()
        bad, self._bad = self._bad, []
        return bad

    def unsplittable(self, error: Exception) -> Exception:
        self._pass_misfits()
        if "straddl" in str(error):
            return self._file.error(self._line, f"a row from here on is longer than {MAX_ROW_BYTES // 2**20} MiB.")
        return self._file.error(self._line, f"the rows from here on cannot be split: {error}")

    def _pass_misfits(self) -> None:
        while self._misfits and self._misfits[0].number == self._rows + 1:
            row = self._misfits.popleft()
            if not self._blank.fullmatch(row.text):
                reason = (
                    f"the row has {row.actual_columns} fields, but the header has {row.expected_columns}:"
                    f" {quoted(row.text)}. Put quotes around a value that holds {self._layout.delimiter!r}."
                )
                if not self._tolerant:
                    raise self._file.bad_row(self._line, reason)
                cells = split_row([row.text], 1, self._layout.delimiter, self._quote).cells
                # A stray delimiter shifts every cell after it. A short row is as likely a footer as anything.
                telling = 1 if row.actual_columns > row.expected_columns else row.expected_columns
                self._bad.append(BadRow(self._line, reason, row.text, list(map(str.strip, cells)), telling=telling))
            self._rows, self._line = self._rows + 1, self._line + 1 + len(re.findall(_LINE_BREAK, row.text))
