"""Compounds the evidence into the rows of the extracted entities."""

from collections.abc import Sequence
from typing import NamedTuple

from knotary.model.extraction import ExtractedKind
from knotary.model.model import EXTRACTED_PROPERTIES, Identity, Model
from knotary.model.names import fold
from knotary.tables.sql import commas, each_as_text, key_as_text, literal, micros, origin, value
from knotary.tables.workbench import Workbench
from knotary.v1.extraction_pb2 import Extracted, FoundRows
from knotary.v1.state_pb2 import Property, Table
from knotary_extraction.linking.changes import Changes
from knotary_extraction.linking.evidence import FIRST_EVIDENCE, Evidence
from knotary_extraction.linking.namesakes import BASIS
from knotary_extraction.linking.statements import find_statements, origins

_CASELESS = ("email", "domain")


class Nodes(NamedTuple):
    # By kind, the values of the nodes that are redone, but for those that are identified.
    rows: dict[ExtractedKind, str]
    # All that `identify` found among the model's own nodes: `was`, `id`, and the `entity` and `key`.
    identified: str
    notes: list[str]


def compound(bench: Workbench, model: Model, found: Extracted, evidence: Evidence, changes: Changes) -> Nodes:
    nodes = Nodes({}, bench.temporary("select '' as was, '' as id, '' as entity, []::varchar[] as key where false"), [])
    documents = document_rows(evidence.parsed, evidence.chosen, evidence.overwritten)
    for kind, name in model.extracted.items():
        if kind == "Document":
            rows = f"(from {documents} where {changes.has(kind)})"
        else:
            rows = _compounded(
                bench, evidence, f"from ({_sightings(model, evidence, kind)}) where {changes.has(kind)}", kind
            )
        unidentified = f"id not in (select id from {nodes.identified} where was = {literal(name)})"
        for identity in (one for one in model.identities if one.kind == kind):
            kept = changes.kept(found.entities[name].rows, changes.has(kind, value("id")))
            every = [f"select id, {identity.ours} as ours from {rows}"]
            every += [f"select {value('id')}, {value(identity.ours)} {one}" for one in kept]
            ours = f"(from ({' union all '.join(every)}) where {unidentified})"
            _identify(bench, nodes, identity, evidence.own[identity.entity], name, ours)
        nodes.rows[kind] = f"(from {rows} where {unidentified})"
    return nodes


def save_entities(
    bench: Workbench, model: Model, found: Extracted, cited: Evidence, changes: Changes, nodes: Nodes, time_micros: int
) -> None:
    """Gives every extracted entity its rows: those that are redone, with their origins, and those that are kept."""
    statements = find_statements(bench, model, cited, changes, nodes.rows, nodes.identified)
    found.extraction.statements.CopyFrom(statements)
    for kind, rows in nodes.rows.items():
        name = model.extracted[kind]
        entity, places = found.entities[name], origins(bench, statements, name, kind, changes.has(kind))
        located = rows if kind == "Document" else _located(rows, _sightings(model, cited, kind))
        properties = [Property(name=one, type=of) for one, of in EXTRACTED_PROPERTIES[kind].items()]
        new = _with_provenance(located, places, bench.entity_rows(entity.rows, properties), properties, time_micros)
        every = " union all ".join([new, *changes.kept(entity.rows, changes.has(kind, value("id")))])
        if (now := bench.save(f"from ({every}) order by {value('id')}", properties, key=["id"])) != entity.rows:
            _replace(bench, entity, now)


def document_rows(copies: str, chosen: str, overwritten: str) -> str:
    """One row for each document, with its properties. It takes the relations of `Evidence` that have those names."""
    return f"""(select id, chosen.name, chosen.title, chosen.date, format, text, chosen.unread,
            id in (select id from {overwritten} where superseded) as superseded, _record, _line, _records
        from {chosen} chosen join {copies} using (id, _record, _line, member, part))"""


def _sightings(model: Model, evidence: Evidence, kind: ExtractedKind) -> str:
    def mentioned(of: ExtractedKind) -> str:
        name = literal(model.extracted[of])
        return f"select key[1] as id, false as own, * from {evidence.matches} where entity = {name}"

    persons = f"{mentioned('Person')} union all by name select *, field = 'from' as own from {evidence.people}"
    if kind == "Person":
        return persons
    if kind == "Organisation":
        return f"""select * exclude (domain), null::varchar as domain from ({mentioned(kind)}) union all by name
            select document, domain as id, domain, _record, _line from ({persons})
            where domain is not null and not list_contains({evidence.ignored}, domain)"""
    return mentioned(kind)


