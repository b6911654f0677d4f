"""Runs the matcher over parsed documents. A batch is matched again only when the names or the rules change."""

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa

from knotary.model.model import Model
from knotary.model.names import fold
from knotary.pipeline.rules import fingerprint
from knotary.pipeline.steps import Step
from knotary.tables.keys import key_properties
from knotary.tables.sql import commas, each_as_text, key_as_text, literal, value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.v1.state_pb2 import ExtractionState, Table
from knotary_extraction.document import Document, Mention
from knotary_extraction.linking.matcher import Matcher, Target
from knotary_extraction.linking.written_values import WRITTEN, written_values
from knotary_extraction.parsing.document_rows import MENTION

SCHEMA = pa.schema([("document", pa.string()), ("version", pa.string()), *MENTION, ("written", WRITTEN)])


def match_batches(step: Step, model: Model, extraction: ExtractionState, own: Mapping[str, Table]) -> None:
    assert model.file.extraction
    bench, settings = step.bench, model.file.extraction
    tables = [
        _saved(bench, [query for name in settings.dictionaries for query in _names(bench, model, own[name], name)]),
        *(_saved(bench, _keywords(bench, model, own[name], name)) for name in model.keyworded),
    ]
    linked = {rule.links: own[rule.links] for rule in settings.rules if rule.links}
    key_types = {
        name: [one.type for one in key_properties(table)]
        for name, table in linked.items()
        if len(table.key) == len(model.entities[name].key)
    }
    current = fingerprint(
        [table.sha256 for table in tables],
        settings.model_dump(include={"ignore", "rules", "names"}),
        key_types,
        [model.entities[name].key for name in linked],
    )
    if extraction.dictionary != current:
        extraction.dictionary = current
        del extraction.matches[:]
    if waiting := extraction.batches[len(extraction.matches) :]:
        names, *keywords = (_entries(bench, table) for table in tables)
        matcher = Matcher(model, names, keywords, key_types)
        for done, batch in enumerate(waiting):
            step.report("mentions", done, len(waiting))
            extraction.matches.append(_match(bench, matcher, batch))


def _saved(bench: Workbench, queries: Sequence[str]) -> Table:
    return bench.save(f"from ({' union '.join(queries)}) where name <> '' order by all") if queries else Table()


def _entries(bench: Workbench, table: Table) -> Iterator[tuple[str, Target]]:
    for entity, key, name in bench.rows(f"from {bench.scan(table)}") if table.rows else ():
        yield name, (entity, tuple(key))


def _spelled(bench: Workbench, name: str, table: Table, spellings: Sequence[str]) -> list[str]:
    return [
        f"select {literal(name)} as entity, {key_as_text(table.key)} as key,"
        f" {spelling} as name from {bench.scan(table)}"
        for spelling in (spellings if table.rows else ())
    ]


def _names(bench: Workbench, model: Model, table: Table, name: str) -> list[str]:
    entity = model.entities[name]
    known = {fold(one.name): one for one in table.properties}
    parts = [part for part in entity.name if fold(part) in known]
    spellings = [f"concat_ws(' ', {commas(map(value, parts))})"] if parts else []
    spellings += [each_as_text(known[fold(alias)]) for alias in entity.aliases if fold(alias) in known]
    return _spelled(bench, name, table, spellings)


def _keywords(bench: Workbench, model: Model, table: Table, name: str) -> list[str]:
    taxonomy = model.entities[name].taxonomy
    assert taxonomy
    spellings = [
        f"unnest({value(one.name)})"
        if type_named(one.type).item
        else f"unnest(string_split({value(one.name)}::varchar, {literal(taxonomy.separator)}))"
        for one in table.properties
        if fold(one.name) == fold(taxonomy.keywords or "")
    ]
    return _spelled(bench, name, table, spellings)


def _match(bench: Workbench, matcher: Matcher, batch: Table) -> Table:
    rows = []
    documents = f"""select distinct on (id, version) id, version, format, name, coalesce(text, ''), found
        from {bench.scan(batch)} where id is not null order by id, version"""
    for *fields, found in bench.rows(documents):
        bench.check_cancelled()
        document = Document(*fields)
        document.found = [Mention._make(one.values()) for one in found]
        for mention in matcher.mentions(document):
            written = list(written_values(mention, getattr(document, mention.property)))
            rows.append((document.id, document.version, *mention, written))
    table = bench.append(None, pa.Table.from_struct_array(pa.array(rows, pa.struct(SCHEMA))))
    saved = bench.save(f"from {table}")
    bench.drop(table)
    return saved
