"""From the evidence to edges and mentions, each end named by its entity and key."""

from collections.abc import Mapping, Sequence

from knotary.model.extraction import ExtractedKind
from knotary.model.model import ABOUT, Model, Route
from knotary.tables.keys import key_properties
from knotary.tables.places import COPY, PLACE, placed
from knotary.tables.sql import commas, literal, sql_type, value
from knotary.tables.workbench import Workbench
from knotary.v1.extraction_pb2 import Extracted
from knotary.v1.state_pb2 import Property, Table
from knotary_extraction.linking.changes import Changes
from knotary_extraction.linking.evidence import FIRST_EVIDENCE, Evidence, persons_in
from knotary_extraction.linking.namesakes import namesakes

# Two rules that find one thing in one place are one hit.
_HITS = (Property(name="hits", type="integer"), 'count(distinct (property, "end"))')
_PROPERTIES = {
    "SENT_TO": (Property(name="field", type="text"), "max(field)"),  # to, then cc, then bcc
    "MENTIONS": _HITS,
    ABOUT: _HITS,
}
# The end whose evidence an edge follows from, so that it is redone with that end. For the others, it is a document at
# the start. The edges of SUPERSEDES are few, and all are redone.
_OWNERS: dict[str, tuple[str, ExtractedKind]] = {
    "SENT": ("to", "Document"),
    "MEMBER_OF": ("from", "Person"),
    "NAMESAKE_OF": ("to", "Person"),
    "INVOLVES": ("from", "Event"),
}


def find_edges(
    bench: Workbench, model: Model, found: Extracted, evidence: Evidence, changes: Changes, identified: str
) -> None:
    def redirected(rows: str, entity: str, key: str) -> str:
        return f"""(
            select link.* replace (
                coalesce(own.entity, link.{entity}) as {entity}, coalesce(own.key, link.{key}) as {key})
            from {rows} link left join {identified} own on own.was = link.{entity} and own.id = link.{key}[1])"""

    extraction = found.extraction
    tables = {**evidence.own, **{name: found.entities[name].rows for name in model.extracted.values()}}
    earlier = {(one.relationship, one.from_entity, one.to_entity): one.links for one in changes.earlier.edges}
    redone = changes.has("Document", "document")
    spans = [one for table in changes.earlier.mentions for one in changes.kept(table, redone)]
    spans.append(f"""select distinct document, entity, key, property, start, "end", rule, {PLACE}
        from {redirected(evidence.matches, "entity", "key")} where entity is not null and {redone}""")
    mentions = bench.save(f"from ({' union all '.join(spans)}) order by all")
    del extraction.mentions[:], extraction.edges[:]
    extraction.mentions.extend([mentions] if mentions.rows else [])
    for relationship, query in _links(bench, model, evidence).items():
        side, kind = _OWNERS.get(relationship, ("from", "Document"))
        is_whole = relationship == "SUPERSEDES"
        owned = (
            f"(from ({query}) where {is_whole} or {changes.has(kind, 'a_key[1]' if side == 'from' else 'b_key[1]')})"
        )
        links = bench.temporary(f"from {redirected(redirected(owned, 'a', 'a_key'), 'b', 'b_key')}")
        if relationship == "NAMESAKE_OF":  # `identify` may have found one node for both ends.
            bench.run(f"delete from {links} where a = b and a_key = b_key")
        filled = set(bench.rows(f"select distinct a, b from {links}"))
        for route in model.routes:
            if route.relationship == relationship and model.definition(route) is None:
                # An end that was identified is always redone.
                is_extracted = (route.start if side == "from" else route.end) == model.extracted[kind]
                before = earlier.get((relationship, route.start, route.end)) if is_extracted and not is_whole else None
                kept = changes.kept(before or Table(), changes.has(kind, f"{side}_0"))
                table = _save(bench, tables, route, links if (route.start, route.end) in filled else None, kept)
                extraction.edges.add(
                    relationship=relationship, from_entity=route.start, to_entity=route.end, links=table
                )
        bench.drop(links)


