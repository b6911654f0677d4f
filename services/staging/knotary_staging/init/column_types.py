"""Guesses types. A guess stands only if the build's own conversion reads every value of the column."""

from collections.abc import Collection
from typing import Any

from knotary.errors import BadInputError, quoted
from knotary.tables.sql import commas, value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.types.parsing.column import matches
from knotary.types.parsing.numbers import marks_shown
from knotary.types.parsing.times import DAY_ORDERS, orders_shown
from knotary.types.parsing.units import unit_in, units_of, without_unit
from knotary_staging.importing.text_column import Neighbours, TextColumn
from knotary_staging.init.disguises import read_serial_days, read_whole_ids
from knotary_staging.init.table import Table
from knotary_staging.init.words import is_label, words

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_NUMERIC_DAY = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})"
_NAMED_DAY = rf"\d\d?\w{{0,2}}[-. ]+{_MONTH}[-, ]+\d+|{_MONTH} \d\d?\w{{0,2}},? \d{{4}}"
_SHAPES = {
    "number": r"[-+(\x{2212}]?[.,]?\d[\d.,'\x{2019}\pZ]*([eE][-+]?\d+)?[-)]?",
    "day": rf"(\w+,? )?({_NUMERIC_DAY}|{_NAMED_DAY})([T, ].{{0,40}})?",
    "compact_day": r"(19|20)\d\d[01]\d[0-3]\d",
    "true": r"(?i)true|wahr|vrai",
    "false": r"(?i)false|falsch|faux",
    "yes": r"(?i)yes|y|t|ja|oui",
    "no": r"(?i)no|n|f|nein|non",
    # A number would lose its zeros, its plus sign or some of its digits.
    "label": r"0\d.*|\+\d{7,}|\+\d+ .*|\d{16,}",
    "marked": r".*[.,eE].*",
    "fraction": r".*[.,]\d\d?\)?-?",
}
_MONEY = {"price", "cost", "amount", "freight", "salary", "balance", "fee", "revenue", "total", "subtotal", "tax"}
_CHOICES = {"dates": DAY_ORDERS, "decimal": (".", ",")}
# What to try where a file's own type does not hold all its values.
_WIDER = {"date": ["timestamp"], "integer": ["float"], "decimal": ["float"]}
_NEARLY = 0.9
_POINT_CURRENCIES = ("$", "US$", "£", "¥", "₹")


def settle_types(bench: Workbench, table: Table, nouns: Collection[str]) -> None:
    _Typing(bench, table, nouns).settle()


