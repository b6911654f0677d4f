"""Finds references that take several columns, such as an order and a line's number in it."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence

from knotary.tables.sql import commas, value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary_staging.init.candidates import MAX_HOLDERS
from knotary_staging.init.keys import NEARLY_UNIQUE, repeats
from knotary_staging.init.table import Reference, Table
from knotary_staging.init.words import endings, is_measure, squashed, words

_MAX_COLUMNS_TRIED = 6
_SAMPLE_ROWS = 5000

# By what a column means, the tables that have one, and which it is. It means its name, and what it refers to.
Meanings = dict[Hashable, dict[Table, list[str]]]


def composite_references(
    bench: Workbench, tables: Sequence[Table], single: Sequence[Reference], is_open: Callable[[Table, Table], bool]
) -> Iterator[Reference]:
    referred = {(one.table, one.columns[0]): one.target for one in single if not one.doubt and not one.columns[1:]}
    meanings: Meanings = {}
    for table in tables:
        for column in table.columns:
            for meaning in {*endings(words(column)), referred.get((table, column))} - {None}:
                meanings.setdefault(meaning, {}).setdefault(table, []).append(column)

    found: dict[tuple[Table, frozenset[str]], list[Reference]] = {}
    for target in (one for one in tables if len(one.key) != 1 and one.different_rows > 1):
        holders = {c: meanings.get(referred.get((target, c)) or squashed(c), {}) for c in _key_parts(target)}
        joined = {target}
        for by in _keys_among(bench, target, {c: held for c, held in holders.items() if len(held) > 1}):
            sharing = _sharing([holders[part] for part in by])
            for table in (one for one in sharing if one not in joined and is_open(one, target)):
                for columns in _counterparts([holders[part][table] for part in by], by):
                    all_refer = all((target, part) in referred for part in by)
                    if reference := _checked(bench, Reference(table, columns, target, by), all_refer=all_refer):
                        found.setdefault((table, frozenset(columns)), []).append(reference)
                        joined.add(table)
    for first, *others in found.values():
        yield first._replace(doubt=f"its values are in {others[0].target.entity} just as well") if others else first


def _key_parts(table: Table) -> list[str]:
    """The columns that could be part of a key of several."""
    return table.key or [
        column
        for column, counts in table.counts.items()
        if counts.filled == table.different_rows > counts.distinct > 1
        if type_named(table.type_of(column)).is_engine_key and not (is_measure(column) and counts.numeric)
    ]


def _sharing(holders: Sequence[dict[Table, list[str]]]) -> list[Table]:
    """The tables that have all of some columns. None, if each of those is too common to mean anything."""
    rarest = min(holders, key=len)
    return [table for table in rarest if all(table in held for held in holders)] if len(rarest) <= MAX_HOLDERS else []


def _keys_among(bench: Workbench, table: Table, holders: dict[str, dict[Table, list[str]]]) -> Iterator[list[str]]:
    """The smallest sets of columns that tell a table's rows apart, and that another table has too."""
    if table.key:
        yield from [table.key] if len(holders) == len(table.key) else []
        return
    tried = [
        list(some)
        for size in (2, 3, 4)
        for some in itertools.combinations(list(holders)[:_MAX_COLUMNS_TRIED], size)
        if math.prod(table.counts[part].distinct for part in some) >= table.different_rows
        if _sharing([holders[part] for part in some])[1:]
    ]
    if not tried:
        return
    tests = commas(f"count(distinct hash({commas(map(value, some))})) = count(*)" for some in tried)
    [passed] = bench.rows(f"select {tests} from (from {table.different} limit {_SAMPLE_ROWS})")
    keys: list[set[str]] = []
    for some in itertools.compress(tried, passed):
        if not any(key <= set(some) for key in keys) and repeats(bench, table, some) == 0:
            keys.append(set(some))
            yield some


def _counterparts(choices: Sequence[Sequence[str]], by: Sequence[str]) -> list[list[str]]:
    """A column for each part of a key. Where there are several, as from_bay and to_bay, those that start alike."""
    exact = [
        [c for c in columns if squashed(c) == squashed(part)] or columns
        for columns, part in zip(choices, by, strict=True)
    ]
    starts = dict.fromkeys(words(column)[0] for columns in exact if columns[1:] for column in columns) or {"": None}
    picked = (
        [[c for c in columns if not columns[1:] or words(c)[0] == start] for columns in exact] for start in starts
    )
    whole = ([columns[0] for columns in one] for one in picked if all(len(columns) == 1 for columns in one))
    return [columns for columns in whole if len(set(columns)) == len(columns)]


def _checked(bench: Workbench, one: Reference, *, all_refer: bool) -> Reference | None:
    """The reference, if its values bear it out. `all_refer` says that each of its columns is a reference already."""
    table, target = one.table, one.target
    whole = " and ".join(f"{value(column)} is not null" for column in one.columns)
    mine = f"select hash({commas(map(value, one.columns))}) as hashed, count(*) as n from {table.different}"
    theirs = f"select hash({commas(map(value, one.by))}) from {target.different}"
    [(values, held, most)] = bench.rows(
        f"select count(*), count(*) filter (hashed in ({theirs})), max(n) from ({mine} where {whole} group by 1)"
    )
    # If it could be a key here too, the two tables may only be about the same things.
    is_twin = most == 1
    if values < 2 or held < (1 if is_twin or all_refer else NEARLY_UNIQUE) * values:
        return None
    if is_twin and (values, bool(table.name), target.entity) > (target.different_rows, bool(target.name), table.entity):
        return None
    # A table that has most pairs of two others would hold any table's pairs.
    crowded = target.different_rows * 2 > math.prod(target.counts[part].distinct for part in one.by)
    if all_refer and (is_twin or crowded or len(target.columns) == len(one.by)):
        return None
    missing = values - held
    return one._replace(remark=f"{missing:,} of its {values:,} values find no {target.entity}" if missing else "")
