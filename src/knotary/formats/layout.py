"""What the reader of every format gives: the names of columns, then their cells as text, a block at a time.

The checks of those names are here too, since they are the same for every format.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from knotary.errors import listed, quoted, suggest
from knotary.formats.file import File
from knotary.formats.table_header import MAX_ROW_BYTES, Required, Row, column_names, lacking
from knotary.model.names import fold, property_name

if TYPE_CHECKING:
    import pyarrow as pa

    from knotary.model.entities import Import

MAX_COLUMNS = 2000
ROW_TOO_LONG = f"the row is longer than {MAX_ROW_BYTES // 2**20} MiB."
_FIGURE = re.compile(r"[-+]?\d[-\d.,:]*")


@dataclass(frozen=True)
class Wanted:
    """What an import looks for in a file."""

    required: Required = ()
    # The columns that it has had before.
    expected: Sequence[str] = ()
    # Whether a bad row may yet be skipped or set aside, so that reading must go on after one.
    tolerant: bool = False
    # The array in each row whose objects are wanted in its place.
    each: str | None = None

    def lacking(self, names: Sequence[str]) -> list[str]:
        return lacking(self.required, names)


@dataclass(frozen=True)
class Layout:
    format: str
    names: Sequence[str]
    header_line: int | None = None
    delimiter: str = ""
    # By position, for the columns whose file says what they hold.
    types: Mapping[int, str] = field(default_factory=dict)
    # An empty JSON array does not say which columns it would have.
    blank: bool = False
    note: str = ""
    sheet: str = ""

    @property
    def is_grid(self) -> bool:
        """Whether people lay it out by hand, with titles and totals."""
        return self.format in ("csv", "xlsx")


class Block(NamedTuple):
    lines: "pa.Array"
    # Trimmed text, by position: the columns that were asked for, or all of them.
    columns: Mapping[int, "pa.Array"]

    def filter(self, kept: "pa.Array") -> "Block":
        return Block(self.lines.filter(kept), {at: column.filter(kept) for at, column in self.columns.items()})

    def row(self, number: int) -> list[str]:
        return [column[number].as_py() or "" for column in self.columns.values()]


class BadRow(NamedTuple):
    line: int
    reason: str
    text: str
    cells: Sequence[str] = ()
    # Whether each of those cells is surely in its own column.
    aligned: bool = False
    # How many of them, from the first, a condition may skip the row for.
    telling: int = 0


class Opened(NamedTuple):
    layout: Layout
    # Takes the positions of the columns that are needed.
    read: Callable[[Collection[int]], Iterator[Block | BadRow]]


def check_width(file: File, line: int | None, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise file.error(line, f"it has {columns:,} columns or more; the limit is {MAX_COLUMNS:,}.")


def refuse_each(file: File, wanted: Wanted) -> None:
    """Raises if the import asks for child arrays, in a format that has none."""
    if wanted.each:
        raise file.error(None, "it has no arrays inside its rows. The import's `each` is for JSON and Parquet.")


def checked_header(row: Row | None, file: File, wanted: Wanted, advice: str) -> Row:
    if row is None:
        raise file.error(None, "it has no header row. An export that failed may have left it empty.")
    require_key(row.cells, row.line, file, wanted, f", or set {file.option('header')}{advice}")
    return row


def check_labels(rows: Iterable[Row], file: File) -> None:
    """Raises if a row that `label_rows` passes over reads as data, as it does in an export that has no such row."""
    for row in rows:
        if figure := next((cell for cell in map(str.strip, row.cells) if _FIGURE.fullmatch(cell)), None):
            problem = f"this should be a row of labels, by {file.option('label_rows')}, but it has {quoted(figure)}."
            raise file.error(row.line, f"{problem} If the data starts here, lower that option.")


def require_key(names: Sequence[str], line: int | None, file: File, wanted: Wanted, advice: str = "") -> None:
    if lacking := wanted.lacking(names):
        shown = [name.strip() for name in names if name.strip()]
        nearest = suggest(lacking[0], shown)
        raise file.error(
            line,
            f"it lacks the key column {lacking[0]!r}. It has {listed(quoted(name, 40) for name in shown) or 'none'}."
            f"{nearest if 'Did you mean' in nearest else ''} Check the entity's `key` or `columns` in knotary.yaml"
            f"{advice}.",
        )


def match_columns(header: Sequence[str], line: int | None, file: File, rules: "Import") -> dict[str, int]:
    """The position of each property's column, for the properties that this file has."""
    names = column_names(header)
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        positions.setdefault(fold(name), []).append(position)

    def only(found: list[int]) -> int:
        if len(found) > 1:
            raise file.error(
                line,
                f"columns {found[0] + 1} and {found[1] + 1} are both called {names[found[0]]!r}, case and spacing"
                f" aside. Give one another name in the import, as in `rename: {{other: {names[found[1]]!r}}}`.",
            )
        return found[0]

    matched = {}
    for name in rules.columns or rules.rename:
        known_as = list(map(property_name, rules.column_names(name)))
        if found := next((positions[fold(column)] for column in known_as if fold(column) in positions), []):
            matched[name] = only([position for position in found if names[position] in known_as] or found)
    if rules.columns:
        return matched
    renamed = set(matched.values())
    for alike in positions.values():
        if others := [position for position in alike if position not in renamed]:
            matched[names[only(others)]] = others[0]
    return dict(sorted(matched.items(), key=lambda pair: pair[1]))
