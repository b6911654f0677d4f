"""Matches the dictionaries against parsed documents. A batch is matched again only when the names change."""

import pyarrow as pa

from knotary.model.model import Model
from knotary.model.names import fold
from knotary.rules import fingerprint
from knotary.sql import commas, literal, value
from knotary.steps import Step
from knotary.v1.state_pb2 import State, Table
from knotary.workbench import Workbench
from knotary_extraction.dictionary import Dictionary, without_quoted_replies

# `entity` and `key` are null where several nodes share the name. Offsets are in the document's `property`.
SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("version", "property", "rule", "entity")),
        ("key", pa.list_(pa.string())),
        *((name, pa.int64()) for name in ("start", "end")),
    ]
)

_Target = tuple[str, tuple[str, ...]]


def key_as_text(table: Table) -> str:
    return f"[{commas(f'{value(part)}::varchar' for part in table.key)}]"


def match_batches(step: Step, model: Model, state: State) -> None:
    assert model.file.extraction
    bench, extraction, ignored = step.bench, state.extraction, model.file.extraction.ignore
    queries = [query for name in model.file.extraction.dictionaries for query in _names(bench, model, state, name)]
    names = bench.save(f"from ({' union '.join(queries)}) where name <> '' order by all") if queries else Table()
    if extraction.dictionary != (current := fingerprint(names.sha256, ignored)):
        extraction.dictionary = current
        del extraction.matches[:]
    waiting = extraction.batches[len(extraction.matches) :]
    if not (waiting and names.rows):
        extraction.matches.extend(Table() for _ in waiting)
        return
    entries = ((name, (entity, tuple(key))) for entity, key, name in bench.rows(f"from {bench.scan(names)}"))
    dictionary = Dictionary(entries, ignored)
    for done, batch in enumerate(waiting):
        step.report("mentions", done, len(waiting))
        extraction.matches.append(_match(bench, dictionary, batch))


def _names(bench: Workbench, model: Model, state: State, name: str) -> list[str]:
    entity, staged = model.entities[name], state.entities[name].staged
    if not staged.rows:
        return []
    types = {fold(one.name): one.type for one in staged.properties}
    parts = [part for part in entity.name if fold(part) in types]
    spellings = [f"concat_ws(' ', {commas(map(value, parts))})"] if parts else []
    for alias in entity.aliases:
        if fold(alias) in types:
            spellings.append(f"unnest({value(alias)})" if types[fold(alias)] == "list" else f"{value(alias)}::varchar")
    return [
        f"select {literal(name)} as entity, {key_as_text(staged)} as key, {spelling} as name from {bench.scan(staged)}"
        for spelling in spellings
    ]


def _match(bench: Workbench, dictionary: Dictionary[_Target], batch: Table) -> Table:
    rows = []
    documents = f"select distinct version, subject, text from {bench.scan(batch)} where id is not null order by version"
    for version, subject, text in bench.rows(documents):
        bench.check_cancelled()
        for name, searched in (("name", subject or ""), ("text", without_quoted_replies(text or ""))):
            for start, end, targets in dictionary.find(searched):
                entity, key = next(iter(targets)) if len(targets) == 1 else (None, None)
                rows.append(
                    dict(zip(SCHEMA.names, (version, name, "dictionary", entity, key, start, end), strict=True))
                )
    return bench.save(f"from {bench.append(None, pa.Table.from_pylist(rows, SCHEMA))}")
