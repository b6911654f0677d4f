"""Makes a state's views."""

from collections.abc import Sequence
from copy import deepcopy

from knotary.errors import listed
from knotary.pipeline.rules import fingerprint
from knotary.storage.store import Store
from knotary.v1.state_pb2 import EntityState, State, View, ViewBatch, ViewWork
from knotary.v1.view_pb2 import ViewDefinition
from knotary_graph.builder.running_job import RunningJob
from knotary_graph.builder.steps import Steps
from knotary_graph.builder.view_definitions import definition_hash, withheld_properties
from knotary_graph.snapshot.layout import graph_fingerprint


class Views:
    def __init__(self, steps: Steps, store: Store) -> None:
        self._steps, self._store = steps, store

    def make(
        self, job: RunningJob, state: State, definitions: Sequence[ViewDefinition], *, new_graph: bool, lenient: bool
    ) -> None:
        """Replaces a state's views, which are those of the state that it started from, by these.

        A view stands as it is unless its definition has changed or, with `new_graph`, a table that it is made from.
        """
        earlier = {view.definition: deepcopy(view) for view in state.views.values()}
        state.ClearField("views")
        batch = ViewBatch(lenient=lenient)
        for definition in definitions:
            view = View(
                definition=definition_hash(definition), inputs=_inputs(definition, state), proofs=definition.proofs
            )
            had = earlier.get(view.definition)
            if had and (had.inputs == view.inputs or not new_graph):
                state.views[definition.name].CopyFrom(had)
            else:
                batch.views.append(ViewWork(definition=definition, earlier=had, view=view))
        for work in self._steps.make_views(job, state, batch) if batch.views else ():
            work.view.digest = self._digest(job, work)
            state.views[work.definition.name].CopyFrom(work.view)
        for definition in definitions:
            _bring_up_to_date(state.views[definition.name], definition, state)

    def _digest(self, job: RunningJob, work: ViewWork) -> bytes:
        if work.earlier.digest and graph_fingerprint(work.earlier.graph) == graph_fingerprint(work.view.graph):
            return work.earlier.digest
        from knotary_graph.snapshot.digest import digest_of  # Arrow is slow to import, and a reader has no use for it.

        return digest_of(self._store, work.view.graph, job.check_cancelled)


def view_notes(state: State) -> list[str]:
    return [
        f"The view {name} hides what appeared after it was defined: {listed(view.withheld)}. Any change to the view"
        " shows those, unless they are then under `hide`."
        for name, view in sorted(state.views.items())
        if view.withheld
    ]


def _bring_up_to_date(view: View, definition: ViewDefinition, state: State) -> None:
    """Gives a view what follows from its build, whether or not its tables were made anew."""
    graph = view.graph
    view.withheld[:] = withheld_properties(definition, state)
    graph.pin, graph.erasure, graph.view = state.pin, state.erasure, view.definition
    graph.time.CopyFrom(state.time)
    # Only record numbers: by these, an origin is known to be in its file's latest version.
    del graph.retracted[:]
    graph.retracted.extend(state.retracted)
    graph.sources.clear()
    for source, files in state.sources.items():
        graph.sources[source].records.extend(files.records)


def _inputs(definition: ViewDefinition, state: State) -> str:
    """A hash of all that a view is made from."""
    names = {one.entity for one in definition.entities}
    names |= {name for name, naming in state.naming.items() if naming.extracted and definition.documents}
    inputs = State(
        model=state.model,
        edges=[edges for edges in state.edges if {edges.from_entity, edges.to_entity} <= names],
        entities={name: _as_viewed(entity) for name, entity in state.entities.items() if name in names},
        superseded={name: values for name, values in state.superseded.items() if name in names},
        sources={name: files for name, files in state.sources.items() if name in definition.documents},
    )
    if definition.documents:
        inputs.extraction.batches.extend(state.extraction.batches)
        inputs.extraction.moved.CopyFrom(state.extraction.moved)
    return fingerprint(inputs.SerializeToString(deterministic=True).hex())


def _as_viewed(entity: EntityState) -> EntityState:
    """An entity's tables, with its nodes as they were before the mentions in all documents were counted."""
    nodes = entity.uncounted if entity.uncounted.rows and entity.nodes.rows else entity.nodes
    return EntityState(
        nodes=nodes, resolution=entity.resolution, files_read=entity.files_read, reissued=entity.reissued
    )
