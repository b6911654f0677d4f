"""Values that an export has turned into numbers: days as a spreadsheet counts them, and ids with a fraction."""

from knotary.tables.sql import identifier, value
from knotary.tables.workbench import Workbench
from knotary.types.parsing.column import matches
from knotary_staging.init.table import Table
from knotary_staging.init.words import is_label, words

# The serial numbers of 1927 and of 2064.
_FIRST_SERIAL, _LAST_SERIAL = 10_000, 60_000
_DAYS = frozenset(["date", "datum", "dob", "birthday", "birthdate", "datetime", "timestamp", "fecha", "dt"])
_LIKE_DAYS = frozenset(
    ["day", "at", "on", "due", "since", "until", "start", "end", "born", "expiry", "deadline", "when"]
)


def read_serial_days(bench: Workbench, table: Table, column: str) -> None:
    """Computes dates from a column of serial numbers if its name says that they are, or else doubts the numbers."""
    named = set(words(column))
    is_sure = bool(named & _DAYS or named == {"day"}) and "to" not in named  # Sales to date are no date.
    might_be = is_sure or named & _LIKE_DAYS or any(word.endswith(("ed", "date")) for word in named)
    if table.type_of(column) not in ("integer", "float") or not might_be:
        return
    serial = f"try_cast({value(column)} as double)"
    fits = f"coalesce({serial} between {_FIRST_SERIAL} and {_LAST_SERIAL}, false)"
    [(share, whole)] = bench.rows(f"""
        select avg({fits}::integer), bool_and({serial} = floor({serial}))
        from {table.cells.table} where {value(column)} is not null""")
    if not share or share < 0.5:
        return
    days = f"{identifier(column)}::double"
    expression = f"date '1899-12-30' + {days}::integer"
    if not whole:
        expression = f"timestamp '1899-12-30' + to_seconds(round({days} * 86400))"
    if is_sure and share == 1:
        table.compute[column], table.types[column] = expression, "date" if whole else "timestamp"
        table.doubts.append(f"{column} has a spreadsheet's serial numbers, and is read as dates that count from 1900.")
    else:
        table.doubts.append(
            f"{column} stays a number, but may be dates as a spreadsheet's serial numbers. If so, take it out of"
            f" `types`, and `compute` it as {expression}"
        )


def read_whole_ids(bench: Workbench, table: Table, column: str) -> None:
    """pandas writes the id 7 as 7.0 in a column that has gaps. It must still find the row whose id is 7."""
    cell, pointed = value(column), matches(value(column), r"\d+\.0")
    if table.type_of(column) != "text" or not is_label(column) or "version" in words(column):
        return
    if bench.rows(f"select bool_and({pointed}) from {table.cells.table}")[0][0]:
        table.compute[column] = rf"regexp_replace({identifier(column)}, '\.0$', '')"
        bench.run(f"update {table.cells.table} set {cell} = split_part({cell}, '.', 1)")
