"""Compounds the evidence into the rows of the extracted entities."""

from knotary.model.extraction import ExtractedKind
from knotary.model.model import EXTRACTED_PROPERTIES, Identity, Model
from knotary.model.names import fold
from knotary.tables.sql import commas, each_as_text, key_as_text, literal, micros, origin, value
from knotary.tables.workbench import Workbench
from knotary.v1.extraction_pb2 import Extracted, FoundRows
from knotary.v1.state_pb2 import Property, Table
from knotary_extraction.linking.evidence import FIRST_EVIDENCE, Evidence
from knotary_extraction.linking.namesakes import BASIS
from knotary_extraction.linking.statements import Statements

_CASELESS = ("email", "domain")


def find_entities(bench: Workbench, model: Model, found: Extracted, evidence: Evidence, time_micros: int) -> str:
    """Works out the rows of every extracted entity.

    Returns those that `identify` found among the model's own nodes: `was`, `id`, and the `entity` and `key`.
    """
    identified = bench.temporary("select '' as was, '' as id, '' as entity, []::varchar[] as key where false")
    statements = Statements(bench, model, evidence)
    documents = document_rows(evidence.copies, evidence.chosen, evidence.overwritten)
    for kind, name in model.extracted.items():
        rows = documents if kind == "Document" else _compounded(bench, model, evidence, kind)
        others = f"(from {rows} where id not in (select id from {identified} where was = {literal(name)}))"
        for identity in model.identities:
            if identity.kind == kind:
                _identify(bench, found, identity, evidence.own[identity.entity], name, others, identified)
        entity = found.entities[name]
        now = _with_provenance(bench, kind, others, statements.origins(name, kind, others), entity.rows, time_micros)
        if now != entity.rows:
            _replace(bench, entity, now)
    found.extraction.statements.CopyFrom(statements.save())
    return identified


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


def _compounded(bench: Workbench, model: Model, evidence: Evidence, kind: ExtractedKind) -> str:
    seen = bench.temporary(f"""select sighting.*, chosen.date as seen
        from ({_sightings(model, evidence, kind)}) sighting join {evidence.chosen} chosen on chosen.id = document""")
    # The latest revision of an invitation; then what people call themselves; then the commonest name; then the least.
    best = f"""
        select id, name, kind, date, {FIRST_EVIDENCE} from {seen} group by id, name, kind, date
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
    return bench.temporary(f"""select * replace (coalesce(name, id) as name), {BASIS} as basis
        from ({best}) join ({totals}) using (id) join ({records}) using (id)""")


def _identify(
    bench: Workbench, found: Extracted, identity: Identity, table: Table, name: str, rows: str, identified: str
) -> None:
    compared = next((one for one in table.properties if fold(one.name) == fold(identity.theirs)), None)
    if not (table.rows and compared):
        return
    equal = f"ours.{identity.ours} = {'lower(theirs)' if identity.ours in _CASELESS else 'theirs'}"
    partners = bench.temporary(f"""select ours.id, min(key) as key, count(distinct key) as nodes from {rows} ours
        join (select {key_as_text(table.key)} as key, {each_as_text(compared)} as theirs from {bench.scan(table)})
        on {equal} group by 1""")
    bench.run(f"""insert into {identified}
        select {literal(name)}, id, {literal(identity.entity)}, key from {partners} where nodes = 1""")
    if shared := bench.count(f"{partners} where nodes > 1"):
        found.extraction.notes.append(
            f"{name}: {shared:,} not identified, because several of {identity.entity} share the {identity.theirs}."
        )


def _with_provenance(
    bench: Workbench, kind: ExtractedKind, rows: str, origins: str, earlier: Table, time_micros: int
) -> Table:
    properties = [Property(name=name, type=of) for name, of in EXTRACTED_PROPERTIES[kind].items()]
    columns = commas(f"new.{p.name} as {value(p.name)}, cited.{origin(p.name)}" for p in properties)
    same = " and ".join(f"new.{p.name} is not distinct from old.{value(p.name)}" for p in properties)
    time = micros(time_micros)
    return bench.save(
        f"""select {columns}, new._record, new._line, new._records,
            coalesce(old._first_seen, {time}) as _first_seen, if({same}, old._last_changed, {time}) as _last_changed
        from {rows} new left join {bench.entity_rows(earlier, properties)} old on new.id = old.{value("id")}
        left join {origins} cited on new.id = cited.id order by new.id""",
        properties,
        key=["id"],
    )


def _replace(bench: Workbench, entity: FoundRows, rows: Table) -> None:
    """Replaces an entity's rows, and notes those that are gone.

    What is no longer found, as when an address is newly ignored, loses its node when next processed.
    """
    before = " union all ".join(f"from {bench.entity_rows(t, rows.properties)}" for t in (entity.rows, entity.lost))
    gone = f"select old.* from ({before}) old anti join {bench.entity_rows(rows)} new using ({value('id')})"
    entity.lost.CopyFrom(bench.save(gone, rows.properties, rows.key))
    entity.rows.CopyFrom(rows)
