"""From the copies of messages to entities and edges. No result depends on the order in which they arrived."""

from collections.abc import Sequence

import pyarrow as pa

from knotary.model.extraction import ExtractedKind
from knotary.model.model import EXTRACTED_EDGES, EXTRACTED_PROPERTIES, MENTIONS, Model
from knotary.sql import commas, literal, micros, origin, value
from knotary.v1.state_pb2 import Property, State, Table
from knotary.workbench import ORIGIN_TYPE, Workbench
from knotary_extraction import batches, mentions

_FIRST_EVIDENCE = "min((_record, _line))[1] as _record, min((_record, _line))[2] as _line"


def find_entities_and_edges(bench: Workbench, model: Model, state: State) -> None:
    assert model.file.extraction
    settings, extraction = model.file.extraction, state.extraction
    parsed = _all_of(bench, extraction.batches, batches.SCHEMA)
    copies = f"(from {parsed} where id is not null and list_contains({_list(settings.documents)}, source))"
    # Of copies that differ, the one with the least hash speaks for the document.
    chosen = bench.temporary(f"""
        select id, version, parent, _record, _line, count(distinct _record) over same as _records,
            count(distinct version) over same as versions
        from {copies} window same as (partition by id)
        qualify row_number() over (partition by id order by version, _record, _line) = 1""")
    ignored = _list([" ".join(text.lower().split()) for text in settings.ignore])
    people = bench.temporary(f"""
        select copy.id, copy._record, copy._line, person.* from (select *, unnest(people) as person from {copies}) copy
        join {chosen} chosen using (id)
        where (person.field <> 'from' or copy.version = chosen.version)
            and not list_has_any({ignored}, [person.address, lower(person.name)])""")

    for kind, rows in _entities(copies, chosen, people).items():
        entity = state.entities[model.extracted[kind]]
        staged = _staged(bench, kind, rows, entity.staged, state.time.ToMicroseconds())
        if staged != entity.staged:
            _replace(bench, state, model.extracted[kind], staged)

    del extraction.edges[:]
    for name, (query, properties) in _header_links(chosen, people).items():
        start, end = (model.extracted[kind] for kind in EXTRACTED_EDGES[name])
        links = bench.save(f"{query} order by all", properties)
        extraction.edges.add(relationship=name, from_entity=start, to_entity=end, links=links)
    matches = f"""(select distinct id, _record, _line, match.* from {chosen}
        join {_all_of(bench, extraction.matches, mentions.SCHEMA)} match using (version))"""
    spans = bench.save(f"""select id as document, entity, key, property, start, "end", rule, _record, _line
        from {matches} where entity is not null order by all""")
    del extraction.mentions[:]
    extraction.mentions.extend([spans] if spans.rows else [])
    for name in dict.fromkeys(settings.dictionaries):
        links = _mention_links(bench, matches, name, state.entities[name].staged)
        extraction.edges.add(
            relationship=MENTIONS, from_entity=model.extracted["Document"], to_entity=name, links=links
        )

    if differing := bench.count(f"{chosen} where versions > 1"):
        state.notes.append(f"Documents whose copies differ: {differing:,}.")
    if shared := bench.count(f"{matches} where entity is null"):
        state.notes.append(f"Mentions that link nothing, because several nodes share the name: {shared:,}.")


def _list(texts: Sequence[str]) -> str:
    return f"[{commas(map(literal, texts))}]::varchar[]"


def _all_of(bench: Workbench, tables: Sequence[Table], schema: pa.Schema) -> str:
    filled = [table for table in tables if table.rows]
    return bench.scan(*filled) if filled else bench.append(None, schema.empty_table())


def _entities(copies: str, chosen: str, people: str) -> dict[ExtractedKind, str]:
    # What people call themselves counts before what others call them; then the commonest name, then the least.
    names = f"""
        select address, name, {_FIRST_EVIDENCE} from {people} group by address, name
        qualify row_number() over (partition by address order by
            name is null, count(distinct id) filter (field = 'from') desc, count(distinct id) desc, name) = 1"""
    return {
        "Document": f"""select id, subject as name, date, text, _record, _line, _records
            from {chosen} join {copies} using (id, _record, _line)""",
        "Person": f"""select address as id, coalesce(name, address) as name, address as email, _record, _line, _records
            from ({names}) join (select address, count(distinct _record) as _records from {people} group by 1)
            using (address)""",
        "Organisation": f"""select domain as id, domain as name, domain, {_FIRST_EVIDENCE},
            count(distinct _record) as _records from {people} where domain is not null group by domain""",
    }


def _staged(bench: Workbench, kind: ExtractedKind, rows: str, earlier: Table, time_micros: int) -> Table:
    properties = [Property(name=name, type=of) for name, of in EXTRACTED_PROPERTIES[kind].items()]
    columns = commas(f"new.{p.name} as {value(p.name)}, null::{ORIGIN_TYPE} as {origin(p.name)}" for p in properties)
    same = " and ".join(f"new.{p.name} is not distinct from old.{value(p.name)}" for p in properties)
    time = micros(time_micros)
    return bench.save(
        f"""select {columns},
            if({same}, old._record, new._record) as _record, if({same}, old._line, new._line) as _line,
            new._records, coalesce(old._first_seen, {time}) as _first_seen,
            if({same}, old._last_changed, {time}) as _last_changed
        from ({rows}) new left join {bench.entity_rows(earlier, properties)} old on new.id = old.{value("id")}
        order by new.id""",
        properties,
        key=["id"],
    )


def _replace(bench: Workbench, state: State, name: str, staged: Table) -> None:
    """What is no longer found, as when an address is newly ignored, loses its node when next processed."""
    entity = state.entities[name]
    before = " union all ".join(
        f"from {bench.entity_rows(t, staged.properties)}" for t in (entity.staged, entity.removed)
    )
    gone = f"select old.* from ({before}) old anti join {bench.entity_rows(staged)} new using ({value('id')})"
    entity.removed.CopyFrom(bench.save(gone, staged.properties, staged.key))
    entity.staged.CopyFrom(staged)


def _header_links(chosen: str, people: str) -> dict[str, tuple[str, list[Property]]]:
    def links(start: str, end: str, rows: str, extra: str = "") -> str:
        return f"select {start} as from_0, {end} as to_0, {_FIRST_EVIDENCE}{extra} from {rows} group by 1, 2"

    field = f", max(field) as {value('field')}"  # to, then cc, then bcc
    return {
        "SENT": (links("address", "id", f"{people} where field = 'from'"), []),
        "SENT_TO": (
            links("id", "address", f"{people} where field <> 'from'", field),
            [Property(name="field", type="text")],
        ),
        "REPLY_TO": (links("id", "parent", f"{chosen} where parent <> id"), []),
        "MEMBER_OF": (links("address", "domain", f"{people} where domain is not null"), []),
    }


def _mention_links(bench: Workbench, matches: str, name: str, staged: Table) -> Table:
    hits = [Property(name="hits", type="integer")]
    if not staged.rows:
        return Table(properties=hits)
    key = commas(f"node.{value(part)} as to_{n}" for n, part in enumerate(staged.key))
    return bench.save(
        f"""select id as from_0, {key}, match._record, match._line, count(*) as {value("hits")}
        from {matches} match join {bench.scan(staged)} node on key = {mentions.key_as_text(staged)}
        where entity = {literal(name)} group by all order by all""",
        hits,
    )
