"""Runs the matcher over parsed documents. One is matched again only when the rules change, or a name that it holds."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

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
from knotary_extraction.rules.dictionary import Dictionary
from knotary_extraction.rules.quoting import own_words

SCHEMA = pa.schema([("document", pa.string()), ("version", pa.string()), *MENTION, ("written", WRITTEN)])
_NAMING = {"key", "name", "aliases", "taxonomy"}


class Matching:
    """Keeps the matches of a state in step with its batches, and with the model's names and rules."""

    def __init__(self, step: Step, model: Model, extraction: ExtractionState, own: Mapping[str, Table]) -> None:
        assert model.file.extraction
        self._step, self._model, self._extraction, self._own = step, model, extraction, own
        self._settings = model.file.extraction
        self._linked = {rule.links: own[rule.links] for rule in self._settings.rules if rule.links}
        self._key_types = {
            name: [one.type for one in key_properties(table)]
            for name, table in self._linked.items()
            if len(table.key) == len(model.entities[name].key)
        }

    def catch_up(self) -> None:
        extraction, model = self._extraction, self._model
        rules = fingerprint(
            self._settings.model_dump(include={"ignore", "rules", "names"}),
            self._key_types,
            [model.entities[name].key for name in self._linked],
            list(model.keyworded),
        )
        if extraction.dictionary != rules:
            extraction.dictionary = rules
            del extraction.matches[:]
        self._follow_names()
        waiting = extraction.batches[len(extraction.matches) :]
        for done, batch in enumerate(waiting):
            if done:
                self._step.report("mentions", done, len(waiting))
            extraction.matches.append(self._matches(self._step.bench.scan(batch)))

    def _follow_names(self) -> None:
        """Takes the names from the model's own nodes, and matches again the documents that hold one that changed."""
        bench, model, extraction, own = self._step.bench, self._model, self._extraction, self._own
        origin = fingerprint(
            [
                [
                    (name, own[name].sha256, list(own[name].key), model.entities[name].model_dump(include=_NAMING))
                    for name in names
                ]
                for names in (self._settings.dictionaries, model.keyworded)
            ]
        )
        if origin == extraction.names_from:
            return
        tables = [
            _saved(
                bench, [one for name in self._settings.dictionaries for one in _names(bench, model, own[name], name)]
            ),
            *(_saved(bench, _keywords(bench, model, own[name], name)) for name in model.keyworded),
        ]
        compared = zip(extraction.names, tables, strict=True) if extraction.matches else ()
        changed = [name for before, now in compared for name in _differing_names(bench, before, now)]
        del extraction.names[:]
        extraction.names.extend(tables)
        extraction.names_from = origin
        dictionary = Dictionary((name, None) for name in changed)
        for done, matches in enumerate(extraction.matches if changed else ()):
            self._step.report("mentions", done, len(extraction.matches))
            batch = bench.scan(extraction.batches[done])
            if holders := _holding(bench, batch, dictionary):
                ids = bench.append(None, pa.table({"id": holders}))
                kept = [f"from {bench.scan(matches)} where document not in (from {ids})"] if matches.rows else []
                matches.CopyFrom(self._matches(f"(from {batch} semi join {ids} using (id))", kept))

    @cached_property
    def _matcher(self) -> Matcher:
        names, *keywords = (_entries(self._step.bench, table) for table in self._extraction.names)
        return Matcher(self._model, names, keywords, self._key_types)

    def _matches(self, copies: str, kept: Sequence[str] = ()) -> Table:
        bench, rows = self._step.bench, []
        for document in _documents(bench, copies, "found"):
            for mention in self._matcher.mentions(document):
                written = list(written_values(mention, getattr(document, mention.property)))
                rows.append((document.id, document.version, *mention, written))
        table = bench.append(None, pa.Table.from_struct_array(pa.array(rows, pa.struct(SCHEMA))))
        saved = bench.save(" union all ".join([*kept, f"from {table}"]))
        bench.drop(table)
        return saved


def _differing_names(bench: Workbench, before: Table, now: Table) -> list[str]:
    """The names that have come or gone, or that name another node."""
    if before.sha256 == now.sha256:
        return []
    both = bench.scan(*(table for table in (before, now) if table.rows))
    return [name for (name,) in bench.rows(f"select name from {both} group by entity, key, name having count(*) = 1")]


def _holding(bench: Workbench, copies: str, names: Dictionary[None]) -> list[str]:
    return [one.id for one in _documents(bench, copies, "[]") if any(map(names.find, own_words(one).values()))]


def _documents(bench: Workbench, copies: str, mentions: str) -> Iterator[Document]:
    query = f"""select distinct on (id, version) id, version, format, name, coalesce(text, ''), {mentions}
        from {copies} where id is not null order by id, version"""
    for *fields, found in bench.rows(query):
        bench.check_cancelled()
        document = Document(*fields)
        document.found = [Mention._make(one.values()) for one in found]
        yield document


def _saved(bench: Workbench, queries: Sequence[str]) -> Table:
    return (
        bench.save(f"select distinct * from ({' union all '.join(queries)}) where name <> '' order by all")
        if queries
        else Table()
    )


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
