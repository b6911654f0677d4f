"""Traces a node that has left the graph, in the last snapshot that had it."""

from contextlib import suppress

from knotary.errors import BadRequestError, DamagedError, NotFoundError
from knotary.tables.workbench import Workbench
from knotary.v1.trace_pb2 import TraceRequest, TraceResponse
from knotary_graph.server.reading import Reading
from knotary_graph.server.reads.trace import Tracer


def trace_even_if_gone(reading: Reading, request: TraceRequest) -> TraceResponse:
    with reading.bench() as bench:
        try:
            return Tracer(reading, bench).trace(request)
        except NotFoundError:
            if _has_node(reading, bench, request) or not (gone_in := _first_without(reading, bench, request)):
                raise
        with reading.of_snapshot(reading.committed(gone_in - 1).commit.snapshot) as last:
            response = Tracer(last, bench).trace(request)
    response.gone_in = gone_in
    response.gone_at.CopyFrom(reading.committed(gone_in).envelope.time)
    return response


def _first_without(reading: Reading, bench: Workbench, request: TraceRequest) -> int:
    """The snapshot in which the node last left the graph; 0 if it is not known to have been there.

    A state notes each node that an import removed. It cannot know of those that a rollback undid, or that left with
    their entity, so the kept snapshots are searched first.
    """
    later = reading
    for earlier in reading.kept_before():
        if _nodes_hash(earlier, request) != _nodes_hash(later, request) and _has_node(earlier, bench, request):
            return later.number
        later = earlier
    pin = Tracer(reading, bench).removed_by(request)
    return pin and reading.build_of_pin(pin)


def _nodes_hash(reading: Reading, request: TraceRequest) -> str:
    entity = reading.state.entities.get(request.entity)
    return entity.nodes.sha256 if entity else ""


def _has_node(reading: Reading, bench: Workbench, request: TraceRequest) -> bool:
    # An earlier snapshot may lack the entity, have another key for it, or just have been deleted.
    with suppress(NotFoundError, BadRequestError, DamagedError):
        return Tracer(reading, bench).has_node(request)
    return False
