"""Rows that are no data: empty ones, the header again where files were joined, and totals at the end."""

import functools
import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from knotary.model.names import fold
from knotary.tables.sql import commas, literal
from knotary_staging.readers.files import File
from knotary_staging.readers.layout import Block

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


def may_repeat_header(block: Block, header: Sequence[str]) -> list[int]:
    """Those rows. With only one column, or only letters for names, a row that equals the header may well be data."""
    named = [position for position, name in enumerate(header) if name.strip()]
    if len(named) < 2 or all(len(name.strip()) < 2 for name in header):
        return []
    spellings = _spellings(tuple(header))
    # The second column first: the first may hold the byte-order mark of a file that was joined on.
    suspect = pc.is_in(block.columns[named[1]], spellings)
    for position in named[2:] if suspect.true_count else ():
        suspect = pc.and_(suspect, pc.is_in(block.columns[position], spellings))
    return list(pc.indices_nonzero(suspect).to_pylist())


def without_headers(block: Block, header: Sequence[str], file: File) -> Block:
    if not (suspects := may_repeat_header(block, header)):
        return block
    names, repeats = list(map(fold, header)), []
    for number in suspects:
        cells = [fold(cell.removeprefix("\ufeff").strip('"')) for cell in block.row(number)]
        if cells == names:
            repeats.append(number)
        elif sorted(cells) == sorted(names):
            problem = "this is the header again, with its columns in another order. Split the file here."
            raise file.error(block.lines[number].as_py(), problem)
    return block.filter(pc.invert(pc.is_in(pa.arange(0, len(block.lines)), pa.array(repeats, pa.int64()))))


@functools.lru_cache(maxsize=16)
def _spellings(header: tuple[str, ...]) -> pa.Array:
    cases = (str, str.lower, str.upper, str.title)
    return pa.array(sorted({case(name.strip()) for name in header for case in cases}), pa.string())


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
