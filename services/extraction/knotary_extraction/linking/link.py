"""Finds the entities and edges in the parsed documents. Those whose evidence is as before are kept."""

from collections.abc import Mapping, Sequence

from knotary.model.model import Model
from knotary.pipeline.rules import fingerprint
from knotary.tables.keys import key_properties
from knotary.tables.workbench import Workbench
from knotary.v1.extraction_pb2 import Extracted
from knotary.v1.state_pb2 import ExtractionState, Linked, Table
from knotary_extraction.linking.changes import Changes
from knotary_extraction.linking.edges import find_edges
from knotary_extraction.linking.entities import compound, save_entities
from knotary_extraction.linking.evidence import gather, with_places


def link(
    bench: Workbench, model: Model, found: Extracted, own: Mapping[str, Table], current: Sequence[int], time_micros: int
) -> None:
    """Takes batches whose matches are up to date."""
    extraction, earlier = found.extraction, ExtractionState()
    inputs = _inputs(model, extraction, own, current)
    if inputs == extraction.inputs and all(entity.rows.key for entity in found.entities.values()):
        return
    if extraction.linked.basis == _basis(model, found, own, extraction.linked.batches):
        earlier.CopyFrom(extraction)
    del extraction.notes[:]
    evidence = gather(bench, model, extraction, own, current)
    changes = Changes(bench, model, evidence, earlier)
    nodes = compound(bench, model, found, evidence, changes)
    if changes.add_reidentified(nodes.identified):
        nodes = compound(bench, model, found, evidence, changes)
    cited = with_places(bench, changes.narrowed())
    save_entities(bench, model, found, cited, changes, nodes, time_micros)
    find_edges(bench, model, found, cited, changes, nodes.identified)

    extraction.notes.extend(nodes.notes)
    if shared := bench.count(f"(select distinct * from {evidence.matches} where entity is null)"):
        extraction.notes.append(f"Mentions that link nothing, because several nodes share the name: {shared:,}.")
    extraction.inputs, batches = inputs, len(extraction.batches)
    basis, identified = _basis(model, found, own, batches), bench.save(f"from {nodes.identified} order by all")
    extraction.linked.CopyFrom(
        Linked(batches=batches, basis=basis, fingerprints=changes.fingerprints, identified=identified)
    )


def _inputs(model: Model, extraction: ExtractionState, own: Mapping[str, Table], current: Sequence[int]) -> str:
    """A hash of all that the entities and edges follow from. Dictionaries count only through their matches."""
    assert model.file.extraction
    read = {*(rule.links for rule in model.file.extraction.rules), *(one.entity for one in model.identities)}
    return fingerprint(
        _shape(model, own),
        [table.sha256 for table in (*extraction.batches, *extraction.matches)],
        [(name, rows.sha256) for name, rows in sorted(own.items()) if name in read],
        current,
    )


def _basis(model: Model, found: Extracted, own: Mapping[str, Table], batches: int) -> str:
    """A hash of what must be as the last build left it, for any of its entities and edges to be kept."""
    return fingerprint(
        _shape(model, own),
        [table.sha256 for table in found.extraction.batches[:batches]],
        sorted((name, entity.rows.sha256) for name, entity in found.entities.items()),
    )


def _shape(model: Model, own: Mapping[str, Table]) -> str:
    assert model.file.extraction
    return fingerprint(
        model.file.extraction.model_dump(),
        [one[:-1] for one in model.identities],
        [route for route in model.routes if model.definition(route) is None],
        [(name, [(one.name, one.type) for one in key_properties(rows)]) for name, rows in sorted(own.items())],
    )