def _links(bench: Workbench, model: Model, evidence: Evidence) -> dict[str, str]:
    """The query for each relationship's edges. Each goes from the entity `a` and the key `a_key` to `b` and `b_key`."""

    def end(side: str, kind: ExtractedKind, column: str) -> str:
        return f"{literal(model.extracted[kind])} as {side}, [{column}] as {side}_key"

    def link(start: tuple[ExtractedKind, str], finish: tuple[ExtractedKind, str], rows: str, more: str = "") -> str:
        return f"select {end('a', *start)}, {end('b', *finish)}, _record, _line{more} from {rows}"

    def mentioned(condition: str) -> str:
        return f"""select {end("a", "Document", "document")}, entity as b, key as b_key, _record, _line,
            property, "end" from {matches} where {condition}"""

    def naming(documents: str, other: str) -> str:
        """The documents whose column `other` names another one, each at the place that does so."""
        rows = f"""(select id, id as document, {other}, '{other}' as property, 0 as start, {commas(COPY)}
            from {documents} where {other} <> id)"""
        return placed(evidence.parsed, rows, COPY)

    people, matches = evidence.people, evidence.matches
    persons, event = persons_in(model, people, matches), literal(model.extracted["Event"])
    members = f"{persons} where domain is not null and not list_contains({evidence.ignored}, domain)"
    also_named = f"{namesakes(bench, persons)} where namesake in (select id from {evidence.persons})"
    events = f"(from {matches} where entity = {event} qualify revision = max(revision) over (partition by key))"
    return {
        "SENT": link(("Person", "id"), ("Document", "document"), f"{people} where field = 'from'"),
        "SENT_TO": link(("Document", "document"), ("Person", "id"), f"{people} where field <> 'from'", ", field"),
        "REPLY_TO": link(("Document", "id"), ("Document", "parent"), naming(evidence.chosen, "parent")),
        "ATTACHED_TO": link(("Document", "id"), ("Document", "attached_to"), naming(evidence.copies, "attached_to")),
        "SUPERSEDES": link(("Document", "successor"), ("Document", "id"), evidence.overwritten),
        "MEMBER_OF": link(("Person", "id"), ("Organisation", "domain"), members),
        "NAMESAKE_OF": link(("Person", "namesake"), ("Person", "id"), also_named),
        "MENTIONS": mentioned("not about"),
        ABOUT: mentioned("about"),
        # Joined by stretches of text, so that a long document does not pair each event with each mention.
        "INVOLVES": f"""
            select event.entity as a, event.key as a_key, thing.entity as b, thing.key as b_key,
                thing._record, thing._line
            from (select *, unnest(range(start // 1000, "end" // 1000 + 1)) as stretch from {events}) event
            join (select *, start // 1000 as stretch from {matches} where entity <> {event} and not about) thing
            using (document, property, stretch) where event.start <= thing.start and thing."end" <= event."end" """,
    }


def _save(bench: Workbench, tables: Mapping[str, Table], route: Route, links: str | None, kept: Sequence[str]) -> Table:
    """Stores the edges of one route. Staging takes each end's key from the columns `from_0`, `to_0`, `to_1`, ..."""
    measured = [_PROPERTIES[route.relationship]] if route.relationship in _PROPERTIES else []
    properties, queries = [one for one, _ in measured], list(kept)
    if links:
        ends = [
            f"{key}[{n + 1}]::{sql_type(part.type)} as {side}_{n}"
            for side, key, entity in (("from", "a_key", route.start), ("to", "b_key", route.end))
            for n, part in enumerate(key_properties(tables[entity]))
        ]
        columns = commas([*ends, FIRST_EVIDENCE, *(f"{how} as {value(one.name)}" for one, how in measured)])
        rows = f"(from {links} where a = {literal(route.start)} and b = {literal(route.end)})"
        queries.append(f"select {columns} from {rows} group by a_key, b_key")
    if not queries:
        return Table(properties=properties)
    return bench.save(f"from ({' union all '.join(queries)}) order by all", properties)
