"""What the parsed copies and their matches say, as relations. Nothing depends on the order in which they arrived."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from knotary.model.model import Model
from knotary.tables.places import COPY, placed
from knotary.tables.sql import commas, key_as_text, literal
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import ExtractionState, Table
from knotary_extraction.linking import mentions
from knotary_extraction.linking.defined_names import link_defined_names
from knotary_extraction.linking.shared_addresses import separate_users
from knotary_extraction.linking.versions import choose_copies, differing_copies, standing_copies, successions
from knotary_extraction.parsing import document_rows

# The least of one number is found ten times faster than the least of a pair.
ORDERED_PLACE = "((_record::hugeint << 64) + _line)"
FIRST_EVIDENCE = (
    f"(min({ORDERED_PLACE}) >> 64)::bigint as _record, (min({ORDERED_PLACE}) & {2**63 - 1})::bigint as _line"
)


@dataclass(frozen=True)
class Evidence:
    # Every copy of every document, as document_rows.SCHEMA has it.
    parsed: str
    # The same, without its text and its lists, which are slow to read.
    copies: str
    # One row for each document: `id`, its `name`, `title`, `date` and `unread`, and which copy speaks for it.
    chosen: str
    # Who is in the headers: `document`, `field`, `id`, `email`, `name`, `domain`, and the columns of `COPY`.
    people: str
    # The mentions in the chosen copies, as mentions.SCHEMA has them, and the columns of `COPY`.
    matches: str
    # Each time that a document shows an extracted node: its `entity` and `id`, and the `document`.
    sightings: str
    # Those of persons, with `id`, `email`, `name`, `domain`, `_record` and `_line`.
    persons: str
    # `ignore`, in lower case, as a list in SQL.
    ignored: str
    # The rows of the model's own entities that can be linked to.
    own: Mapping[str, Table]
    # The documents that were overwritten: `id`, `successor`, `superseded`, `_record`, `_line`.
    overwritten: str
    # The `_record` of each file that the sources of documents hold now.
    current: str


def text_list(texts: Iterable[str]) -> str:
    return f"[{commas(map(literal, texts))}]::varchar[]"


def all_of(bench: Workbench, tables: Sequence[Table], schema: pa.Schema) -> str:
    filled = [table for table in tables if table.rows]
    return bench.scan(*filled) if filled else bench.append(None, schema.empty_table())


def gather(
    bench: Workbench, model: Model, extraction: ExtractionState, own: Mapping[str, Table], current: Sequence[int]
) -> Evidence:
    assert model.file.extraction
    rows = all_of(bench, extraction.batches, document_rows.SCHEMA)
    parsed = standing_copies(bench, rows)
    copies = bench.temporary(f"select * exclude (text, people, found, places) from {parsed}")
    chosen = choose_copies(bench, parsed)
    extraction.notes.extend(differing_copies(bench, rows, chosen))
    ignored = text_list(" ".join(text.lower().split()) for text in model.file.extraction.ignore)
    people = bench.temporary(f"""
        select copy.id as document, copy._record, copy._line, copy.member, copy.part, person.*
        from (select id, version, _record, _line, member, part, unnest(people) as person from {parsed}) copy
        join {chosen} chosen on copy.id = chosen.id
        where (person.field <> 'from' or copy.version = chosen.version)
            and not list_has_any({ignored}, [person.email, lower(person.name)])""")
    matches = bench.temporary(f"""
        select match.*, _record, _line, member, part from {chosen} chosen
        join {all_of(bench, extraction.matches, mentions.SCHEMA)} match
        on chosen.id = match.document and chosen.version = match.version""")
    for name in {rule.links for rule in model.file.extraction.rules if rule.links}:
        linked = own[name]
        known = f"and key not in (select {key_as_text(linked.key)} from {bench.scan(linked)})" if linked.rows else ""
        bench.run(f"delete from {matches} where entity = {literal(name)} {known}")
    link_defined_names(bench, matches, model.extracted["Organisation"])
    separate_users(bench, people, matches, model.extracted["Person"])
    return Evidence(
        parsed=parsed,
        copies=copies,
        chosen=chosen,
        people=people,
        matches=matches,
        sightings=_sightings(model, people, matches, ignored),
        persons=persons_in(model, people, matches),
        ignored=ignored,
        own=own,
        overwritten=successions(bench, rows, copies, current),
        current=bench.append(None, pa.table({"_record": pa.array(current, pa.int64())})),
    )


def persons_in(model: Model, people: str, matches: str) -> str:
    columns = "email, name, domain, document, _record, _line"
    return f"""(select id, {columns} from {people}
        union all select key[1], {columns} from {matches} where entity = {literal(model.extracted["Person"])})"""


def _sightings(model: Model, people: str, matches: str, ignored: str) -> str:
    person, organisation = (literal(model.extracted[kind]) for kind in ("Person", "Organisation"))
    return f"""(select {person} as entity, id, document from {people}
        union all select entity, key[1], document from {matches}
            where entity in ({commas(map(literal, model.extracted.values()))})
        union all select {organisation}, domain, document from {persons_in(model, people, matches)}
            where domain is not null and not list_contains({ignored}, domain))"""


def with_places(bench: Workbench, evidence: Evidence) -> Evidence:
    """Adds where each of the people and matches is written: the columns of `PLACE`, and the `copy_line` of its copy."""
    in_header = "field || ' ' || coalesce(email, name) as property, 0::bigint as start"
    people, matches = (
        bench.temporary(f"from {placed(evidence.parsed, f'(select *, _line as copy_line, {more} from {rows})', COPY)}")
        for rows, more in ((evidence.people, in_header), (evidence.matches, ""))
    )
    return replace(evidence, people=people, matches=matches)
