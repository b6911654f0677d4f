"""A column of cells in a temporary table, which answers the questions that its type asks before converting it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import duckdb

from knotary.errors import quoted
from knotary.model.names import fold
from knotary.model.sources import Source
from knotary.tables.sql import commas, literal, value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.types.parsing.column import MARK, Conversion, Question, matches
from knotary_staging.readers.tables import Cells


@dataclass
class Neighbours:
    """The columns of one table. One program wrote a file, so they settle what a column's own values leave open."""

    types: Mapping[str, str] = field(default_factory=dict)
    # By question, and then by file: the answers that any of them gives.
    answers: dict[object, dict[int, set[str]]] = field(default_factory=dict)


@dataclass(frozen=True)
class TextColumn:
    """The `Column` of `knotary.types.parsing`, which says what each method does."""

    bench: Workbench
    cells: Cells
    name: str
    source: Source
    neighbours: Neighbours = field(default_factory=Neighbours)

    def conversion(self, property_type: str) -> Conversion:
        conversion = type_named(property_type).from_cells(self)
        if conversion.units:
            self.cells.units[fold(self.name)] = conversion.units
        return conversion

    @property
    def cell(self) -> str:
        return value(self.name) if self.only_written else f"ltrim({value(self.name)}, {literal(MARK)})"

    @property
    def only_written(self) -> bool:
        return self.cells.only_written

    @property
    def native(self) -> str:
        return "false" if self.only_written else f"starts_with({value(self.name)}, {literal(MARK)})"

    def workbooks(self) -> list[int]:
        return [order for order, layout in self.cells.layouts.items() if layout.format == "xlsx"]

    def delimited_by(self, delimiter: str) -> set[int]:
        return {order for order, layout in self.cells.layouts.items() if layout.delimiter == delimiter}

    def files_holding(self, text: str) -> list[int]:
        holding = f"from {self.cells.table} where contains({self.cell}, {literal(text)})"
        found = self.bench.rows(f"select _order, min(_line) {holding} group by _order")
        self.cells.evidence.note(bool(found), *(line for _, line in found[:1]))
        return [order for order, _ in found]

    def all_match(self, pattern: str) -> bool:
        other = self.bench.row(f"select _line from {self.cells.table} where not {matches(self.cell, pattern)}")
        self.cells.evidence.note(not other, *other or ())
        return not other

    def survey(self, text: str, *aggregates: str) -> list[tuple[Any, ...]]:
        cells = (
            f"select _order, _line, {self.cell} as cell, {text} as text from {self.cells.table} where not {self.native}"
        )
        files = self.bench.rows(f"select _order, {commas(aggregates)} from ({cells}) group by 1 order by 1")
        for _, *answers in files[:1]:  # Evidence is of use only where there is one file.
            self.cells.evidence.note(_findings(answers), *(one[0] for one in answers if isinstance(one, tuple)))
        return files

    def shown_nearby(self, convention: str, ask: Question) -> dict[int, str]:
        if ask not in self.neighbours.answers:
            answers = self.neighbours.answers[ask] = {}
            for name, kind in self.neighbours.types.items():
                for order, answer in ask(replace(self, name=name)) if type_named(kind).convention == convention else ():
                    answers.setdefault(order, set()).add(answer)
        return {order: min(given) for order, given in self.neighbours.answers[ask].items() if len(given) == 1}

    def option(self, name: str) -> str:
        return self.cells.first_file.option(name)

    def check_option(self, name: str, sql: str, problem: str) -> None:
        try:
            self.bench.run(f"select {sql}")
        except duckdb.Error as error:
            cause = str(error).splitlines()[0]
            raise self.cells.first_file.error(None, f"{self.option(name)} {problem}: {cause}") from None

    def ambiguous(self, order: int, example: tuple[int, str], doubt: str, choices: str) -> Exception:
        file, (line, text) = self.cells.files[order], example
        return file.error(
            line,
            f"the column {self.name} has {quoted(text)}, and the file does not settle {doubt}."
            f" Set {choices} on the source {file.source}.",
        )


def _findings(answers: Sequence[object]) -> list[object]:
    """What matters in a file's survey: which kinds of cell it has and, where counts compete, the counts."""
    competing = sum(type(one) is int and one > 0 for one in answers) > 1
    return [
        sorted(one) if isinstance(one, list) else one if competing and type(one) is int else bool(one)
        for one in answers
    ]