def _compounded(bench: Workbench, evidence: Evidence, sightings: str, kind: ExtractedKind) -> str:
    seen = bench.temporary(f"""
        select sighting.id, sighting.name, kind, sighting.date, standing, revision, own, email, domain, role, phone,
            document, chosen.date as seen
        from ({sightings}) sighting join {evidence.chosen} chosen on chosen.id = document""")
    # The latest revision of an invitation; then what people call themselves; then the commonest name; then the least.
    best = f"""
        select id, name, kind, date from {seen} group by id, name, kind, date
        qualify row_number() over (partition by id order by name is null,
            max((standing >= 0, revision, standing)) filter ({kind == "Event"}) desc,
            count(distinct document) filter (own) desc, count(distinct document) desc, name, kind, date) = 1"""
    lists = commas(
        f"list_sort(list(distinct {one}) filter ({one} is not null)) as {one}s" for one in ("name", "role", "phone")
    )
    totals = f"""select id, min(email) filter (not starts_with(email, '/')) as email, min(domain) as domain, {lists},
        count(distinct document) as documents, min(seen) as first_seen, max(seen) as last_seen
        from {seen} group by id"""
    records = f"""select sighting.id, count(distinct copy._record) as _records
        from (select distinct id, document from {seen}) sighting join {evidence.copies} copy on copy.id = document
        group by 1"""
    rows = bench.temporary(f"""select * replace (coalesce(name, id) as name), name as given_name, {BASIS} as basis
        from ({best}) join ({totals}) using (id) join ({records}) using (id)""")
    bench.drop(seen)
    return rows


def _located(rows: str, sightings: str) -> str:
    """The rows, each with the `_record` and `_line` of the first sighting that calls the node what its row does."""
    return f"""(select node.*, _record, _line from {rows} node
        join (select id, name, kind, date, {FIRST_EVIDENCE} from ({sightings}) group by id, name, kind, date) first
        on node.id = first.id and node.given_name is not distinct from first.name
            and node.kind is not distinct from first.kind and node.date is not distinct from first.date)"""


def _identify(bench: Workbench, nodes: Nodes, identity: Identity, table: Table, name: str, rows: str) -> None:
    compared = next((one for one in table.properties if fold(one.name) == fold(identity.theirs)), None)
    if not (table.rows and compared):
        return
    equal = f"ours = {'lower(theirs)' if identity.ours in _CASELESS else 'theirs'}"
    partners = bench.temporary(f"""select id, min(key) as key, count(distinct key) as nodes from {rows}
        join (select {key_as_text(table.key)} as key, {each_as_text(compared)} as theirs from {bench.scan(table)})
        on {equal} group by 1""")
    bench.run(f"""insert into {nodes.identified}
        select {literal(name)}, id, {literal(identity.entity)}, key from {partners} where nodes = 1""")
    if shared := bench.count(f"{partners} where nodes > 1"):
        nodes.notes.append(
            f"{name}: {shared:,} not identified, because several of {identity.entity} share the {identity.theirs}."
        )


def _with_provenance(rows: str, places: str, earlier: str, properties: Sequence[Property], time_micros: int) -> str:
    columns = commas(f"new.{p.name} as {value(p.name)}, cited.{origin(p.name)}" for p in properties)
    same = " and ".join(f"new.{p.name} is not distinct from old.{value(p.name)}" for p in properties)
    time = micros(time_micros)
    return f"""select {columns}, new._record, new._line, new._records,
            coalesce(old._first_seen, {time}) as _first_seen, if({same}, old._last_changed, {time}) as _last_changed
        from {rows} new left join {earlier} old on new.id = old.{value("id")}
        left join {places} cited on new.id = cited.id"""


def _replace(bench: Workbench, entity: FoundRows, rows: Table) -> None:
    """Replaces an entity's rows, and notes those that are gone.

    What is no longer found, as when an address is newly ignored, loses its node when next processed.
    """
    before = " union all ".join(f"from {bench.entity_rows(t, rows.properties)}" for t in (entity.rows, entity.lost))
    gone = f"select old.* from ({before}) old anti join {bench.entity_rows(rows)} new using ({value('id')})"
    entity.lost.CopyFrom(bench.save(gone, rows.properties, rows.key))
    entity.rows.CopyFrom(rows)
