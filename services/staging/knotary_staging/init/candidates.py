"""Finds the pairs of columns that may be references, and counts the values that they share.

No column is compared with every table. It is looked up by its name, and by a few of its values.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from knotary.tables.sql import value
from knotary.tables.workbench import Workbench
from knotary_staging.init.affinity import PEOPLE, Affinity, Target, affinity, can_join, targets_in
from knotary_staging.init.table import Table
from knotary_staging.init.words import endings, singular, subject, words

# A name or a value that more tables than this have, as every table has the id 1, points to none of them.
MAX_HOLDERS = 20
_PROBES = 4
_STEM_LETTERS = 3

Column = tuple[Table, str]


class Candidate(NamedTuple):
    target: Target
    affinity: Affinity
    # How many different values the column has, and how many of them the target has too.
    values: int
    held: int


def candidates(bench: Workbench, tables: Sequence[Table], nouns: Collection[str]) -> dict[Column, list[Candidate]]:
    columns = [(table, column) for table in tables for column in table.columns if can_join(table, column)]
    numbers = {column: number for number, column in enumerate(columns)}
    targets = {numbers[one.table, one.column]: one for table in tables for one in targets_in(table, nouns)}
    if not targets:
        return {}
    values = _different_values(bench, columns)
    keys = bench.temporary(f"from {values} where number in ({', '.join(map(str, targets))})")
    pairs = sorted({*_by_names(columns, targets, nouns), *_by_values(bench, values, keys)})
    likely = {pair: found for pair in pairs if (found := affinity(*columns[pair[0]], targets[pair[1]], nouns))}
    if not likely:
        return {}
    wanted = bench.append(None, pa.table(dict(zip(("number", "target"), zip(*likely, strict=True), strict=True))))
    # The pairs come first, or the join by value alone would meet every small id with every table's.
    sought = bench.temporary(f"from {wanted} join {values} using (number)")
    shared: dict[Column, list[Candidate]] = {}
    for number, target, count, held in bench.rows(f"""
        select sought.number, target, count(*), count(keys.text) from {sought} sought
        left join {keys} keys on keys.number = target and keys.text = sought.text group by all order by all"""):
        if held:
            shared.setdefault(columns[number], []).append(
                Candidate(targets[target], likely[number, target], count, held)
            )
    bench.drop(values, keys, wanted, sought)
    return shared


def _different_values(bench: Workbench, columns: Sequence[Column]) -> str:
    """A table of each column's `number` and each `text` in it."""
    values = bench.temporary("select 0 as number, '' as text where false")
    selects: dict[Table, list[str]] = {}
    for number, (table, column) in enumerate(columns):
        cell = value(column)
        text = f"unnest(try_cast(try_cast({cell} as json) as varchar[]))" if table.type_of(column) == "list" else cell
        selects.setdefault(table, []).append(f"select distinct {number}, {text} as text from {table.different}")
    for of_table in selects.values():
        bench.run(f"insert into {values} from ({' union all '.join(of_table)}) where text is not null")
    return values


def _by_names(
    columns: Sequence[Column], targets: dict[int, Target], nouns: Collection[str]
) -> Iterator[tuple[int, int]]:
    index: dict[object, list[int]] = {}
    for number, (table, column, is_main) in targets.items():
        hints = [table.noun[-1][:_STEM_LETTERS], "".join(words(column)[-1:]), table.noun[-1] in PEOPLE and PEOPLE]
        for name in {table, "".join(table.noun), "".join(words(column)), *(filter(None, hints) if is_main else ())}:
            index.setdefault(name, []).append(number)
    for number, (table, column) in enumerate(columns):
        about = singular(subject(column, nouns))
        stems = (word[:_STEM_LETTERS] for word in about)
        for name in {table, PEOPLE, *endings(about), *endings(words(column)), *about, *stems}:
            found = index.get(name, [])
            yield from ((number, target) for target in found if len(found) <= MAX_HOLDERS or name is table)


def _by_values(bench: Workbench, values: str, keys: str) -> list[Any]:
    probes = f"select number, unnest(arg_min(text, hash(text), {_PROBES})) as text from {values} group by number"
    holders = (
        f"from {keys} semi join ({probes}) using (text) qualify count(*) over (partition by text) <= {MAX_HOLDERS}"
    )
    return bench.rows(
        f"select distinct probe.number, holder.number from ({probes}) probe join ({holders}) holder using (text)"
    )
