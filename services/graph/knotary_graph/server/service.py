"""GraphService."""

import threading
import time
from collections.abc import Callable, Iterator

from grpc import ServicerContext

from knotary.access.keys import Role
from knotary.errors import CancelledError, LimitError
from knotary.runtime.process import Process
from knotary.runtime.rpc.server import Api
from knotary.runtime.slots import Slots
from knotary.v1 import graph_pb2 as pb
from knotary.v1 import graph_pb2_grpc, ground_pb2, node_pb2, search_pb2, walk_pb2
from knotary.v1.trace_pb2 import TraceRequest, TraceResponse
from knotary_graph.cypher.allowlist import allowed
from knotary_graph.cypher.cypher_tokens import parameters_in
from knotary_graph.cypher.workers import Workers
from knotary_graph.server.ground.answer import ground
from knotary_graph.server.reads import edges, nodes, search
from knotary_graph.server.reads.history import History
from knotary_graph.server.reads.paging import page_start
from knotary_graph.server.snapshots import Snapshots
from knotary_graph.snapshot.layout import naming_of, node_tables
from knotary_graph.snapshot.ledger_view import LedgerView

_TYPED_SECONDS = 30
_WATCHERS, _EXPORTS = 64, 2


def graph_api(process: Process, ledger: LedgerView, snapshots: Snapshots, workers: Workers, history: History) -> Api:
    return Api(
        "GraphService",
        graph_pb2_grpc.add_GraphServiceServicer_to_server,
        GraphService(process, ledger, snapshots, workers, history),
        dict.fromkeys(pb.DESCRIPTOR.services_by_name["GraphService"].methods_by_name, Role.READER),
    )


def _checker(context: ServicerContext) -> Callable[[], None]:
    """Long loops call this, and so end when the caller has gone or its deadline has passed."""
    deadline = time.monotonic() + _TYPED_SECONDS

    def check() -> None:
        if not context.is_active():
            raise CancelledError("Cancelled.")
        if time.monotonic() > deadline:
            raise LimitError(f"The call ran for more than {_TYPED_SECONDS} s.")

    return check


