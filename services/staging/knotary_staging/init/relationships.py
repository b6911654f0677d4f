"""Turns references into relationships, and tables that only join two others into link entities."""

from collections.abc import Collection, Iterator, Sequence

from knotary.errors import listed
from knotary_staging.init.references import Reference
from knotary_staging.init.table import Table
from knotary_staging.init.words import subject, unused, words
from knotary_staging.init.writing import Relationship, one_or_all

_PREPOSITIONS = ("to", "by", "of", "in", "at", "for", "from", "with", "via", "on")
_MAX_NAME_CHARACTERS = 100


def mark_links(tables: Sequence[Table], references: Sequence[Reference]) -> None:
    sure = [one for one in references if not one.doubt]
    for table in tables:
        ends = [one for one in sure if one.table is table]
        if len(ends) != 2 or any(one.target is table for one in sure):
            continue
        joining = {column for one in ends for column in one.columns}
        whole = all(table.counts[column].filled == table.different_rows for column in joining)
        only_joins = set(table.columns) <= joining | set(table.key) and not set(table.key) & set(table.name)
        table.is_link = whole and (not table.key or set(table.key) == joining or only_joins)
        if table.is_link:
            table.name = []


def relationships(references: Sequence[Reference], nouns: Collection[str], taken: set[str]) -> Iterator[Relationship]:
    """Names and describes a relationship for each reference and each link entity.

    `taken` has the names that entities and extraction use.
    """
    direct = [one for one in references if not (one.table.is_link or one.target.is_link)]
    verbs = [_verb(one, nouns) for one in direct]
    for one, verb in sorted(zip(direct, verbs, strict=True), key=lambda pair: bool(pair[0].doubt)):
        # Of several that would share a name, each gets that of its entity too.
        name = verb if verbs.count(verb) == 1 and verb[0].isalpha() else f"{_upper(words(one.table.entity))}_{verb}"
        options = {
            "from": _end(one.table, one.columns),
            "to": _end(one.target, [] if one.by == one.target.key else one.by),
        }
        place = f"{one.table.entity}.{listed(one.columns)}"
        doubt = one.doubt and f"{place} may refer to {one.target.entity}: {one.doubt}."
        yield Relationship(unused(name, taken), options, doubt, one.remark and f"{place}: {one.remark}")
    for link in dict.fromkeys(one.table for one in references if one.table.is_link):
        start, end = sorted(
            (one for one in references if one.table is link and not one.doubt),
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
    role = role or reference.target.noun
    return _upper(role if role[1:] and role[-1] in _PREPOSITIONS else ["has", *role])


def _upper(parts: Sequence[str]) -> str:
    return "_".join(parts).upper()[:_MAX_NAME_CHARACTERS]


def _end(table: Table, by: Sequence[str]) -> object:
    return {"entity": table.entity, "by": list(by)} if by[1:] else ".".join([table.entity, *by])


def _link_end(reference: Reference) -> dict[str, object]:
    by = {} if reference.by == reference.target.key else {"by": one_or_all(reference.by)}
    return {"entity": reference.target.entity, **by, "via": one_or_all(reference.columns)}
