"""A column of text that is about to be given its type, as a type sees it. Staging supplies it."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

from knotary.values.sql import commas, literal

MAX_CELL_BYTES = 16 * 2**20
# Begins a cell that its file held as a number or a time. No other cell starts with a space, as cells are trimmed.
MARK = " "


class Conversion(NamedTuple):
    # Gives null for a cell that is not of the type.
    sql: str
    # Ends the sentence "the column X has 'text', ...".
    complaint: str
    # What the column's numbers are counted in, if they have signs. All of an import's files must agree on it.
    units: str = ""


class Conventions(Protocol):
    """The options of a source that say how its values are written."""

    @property
    def decimal(self) -> str | None: ...
    @property
    def dates(self) -> str | None: ...
    @property
    def timezone(self) -> str: ...


class Column(Protocol):
    """Its rows may come from several files, each known by its `_order`: its place among the import's."""

    @property
    def source(self) -> Conventions: ...

    @property
    def cell(self) -> str:
        """SQL for a cell's text."""

    @property
    def native(self) -> str:
        """SQL for the condition that a cell was a number or a time in its file."""

    @property
    def only_written(self) -> bool:
        """Whether every cell is text that someone wrote."""

    def workbooks(self) -> list[int]:
        """The files that are Excel's."""

    def delimited_by(self, delimiter: str) -> set[int]:
        """The CSV files that have this delimiter."""

    def files_holding(self, text: str) -> list[int]:
        """The files in which some cell contains a text."""

    def all_match(self, pattern: str) -> bool: ...

    def survey(self, text: str, *aggregates: str) -> list[tuple[Any, ...]]:
        """For each file, its place and some aggregates over `cell` and `text`. Each file has its own conventions."""

    def shown_nearby(self, convention: str, ask: "Question") -> dict[int, str]:
        """Asks the table's columns that follow a convention. Gives the answer of each file where they agree."""

    def option(self, name: str) -> str:
        """An option of the source, as a message names it."""

    def check_option(self, name: str, sql: str, problem: str) -> None:
        """Raises, with the problem, if DuckDB refuses an expression that was made from an option."""

    def ambiguous(self, order: int, example: tuple[int, str], doubt: str, choices: str) -> Exception:
        """The error for a file that can be read in two ways."""


# Gives what a column shows of a convention: pairs of a file and an answer.
Question = Callable[[Column], Iterable[tuple[int, str]]]


def with_null_advice(column: Column, sql: str, complaint: str) -> Conversion:
    """A conversion whose complaint also says what to do about a word such as N/A."""
    return Conversion(sql, f"{complaint} If it stands for no value, list it in {column.option('nulls')}.")


def as_native(text: str) -> str:
    """SQL for a cell that holds a number or a time as such."""
    return f"{literal(MARK)} || {text}"


def matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


def let(name: str, bound: str, body: str) -> str:
    """Computes `bound` once for a body that uses it many times."""
    return f"list_transform([{bound}], lambda {name}: {body})[1]"


def by_file(orders: Iterable[int], then: str, otherwise: str) -> str:
    chosen = commas(map(str, orders))
    return f"case when _order in ({chosen}) then {then} else {otherwise} end" if chosen else otherwise


def first_where(condition: str) -> str:
    """An aggregate for a survey: the line and text of the first cell that meets a condition."""
    return f"min((_line, cell)) filter ({condition})"
