"""Guesses which words stand for no value, column by column."""

from knotary.errors import listed
from knotary.tables.sql import commas, literal, value
from knotary.tables.workbench import Workbench
from knotary.types.parsing.column import matches
from knotary.types.parsing.units import without_unit
from knotary_staging.init.table import Table
from knotary_staging.init.words import is_label

_SURE = ("NULL", "null", "\\N", "#N/A", "(null)", "<NA>", "NaT")
# In a column of text, these are null if the table has them among numbers or dates too.
_LIKELY = ("NA", "N/A", "n/a", "NaN", "nan", "n.a.")
# These may be answers, as None is for an allergy. In text they are null only among ids.
_POSSIBLE = (
    *("na", "None", "none", "Null", "nil", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "?"),
    *(case(word) for word in ("unknown", "not available", "not applicable") for case in (str.lower, str.title)),
)
# What a formula gives that has failed. Among numbers it is null, with a doubt.
_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
NULL_WORDS = frozenset(_SURE + _LIKELY + _POSSIBLE + _ERRORS)
_FIGURE = r"[-+(]?\.?\d[-+\d.,:/ TZeE)]*( ?[AP]M)?|(?i:true|false)|\d\d?[- ]\pL{3,9}[- ]\d{4}|\pL{3,9} \d\d?, \d{4}"
# Among codes like these, NA is Namibia or North America.
_LIKE_NA = r"[A-Z]{2,5}"


def settle_nulls(bench: Workbench, table: Table) -> None:
    """Chooses the words that stand for no value in each column, and empties the cells that hold them."""
    found = {column: held for column in table.columns if (held := _words_in(bench, table, column))}
    among_figures = {word for words, kind in found.values() if kind == "figures" for word in words}
    chosen: dict[str, list[str]] = {}
    for column, (words, kind) in found.items():
        if table.declared:  # A database has a null of its own, so a word in a column of text is likely meant.
            nulls = words if table.own_type(column) != "text" else []
        else:
            nulls = [word for word in words if _is_null(word, column, kind, among_figures)]
        if nulls:
            chosen[column] = nulls
            is_null = f"ltrim({value(column)}) in ({commas(map(literal, nulls))})"
            bench.run(f"update {table.cells.table} set {value(column)} = null where {is_null}")
        if kept := [word for word in words if word not in nulls and word in (*among_figures, *_LIKELY, *_ERRORS)]:
            table.source_doubts.append(
                f"{listed(map(repr, kept))} is kept as text in {column}. If it means no value, list it in `nulls`."
            )
        if errors := [word for word in nulls if word in _ERRORS]:
            table.source_doubts.append(f"formulas have failed in {column}, and {listed(errors)} is read as no value.")
    _write(table, chosen)


def _words_in(bench: Workbench, table: Table, column: str) -> tuple[list[str], str] | None:
    """The null words that a column has, and what its other values are: `figures`, `codes`, `text` or `nothing`."""
    cell = f"ltrim({value(column)})"
    is_word = f"{cell} in ({commas(map(literal, sorted(NULL_WORDS)))})"
    if not (words := bench.rows(f"select distinct {cell} from {table.cells.table} where {is_word} order by 1")):
        return None
    others = f"select distinct {cell} as cell from {table.cells.table} where not {is_word}"
    shares = (f"avg({test}::integer)" for test in (matches(without_unit("cell"), _FIGURE), matches("cell", _LIKE_NA)))
    [(figures, codes)] = bench.rows(f"select {commas(shares)} from ({others})")
    kind = "nothing" if figures is None else "figures" if figures > 0.9 else "codes" if codes > 0.5 else "text"
    return [word for (word,) in words], kind


def _is_null(word: str, column: str, kind: str, among_figures: set[str]) -> bool:
    if word in _SURE or kind == "figures":
        return True
    if word == "NA" and kind == "codes":
        return False
    if word in _LIKELY and word != "NA" and (kind == "nothing" or is_label(column)):
        return True
    return word in among_figures and (word in _LIKELY or kind == "nothing" or is_label(column))


def _write(table: Table, chosen: dict[str, list[str]]) -> None:
    """Adds the words to the source. A sure word is for every column, since the next export may have it in any."""
    earlier = table.options.get("nulls", {})  # A table inside this one's rows has the same source.
    nulls = {"*": earlier} if isinstance(earlier, list) else dict(earlier)
    for column, words in chosen.items():
        for word in words:
            place = "*" if word in _SURE and not table.declared else column
            nulls[place] = sorted({*nulls.get(place, ()), word})
    if nulls:
        table.options["nulls"] = nulls["*"] if list(nulls) == ["*"] else nulls
