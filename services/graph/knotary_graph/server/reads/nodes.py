"""Gets and lists nodes."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress

from knotary.errors import LimitError
from knotary.runtime.rpc.wire import MAX_MESSAGE_BYTES
from knotary.v1 import node_pb2 as pb
from knotary.v1.ground_pb2 import NamedEntity
from knotary.v1.place_pb2 import Place
from knotary.v1.search_pb2 import SearchHit
from knotary.v1.value_pb2 import Value
from knotary.values.messages import from_value, write_value
from knotary_graph.server.reading import GraphReading
from knotary_graph.server.reads.node_keys import no_such_node, typed_parts
from knotary_graph.server.reads.paging import PAGE_BYTES, page_token, within
from knotary_graph.snapshot.index.graph import Graph

MAX_NODES = 1000
_DEFAULT_NODES = 100


def find(graph: Graph, entity: str, key: Sequence[Value]) -> int | None:
    nodes = graph.entity(entity)
    return nodes.find(typed_parts(entity, nodes.key, [from_value(part) for part in key]))


def require(reading: GraphReading, entity: str, key: Sequence[Value]) -> int:
    if (node := find(reading.graph, entity, key)) is None:
        raise no_such_node(reading.number, entity, [from_value(part) for part in key])
    return node


def write_ref(graph: Graph, node: int, into: pb.NodeRef | pb.Node | SearchHit | NamedEntity | Place) -> None:
    """Fills in a node's entity, key and name. Every reply that names a node does it through this."""
    nodes, row = graph.locate(node)
    into.entity, into.name = nodes.entity, nodes.name_of(row)
    for column in nodes.key_columns:
        write_value(into.key.add(), column(row))


def write_node(graph: Graph, node: int, into: pb.Node) -> None:
    write_ref(graph, node, into)
    nodes, row = graph.locate(node)
    into.record, into.records = nodes.record[row], nodes.records[row]
    into.first_seen.FromMicroseconds(nodes.first_seen[row])
    into.last_changed.FromMicroseconds(nodes.last_changed[row])
    if missing_since := nodes.missing_since(row):
        into.missing_since.FromDatetime(missing_since)
    for name, column in nodes.properties.items():
        write_value(into.properties[name], column(row))


def get(reading: GraphReading, request: pb.GetNodeRequest) -> pb.GetNodeResponse:
    response = pb.GetNodeResponse()
    write_node(reading.graph, require(reading, request.entity, request.key), response.node)
    return response


def batch_get(reading: GraphReading, request: pb.BatchGetNodesRequest) -> pb.BatchGetNodesResponse:
    within("The number of nodes", len(request.nodes), MAX_NODES)
    response, size = pb.BatchGetNodesResponse(), 0
    for wanted in request.nodes:
        if (node := find(reading.graph, wanted.entity, wanted.key)) is None:
            response.missing.append(wanted)
            continue
        write_node(reading.graph, node, written := response.nodes.add())
        if (size := size + written.ByteSize()) > MAX_MESSAGE_BYTES:
            raise LimitError(f"Those nodes hold more than {MAX_MESSAGE_BYTES // 2**20} MiB. Ask for fewer at once.")
    return response


def list_nodes(reading: GraphReading, request: pb.ListNodesRequest, cursor: Sequence[int]) -> pb.ListNodesResponse:
    limit = within("The limit", request.limit, MAX_NODES) or _DEFAULT_NODES
    response, size = pb.ListNodesResponse(), 0
    for node in _listed(reading.graph, request, cursor[0] if cursor else 0, reading.check):
        if len(response.nodes) == limit or size > PAGE_BYTES:
            response.next_page_token = page_token(request, reading.number, [node])
            break
        write_node(reading.graph, node, written := response.nodes.add())
        size += written.ByteSize()
    return response


def _listed(graph: Graph, request: pb.ListNodesRequest, first: int, check: Callable[[], None]) -> Iterator[int]:
    after = request.added_after.seconds * 10**6 + request.added_after.nanos // 1000
    for position in graph.positions(request.entities):
        nodes = graph.entities[position]
        # In stretches, so that a long scan lets other calls run.
        for start in range(max(0, first - nodes.base), nodes.count, 2**14):
            check()
            times = nodes.first_seen[start : start + 2**14]
            yield from compress(range(nodes.base + start, nodes.base + nodes.count), map(after.__lt__, times))
