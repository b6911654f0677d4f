"""CSV. A row that goes leaves blank lines, and only the rows that change are written anew."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from knotary.formats.csv_text import find_layout
from knotary.formats.file import File
from knotary.formats.table_header import csv_rows, is_comment
from knotary.formats.text import Text
from knotary.model.names import fold
from knotary_staging.screening.cut import PLACEHOLDER, Cut
from knotary_staging.screening.rewriting.text_files import open_text


def rewrite_csv(file: File, cut: Cut, scratch: Path, left: Path) -> None:
    text = Text(scratch, file, cut.source)
    _, start = find_layout(text, file, cut.source, cut.wanted)
    with text.open(newline="") as lines, open_text(left, cut.source) as out:
        out.writelines(itertools.islice(lines, start.line - 1))
        out.writelines(_Rows(cut).rewritten(lines, start.line))


class _Rows:
    def __init__(self, cut: Cut) -> None:
        self._cut, self._delimiter, self._quote = cut, cut.layout.delimiter, cut.source.quote
        self._header = [fold(name) for name in cut.layout.names]
        self._last_name = cut.layout.names[-1].strip().casefold()

    def rewritten(self, lines: Iterator[str], line: int) -> Iterator[str]:
        """The lines from the first row on, which is on `line`."""
        cut = self._cut
        if not cut.dropped_positions:
            for wanted in sorted(cut.lines):
                yield from itertools.islice(lines, wanted - line)
                written, cells = self._row(next(lines), lines)
                yield self._rewritten(wanted, written, cells)
                line = wanted + len(written)
            yield from lines
        for first in lines:
            if is_comment(first, cut.source):  # It may be a row that someone has commented out.
                written = [first]
                yield f"{cut.source.comment}{_line_end(first)}"
            else:
                written, cells = self._row(first, lines)
                yield self._rewritten(line, written, cells)
            line += len(written)

    def _row(self, first: str, rest: Iterable[str]) -> tuple[list[str], list[str]]:
        """The lines and the cells of the row that starts with a line."""
        if not (self._quote and self._quote in first):
            return [first], first.rstrip("\r\n").split(self._delimiter)
        written = [first]

        def lines() -> Iterator[str]:
            yield first
            for one in rest:
                written.append(one)
                yield one

        return written, next(csv_rows(lines(), self._delimiter, self._quote))

    def _rewritten(self, line: int, written: Sequence[str], cells: Sequence[str]) -> str:
        cut, text = self._cut, "".join(written)
        left: Sequence[str | None] | None
        if line in cut.unread:
            left = [PLACEHOLDER] * len(cells) if cut.took_unread(line, text.strip()) else None
        elif not "".join(cells).replace(PLACEHOLDER, "").strip() or self._repeats_header(line, cells):
            return text
        elif len(cells) - len(self._header) not in (0, 1):
            raise cut.file.error(line, "this row cannot be split with certainty, so it cannot be screened.")
        else:
            left = cut.applied(line, cells)
        row = self._delimiter.join(map(self._quoted, left or ()))
        ends = [_line_end(one) for one in written]
        breaks = row.count("\n") + row.count("\r") - row.count("\r\n")
        # A lone carriage return and a line feed after it would make one line end of two.
        return row + "".join("\r\n" if end == "\r" else end for end in ends[breaks:])

    def _repeats_header(self, line: int, cells: Sequence[str]) -> bool:
        # One cell settles it for nearly every row, and folding them all would take long.
        if line in self._cut.lines or not any(cell.strip().casefold() == self._last_name for cell in cells[-2:]):
            return False
        return [fold(cell.removeprefix("\ufeff").strip('"')) for cell in cells[: len(self._header)]] == self._header

    def _quoted(self, cell: str | None) -> str:
        quote = self._quote
        if not (cell and quote):
            return cell or ""
        needs_quotes = quote in cell or self._delimiter in cell or "\n" in cell or "\r" in cell
        if needs_quotes or is_comment(cell, self._cut.source):
            return quote + cell.replace(quote, quote * 2) + quote
        return cell


def _line_end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]