class GraphService(graph_pb2_grpc.GraphServiceServicer):
    def __init__(
        self, process: Process, ledger: LedgerView, snapshots: Snapshots, workers: Workers, history: History
    ) -> None:
        self._process, self._snapshots, self._workers, self._history = process, snapshots, workers, history
        self._envelope = ledger.envelope
        self._watchers, self._exports = Slots("streams of swaps", _WATCHERS), Slots("exports", _EXPORTS, 30)

    def GetSchema(self, request: pb.GetSchemaRequest, context: ServicerContext) -> pb.GetSchemaResponse:
        with self._snapshots.reading(request.snapshot, request.min_build) as snapshot:
            schema = pb.GetSchemaResponse(snapshot=snapshot.number, digest=snapshot.digest.hex())
            for name, table in node_tables(snapshot.state).items():
                naming = naming_of(snapshot.state, name)
                schema.entities.add(
                    name=name, key=table.key, properties=table.properties, nodes=table.rows, naming=naming
                )
            for one in snapshot.state.edges:
                schema.relationships.add(
                    name=one.relationship,
                    label=one.label,
                    from_entity=one.from_entity,
                    to_entity=one.to_entity,
                    properties=one.edges.properties,
                    edges=one.edges.rows,
                )
            return schema

    def GetNode(self, request: node_pb2.GetNodeRequest, context: ServicerContext) -> node_pb2.GetNodeResponse:
        with self._snapshots.reading(request.snapshot, request.min_build) as snapshot:
            response = node_pb2.GetNodeResponse(snapshot=snapshot.number)
            nodes.write_node(snapshot.graph, nodes.require(snapshot, request.entity, request.key), response.node)
            return response

    def BatchGetNodes(
        self, request: node_pb2.BatchGetNodesRequest, context: ServicerContext
    ) -> node_pb2.BatchGetNodesResponse:
        with self._snapshots.reading(request.snapshot, request.min_build) as snapshot:
            return nodes.batch_get(snapshot, request)

    def ListNodes(self, request: node_pb2.ListNodesRequest, context: ServicerContext) -> node_pb2.ListNodesResponse:
        number, place = page_start(request)
        with self._snapshots.reading(number, 0 if place else request.min_build) as snapshot:
            return nodes.list_nodes(snapshot, request, place, _checker(context))

    def Search(self, request: search_pb2.SearchRequest, context: ServicerContext) -> search_pb2.SearchResponse:
        number, place = page_start(request)
        with self._snapshots.reading(number, 0 if place else request.min_build) as snapshot:
            return search.search(snapshot, request, place, _checker(context))

    def ResolveNames(
        self, request: search_pb2.ResolveNamesRequest, context: ServicerContext
    ) -> search_pb2.ResolveNamesResponse:
        with self._snapshots.reading(request.snapshot, request.min_build) as snapshot:
            return search.resolve_names(snapshot, request, _checker(context))

    def Expand(self, request: walk_pb2.ExpandRequest, context: ServicerContext) -> walk_pb2.ExpandResponse:
        number, place = page_start(request)
        with self._snapshots.reading(number, 0 if place else request.min_build) as snapshot:
            return edges.expand(snapshot, request, place, _checker(context))

    def ListEdges(self, request: walk_pb2.ListEdgesRequest, context: ServicerContext) -> walk_pb2.ListEdgesResponse:
        with self._snapshots.reading(request.snapshot, request.min_build) as snapshot:
            return edges.list_edges(snapshot, request, _checker(context))

    def FindPaths(self, request: walk_pb2.FindPathsRequest, context: ServicerContext) -> walk_pb2.FindPathsResponse:
        with self._snapshots.reading(request.snapshot, request.min_build) as snapshot:
            return edges.find_paths(snapshot, request, _checker(context))

    def Ground(self, request: ground_pb2.GroundRequest, context: ServicerContext) -> ground_pb2.GroundResponse:
        with self._snapshots.reading(request.snapshot, request.min_build) as snapshot:
            return ground(snapshot, request, self._envelope, _checker(context))

    def GetCitation(
        self, request: ground_pb2.GetCitationRequest, context: ServicerContext
    ) -> ground_pb2.GetCitationResponse:
        found = self._envelope(request.record)
        citation = ground_pb2.Citation(record=request.record, source=found.source, file=found.path)
        return ground_pb2.GetCitationResponse(citation=citation)

    def Query(self, request: pb.QueryRequest, context: ServicerContext) -> Iterator[pb.QueryResponse]:
        request.cypher = allowed(request.cypher, request.parameters)
        for unused in set(request.parameters).difference(parameters_in(request.cypher)):  # Kuzu refuses them.
            del request.parameters[unused]
        # A caller that stops reading would keep its worker for ever. By then, any wait and any query have ended.
        stalled = threading.Timer(2 * self._workers.limits.seconds + 1, context.cancel)
        stalled.start()
        try:
            with self._snapshots.reading(request.snapshot, request.min_build) as snapshot:
                database, entities = self._snapshots.database_of(snapshot), len(snapshot.state.graph_entities)
                for batch in self._workers.query(database, request, context.is_active, entities):
                    batch.snapshot = snapshot.number
                    yield batch
        finally:
            stalled.cancel()

    def ListSnapshots(self, request: pb.ListSnapshotsRequest, context: ServicerContext) -> pb.ListSnapshotsResponse:
        return self._history.snapshots(request)

    def Diff(self, request: pb.DiffRequest, context: ServicerContext) -> pb.DiffResponse:
        return self._history.diff(request, context)

    def Trace(self, request: TraceRequest, context: ServicerContext) -> TraceResponse:
        self._snapshots.require_build(request.min_build, request.snapshot)
        return self._history.trace(request, context)

    def WatchSwaps(self, request: pb.WatchSwapsRequest, context: ServicerContext) -> Iterator[pb.WatchSwapsResponse]:
        swap = pb.WatchSwapsResponse(snapshot=request.after)
        with self._watchers.taken(context.is_active):
            while context.is_active():
                if self._snapshots.await_swap(swap.snapshot, 1):
                    with self._snapshots.reading() as snapshot:
                        swap = pb.WatchSwapsResponse(snapshot=snapshot.number, digest=snapshot.digest.hex())
                    yield swap

    def Export(self, request: pb.ExportRequest, context: ServicerContext) -> Iterator[pb.ExportResponse]:
        from knotary_graph.server.export.sending import export  # DuckDB is slow to import.

        with (
            self._exports.taken(context.is_active),
            self._snapshots.reading(request.snapshot, request.min_build) as snapshot,
        ):
            yield from export(self._process, self._snapshots, snapshot, request.format, context)
