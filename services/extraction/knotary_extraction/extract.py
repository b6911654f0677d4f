"""The extract step."""

from knotary.ledger.records import from_ranges, to_ranges
from knotary.model.model import Model
from knotary.pinned import Pinned
from knotary.rules import fingerprint
from knotary.steps import Step
from knotary.v1.record_pb2 import ImportMode
from knotary.v1.state_pb2 import ImportSummary, State
from knotary_extraction.batches import Parser
from knotary_extraction.findings import find_entities_and_edges
from knotary_extraction.mentions import match_batches

_MAX_PROBLEMS_SHOWN = 10


def extract(step: Step, state: State, after: int) -> State:
    build = Pinned.read(step.records, state.pin, after=after)
    model = build.model(step.records)
    if not (settings := model.file.extraction):
        return state
    if (card := build.card(model.extracted["Document"])) and card.clear_staging:
        state.ClearField("extraction")
        for name in model.extracted.values():
            state.entities[name].ClearField("staged")

    _parse_new_documents(step, build, model, state)
    dictionaries = [(name, state.entities[name].staged.sha256) for name in settings.dictionaries]
    inputs = fingerprint(
        settings.model_dump(),
        [batch.sha256 for batch in state.extraction.batches],
        [(name, sha256, model.entities[name].name, model.entities[name].aliases) for name, sha256 in dictionaries],
    )
    if inputs != state.extraction.inputs or not all(state.entities[n].staged.key for n in model.extracted.values()):
        match_batches(step, model, state)
        find_entities_and_edges(step.bench, model, state)
        state.extraction.inputs = inputs
    return state


def _parse_new_documents(step: Step, build: Pinned, model: Model, state: State) -> None:
    assert model.file.extraction
    extraction, formats = state.extraction, {name: source.format for name, source in model.file.sources.items()}
    parsed = set(from_ranges(extraction.records))
    asked = [run.source for card in build.pin.cards if card.entity in model.extracted.values() for run in card.imports]
    records = parsed | {index for source in asked for index in build.files(source)}
    retracted = {one.record for one in build.pin.retracted if one.source in model.file.extraction.documents}
    records -= retracted
    chosen_formats = {name: chosen for name, chosen in formats.items() if chosen in ("eml", "mbox")}
    definition = fingerprint(chosen_formats, sorted(retracted))
    if extraction.definition != definition:
        extraction.definition, parsed = definition, set()
        del extraction.batches[:], extraction.matches[:]

    parser, new, summaries = Parser(step, extraction), sorted(records - parsed), {}
    for done, entry in enumerate(step.records.entries(new)):
        source = entry.envelope.source
        step.report(entry.envelope.path, done, len(new))
        if source not in summaries:
            mode = ImportMode.IMPORT_MODE_PRESERVING_MERGE
            summaries[source] = ImportSummary(entity=model.extracted["Document"], id=source, mode=mode)
        parser.parse(entry, formats.get(source), summaries[source])
    parser.flush()
    del extraction.records[:]
    extraction.records.extend(to_ranges(sorted(records)))
    state.imports.extend(summaries.values())
    state.notes.extend(parser.problems[:_MAX_PROBLEMS_SHOWN])
