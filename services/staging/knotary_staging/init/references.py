"""Finds the columns that refer to other rows: those that a database declares, or that names and values show."""

from collections.abc import Collection, Iterator, Sequence

from knotary.formats.json_children import PARENT
from knotary.tables.sql import value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary_staging.init.affinity import Affinity, is_role
from knotary_staging.init.candidates import Candidate, candidates
from knotary_staging.init.composites import composite_references
from knotary_staging.init.keys import NEARLY_UNIQUE, repeats, take_key
from knotary_staging.init.table import Reference, Table

# With fewer values than this, one that finds no partner is no longer an exception.
_ENOUGH_VALUES = 10


def find_references(bench: Workbench, tables: Sequence[Table], nouns: Collection[str]) -> list[Reference]:
    in_databases = {(t.options["url"], t.declared.table.lower()): t for t in tables if t.declared}
    stated = [one for table in tables for one in (*_declared(table, in_databases), *_to_parent(table))]
    taken = {(one.table, column) for one in stated for column in one.columns}
    declaring = {one.table.options["url"] for one in stated if one.table.declared}

    def is_open(table: Table, target: Table) -> bool:
        """A database that declares its foreign keys has said which there are."""
        return (url := table.options.get("url")) not in declaring or target.options.get("url") != url

    inferred = [
        one
        for (table, column), found in candidates(bench, tables, nouns).items()
        if (table, column) not in taken
        for one in _best(table, column, [one for one in found if is_open(table, one.target.table)])
    ]
    single = stated + list(_without_echoes(bench, inferred))
    composite = list(composite_references(bench, tables, single, is_open))
    covered = {(one.table, column, one.target) for one in composite for column in one.columns}
    return [one for one in single if (one.table, one.columns[0], one.target) not in covered] + composite


def settle_keys(bench: Workbench, references: Sequence[Reference]) -> None:
    """What others refer to a table by is its key. A first column that itself refers to another table is not."""
    for one in references:
        if one.table.key_is_guess and one.table.key == list(one.columns) and not one.table.arrays:
            one.table.key, one.table.key_is_guess = [], False
    for one in sorted(references, key=lambda one: list(one.by) == one.target.name):
        if not one.target.key and repeats(bench, one.target, one.by) == 0:
            take_key(one.target, one.by)
        one.target.key_is_guess &= one.target.key != list(one.by)


def drop_borrowed_names(bench: Workbench, references: Sequence[Reference]) -> None:
    """A row that only repeats the name of one that it refers to, as a goal does its scorer's, has none of its own."""
    for one in references:
        name = one.table.name
        if name and name == one.target.name and one.table is not one.target and not one.columns[1:]:
            one.table.name = [] if _agree(bench, one, one._replace(columns=name[::-1], by=name[::-1])) else name


def align_types(references: Sequence[Reference]) -> None:
    """Makes text of the ends of a reference whose types differ, since that is how their values were compared."""
    ends = [((r.table, a), (r.target, b)) for r in references for a, b in zip(r.columns, r.by, strict=True)]
    while unlike := [pair for pair in ends if len({_joins_as(*end) for end in pair}) > 1]:
        for table, column in (end for pair in unlike for end in pair if _joins_as(*end) != "text"):
            table.types[column] = "text"
            if table.own_type(column) == "text":
                del table.types[column]


def _joins_as(table: Table, column: str) -> str:
    return type_named(table.type_of(column)).joins_as


def _declared(table: Table, in_databases: dict[tuple[str, str], Table]) -> Iterator[Reference]:
    for key in table.declared.foreign_keys if table.declared else ():
        if target := in_databases.get((table.options["url"], key.table.lower())):
            columns, by = table.spelt(key.columns), target.spelt(key.targets) or target.key
            if by and len(columns) == len(by):
                yield Reference(table, columns, target, by)


def _to_parent(table: Table) -> Iterator[Reference]:
    """From the objects of an array to the nearest row around them that has a key."""
    outer, prefix = table.parent, PARENT
    while outer and not outer.key:
        outer, prefix = outer.parent, prefix + PARENT
    if outer and (columns := table.spelt([prefix + part for part in outer.key])):
        yield Reference(table, columns, outer, outer.key)


def _best(table: Table, column: str, found: Sequence[Candidate]) -> Iterator[Reference]:
    """The best reference that a column's name and values suggest, if there is one."""

    def rank(one: Candidate) -> tuple[object, ...]:
        fills = one.held == one.target.counts.distinct
        return not _doubt(one), one.affinity, one.held, one.target.is_main, is_role(column, one.target.table), fills

    ranked = sorted(filter(_is_worth_saying, found), key=rank, reverse=True)
    if not ranked:
        return
    best, doubt = ranked[0], _doubt(ranked[0])
    target = best.target.table
    if rival := next((one for one in ranked if rank(one) == rank(best) and one.target.table is not target), None):
        doubt = doubt or f"its values are in {rival.target.table.entity} just as well"
    missing = best.values - best.held
    remark = f"{missing:,} of its {best.values:,} values find no {target.entity}" if missing and not doubt else ""
    yield Reference(table, [column], target, [best.target.column], doubt, remark)


def _is_worth_saying(one: Candidate) -> bool:
    mostly = one.held * 2 > one.values and one.target.counts.numeric < one.target.counts.filled and one.held > 2
    return (
        one.affinity >= Affinity.BY_NAME
        or not _doubt(one)
        or one.held == one.values
        or (one.affinity == Affinity.BY_VALUES and mostly)
    )


def _doubt(one: Candidate) -> str:
    """Why a reference is only suggested, if it is."""
    needed = 0.5 if one.affinity >= Affinity.BY_NAME else NEARLY_UNIQUE if one.values >= _ENOUGH_VALUES else 1
    if one.held < needed * one.values:
        return f"only {one.held:,} of its {one.values:,} values are there"
    if one.affinity == Affinity.POSSIBLE:
        return "all its values are there, but that may be chance, and its name does not settle it"
    return ""


def _without_echoes(bench: Workbench, references: Sequence[Reference]) -> Iterator[Reference]:
    """Drops a reference that finds the same rows as one by their key, as a customer's name does beside its id."""
    between: dict[tuple[Table, Table], list[Reference]] = {}
    for one in sorted(
        references, key=lambda one: (bool(one.doubt), one.by != one.target.key, one.by == one.target.name)
    ):
        kept = between.setdefault((one.table, one.target), [])
        if not any(other.by != one.by and _agree(bench, other, one) for other in kept):
            kept.append(one)
    return (one for one in references if one in between[one.table, one.target])


def _agree(bench: Workbench, first: Reference, second: Reference) -> bool:
    [(share,)] = bench.rows(f"""
        select avg((source.{value(second.columns[0])} = target.{value(second.by[0])})::integer)
        from {first.table.different} source
        join {first.target.different} target on source.{value(first.columns[0])} = target.{value(first.by[0])}""")
    return bool(share and share >= NEARLY_UNIQUE)
