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
# Arrow splits a block that fits the processor's cache twice as fast, but no row may be longer than a block.
_SMALL_BLOCK_BYTES = 2**20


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
        rows = Block(lines.of(block), dict(enumerate(map(pc.utf8_trim_whitespace, block.columns))))
        yield lines.without_spare_field(rows) if start.spare_field else rows
        yield from lines.bad_rows()
    yield from lines.bad_rows()


def _blocks(text: Text, layout: Layout, start: Start, source: Source, lines: "_Lines") -> Iterator[pa.RecordBatch]:
    names = [str(position) for position in range(len(layout.names) + start.spare_field)]
    size = text.size - start.byte
    small = size > _SMALL_BLOCK_BYTES and _has_short_rows(text, start, source)
    block_size = _SMALL_BLOCK_BYTES if small else min(size + 1, MAX_ROW_BYTES)
    with pa.OSFile(str(text.path)) if text.path else pa.BufferReader(text.view()) as content:
        try:
            yield from csv.open_csv(
                content.get_stream(start.byte, size),
                # Only on one thread does Arrow number the rows that it cannot split.
                csv.ReadOptions(column_names=names, use_threads=False, block_size=block_size),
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


def _has_short_rows(text: Text, start: Start, source: Source) -> bool:
    """Whether each row is surely shorter than a small block. With quotes, a row may have any number of lines."""
    view, half = text.view(), _SMALL_BLOCK_BYTES // 2
    if source.quote and view.find(source.quote.encode(), start.byte) >= 0:
        return False
    return all(view.find(b"\n", at, at + half) >= 0 for at in range(start.byte, len(view) - half, half))


class _Lines:
    """Works out line numbers, which quoted line breaks and rows of the wrong width put out of step with rows."""

    def __init__(self, layout: Layout, start: Start, file: File, source: Source, *, tolerant: bool) -> None:
        self._layout, self._file, self._quote, self._tolerant = layout, file, source.quote, tolerant
        self._bad: list[BadRow] = []
        self._blank = re.compile(rf"[\s{re.escape(layout.delimiter + source.quote)}]*")
        self._rows, self._line, self._start = 0, start.line, start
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

    def without_spare_field(self, block: Block) -> Block:
        """Drops the field after the header's last. A row that has a value there is bad."""
        *columns, spare = block.columns.values()
        sound, kept = pc.equal(spare, ""), Block(block.lines, dict(enumerate(columns)))
        for number in pc.indices_nonzero(pc.invert(sound)).to_pylist():
            cells = block.row(number)
            self._note_bad(block.lines[number].as_py(), self._layout.delimiter.join(cells), cells)
        return kept.filter(sound) if sound.false_count else kept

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
                cells = split_row([row.text], 1, self._layout.delimiter, self._quote).cells
                self._note_bad(self._line, row.text, list(map(str.strip, cells)))
            self._rows, self._line = self._rows + 1, self._line + 1 + len(re.findall(_LINE_BREAK, row.text))

    def _note_bad(self, line: int, text: str, cells: list[str]) -> None:
        width = len(self._layout.names)
        reason = f"the row has {len(cells)} fields, but the header has {width}: {quoted(text)}. {self._cause(cells)}"
        if not self._tolerant:
            # If the first row is bad, so may all be, and setting them aside would be no cure.
            raise (self._file.bad_row if line > self._start.line else self._file.error)(line, reason)
        # A stray delimiter shifts every cell after it. A short row is as likely a footer as anything.
        self._bad.append(BadRow(line, reason, text, cells, telling=1 if len(cells) > width else width))

    def _cause(self, cells: list[str]) -> str:
        """Why a row may have the wrong number of fields."""
        width, delimiter = len(self._layout.names), repr(self._layout.delimiter)
        if len(cells) < width:
            return "It may be cut short, or be a note, or be half of a row with a line break in it."
        if len(cells) == width:
            return f"It lacks the {delimiter} that the other rows end with, so a value may be missing."
        if any(cells[width:]):
            return f"Put quotes around a value that holds {delimiter}, or give each column a name in the header."
        return f"It has a trailing {delimiter} too many. Remove it, unless a stray {delimiter} has shifted its values."
