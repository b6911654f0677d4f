"""What the parsed copies and their matches say, as relations. Nothing depends on the order in which they arrived."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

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
_FIRST_PLACE = "min((_record::hugeint << 64) + _line)"
FIRST_EVIDENCE = f"({_FIRST_PLACE} >> 64)::bigint as _record, ({_FIRST_PLACE} & {2**63 - 1})::bigint as _line"


@dataclass(frozen=True)
class Evidence:
    # Every copy of every document, as document_rows.SCHEMA has it.
    copies: str
    # One row for each document: `id`, its `name`, `title`, `date` and `unread`, and which copy speaks for it.
    chosen: str
    # Who is in the headers: `document`, `field`, `id`, `email`, `name`, `domain`, and where that is written.
    # Here and in the matches, that is the columns of `PLACE`, with the `copy_line` that the copy starts on.
    people: str
    # The mentions in the chosen copies, as mentions.SCHEMA has them, and where each starts.
    matches: str
    # `ignore`, in lower case, as a list in SQL.
    ignored: str
    # The rows of the model's own entities that can be linked to.
    own: Mapping[str, Table]
    # The documents that were overwritten: `id`, `successor`, `superseded`, `_record`, `_line`.
    overwritten: str
    # The records of the files that the sources of documents hold now.
    current: Sequence[int]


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
    copies = standing_copies(bench, rows)
    chosen = choose_copies(bench, copies)
    extraction.notes.extend(differing_copies(bench, rows, chosen))
    ignored = text_list(" ".join(text.lower().split()) for text in model.file.extraction.ignore)
    people = bench.temporary(f"""
        select copy.id as document, copy._record, copy._line, copy.member, copy.part, person.*
        from (select id, version, _record, _line, member, part, unnest(people) as person from {copies}) copy
        join {chosen} chosen on copy.id = chosen.id
        where (person.field <> 'from' or copy.version = chosen.version)
            and not list_has_any({ignored}, [person.email, lower(person.name)])""")
    matches = bench.temporary(f"""
        select distinct match.*, _record, _line, member, part from {chosen} chosen
        join {all_of(bench, extraction.matches, mentions.SCHEMA)} match
        on chosen.id = match.document and chosen.version = match.version""")
    for name in {rule.links for rule in model.file.extraction.rules if rule.links}:
        linked = own[name]
        known = f"and key not in (select {key_as_text(linked.key)} from {bench.scan(linked)})" if linked.rows else ""
        bench.run(f"delete from {matches} where entity = {literal(name)} {known}")
    link_defined_names(bench, matches, model.extracted["Organisation"])
    separate_users(bench, people, matches, model.extracted["Person"])
    in_header = f"(select *, field || ' ' || coalesce(email, name) as property, 0::bigint as start from {people})"
    people, matches = (_with_places(bench, copies, found) for found in (in_header, matches))
    return Evidence(copies, chosen, people, matches, ignored, own, successions(bench, rows, copies, current), current)


def _with_places(bench: Workbench, copies: str, rows: str) -> str:
    return bench.temporary(f"from {placed(copies, f'(select *, _line as copy_line from {rows})', COPY)}")