class _Typing:
    def __init__(self, bench: Workbench, table: Table, nouns: Collection[str]) -> None:
        self._bench, self._table, self._nouns = bench, table, nouns
        self._neighbours = Neighbours()

    def settle(self) -> None:
        table = self._table
        candidates = {column: self._candidates(column) for column in table.columns}
        self._neighbours.types = {column: kinds[-1] for column, kinds in candidates.items() if kinds}
        for column, kinds in candidates.items():
            try:
                self._choose(column, kinds)
            except BadInputError:
                option = type_named(kinds[-1]).convention or "decimal"
                self._leave_text(column)
                table.doubts.append(
                    f"{column} stays text, as its values can be read in two ways. Set `{option}` on the source to"
                    f" {' or '.join(map(repr, _CHOICES[option]))}, and give it a type."
                )
            read_serial_days(self._bench, table, column)
            read_whole_ids(self._bench, table, column)
        # The next export may have no value that settles these, so what this one shows is written down.
        typed = TextColumn(self._bench, table.cells, "", table.source(), Neighbours(table.types))
        for option, ask in (("decimal", marks_shown), ("dates", orders_shown)):
            shown = typed.shown_nearby(option, ask)
            plain = set(shown.values()) == {"."} and table.cells.layouts[0].delimiter != ";"
            if len(shown) == len(table.cells.files) and len(set(shown.values())) == 1 and not plain:
                table.options[option] = shown[0]

    def _candidates(self, column: str) -> list[str]:
        """The types that a column might have, in the order in which to try them."""
        table, cell = self._table, f"ltrim({value(column)})"
        if (own := table.own_type(column)) != "text":
            return [own, *_WIDER.get(type_named(own).name, [])]
        if table.declared or table.cells.layouts[0].format == "parquet":
            return []
        counts = commas(f"count(*) filter ({matches('cell', pattern)})" for pattern in _SHAPES.values())
        different = f"select distinct {cell} as whole from {table.cells.table}"
        cells = f"select {without_unit('whole')} as cell, nullif({unit_in('whole')}, '') as unit from ({different})"
        [(filled, unit, *found)] = self._bench.rows(f"select count(cell), min(unit), {counts} from ({cells})")
        has, named = dict(zip(_SHAPES, found, strict=True)), set(words(column))
        if not filled:
            return []
        if has["true"] + has["false"] == filled or (has["yes"] and has["no"] and has["yes"] + has["no"] == filled):
            return ["boolean"]
        if has["compact_day"] == filled and named & {"date", "day", "datum"}:
            return ["date"]
        if is_label(column, self._nouns):
            return []
        if has["day"] >= filled * _NEARLY or (filled < 20 and has["day"] * 2 > filled):
            return ["date", "timestamp"]
        if has["label"] or not (has["number"] >= filled * _NEARLY or (filled < 20 and has["number"] * 2 > filled)):
            return []
        if unit == "%":
            return ["float"]
        if unit in _POINT_CURRENCIES and has["marked"] and not has["fraction"] and self._grouped(column):
            table.options["decimal"] = "."  # $1,200 is a thousand.
        if unit or (named & _MONEY and (has["marked"] or not named & {"total", "amount"})):
            return ["decimal(15,2)", "decimal(15,4)", "float"]
        if not has["marked"]:
            return ["integer"]
        # Between commas, 1,200 is a thousand. Elsewhere it may be a fraction.
        return ["integer", "float"] if not has["fraction"] and self._grouped(column) else ["float"]

    def _grouped(self, column: str) -> bool:
        cells = self._table.cells
        pointed = self._bench.row(f"select 1 from {cells.table} where contains({value(column)}, '.')")
        return cells.layouts[0].delimiter == "," and not pointed

    def _choose(self, column: str, kinds: list[str]) -> None:
        table, misfits = self._table, None
        for kind in kinds:
            if not (misfits := self._misfits(column, kind)):
                if kind != table.own_type(column):
                    table.types[column] = kind
                return
        if misfits:
            self._leave_text(column)
            count, (line, text) = misfits
            example = f"such as {quoted(text.strip(), 40)} on line {line}"
            cause = f"{count:,} of its values cannot be read as {kinds[-1]}, {example}"
            mixed = units_of(TextColumn(self._bench, table.cells, column, table.source())).doubt
            table.doubts.append(f"{column} stays text: {f'it {mixed}' if mixed else cause}.")

    def _leave_text(self, column: str) -> None:
        if self._table.own_type(column) != "text":
            self._table.types[column] = "text"

    def _misfits(self, column: str, kind: str) -> tuple[Any, ...] | None:
        """How many values are not of the type, and the first."""
        cells, cell = self._table.cells, value(column)
        how = TextColumn(self._bench, cells, column, self._table.source(), self._neighbours).conversion(kind)
        unfit = f"({how.sql}) is null"
        if kind == "float":
            # It must not round. But in a small number, late digits are the noise of a float that was printed in full.
            exact = type_named(self._table.own_type(column)).name == "decimal"
            unfit += f" or (({exact} or abs({how.sql}) > 1e11) and {_digits(cell)} <> {_digits(f'({how.sql})::text')})"
        return self._bench.row(f"""select count(*), min((_line, {cell})) from {cells.table}
            where {cell} is not null and ({unfit}) having count(*) > 0""")


def _digits(number: str) -> str:
    return f"trim(regexp_replace({number}, '[eE].*|[^0-9]', '', 'g'), '0')"
