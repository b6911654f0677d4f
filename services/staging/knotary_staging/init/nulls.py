"""Guesses which words stand for no value."""

from knotary.errors import listed
from knotary.tables.sql import commas, literal, value
from knotary.tables.workbench import Workbench
from knotary.types.parsing.column import matches
from knotary_staging.init.table import Table

_SURE = ("NULL", "null", "\\N", "#N/A", "(null)", "<NA>", "NaT")
# These are sure once they stand among numbers or dates.
_LIKELY = ("N/A", "n/a", "NaN", "nan")
# And these only if no column of text has them too: NA is Namibia.
_POSSIBLE = ("NA", "na", "n.a.", "None", "none", "Null", "nil", "-", "--", ".", "?")
_FIGURE = r" ?[-+(]?\d[-+\d.,:/ TZ)]*|(?i:true|false)"


def settle_nulls(bench: Workbench, table: Table) -> None:
    """Chooses the words that stand for no value, and empties the cells that hold them."""
    among_figures: dict[str, list[str]] = {}
    among_text: dict[str, list[str]] = {}
    for column in table.columns:
        cell = f"ltrim({value(column)})"
        is_word = f"{cell} in ({commas(map(literal, _SURE + _LIKELY + _POSSIBLE))})"
        if found := bench.rows(f"select distinct {cell} from {table.cells.table} where {is_word}"):
            text = bench.row(f"select 1 from {table.cells.table} where not ({is_word} or {matches(cell, _FIGURE)})")
            for (word,) in found:
                (among_text if text else among_figures).setdefault(word, []).append(column)
    # A database has a null of its own, so a word in it is likely meant.
    sure = () if table.declared else _SURE
    nulls = sorted(
        word
        for word in among_figures.keys() | among_text.keys()
        if word in sure or (word in among_figures and (word in _SURE + _LIKELY or word not in among_text))
    )
    if table.declared and not any(table.own_type(c) != "text" for word in nulls for c in among_figures[word]):
        nulls = []
    if kept := sorted(word for word in among_text.keys() - nulls if word in (*among_figures, *_LIKELY, "NA")):
        columns = listed(dict.fromkeys(column for word in kept for column in among_text[word]), 4)
        table.source_doubts.append(
            f"{listed(map(repr, kept))} is kept as text in {columns}. If it means no value, list it in `nulls`."
        )
    if nulls:
        table.options["nulls"] = nulls
        for column in {column for word in nulls for column in among_figures.get(word, []) + among_text.get(word, [])}:
            chosen = f"ltrim({value(column)}) in ({commas(map(literal, nulls))})"
            bench.run(f"update {table.cells.table} set {value(column)} = null where {chosen}")
