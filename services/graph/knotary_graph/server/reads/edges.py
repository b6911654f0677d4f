"""The calls that give edges: Expand, ListEdges and FindPaths."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice

from knotary.errors import BadRequestError, NotFoundError, quoted, suggest
from knotary.v1 import walk_pb2 as pb
from knotary.values.messages import write_value
from knotary_graph.server.reading import GraphReading
from knotary_graph.server.reads.nodes import MAX_NODES, require, write_node, write_ref
from knotary_graph.server.reads.paging import PAGE_BYTES, page_token, within
from knotary_graph.server.reads.walks import Edge, Walk, edges_among, shortest_paths
from knotary_graph.snapshot.index import ROW_BITS
from knotary_graph.snapshot.index.graph import Graph, Side

MAX_EDGES, MAX_DEPTH, MAX_LENGTH, MAX_PATHS = 10_000, 6, 30, 100
_DEFAULT_EDGES, _DEFAULT_LENGTH = 100, 6
_WAYS = {pb.DIRECTION_UNSPECIFIED: (True, False), pb.DIRECTION_OUTGOING: (True,), pb.DIRECTION_INCOMING: (False,)}
_MEASURE_EVERY = 64


class _Ends:
    """The nodes of a reply, each written once."""

    def __init__(self, graph: Graph, response: pb.ExpandResponse | pb.ListEdgesResponse | pb.FindPathsResponse) -> None:
        self._graph, self._written = graph, response.nodes
        self._positions: dict[int, int] = {}

    def position(self, node: int) -> int:
        if node not in self._positions:
            self._positions[node] = len(self._positions)
            write_ref(self._graph, node, self._written.add())
        return self._positions[node]

    def write(self, edge: Edge, into: pb.Edge) -> None:
        edges, row = edge
        into.relationship, into.label, into.record = edges.relationship, edges.label, edges.record[row]
        into.from_node, into.to_node = map(self.position, edges.ends(row))
        for name, column in edges.properties.items():
            write_value(into.properties[name], column(row))


def expand(reading: GraphReading, request: pb.ExpandRequest, start: Sequence[int]) -> pb.ExpandResponse:
    limit = within("The limit", request.limit, MAX_EDGES) or _DEFAULT_EDGES
    depth = within("The depth", request.depth, MAX_DEPTH) or 1
    graph, node = reading.graph, require(reading, request.entity, request.key)
    response = pb.ExpandResponse()
    write_node(graph, node, response.node)
    ends, sides = _Ends(graph, response), _followed(graph, request.direction, request.labels, request.entities)
    ends.position(node)
    measure_at = _MEASURE_EVERY
    for count, (cursor, edge) in enumerate(Walk(node, sides, reading.check).edges(depth, start)):
        if count == limit or (count == measure_at and response.ByteSize() > PAGE_BYTES):
            response.next_page_token = page_token(request, reading.number, cursor)
            break
        if count == measure_at:
            reading.check()
            measure_at += measure_at // 2
        ends.write(edge, response.edges.add())
    if not start and (response.next_page_token or len(response.edges) == limit):
        for side in sides(node >> ROW_BITS):
            if edges := len(side.run(node)):
                relationship, entity = side.edges.relationship, side.other.entity
                response.counts.add(relationship=relationship, outgoing=side.outgoing, entity=entity, edges=edges)
    return response


def list_edges(reading: GraphReading, request: pb.ListEdgesRequest) -> pb.ListEdgesResponse:
    within("The number of nodes", len(request.nodes), MAX_NODES)
    nodes = dict.fromkeys(require(reading, one.entity, one.key) for one in request.nodes)
    edges = list(islice(edges_among(reading.graph, nodes, reading.check), MAX_EDGES + 1))
    response = pb.ListEdgesResponse(truncated=len(edges) > MAX_EDGES)
    ends = _Ends(reading.graph, response)
    for edge in edges[:MAX_EDGES]:
        ends.write(edge, response.edges.add())
    return response


def find_paths(reading: GraphReading, request: pb.FindPathsRequest) -> pb.FindPathsResponse:
    limit = within("The limit", request.limit, MAX_PATHS) or 1
    length = within("The length", request.max_length, MAX_LENGTH) or _DEFAULT_LENGTH
    start, end = (require(reading, one.entity, one.key) for one in (request.from_node, request.to_node))
    forwards = _followed(reading.graph, request.direction, request.labels)
    backwards = _followed(reading.graph, request.direction, request.labels, backwards=True)
    response = pb.FindPathsResponse()
    ends = _Ends(reading.graph, response)
    ends.position(start)
    for edges in islice(shortest_paths(start, end, (forwards, backwards), length, limit, reading.check), limit):
        path = response.paths.add()
        for edge in edges:
            ends.write(edge, path.edges.add())
    return response


def _followed(
    graph: Graph,
    direction: pb.Direction.ValueType,
    labels: Sequence[str],
    entities: Sequence[str] = (),
    *,
    backwards: bool = False,
) -> Callable[[int], Sequence[Side]]:
    if direction not in _WAYS:
        raise BadRequestError(f"There is no direction {direction}.")
    for label in labels:
        if label not in graph.labels:
            raise NotFoundError(f"There is no label {quoted(label)}.{suggest(label[:200], sorted(graph.labels))}")
    ways, wanted, positions = _WAYS[direction], set(labels), set(graph.positions(entities))

    @cache
    def sides(position: int) -> list[Side]:
        return [
            side
            for side in graph.sides[position]
            if (side.outgoing != backwards) in ways
            and side.other.position in positions
            and (not wanted or side.edges.label in wanted or side.edges.relationship in wanted)
        ]

    return sides
