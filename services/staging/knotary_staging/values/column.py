"""A column of text that is about to be given its type."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from knotary.errors import quoted
from knotary.model.sources import Source
from knotary.tables.sql import commas, literal, value
from knotary.tables.workbench import Workbench
from knotary_staging.readers.native import MARK
from knotary_staging.readers.tables import Cells


class Conversion(NamedTuple):
    # Gives null for a cell that is not of the type.
    sql: str
    # Ends the sentence "the column X has 'text', ...".
    complaint: str


@dataclass
class Neighbours:
    """The columns of one table. One program wrote a file, so they settle what a column's own values leave open."""

    types: Mapping[str, str] = field(default_factory=dict)
    # By question, and then by file: the answers that any of them gives.
    answers: dict[object, dict[int, set[str]]] = field(default_factory=dict)


@dataclass(frozen=True)
class Column:
    bench: Workbench
    cells: Cells
    name: str
    type: str
    source: Source
    neighbours: Neighbours = field(default_factory=Neighbours)

    @property
    def cell(self) -> str:
        return value(self.name) if self.only_written else f"ltrim({value(self.name)}, {literal(MARK)})"

    @property
    def only_written(self) -> bool:
        return self.cells.only_written

    @property
    def native(self) -> str:
        """The condition that a cell was a number or a time in its file."""
        return "false" if self.only_written else f"starts_with({value(self.name)}, {literal(MARK)})"

    def all_match(self, pattern: str) -> bool:
        return not self.bench.row(f"select 1 from {self.cells.table} where not {matches(self.cell, pattern)}")

    def survey(self, text: str, *aggregates: str) -> list[tuple[Any, ...]]:
        """For each file, its place and some aggregates over `cell` and `text`. Each file has its own conventions."""
        cells = (
            f"select _order, _line, {self.cell} as cell, {text} as text from {self.cells.table} where not {self.native}"
        )
        return self.bench.rows(f"select _order, {commas(aggregates)} from ({cells}) group by 1 order by 1")

    def shown_nearby(self, ask: Callable[["Column"], Iterable[tuple[int, str]]]) -> dict[int, str]:
        """The answer for each file whose columns agree on one. `ask` gives the files and answers of a column."""
        if ask not in self.neighbours.answers:
            answers = self.neighbours.answers[ask] = {}
            for name, kind in self.neighbours.types.items():
                for order, answer in ask(replace(self, name=name, type=kind)):
                    answers.setdefault(order, set()).add(answer)
        return {order: min(given) for order, given in self.neighbours.answers[ask].items() if len(given) == 1}

    def ambiguous(self, order: int, example: tuple[int, str], doubt: str, choices: str) -> Exception:
        file, (line, text) = self.cells.files[order], example
        return file.error(
            line,
            f"the column {self.name} has {quoted(text)}, and the file does not settle {doubt}."
            f" Set {choices} on the source {file.source}.",
        )


def matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


def let(name: str, bound: str, body: str) -> str:
    """Computes `bound` once for a body that uses it many times."""
    return f"list_transform([{bound}], lambda {name}: {body})[1]"


def by_file(orders: Iterable[int], then: str, otherwise: str) -> str:
    chosen = commas(map(str, orders))
    return f"case when _order in ({chosen}) then {then} else {otherwise} end" if chosen else otherwise


def first_where(condition: str) -> str:
    """For a survey: the line and text of the first such cell."""
    return f"min((_line, cell)) filter ({condition})"
