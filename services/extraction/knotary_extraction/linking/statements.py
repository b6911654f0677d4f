"""Finds, for each value of an extracted node, the first place where a document states it."""

from collections.abc import Mapping, Sequence

from knotary.model.extraction import ExtractedKind
from knotary.model.model import EXTRACTED_PROPERTIES, Model
from knotary.tables.places import COPY, PLACE, placed
from knotary.tables.sql import commas, literal, origin
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary.v1.state_pb2 import Table
from knotary_extraction.linking.changes import Changes
from knotary_extraction.linking.evidence import FIRST_EVIDENCE, Evidence

# What a sighting must say to state a property, where that is not a field of the same name.
_FIELDS = {"names": "name", "roles": "role", "phones": "phone", "first_seen": "seen", "last_seen": "seen"}
_COPY = "document, _record, copy_line as _line, member, part"
_SAME = "entity, id, field, value"
_CITED = f"entity, id, property, item, {PLACE}, latest"


def find_statements(
    bench: Workbench,
    model: Model,
    evidence: Evidence,
    changes: Changes,
    rows: Mapping[ExtractedKind, str],
    identified: str,
) -> Table:
    """Cites the values in the `rows` of each kind, and the documents that are redone. Other statements are kept."""
    said = bench.temporary(_said(model, evidence))
    bench.run(f"insert into {said} by name {_dates_seen(said, evidence)}")
    bench.run(f"insert into {said} by name {_from_other_copies(model, evidence)}")
    first = bench.temporary(_first_and_latest(bench, said, evidence))
    bench.drop(said)
    counted = f"""select {_CITED} from (select *, field as property, value as item from {first})
        anti join (select was as entity, id from {identified}) using (entity, id)
        where field = 'documents' and {changes.has("Document", "item")}"""
    values = [_of_values(bench, first, model.extracted[kind], kind, nodes) for kind, nodes in rows.items()]
    redone = f"""case when entity = {literal(model.extracted["Document"])} then {changes.has("Document")}
        when property = 'documents' then {changes.has("Document", "item")} else {changes.has("Person")} end"""
    every = " union all ".join([*changes.kept(changes.earlier.statements, redone), counted, *values])
    statements = bench.save(f"from ({every}) order by entity, id, property, item")
    bench.drop(first)
    return statements


def origins(bench: Workbench, statements: Table, entity: str, kind: ExtractedKind, condition: str) -> str:
    """Each `id` of an entity that passes a condition, with the origin column of each property."""
    none = "(select '' as entity, '' as id, '' as property, 0 as _record, 0 as _line where false)"
    firsts = f"""(select id, property, {FIRST_EVIDENCE} from {bench.scan(statements) if statements.rows else none}
        where entity = {literal(entity)} and {condition} group by id, property)"""
    columns = commas(
        f"any_value((_record, _line)::{ORIGIN_TYPE}) filter (property = {literal(name)}) as {origin(name)}"
        for name in EXTRACTED_PROPERTIES[kind]
    )
    return f"(select id, {columns} from {firsts} group by id)"


def _of_values(bench: Workbench, statements: str, entity: str, kind: ExtractedKind, rows: str) -> str:
    first = f"(from {statements} where entity = {literal(entity)} and field <> 'documents')"
    stated = {"name": "text", "date": "timestamp"} if kind == "Document" else EXTRACTED_PROPERTIES[kind]
    values = " union all ".join(_values(name, of, rows) for name, of in stated.items() if name != "documents")
    wanted = bench.temporary(f"from ({values}) where value is not null")
    # A value that nothing states in so many words, such as `basis`, follows from what gave the node its id.
    return f"""select {_CITED} from {wanted} join {first} using (id, field, value)
        union all select {_CITED} from (from {wanted} anti join {first} using (id, field, value))
            join (select * exclude (field, value) from {first} where field = 'id') using (id)"""


def _values(name: str, kind: str, rows: str) -> str:
    """A row for each value or item of a property."""
    each = f"unnest({name})" if kind == "list" else name
    return f"""select id, {literal(name)} as property, {literal(_FIELDS.get(name, name))} as field,
        value::varchar as value, {"value" if kind == "list" else "null"}::varchar as item
        from (select id, {each} as value from {rows})"""


