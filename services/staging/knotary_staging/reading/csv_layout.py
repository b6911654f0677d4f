"""Finds a CSV file's header and delimiter."""

import csv
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from knotary.errors import listed, quoted, suggest
from knotary.model.names import fold
from knotary.model.sources import Source
from knotary_staging.reading.files import File

DELIMITERS = (",", ";", "\t", "|")
MAX_COLUMNS = 2000
MAX_TITLE_LINES = 100
MAX_ROW_BYTES = 16 * 2**20

csv.field_size_limit(MAX_ROW_BYTES)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: Sequence[str]
    header_line: int | None
    first_line: int
    first_byte: int


@dataclass(frozen=True)
class _Row:
    line: int
    height: int
    delimiter: str
    cells: Sequence[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    def lacks(self, required: Sequence[Sequence[str]]) -> list[str]:
        names = {fold(cell) for cell in self.cells}
        return [known_as[0] for known_as in required if names.isdisjoint(map(fold, known_as))]


def find_layout(path: Path, file: File, source: Source, required: Sequence[Sequence[str]]) -> Layout:
    """`required` has the names that each key column may go by."""
    lines = _first_lines(path, file, source)
    if isinstance(source.header, list):
        splits = next(_rows_by_line(lines, source), [])
        best = max(splits, key=lambda row: (len(row.cells) == len(source.header), len(row.cells)), default=None)  # type: ignore[arg-type]
        return Layout(best.delimiter if best else ",", source.header, None, 1, 0)
    header = _find_header(lines, file, source, required)
    if len(header.cells) > MAX_COLUMNS:
        raise file.error(header.line, f"it has {len(header.cells):,} columns; the limit is {MAX_COLUMNS:,}.")
    above = lines[: header.line - 1 + header.height]
    return Layout(header.delimiter, header.cells, header.line, len(above) + 1, sum(len(x.encode()) for x in above))


def _first_lines(path: Path, file: File, source: Source) -> list[str]:
    count = 2 * MAX_TITLE_LINES + (source.header if isinstance(source.header, int) else 0)
    lines: list[str] = []
    with path.open(encoding="utf-8", newline="") as text:
        while len(lines) < count and (line := text.readline(MAX_ROW_BYTES)):
            if len(line) == MAX_ROW_BYTES:
                raise file.error(len(lines) + 1, f"the row is longer than {MAX_ROW_BYTES // 2**20} MiB.")
            # Comments do not count against the lines that a title may take.
            count += bool(source.comment and line.startswith(source.comment))
            lines.append(line)
    return lines


def _rows_by_line(lines: Sequence[str], source: Source) -> Iterator[list[_Row]]:
    """Each line that could start the header, split by each delimiter."""
    numbers = [source.header] if isinstance(source.header, int) else range(1, len(lines) + 1)
    for number in numbers:
        if number <= len(lines) and not (source.comment and lines[number - 1].startswith(source.comment)):
            delimiters = [source.delimiter] if source.delimiter else [d for d in DELIMITERS if d != source.quote]
            splits = [_split(lines, number, delimiter, source.quote) for delimiter in delimiters]
            if all(row.filled for row in splits):
                yield splits


def _split(lines: Sequence[str], number: int, delimiter: str, quote: str) -> _Row:
    reader = csv.reader(
        itertools.islice(lines, number - 1, None),
        delimiter=delimiter,
        quotechar=quote or None,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
    )
    try:
        cells = next(reader)
    except csv.Error:
        cells = []
    return _Row(number, reader.line_num, delimiter, cells)


def _find_header(lines: Sequence[str], file: File, source: Source, required: Sequence[Sequence[str]]) -> _Row:
    alone, closest = None, None
    for splits in itertools.islice(_rows_by_line(lines, source), MAX_TITLE_LINES + 1):
        row = min(splits, key=lambda row: (len(row.lacks(required)), -row.filled, -len(row.cells)))
        if not row.lacks(required):
            if row.filled > 1:
                return row
            # A title may be the very word that the key is called, so look for a fuller row first.
            alone = alone or row
        elif closest is None or row.filled > closest.filled:
            closest = row
    if alone:
        return alone
    if closest is None:
        raise file.error(None, "it has no header row. An export that failed may have left it empty.")
    missing = closest.lacks(required)[0]
    names = [cell.strip() for cell in closest.cells if cell.strip()]
    nearest = suggest(missing, names)
    raise file.error(
        closest.line,
        f"no header has the key column {missing!r}. This row has {listed(quoted(name, 40) for name in names)}."
        f"{nearest if 'Did you mean' in nearest else ''} Check the entity's `key` or `columns` in knotary.yaml,"
        f" or set {file.option('header')}, or `delimiter`.",
    )
