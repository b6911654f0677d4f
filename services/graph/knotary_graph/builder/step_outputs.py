"""Puts a build's state together from what each step gives. No step writes the state itself."""

from typing import Any

from knotary.screening.screened import in_words
from knotary.v1.extraction_pb2 import Extracted
from knotary.v1.record_pb2 import Envelope, Pin
from knotary.v1.staging_pb2 import Imported, Related
from knotary.v1.state_pb2 import State


def begun(record: Envelope, start: State) -> State:
    """A new build's state: a copy of the one that it starts from, with its own pin and time, and nothing said yet."""
    state = State()
    state.CopyFrom(start)
    _replace(state, pin=record.index, time=record.time, imports=[], notes=[])
    return state


def add_imported(state: State, pin: Pin, imported: Imported) -> None:
    _replace(state, model=pin.model, retracted=pin.retracted, entities=imported.entities)
    for files in pin.sources:
        state.sources[files.source].CopyFrom(files)
    if not state.graph_entities:  # With no graph yet, the summary still gives each relationship its zero.
        _replace(state, edges=imported.empty_edges)
    state.imports.extend(imported.imports)
    kept_out = ((source, in_words(screening)) for source, screening in sorted(pin.screened.items()))
    state.notes.extend(f"Screened out of {source}, and not in the ledger: {what}." for source, what in kept_out if what)
    state.notes.extend(imported.notes)


def add_extracted(state: State, extracted: Extracted) -> None:
    """Stages the extracted rows, so that the relate step treats them as it does any others."""
    _replace(state, extraction=extracted.extraction if extracted.HasField("extraction") else None)
    for name, found in extracted.entities.items():
        entity = state.entities[name]
        entity.staged.CopyFrom(found.rows)
        entity.removed.CopyFrom(found.lost)
        entity.rejects.CopyFrom(found.rejects)
    state.imports.extend(extracted.imports)
    state.notes.extend(extracted.notes)


def add_related(state: State, related: Related) -> None:
    _replace(
        state,
        entities=related.entities,
        edges=related.edges,
        graph_entities=related.graph_entities,
        naming=related.naming,
        superseded=related.superseded,
    )
    state.notes.extend(related.notes)


def _replace(state: State, **fields: Any) -> None:
    for name in fields:
        state.ClearField(name)  # type: ignore[arg-type]
    state.MergeFrom(State(**fields))
