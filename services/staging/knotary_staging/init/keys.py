"""Finds what tells a table's rows apart. Where no key is sure, it has none, and every row is kept."""

from collections.abc import Collection, Sequence

from knotary.errors import listed
from knotary.tables.sql import commas, value
from knotary.tables.workbench import Workbench
from knotary.types.parsing.column import matches
from knotary_staging.init.table import Counts, Table
from knotary_staging.init.words import endings, is_id, is_label, is_row_number, singular, squashed, subject

# An id with this share of different values is meant to tell the rows apart, and its repeats are faults.
NEARLY_UNIQUE = 0.9
# So many values do not all differ by chance. Where files only add rows, a wrong key would overwrite, so it takes more.
ENOUGH_ROWS = 20
_ENOUGH_ADDED_ROWS = 200


def count_values(bench: Workbench, table: Table) -> None:
    cells = commas(f"nfc_normalize(ltrim({value(column)})) as {value(column)}" for column in table.columns)
    table.different = bench.temporary(f"select distinct _order, {cells} from {table.cells.table}")
    table.different_rows = bench.count(table.different)
    for column in table.columns:
        cell, numeric = value(column), matches(value(column), r"[-\d.,]+")
        [counts] = bench.rows(f"""
            select coalesce(sum(n), 0), count(*), coalesce(sum(n) filter ({numeric}), 0),
                coalesce(max(length({cell})), 0), count(*) filter (contains({cell}, ' ')),
                coalesce(min(try_cast({cell} as bigint)), 0), coalesce(max(try_cast({cell} as bigint)), 0)
            from (select {cell}, count(*) as n from {table.different} where {cell} is not null group by 1)""")
        table.counts[column] = Counts(*counts)


def choose_key(bench: Workbench, table: Table, nouns: Collection[str]) -> None:
    """Chooses the key that a table shows by itself. Others' references may yet show one."""
    if declared := table.spelt(table.declared.key) if table.declared else []:
        table.key = declared
        _doubt_declared(bench, table)
        return
    own = own_ids(table, nouns)
    if key := next((column for column in own if repeats(bench, table, [column], across=table.ids_restart) == 0), None):
        table.key = [key]
    elif (first := leading_column(table, nouns)) and table.is_unique(first) and _is_beyond_chance(table, first, nouns):
        take_key(table, [first])
        table.key_is_guess = True
    elif nearly := [c for c in own if table.counts[c].distinct >= NEARLY_UNIQUE * table.different_rows]:
        counts = table.counts[nearly[0]]
        table.doubts.append(
            f"{nearly[0]} is not its key: {table.different_rows - counts.filled:,} rows have none, and"
            f" {counts.filled - counts.distinct:,} have that of a row that differs. To make it the key, correct those,"
            " or set `max_rejects` and `duplicates: last`."
        )


def take_key(table: Table, key: Sequence[str]) -> None:
    table.key = list(key)
    if len(key) == 1 and table.types.get(key[0]) == "integer" and squashed(key[0]) != "year":
        del table.types[key[0]]  # It has turned out to be an id.


def own_ids(table: Table, nouns: Collection[str]) -> list[str]:
    """The columns that are named as the ids of this table's rows."""

    def is_own(column: str) -> bool:
        about = "".join(singular(subject(column, nouns)))
        if not about:
            return squashed(column) in ("id", "uuid", "guid") or column == table.columns[0]
        return about == "".join(table.noun) or (about == table.noun[-1] and about not in nouns and "(" not in column)

    return [column for column in table.columns if is_id(column, nouns) and is_own(column)]


def leading_column(table: Table, nouns: Collection[str]) -> str | None:
    """The first column, which is where tables keep their key, unless it measures or is named after another table."""
    unnamed = not table.cells.layouts[0].names[0].strip() and table.type_of(table.columns[0]) == "integer"
    numbered = unnamed or is_row_number(table.columns[0])
    for column in table.columns[numbered : numbered + 1]:
        named = is_label(column, nouns) or squashed(column) in ("year", "".join(table.noun))
        kind = table.type_of(column)
        if (kind == "text" or (kind == "integer" and named)) and not is_borrowed(table, column, nouns):
            return column
    return None


def is_borrowed(table: Table, column: str, nouns: Collection[str]) -> bool:
    """Whether a column is named after another table."""
    names = endings(singular(subject(column, nouns)))
    return "".join(table.noun) not in names and any(name in nouns for name in names)


def repeats(bench: Workbench, table: Table, key: Sequence[str], *, across: bool = True) -> int:
    """The rows that lack a part of the key, or have that of another row: in their file, or `across` all files."""
    if len(key) == 1 and (across or len(table.cells.files) == 1):
        return table.different_rows - table.counts[key[0]].distinct
    parts = commas([*([] if across else ["_order"]), *map(value, key)])
    whole = " and ".join(f"{value(part)} is not null" for part in key)
    return table.different_rows - bench.count(f"(select distinct {parts} from {table.different} where {whole})")


def _is_beyond_chance(table: Table, column: str, nouns: Collection[str]) -> bool:
    """Whether a first column whose values all differ is sure to go on doing so."""
    if table.parent or table.rows > table.different_rows or (table.counts[column].spaced and [column] != table.name):
        return False
    if table.mode != "merge":
        return is_label(column, nouns) and table.rows >= _ENOUGH_ADDED_ROWS
    named = squashed(column) == "".join(table.noun) or (is_label(column, nouns) and bool(table.name or table.arrays))
    return named or table.rows >= ENOUGH_ROWS


def _doubt_declared(bench: Workbench, table: Table) -> None:
    """SQLite lets a key be null, and values that differ only in their spaces are one once they are trimmed."""
    if faulty := repeats(bench, table, table.key):
        table.doubts.append(
            f"{faulty:,} rows lack {listed(table.key)} or share it, which stops a build. Correct them, or set"
            " `max_rejects` and `duplicates: last`."
        )