def _said(model: Model, evidence: Evidence) -> str:
    """What each sighting says: a `field` and its `value`, at a `property` and `start` of a copy.

    It is `vague` if the words there do not spell the value, as "Gil" does not spell "Gil Marsh".
    """

    def says(field: str, value: str, property_: str, start: str) -> str:
        return f"{{field: '{field}', value: {value}::varchar, property: {property_}, start: {start}}}"

    def in_text(field: str, value: str, words: str) -> str:
        start = f"list_filter(written, lambda one: one.value = {words}::varchar)[1].start"
        return says(field, value, "property", start)

    def in_header(field: str, value: str, words: str) -> str:
        return says(field, value, f"field || ' ' || {words}", "0")

    def sightings(entity: str, node: str, rows: str, statements: Sequence[str]) -> str:
        return f"""select entity, id, {commas(("document", *COPY))}, said.field, said.value, said.property,
                coalesce(said.start, start) as start, said.start is null as vague
            from (select {entity} as entity, {node} as id, {_COPY}, start, unnest([{commas(statements)}]) as said
                from {rows})
            where said.value is not null"""

    person, organisation = (literal(model.extracted[kind]) for kind in ("Person", "Organisation"))
    found = f"{evidence.matches} where entity in ({commas(map(literal, model.extracted.values()))})"
    own_domain = f"domain is not null and not list_contains({evidence.ignored}, domain)"
    identity = [("id", "''"), ("documents", "document")]
    of_domain = [("domain", "domain"), *identity]
    mentioned = [in_text(field, field, field) for field in ("name", "email", "role", "phone", "date")]
    mentioned += [in_text("id", "''", "coalesce(email, name)")]
    mentioned += [says(field, value, "property", "start") for field, value in (("kind", "kind"), identity[1])]
    in_headers = [in_header(field, field, field) for field in ("name", "email")]
    in_headers += [in_header(field, value, "coalesce(email, name)") for field, value in identity]
    return " union all ".join(
        [
            sightings("entity", "key[1]", found, mentioned),
            sightings(person, "id", evidence.people, in_headers),
            sightings(
                organisation,
                "domain",
                f"{evidence.matches} where entity = {person} and {own_domain}",
                [in_text(field, value, "email") for field, value in of_domain],
            ),
            sightings(
                organisation,
                "domain",
                f"{evidence.people} where {own_domain}",
                [in_header(field, value, "email") for field, value in of_domain],
            ),
        ]
    )


def _dates_seen(said: str, evidence: Evidence) -> str:
    """The dates of each node's first and last documents, in the copies that have those dates."""
    return f"""
        select entity, node as id, 'seen' as field, date::varchar as value, document, {commas(COPY)},
            'date' as property, 0 as start, false as vague
        from (
            select distinct entity, said.id as node, document, version, date
            from {said} said join {evidence.chosen} chosen on chosen.id = document where field = 'documents'
            window same as (partition by entity, said.id) qualify date in (min(date) over same, max(date) over same))
        join (select id as document, version, date, {commas(COPY)} from {evidence.copies})
        using (document, version, date)"""


def _from_other_copies(model: Model, evidence: Evidence) -> str:
    """A document's name and date where the copy that speaks for it has others, as when two mails attach one file."""
    return " union all ".join(
        f"""select {literal(model.extracted["Document"])} as entity, id, '{name}' as field, {name}::varchar as value,
                id as document, {commas(COPY)}, '{name}' as property, 0 as start, false as vague
            from {evidence.copies} semi join (
                select id, version, {name} from {evidence.chosen}
                anti join {evidence.copies} using (id, {commas(COPY)}, {name})) using (id, version, {name})"""
        for name in ("name", "date")
    )


def _first_and_latest(bench: Workbench, said: str, evidence: Evidence) -> str:
    """The place of each value's first statement, and as `latest` that of the first in its file's latest version."""
    order = "order by vague, _record, _line, member, part, property = 'text', start, property"
    records, files = evidence.current, f"(select distinct _record, source, path from {evidence.copies})"
    first = bench.temporary(f"from {said} qualify row_number() over (partition by {_SAME} {order}) = 1")
    again = f"""from (from {said} semi join {records} using (_record) where not vague) join {files} using (_record)
        semi join (from (from {first} anti join {records} using (_record)) join {files} using (_record))
        using ({_SAME}, source, path)
        qualify row_number() over (partition by {_SAME} {order}) = 1"""
    both = bench.temporary(f"""select *, true as is_first from {first}
        union all by name select * exclude (source, path), false as is_first from ({again})""")
    return f"""with found as materialized {placed(evidence.parsed, both, COPY)}
        select {_SAME}, {PLACE}, latest from (from found where is_first)
        left join (select {_SAME}, struct_pack({PLACE}) as latest from found where not is_first) using ({_SAME})"""
