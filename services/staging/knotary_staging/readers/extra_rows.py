"""Rows that are no data: empty ones, and totals at the end."""

import re
from collections.abc import Sequence

import pyarrow.compute as pc

from knotary.formats.layout import Block
from knotary.tables.sql import commas, literal

_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|totale|totaal|totalt|sum|summe|summa|somme|suma|"
    r"(ins)?gesamt(summe|ergebnis)?)"
    r"( g[eé]n[eé]ral| \(.*\))? ?:?|合计|总计|合計|итого|всего",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"\W{0,3}\d[\d\W]*([eE][+-]?\d+)?")


def without_empty(block: Block) -> Block:
    filled = None
    for column in block.columns.values():
        here = pc.fill_null(pc.not_equal(column, ""), False) if column.null_count else pc.not_equal(column, "")
        filled = here if filled is None else pc.or_(filled, here)
        if not filled.false_count:
            return block
    return block if filled is None else block.filter(filled)


def looks_like_totals(cells: Sequence[str]) -> bool:
    label, *figures = [cell.strip() for cell in cells if cell.strip()] or [""]
    return bool(_TOTAL.fullmatch(label) and figures and all(map(_FIGURE.fullmatch, figures)))


def adds_up(figures: Sequence[tuple[str, str]]) -> str:
    """An aggregate: whether some column's figure is the sum of its cells, with either decimal mark."""

    def number(text: str, mark: str) -> str:
        return f"try_cast(replace(regexp_replace({text}, '[^-+eE0-9{mark}]', '', 'g'), ',', '.') as decimal(38,9))"

    sums = (
        f"count({column}) > 1 and abs(sum({number(column, mark)}) - nullif({number(literal(figure), mark)}, 0)) < 1e-6"
        for column, figure in figures
        for mark in ".,"
    )
    return f"true in ({commas(['false', *sums])})"
