"""The extract step: parses the new documents, and finds entities and edges in all of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from knotary.ledger.records import Entry, from_ranges, to_ranges
from knotary.model.model import Model
from knotary.pipeline.pinned import Pinned
from knotary.pipeline.rules import fingerprint
from knotary.pipeline.steps import Step
from knotary.v1.extraction_pb2 import Extracted, ExtractRequest, FoundRows
from knotary.v1.record_pb2 import ImportMode
from knotary.v1.state_pb2 import ExtractionState, ImportSummary, State, Table
from knotary_extraction.linking.evidence import all_of
from knotary_extraction.linking.link import link
from knotary_extraction.linking.mentions import Matching
from knotary_extraction.parsing.document_rows import SCHEMA
from knotary_extraction.workers.new_documents import Parser
from knotary_extraction.workers.remote_parsing import RemoteParsing

_MAX_PROBLEMS_SHOWN = 10


def extract(step: Step, request: ExtractRequest, remote: RemoteParsing | None) -> Extracted:
    state = request.state
    build = Pinned.read(step.records, state.pin, after=request.after)
    model = build.model(step.records)
    if not model.file.extraction:
        return Extracted()
    card = build.card(model.extracted["Document"])
    found = _found_before(model, state, cleared=bool(card and card.clear_staging))
    extraction, own = found.extraction, dict(sorted(request.linkable.items()))

    # Each batch is matched as it is saved, while the workers go on parsing.
    summaries = _parse_new_documents(
        step, build, model, extraction, remote, Matching(step, model, extraction, own).catch_up
    )
    _report(step, state, found, model.extracted["Document"], summaries)
    sources = model.file.extraction.documents
    current = sorted(record for name in sources for record in from_ranges(state.sources[name].records))
    link_documents(step, model, found, own, current, build.time_micros)
    found.notes.extend(extraction.notes)
    return found


def _found_before(model: Model, state: State, *, cleared: bool) -> Extracted:
    """What earlier builds extracted, to go on from. A staging Clear forgets the documents and the rows."""
    found = Extracted(extraction=None if cleared else state.extraction)
    for name in model.extracted.values():
        entity = state.entities[name]
        rows = Table() if cleared else entity.staged
        found.entities[name].CopyFrom(FoundRows(rows=rows, lost=entity.removed, rejects=entity.rejects))
    return found


def link_documents(
    step: Step, model: Model, found: Extracted, own: Mapping[str, Table], current: Sequence[int], time_micros: int
) -> None:
    """Finds the entities and edges in documents that are parsed already."""
    Matching(step, model, found.extraction, own).catch_up()
    link(step.bench, model, found, own, current, time_micros)


def _parse_new_documents(
    step: Step,
    build: Pinned,
    model: Model,
    extraction: ExtractionState,
    remote: RemoteParsing | None,
    on_batch: Callable[[], None],
) -> dict[str, ImportSummary]:
    """Adds the new documents to the batches, and says what was read from each source that the cards name."""
    assert model.file.extraction
    sources = {name: model.file.sources[name] for name in model.file.extraction.documents}
    parsed = set(from_ranges(extraction.records))
    asked = [run.source for card in build.pin.cards if card.entity in model.extracted.values() for run in card.imports]
    retracted = {one.record for one in build.pin.retracted}
    records = (parsed | {index for source in asked for index in build.files(source)}) - retracted
    reading = {name: fingerprint(source.format, source.encoding) for name, source in sources.items()}
    # A new source leaves what has been parsed alone. One that is gone or is read differently does not.
    if parsed & retracted or any(reading.get(name) != was for name, was in extraction.reading.items()):
        parsed = set()
        del extraction.batches[:], extraction.matches[:]
        extraction.ClearField("moved")
    extraction.reading.clear()
    extraction.reading.update(reading)

    def entries(new: Sequence[int]) -> Iterator[Entry]:
        for done, entry in enumerate(step.records.entries(new)):
            step.report(entry.envelope.path, done, len(new))
            if entry.envelope.source in sources:
                yield entry
            else:
                records.remove(entry.envelope.index)

    parser = Parser(step, extraction, sources, on_batch)
    if new := sorted(records - parsed):
        parser.parse(entries(new), remote)
    del extraction.records[:]
    extraction.records.extend(to_ranges(sorted(records)))
    return {name: parser.summary(name) for name in sources if name in asked}


def _report(step: Step, state: State, found: Extracted, document: str, summaries: dict[str, ImportSummary]) -> None:
    """Lists the documents that were set aside, and sums up each source.

    A file stays among the rejects until it is corrected or gone. A message stays, as its neighbours do.
    """
    bench, rejects = step.bench, found.entities[document].rejects
    rejects.Clear()
    problems = bench.temporary(f"""select _record, _line, member, part, source, path, problem, copy
        from {all_of(bench, found.extraction.batches, SCHEMA)} where problem is not null""")
    if failed := bench.rows(f"select distinct source, _record from {problems} where copy is null"):
        current = {name: set(from_ranges(state.sources[name].records)) for name in {name for name, _ in failed}}
        if gone := [record for name, record in failed if record not in current[name]]:
            bench.run(f"delete from {problems} where copy is null and _record in (select unnest({gone}))")
    listed = f"""select _record, _line, source, path, problem as reason, null::varchar as text
        from {problems} order by _record, _line, member, part"""
    rejects.CopyFrom(bench.save(listed))
    for _, line, _, path, reason, _ in bench.rows(f"{listed} limit {_MAX_PROBLEMS_SHOWN}"):
        found.notes.append(f"Set aside from {path}, line {line}: {reason}.")
    counts = dict(bench.rows(f"select source, count(*) from {problems} group by source"))
    for name, summary in summaries.items():
        summary.entity, summary.id, summary.mode = document, name, ImportMode.IMPORT_MODE_PRESERVING_MERGE
        summary.rejected = counts.get(name, 0)
        summary.read = summary.added + summary.unchanged + summary.skipped + summary.rejected
        found.imports.append(summary)
