"""Turns references into relationships, and tables that only join two others into link entities."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from knotary.errors import listed
from knotary.formats.json_children import PARENT
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary_staging.init.keys import repeats
from knotary_staging.init.table import Reference, Table
from knotary_staging.init.words import PREPOSITIONS, is_id, is_label, subject, unused, words
from knotary_staging.init.writing import Relationship, one_or_all

_MAX_LINK_PROPERTIES = 3
_MAX_NAME_CHARACTERS = 100


def mark_links(bench: Workbench, references: Sequence[Reference]) -> None:
    referred = {one.target for one in references}
    for table, ends in _by_table(references).items():
        table.is_link = len(ends) == 2 and table not in referred and _only_joins(bench, table, ends)
        if table.is_link:
            table.name = []


def _by_table(references: Sequence[Reference]) -> dict[Table, list[Reference]]:
    found: dict[Table, list[Reference]] = {}
    for one in references:
        found.setdefault(one.table, []).append(one)
    return found


def _only_joins(bench: Workbench, table: Table, ends: Sequence[Reference]) -> bool:
    """Whether a table's rows are no more than edges. Each must find both its ends, or it would be lost."""
    joining = [column for one in ends for column in one.columns]
    whole = all(table.counts[c].filled == table.different_rows and table.type_of(c) != "list" for c in joining)
    if not whole or any(one.doubt or one.remark for one in ends) or set(table.key) & set(table.name):
        return False
    if len(set(joining)) < len(joining):  # One end only repeats a part of the other.
        return False
    others = [column for column in table.columns if column not in (*joining, *table.key)]
    if not others:
        return True
    has_measure = any(type_named(table.type_of(c)).convention == "decimal" and not is_label(c) for c in others)
    is_thing = has_measure or any(map(is_id, others)) or not set(table.key) <= set(joining)
    return not is_thing and len(others) <= _MAX_LINK_PROPERTIES and repeats(bench, table, joining) == 0


def relationships(references: Sequence[Reference], nouns: Collection[str], taken: set[str]) -> Iterator[Relationship]:
    """Names and describes a relationship for each reference and each link entity.

    `taken` has the names that entities and extraction use.
    """
    direct = [one for one in references if not (one.table.is_link or one.target.is_link)]
    verbs = [_verb(one, nouns) for one in direct]
    uses = Counter(verbs)
    for one, verb in sorted(zip(direct, verbs, strict=True), key=lambda pair: bool(pair[0].doubt)):
        # Of several that would share a name, each gets that of its entity too.
        name = verb if uses[verb] == 1 and verb[0].isalpha() else f"{_upper(words(one.table.entity))}_{verb}"
        options = {
            "from": _end(one.table, one.columns),
            "to": _end(one.target, [] if one.by == one.target.key else one.by),
        }
        place = f"{one.table.entity}.{listed(one.columns)}"
        doubt = one.doubt and f"{place} may refer to {one.target.entity}: {one.doubt}."
        yield Relationship(unused(name, taken), options, doubt, one.remark and f"{place}: {one.remark}")
    for link, ends in _by_table([one for one in references if one.table.is_link]).items():
        start, end = sorted(
            ends,
            key=lambda one: (one.target.noun != link.noun[: len(one.target.noun)], link.columns.index(one.columns[0])),
        )
        # The nodes at an edge's ends already hold the values of its `via` columns.
        own = [column for column in link.columns if column not in (*start.columns, *end.columns)]
        options = {"through": link.entity, "from": _link_end(start), "to": _link_end(end), "properties": own}
        name = _upper(words(link.entity))
        remark = "; ".join(f"{link.entity}.{listed(one.columns)}: {one.remark}" for one in (start, end) if one.remark)
        yield Relationship(unused(name, taken), options, remark=remark)


def _verb(reference: Reference, nouns: Collection[str]) -> str:
    role = subject(reference.columns[0], nouns) if len(reference.columns) == 1 else []
    role = [] if reference.table.parent and reference.columns[0].startswith(PARENT) else role
    role = role or reference.target.noun
    return _upper(role if role[1:] and role[-1] in PREPOSITIONS else ["has", *role])


def _upper(parts: Sequence[str]) -> str:
    return "_".join(parts).upper()[:_MAX_NAME_CHARACTERS]


def _end(table: Table, by: Sequence[str]) -> object:
    return {"entity": table.entity, "by": list(by)} if by[1:] else ".".join([table.entity, *by])


def _link_end(reference: Reference) -> dict[str, object]:
    by = {} if reference.by == reference.target.key else {"by": one_or_all(reference.by)}
    return {"entity": reference.target.entity, **by, "via": one_or_all(reference.columns)}
