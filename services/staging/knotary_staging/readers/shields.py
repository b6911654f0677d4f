"""What exporters put around a value so that a spreadsheet leaves it alone: `="007"`, `'007` or `'=1+1`."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from knotary.tables.sql import commas, identifier, literal
from knotary.tables.workbench import Workbench
from knotary.types.parsing.column import matches
from knotary_staging.readers.evidence import Evidence

_APOSTROPHE = literal("'")
# An apostrophe shields what would be taken for a formula, a number or a date. It is part of 't Hooft and of '98.
_SHIELDED = r"(?s)'([-=+@|].*|\d[-\d ./:eE]{2,})"
# If all of a column's values start with an apostrophe, so many are enough to rule out chance.
_ENOUGH_VALUES = 4


def without_formula_shields(column: pa.Array) -> pa.Array:
    """Unwraps `="text"`, which means its text wherever it stands."""
    if not pc.starts_with(column, '="').true_count:
        return column
    wrapped = pc.match_substring_regex(column, r'^="([^"]|"")*"$')
    inner = pc.replace_substring(pc.replace_substring_regex(column, r'(?s)^="(.*)"$', r"\1"), '""', '"')
    return pc.if_else(wrapped, pc.utf8_trim_whitespace(inner), column)


def has_apostrophes(column: pa.Array) -> bool:
    return bool(pc.starts_with(column, "'").true_count)


def drop_apostrophes(bench: Workbench, table: str, column: str, files: Iterable[int], evidence: Evidence) -> None:
    """Drops the leading apostrophes of a column, in each of some files where they can only be shields."""
    cell = identifier(column)
    leading = f"starts_with({cell}, {_APOSTROPHE})"
    kinds = (
        leading,
        f"{leading} and ends_with({cell}[2:], {_APOSTROPHE})",
        f"{leading} and not {matches(cell, _SHIELDED)}",
        f"not {leading}",
    )
    surveyed = bench.rows(f"""
        select _order, count(distinct {cell}) filter ({leading}) >= {_ENOUGH_VALUES},
            {commas(f"min(_line) filter ({kind})" for kind in kinds)}
        from {table} where {cell} is not null and _order in ({commas(map(str, files))}) group by _order""")
    shielded = []
    for order, enough, *lines in surveyed:
        _, enclosed, wordy, bare = (line is not None for line in lines)
        all_led = enough and not bare
        evidence.note([column, enclosed, wordy, bare, all_led], *lines)
        if not enclosed and (all_led or not wordy):
            shielded.append(str(order))
    if shielded:
        bench.run(f"""update {table} set {cell} = nullif(trim({cell}[2:]), '')
            where {leading} and _order in ({commas(shielded)})""")
