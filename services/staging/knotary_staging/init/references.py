"""Finds the columns that refer to other rows: those that a database declares, or that names and values show."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from knotary.tables.sql import value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary_staging.init.table import Table
from knotary_staging.init.words import is_id, is_label, squashed, subject, words

_SUPERIORS = ("parent", "manager", "reportsto", "boss", "supervisor", "managedby")
_ROLES = frozenset(["rep", "agent", "owner", "manager", "assignee", "author", "creator", "by"])
_PEOPLE = ("employee", "staff", "user", "person")
_GENERIC = ("name", "title", "column1", "index", "date", "description", "label", "value", "type")
# Text like this is not in another table's key by chance.
_DISTINCTIVE_VALUES, _DISTINCTIVE_CHARACTERS = 5, 3


@dataclass(frozen=True)
class Reference:
    table: Table
    columns: Sequence[str]
    target: Table
    by: Sequence[str]
    # Why it is only suggested.
    doubt: str = ""
    remark: str = ""


def find_references(bench: Workbench, tables: Sequence[Table], nouns: Collection[str]) -> list[Reference]:
    references = [one for table in tables for one in _declared(table, tables)]
    declaring = {one.table.options["url"] for one in references}
    taken = {(one.table, column) for one in references for column in one.columns}
    for table in tables:
        url = table.options.get("url")
        # A database that declares its foreign keys has said which there are.
        targets = [one for one in tables if url not in declaring or one.options.get("url") != url]
        for column in table.columns:
            if (table, column) not in taken and table.counts[column].filled:
                references += _inferred(bench, table, column, targets, nouns)
    return references


def align_types(references: Sequence[Reference]) -> None:
    """Makes text of the ends of a reference whose types differ, since that is how their values were compared."""
    ends = [((r.table, a), (r.target, b)) for r in references for a, b in zip(r.columns, r.by, strict=True)]
    while unlike := [pair for pair in ends if len({type_named(t.type_of(column)).joins_as for t, column in pair}) > 1]:
        for table, column in unlike[0]:
            table.types[column] = "text"
            if table.own_type(column) == "text":
                del table.types[column]


def _declared(table: Table, tables: Sequence[Table]) -> Iterator[Reference]:
    siblings = {
        t.declared.table.lower(): t for t in tables if t.declared and t.options["url"] == table.options.get("url")
    }
    for key in table.declared.foreign_keys if table.declared else ():
        if target := siblings.get(key.table.lower()):
            columns, by = table.spelt(key.columns), target.spelt(key.targets) or target.key
            if target.key and len(columns) == len(by):
                yield Reference(table, columns, target, by)


def _inferred(
    bench: Workbench, table: Table, column: str, targets: Sequence[Table], nouns: Collection[str]
) -> list[Reference]:
    """The best reference that a column's name and values suggest, if there is one."""
    if table.type_of(column) not in ("text", "integer") and not (is_id(column) and table.type_of(column) == "float"):
        return []
    counts, ranked = table.counts[column], []
    for target in targets:
        for by in _referable(target, nouns):
            if (table, column) == (target, by) or not (strength := _strength(table, column, target, by, nouns)):
                continue
            theirs = f"select {value(by)} as v from {target.different}"
            held = bench.count(
                f"(select distinct {value(column)} as v from {table.different}) semi join ({theirs}) using (v)"
            )
            if held and (strength > 2 or held == counts.distinct):
                ranked.append(((held * 2 >= counts.distinct, strength, held, _is_role(column, target)), target, by))
    if not ranked:
        return []
    ranked.sort(key=lambda one: one[0], reverse=True)
    (most, strength, held, _), target, by = ranked[0]
    doubt = remark = ""
    if not most:
        doubt = f"only {held:,} of its {counts.distinct:,} values are there"
    elif strength == 1:
        doubt = "all its values are there, but that may be chance, and its name does not settle it"
    elif ranked[1:] and ranked[1][0] == ranked[0][0] and ranked[1][1] is not target:
        doubt = f"its values are in {ranked[1][1].entity} just as well"
    elif held < counts.distinct:
        remark = f"{counts.distinct - held:,} of its {counts.distinct:,} values find no {target.entity}"
    return [Reference(table, [column], target, [by], doubt, remark)]


def _referable(target: Table, nouns: Collection[str]) -> list[str]:
    """The columns of a table that others may refer to.

    Its key, unless that is borrowed from another table; and its name, if that tells its rows apart too.
    """
    others = set(nouns) - {"".join(target.noun)}
    about = subject(target.key[0], nouns) if len(target.key) == 1 else None
    key = target.key if about == target.noun or (about is not None and others.isdisjoint(_endings(about))) else []
    return key + [name for name in target.name if len(target.name) == 1 and name not in key and target.is_unique(name)]


def _endings(parts: Sequence[str]) -> set[str]:
    return {"".join(parts[start:]) for start in range(len(parts))}


def _is_role(column: str, target: Table) -> bool:
    return not _ROLES.isdisjoint(words(column)) and target.noun[-1] in _PEOPLE


def _strength(table: Table, column: str, target: Table, by: str, nouns: Collection[str]) -> int:
    """How strongly a column's name says that it refers to a target.

    4 and 3: its name says so. 2: it does if all its values are there. 1: it might. 0: it does not.
    """
    about, counts, is_key = subject(column, nouns), table.counts[column], [column] == table.key
    numeric, noun = counts.numeric == counts.filled, "".join(target.noun)
    if table is target:
        superior = any(word in squashed(column) for word in _SUPERIORS) or (is_id(column) and about[-1:] == [noun])
        if is_key or not (superior or (not numeric and counts.distinct >= _DISTINCTIVE_VALUES and [by] == table.key)):
            return 0
        return 2 if superior and not {"count", "level", "depth", "is", "has"} & set(words(column)) else 1
    ends = _endings(about)
    if [by] != target.key:
        return 3 if not numeric and (noun in ends or squashed(column) == f"{noun}name") else 0
    if "".join(about) == noun:
        return 4
    if noun in ends:
        return 3 if is_id(column, nouns) or not numeric else 1
    if "".join(about) in nouns:
        return 0
    if subject(by, nouns) and squashed(by) not in _GENERIC and words(column)[-len(words(by)) :] == words(by):
        # Of two tables with one key, the smaller refers to the larger.
        smaller = (counts.distinct, target.entity) < (target.counts[by].distinct, table.entity)
        return 3 if not is_key or (smaller and not numeric) else 0
    if is_key:
        return 0
    distinctive = counts.distinct >= _DISTINCTIVE_VALUES and counts.longest >= _DISTINCTIVE_CHARACTERS + numeric
    if not numeric:
        named = (is_label(column) and counts.distinct > 1) or _is_role(column, target)
        return 2 if distinctive or (named and counts.longest > 1) else 1
    if distinctive and squashed(column) == squashed(by) and table.noun[: len(target.noun)] == target.noun:
        return 2
    alike = any(len(word) > 3 and noun.startswith(word) for word in about)
    return 1 if (alike or is_id(column, nouns)) and counts.distinct * 3 >= target.counts[by].distinct else 0
