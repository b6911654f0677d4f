"""Types rows, computes their further properties, and parts them into the good, the skipped and the bad."""

from collections.abc import Sequence
from dataclasses import replace

import duckdb

from knotary.errors import listed
from knotary.formats.layout import Layout
from knotary.model.expressions import parse_expression
from knotary.model.names import fold
from knotary.tables.sql import commas, literal, sql_type, value
from knotary.tables.workbench import Workbench
from knotary.types import type_holding_sql
from knotary.types.parsing.column import Conversion
from knotary.v1.state_pb2 import Property
from knotary_staging.importing.recipe import Recipe
from knotary_staging.importing.text_column import TextColumn
from knotary_staging.readers.tables import Cells

_SHOWN_CHARACTERS = 80
MAX_TEXT_CHARACTERS = 2000


class RowChecker:
    """Works through a table's rows, noting what is wrong with each.

    Its table has each row's first `_fault`, and in `_unread` the properties whose value a fault has hidden.
    """

    def __init__(self, bench: Workbench, cells: Cells, recipe: Recipe) -> None:
        self._bench, self._cells, self._recipe = bench, cells, recipe
        self._properties: dict[str, Property] = {}
        self._table = ""
        # See `Rows`.
        self.voided: str | None = None
        self.undecided: str | None = None

    def check(
        self, properties: Sequence[Property], conversions: Sequence[Conversion]
    ) -> tuple[str, str | None, list[Property]]:
        """The table of good rows, that of bad rows if there are any, and their properties."""
        self._convert(properties, conversions)
        key = self._recipe.entity.key
        for name, text in self._recipe.rules.compute.items():
            if all(map(self._recipe.needs, self._recipe.rules.inputs_of([name]))):
                self._compute(name, text)
        if where := self._recipe.rules.where:
            self._filter(where)

        empty = (
            _when(f"{value(part)} is null", f"the column {part} is part of the key, and is empty.") for part in key
        )
        rows = f"(select * replace (coalesce({commas(['_fault', *empty])}) as _fault) from {self._table})"
        columns = commas(["_order", "_line", *(value(one.name) for one in self._properties.values())])
        good = self._bench.temporary(f"select {columns} from {rows} where _fault is null order by _row")
        shown = commas(f"coalesce(ltrim({value(name)}), '')" for name in self._cells.names) or "''"
        bad = self._bench.temporary(f"""
            select {columns}, _fault, left(coalesce(_text, _cells), {MAX_TEXT_CHARACTERS}) as _text, _aligned
            from (from {rows} where _fault is not null)
            left join (select rowid as _row, concat_ws(', ', {shown}) as _cells from {self._cells.table})
            using (_row)""")
        self._bench.drop(self._table)
        return good, bad if self._bench.count(bad) else None, list(self._properties.values())

    def _convert(self, properties: Sequence[Property], conversions: Sequence[Conversion]) -> None:
        rows = f"""select rowid as _row, *, null::varchar as _fault, null::varchar as _text, true as _aligned,
            []::varchar[] as _unread from {self._cells.table}"""
        if self._cells.bad:
            rows += f" union all by name from {self._cells.bad}"
        self._type(f"({rows})", "the column", properties, conversions)

    def _type(self, rows: str, subject: str, properties: Sequence[Property], conversions: Sequence[Conversion]) -> None:
        """Replaces the text of some properties by their values."""
        typed, faults, unread = ["*"], ["_fault"], []
        for number, (one, how) in enumerate(zip(properties, conversions, strict=True)):
            typed.append(f"{how.sql} as v{number}")
            if how.complaint:
                failed = f"v{number} is null and {value(one.name)} is not null"
                start, end = literal(f"{subject} {one.name} has '"), literal(f"', {how.complaint}")
                faults.append(f"case when {failed} then {start} || {_shortened(value(one.name))} || {end} end")
                unread.append(f"if({failed}, [{literal(fold(one.name))}], [])")
        fresh = {fold(one.name): f"v{number}" for number, one in enumerate(properties)}
        self._properties |= {fold(one.name): one for one in properties}
        columns = (f"{fresh.get(name, value(one.name))} as {value(one.name)}" for name, one in self._properties.items())
        self._become(f"""
            select {commas(["_row", "_order", "_line", "_text", "_aligned", *columns])},
                coalesce({commas(faults)}) as _fault, list_concat({commas(["_unread", "[]", *unread])}) as _unread
            from (select {commas(typed)} from {rows})""")

    def _compute(self, name: str, text: str) -> None:
        expression, option = parse_expression(text), f"`compute` of {name}"
        if lacking := self._lacking(expression.properties):
            if len(lacking) == len(expression.properties):
                return
            if self._recipe.source.push:
                problem = f"it lacks {listed(lacking)}, but has other columns that the {option} needs. Send them all."
                raise self._cells.first_file.error(None, problem)
        kind = self._evaluate(expression.sql, lacking, option)
        if not (own := type_holding_sql(kind)):
            raise self._mistake(option, f"it gives a {kind}, which no property can hold. Cast it to text")
        result = Property(name=name, type=self._recipe.result_type(name, str(own)))
        # What was computed from a hidden value is hidden too.
        unread = f"if(_result is null or {self._hidden(expression.properties)}, [{literal(fold(name))}], [])"
        self._become(f"""
            select {commas(["_row", "_order", "_line", "_text", "_aligned", "_fault", *self._others(name)])},
                list_concat(_unread, {unread}) as _unread, {own.as_cell("_result[1]")} as {value(name)}
            from {self._table}""")
        layouts = dict.fromkeys(self._cells.layouts, Layout("computed", []))
        cells = replace(self._cells, table=self._table, layouts=layouts)
        how = TextColumn(self._bench, cells, name, self._recipe.source).conversion(result.type)
        self._type(self._table, "the computed", [result], [how])

    def _filter(self, where: str) -> None:
        """Drops the rows that fail `where`.

        A condition that is null skips a row, as in SQL, unless a fault or a partial batch is why it is null.
        """
        expression = parse_expression(where)
        lacking = self._lacking(expression.properties)
        if (kind := self._evaluate(expression.sql, lacking, "`where`")) not in ("BOOLEAN", '"NULL"'):
            raise self._mistake("`where`", f"it gives a {kind}, not true or false")
        hidden = self._hidden(expression.properties)
        doubt, fault = f"_result is null or not _aligned or {hidden}", "_fault"
        partial, keyed = bool(lacking) and self._recipe.source.push, bool(self._recipe.entity.key)
        if partial and keyed and not self._recipe.keys_only:
            self.undecided, doubt = self._keys_where("_result[1] is null"), "true"
        elif partial:
            reason = f"the batch lacks {listed(lacking)}, which `where` needs."
            fault, doubt = f"coalesce(_fault, {_when('_result[1] is null', reason)})", "true"
        kept = f"coalesce(_result[1], {doubt}) or (not _aligned and {hidden})"
        if keyed and not lacking:
            self.voided = self._keys_where(f"_aligned and not ({kept})")
        self._become(f"select * replace ({fault} as _fault) from {self._table} where {kept}")

    def _keys_where(self, condition: str) -> str | None:
        """A table of the `_order` and key of the rows that meet a condition, if any does."""
        if self._lacking(key := self._recipe.entity.key):
            return None
        whole = " and ".join(f"{value(part)} is not null" for part in key)
        keys = self._bench.temporary(
            f"select distinct _order, {commas(map(value, key))} from {self._table} where {whole} and {condition}"
        )
        return keys if self._bench.count(keys) else None

    def _evaluate(self, sql: str, lacking: Sequence[str], option: str) -> str:
        """Adds `_result`: a list of the one value, or null where DuckDB refused the row. Returns the value's type."""
        kinds = (self._recipe.declared(name) or self._recipe.types.get(fold(name)) for name in lacking)
        absent = (f"null{f'::{sql_type(k)}' if k else ''} as {value(n)}" for n, k in zip(lacking, kinds, strict=True))
        rows = f"(select {commas(['*', *absent])} from {self._table})"
        try:
            kind = self._bench.rows(f"describe select {sql} from {rows}")[0][1]
            table = self._bench.temporary(f"select *, try([{sql}]) as _result from {rows}")
        except duckdb.Error as error:
            raise self._mistake(option, _cause(error)) from None
        self._bench.drop(self._table)
        self._table, fault = table, "_fault"
        if first := self._bench.row(f"select _row from {table} where _result is null and _fault is null order by 1"):
            # `try` keeps no message, so one row is run again for its own.
            one, cause = self._bench.temporary(f"from {table} where _row = {first[0]}"), ""
            try:
                self._bench.rows(f"select {sql} from {one}")
            except duckdb.Error as error:
                cause = f": {_cause(error)}"
            failed = f"the {option} in knotary.yaml fails for this row"
            reasons = _when(f"_row = {first[0]}", f"{failed}{cause}."), _when("_result is null", f"{failed}.")
            fault = f"coalesce(_fault, {commas(reasons)})"
        if lacking or first:
            dropped = f"exclude ({commas(map(value, lacking))})" if lacking else ""
            self._become(f"select * {dropped} replace ({fault} as _fault) from {table}")
        return str(kind)

    def _lacking(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if fold(name) not in self._properties]

    def _hidden(self, names: Sequence[str]) -> str:
        return f"list_has_any(_unread, [{commas(literal(fold(name)) for name in names)}]::varchar[])"

    def _others(self, name: str) -> list[str]:
        return [value(one.name) for folded, one in self._properties.items() if folded != fold(name)]

    def _become(self, query: str) -> None:
        before, self._table = self._table, self._bench.temporary(query)
        if before:
            self._bench.drop(before)

    def _mistake(self, option: str, problem: str) -> Exception:
        return self._cells.first_file.error(
            None,
            f"the {option} in knotary.yaml cannot be used: {problem}."
            " A property is text unless `types` says otherwise.",
        )


def _when(condition: str, reason: str) -> str:
    return f"case when {condition} then {literal(reason)} end"


def _shortened(cell: str) -> str:
    return f"left(ltrim({cell}), {_SHOWN_CHARACTERS}) || if(length(ltrim({cell})) > {_SHOWN_CHARACTERS}, '...', '')"


def _cause(error: Exception) -> str:
    return str(error).splitlines()[0].partition("Error: ")[2].partition(" when casting from")[0].partition(". ")[0]
