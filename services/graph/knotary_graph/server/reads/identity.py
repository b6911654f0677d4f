"""Lists decisions, and the nodes that share a name."""

import itertools
from collections.abc import Sequence

from knotary.errors import NotFoundError, quoted, suggest
from knotary.v1 import identity_pb2 as pb
from knotary_graph.server.reading import GraphReading, Reading
from knotary_graph.server.reads.nodes import write_ref
from knotary_graph.server.reads.paging import PAGE_BYTES, page_token, within

_DEFAULT_LISTED, _MAX_LISTED = 100, 1000
_MAX_NAMESAKES = 100


def list_decisions(reading: Reading, request: pb.ListDecisionsRequest) -> pb.ListDecisionsResponse:
    limit, entities = within("The limit", request.limit, _MAX_LISTED) or _DEFAULT_LISTED, reading.state.entities
    taken = {one.record: one for entity in entities.values() for one in entity.resolution.decisions}
    if request.snapshot or request.as_of:
        standing = ((reading.envelope(n), taken[n].decision) for n in sorted(taken) if n > request.after)
    else:
        standing = ((one.envelope, one.decision) for one in reading.decisions(request.after + 1))
    response, size = pb.ListDecisionsResponse(), 0
    for envelope, decision in standing:
        if request.entity not in ("", decision.entity):
            continue
        if len(response.decisions) == limit or size > PAGE_BYTES:
            response.next_after = response.decisions[-1].record
            break
        listed = response.decisions.add(
            record=envelope.index, time=envelope.time, author=envelope.actor, decision=decision
        )
        if applied := taken.get(envelope.index):
            listed.status = pb.DECISION_STATUS_IDLE if applied.idle else pb.DECISION_STATUS_APPLIED
            listed.source_changed = applied.source_changed
        else:
            listed.status = pb.DECISION_STATUS_PENDING if decision.entity in entities else pb.DECISION_STATUS_IDLE
        size += listed.ByteSize()
    if request.entity and not response.decisions and request.entity not in entities:
        raise NotFoundError(f"There is no entity {quoted(request.entity)}.{suggest(request.entity, sorted(entities))}")
    return response


def list_namesakes(
    reading: GraphReading, request: pb.ListNamesakesRequest, cursor: Sequence[int]
) -> pb.ListNamesakesResponse:
    limit, offset = within("The limit", request.limit, _MAX_LISTED) or _DEFAULT_LISTED, cursor[0] if cursor else 0
    position = reading.graph.entity(request.entity).position
    response, size = pb.ListNamesakesResponse(), 0
    for number, (name, total) in zip(itertools.count(offset), reading.names.shared(position, limit + 1, offset)):
        if len(response.namesakes) == limit or size > PAGE_BYTES:
            response.next_page_token = page_token(request, reading.number, [number])
            break
        namesakes = response.namesakes.add(name=name, total=total)
        for node in sorted(reading.names.named(name, [position], _MAX_NAMESAKES)):
            write_ref(reading.graph, node, namesakes.nodes.add())
        size += namesakes.ByteSize()
    return response
