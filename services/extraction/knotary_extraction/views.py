"""Extracts for views. Each gets the entities, values and counts that its own documents would give if they were all."""

from collections.abc import Collection, Sequence

from knotary.ledger.records import from_ranges
from knotary.model.load import recorded_model
from knotary.model.model import EXTRACTED_PROPERTIES, Model
from knotary.model.names import fold
from knotary.model.view_properties import entity_views, shown_properties
from knotary.pipeline.rules import fingerprint
from knotary.pipeline.steps import Step
from knotary.tables.joined_rows import text_list, unjoined_rows
from knotary.tables.sql import commas, value
from knotary.tables.view_conditions import Conditions
from knotary.tables.workbench import Workbench
from knotary.v1.extraction_pb2 import Extracted, FoundRows
from knotary.v1.state_pb2 import ExtractionState, State, Table, ViewBatch, ViewWork
from knotary.v1.view_pb2 import EntityView
from knotary_extraction.extract import link_documents
from knotary_extraction.linking.entities import document_rows
from knotary_extraction.linking.evidence import all_of
from knotary_extraction.linking.versions import choose_copies, standing_copies, successions
from knotary_extraction.parsing.document_rows import SCHEMA

# What stands in a parsed copy for each property that can be hidden there.
_EMPTY = {"name": "''", "title": "null::varchar", "text": "null::varchar", "date": "null::timestamp"}


def extract_views(step: Step, batch: ViewBatch) -> ViewBatch:
    model = recorded_model(step.records.content(step.records.entry(batch.state.model)))
    for done, work in enumerate(batch.views):
        step.report(f"view {work.definition.name}", done, len(batch.views))
        if work.definition.documents and model.extracted:
            _extract_view(step, model, batch.state, work, lenient=batch.lenient)
            step.bench.drop_all()
    return ViewBatch(views=batch.views)


def _extract_view(step: Step, model: Model, whole: State, work: ViewWork, *, lenient: bool) -> None:
    bench, name, sources = step.bench, model.extracted["Document"], list(work.definition.documents)
    view, documents = entity_views(model, work.definition)[name], whole.entities[name]
    current = sorted(record for source in sources for record in from_ranges(whole.sources[source].records))
    found = Extracted(
        extraction=work.earlier.extraction,
        entities={one: FoundRows(rows=work.earlier.found.get(one)) for one in model.extracted.values()},
    )
    # A card may have staged documents that the graph does not have, or cleared it of some.
    nodes = unjoined_rows(documents)
    in_graph = None if nodes.sha256 == documents.staged.sha256 else nodes
    taken = [batch.sha256 for batch in whole.extraction.batches]
    if view.where or in_graph is not None:  # Which copies of a batch are shown then depends on all the others.
        taken = [fingerprint(taken, current, nodes.sha256, number) for number in range(len(taken))]
    known = len(work.earlier.batches_taken)
    if taken[:known] != work.earlier.batches_taken:
        known = 0
        del found.extraction.batches[:], found.extraction.matches[:]
    if waiting := whole.extraction.batches[known:]:
        copies = f"list_contains({text_list(sources)}, source) and problem is null"
        if in_graph is not None:
            copies += (
                f" and (id is null or id in (select {value('id')} from {bench.entity_rows(nodes, nodes.properties)}))"
            )
        if view.where:
            conditions = Conditions(bench, model, work.definition.name, lenient)
            passing = _passing(conditions, view, f"(from {all_of(bench, waiting, SCHEMA)} where {copies})", current)
            copies += f" and (id is null or id in (from {passing}))"
        shown = {fold(one.name) for one in shown_properties(model, name, view, documents) or ()}
        _add_batches(bench, found.extraction, waiting, copies, _EMPTY.keys() - shown, bcc=work.definition.bcc)
    if (moved := whole.extraction.moved).rows:
        moved = bench.save(f"from {bench.scan(moved)} where list_contains({text_list(sources)}, source)")
    found.extraction.moved.CopyFrom(moved)
    own = {one: work.linkable.get(one) or Table() for one in model.file.entities}
    link_documents(step, model, found, own, current, whole.time.ToMicroseconds())
    work.view.batches_taken[:] = taken
    work.view.extraction.CopyFrom(found.extraction)
    for entity, rows in found.entities.items():
        work.view.found[entity].CopyFrom(rows.rows)


def _passing(conditions: Conditions, view: EntityView, rows: str, current: Sequence[int]) -> str:
    """A table of the ids of the documents that pass a view's condition, as these parsed copies describe them."""
    bench, properties = conditions.bench, EXTRACTED_PROPERTIES["Document"]
    copies = standing_copies(bench, rows)
    described = document_rows(copies, choose_copies(bench, copies), successions(bench, rows, copies, current))
    documents = f"(select {commas(f'{one} as {value(one)}' for one in properties)} from {described})"
    return bench.temporary(f"select {value('id')} from {documents} where {conditions.sql(view, documents, properties)}")


def _add_batches(
    bench: Workbench,
    extraction: ExtractionState,
    batches: Sequence[Table],
    copies: str,
    hidden: Collection[str],
    *,
    bcc: bool,
) -> None:
    """Adds the copies that pass a condition, less their hidden properties and all that was found in those.

    Without `bcc`, they also lose the recipients of blind copies, and the places where those are written.
    """
    shown = f"not list_contains({text_list(sorted(hidden))}, one.property)"
    kept = {
        "found": shown,
        "places": f"{shown} and ({bcc} or not starts_with(one.property, 'bcc '))",
        "people": f"{bcc} or one.field <> 'bcc'",
    }
    columns = [f"{_EMPTY[name]} as {name}" for name in sorted(hidden)]
    columns += [f"list_filter({name}, lambda one: {condition}) as {name}" for name, condition in kept.items()]
    for batch in batches:
        rows = f"""select * replace ({commas(columns)}) from {bench.scan(batch)} where {copies}
            order by _record, _line, member, part"""
        if (narrowed := bench.save(rows)).rows:
            extraction.batches.append(narrowed)
