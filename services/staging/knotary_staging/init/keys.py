"""Guesses what tells a table's rows apart, and what names them."""

import itertools
from collections.abc import Collection, Iterator, Sequence

from knotary.errors import listed
from knotary.model.names import fold
from knotary.tables.sql import commas, identifier, value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.types.parsing.column import matches
from knotary_staging.init.table import Counts, Table
from knotary_staging.init.words import is_id, is_label, squashed, subject, unused

# An id with this share of different values is the key all the same, and its repeats are faults.
_NEARLY_UNIQUE = 0.9
_MAX_COMBINED = 6
_GIVEN_NAMES = ("firstname", "givenname", "forename", "vorname")
_FAMILY_NAMES = ("lastname", "familyname", "surname", "nachname")
_MAX_NAME_CHARACTERS = 80


def count_values(bench: Workbench, table: Table) -> None:
    cells = commas(f"nfc_normalize(ltrim({value(column)})) as {value(column)}" for column in table.columns)
    table.different = bench.temporary(f"select distinct _order, {cells} from {table.cells.table}")
    table.different_rows = bench.count(table.different)
    for column in table.columns:
        cell, numeric = value(column), matches(value(column), r"[-\d.,]+")
        counts = f"count({cell}), count(distinct {cell}), count(*) filter ({numeric}), coalesce(max(length({cell})), 0)"
        table.counts[column] = Counts(*bench.rows(f"select {counts} from {table.different}")[0])


def choose_key(bench: Workbench, table: Table, nouns: Collection[str]) -> None:
    """Chooses a table's key, or leaves it empty if it finds none."""
    declared = table.spelt(table.declared.key) if table.declared else []
    own = [column for column in table.columns if _is_own_id(table, column, nouns)]
    sure = [declared] if declared else [[column] for column in own]
    table.key = next((key for key in sure if _repeats(bench, table, key) == 0), [])
    nearly = ([c] for c in own if table.counts[c].distinct >= _NEARLY_UNIQUE * table.different_rows)
    table.key = table.key or declared or next(nearly, [])
    if table.key:
        _doubt_faults(bench, table)
        return
    table.key = next((key for key in _guesses(table, nouns) if _repeats(bench, table, key, across=True) == 0), [])
    if len(table.key) == 1 and table.types.get(table.key[0]) == "integer" and squashed(table.key[0]) != "year":
        del table.types[table.key[0]]  # It has turned out to be an id.
    if table.key and not all(is_label(part, nouns) or "".join(subject(part)) in nouns for part in table.key):
        table.doubts.append(
            f"the key is a guess: no column is named as an id, and no two rows share {listed(table.key)}."
        )


def compute_key(table: Table) -> None:
    """Makes a key of all the columns, for a table whose rows differ only as a whole, empty cells included."""
    name = unused("row_id", set(map(fold, table.columns)))
    cells = commas(f"{identifier(column)}::text" for column in table.columns)
    table.key, table.compute = [name], {name: f"md5(to_json([{cells}]))"}
    table.doubts.append(f"no columns tell its rows apart, so {name} is made of them all. A changed row is a new node.")


def choose_name(table: Table) -> None:
    texts = {
        squashed(column): column
        for column, counts in table.counts.items()
        if table.type_of(column) == "text" and counts.filled > counts.numeric
    }
    noun, last = "".join(table.noun), table.noun[-1]
    given, family = ([texts[name] for name in names if name in texts][:1] for names in (_GIVEN_NAMES, _FAMILY_NAMES))
    names, titles = (
        [texts[name] for name in choices if name in texts][:1]
        for choices in (
            (f"{noun}name", f"{last}name", "name", "fullname", "displayname", "companyname"),
            ("title", "label"),
        )
    )
    # Any other must nearly tell the rows apart: an order is not named after the person whom it is shipped to.
    others = [texts[name] for name in texts if name.endswith(("name", "title", "description")) or name in (noun, last)]
    telling = [
        column
        for column in others
        if table.counts[column].distinct >= _NEARLY_UNIQUE * table.different_rows
        and table.counts[column].longest <= _MAX_NAME_CHARACTERS
    ]
    table.name = names or (given + family if given and family else titles or telling[:1])


