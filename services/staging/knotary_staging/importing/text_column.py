"""A column of cells in a temporary table, which answers the questions that its type asks before converting it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import duckdb

from knotary.errors import quoted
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
        return type_named(property_type).from_cells(self)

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
        holding = f"select distinct _order from {self.cells.table} where contains({self.cell}, {literal(text)})"
        return [order for (order,) in self.bench.rows(holding)]

    def all_match(self, pattern: str) -> bool:
        return not self.bench.row(f"select 1 from {self.cells.table} where not {matches(self.cell, pattern)}")

    def survey(self, text: str, *aggregates: str) -> list[tuple[Any, ...]]:
        cells = (
            f"select _order, _line, {self.cell} as cell, {text} as text from {self.cells.table} where not {self.native}"
        )
        return self.bench.rows(f"select _order, {commas(aggregates)} from ({cells}) group by 1 order by 1")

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