def _is_own_id(table: Table, column: str, nouns: Collection[str]) -> bool:
    about, noun = "".join(subject(column, nouns)), "".join(table.noun)
    if not is_id(column, nouns):
        return False
    if not about:
        return squashed(column) in ("id", "uuid", "guid") or column == table.columns[0]
    return about == noun or (about in (table.noun[0], table.noun[-1]) and about not in nouns and "(" not in column)


def _guesses(table: Table, nouns: Collection[str]) -> Iterator[list[str]]:
    """The keys to try, the likeliest first. A measure may differ in every row by chance, so it comes last."""
    full = [
        c
        for c in table.columns
        if table.counts[c].filled == table.different_rows and not type_named(table.type_of(c)).item
    ]
    plain = [column for column in full if type_named(table.type_of(column)).is_engine_key]
    ids = [column for column in plain if is_label(column, nouns) or "".join(subject(column, nouns)) in nouns]
    foreign = [column for column in ids if "".join(subject(column, nouns)) in set(nouns) - {"".join(table.noun)}]
    # A first column without a name only numbers the rows of this export.
    numbered = not table.cells.layouts[0].names[0].strip() and table.type_of(table.columns[0]) == "integer"
    plain = plain[1:] if numbered and plain[1:] else plain
    first = [column for column in table.columns[numbered : numbered + 1] if column in plain and column not in foreign]
    yield from ([column] for column in first if column in ids or table.type_of(column) == "text")
    # Each order having one line so far does not make the order the key of its lines.
    yield from _combinations(ids[:_MAX_COMBINED], (2,) if len(foreign) > 1 else ())
    yield from ([column] for column in ids[:1] + first)
    yield from _combinations(ids[:_MAX_COMBINED], (2, 3))
    yield from _combinations(plain[:3], (2, 3))
    yield from ([column] for column in plain if table.type_of(column) == "text")
    yield from _combinations(list(dict.fromkeys(ids + plain))[:_MAX_COMBINED], (2, 3, 4))
    if full:
        yield full


def _combinations(columns: Sequence[str], sizes: Sequence[int]) -> Iterator[list[str]]:
    return (list(some) for size in sizes for some in itertools.combinations(columns, size))


def _repeats(bench: Workbench, table: Table, key: Sequence[str], *, across: bool = False) -> int:
    """The rows that lack a part of the key, or have that of another row: in their file, or `across` all files."""
    if len(key) == 1 and (across or len(table.cells.files) == 1):
        return table.different_rows - table.counts[key[0]].distinct
    parts = commas([*([] if across else ["_order"]), *map(value, key)])
    whole = " and ".join(f"{value(part)} is not null" for part in key)
    return table.different_rows - bench.count(f"(select distinct {parts} from {table.different} where {whole})")


def _doubt_faults(bench: Workbench, table: Table) -> None:
    key = listed(table.key)
    empty = bench.count(f"{table.different} where {' or '.join(f'{value(part)} is null' for part in table.key)}")
    if empty:
        table.doubts.append(
            f"{empty:,} rows have no {key}, which stops a build. `max_rejects: {empty}` sets them aside."
        )
    within = _repeats(bench, table, table.key)
    if within > empty:
        table.doubts.append(
            f"{within - empty:,} rows have the {key} of a row that differs, which stops a build. Add to the key, or set"
            " `duplicates: last`."
        )
    if _repeats(bench, table, table.key, across=True) > within:
        table.doubts.append(
            f"some {key} is in several files, and the later file wins. If each file is the whole table, set"
            " `files: latest` on the source and `mode: merge` here."
        )
