"""GraphService."""

from collections.abc import Iterator

import grpc

from knotary.keys import Role
from knotary.rpc.server import Api
from knotary.v1 import graph_pb2 as pb
from knotary.v1 import graph_pb2_grpc
from knotary.v1.trace_pb2 import TraceRequest, TraceResponse
from knotary_graph.layout import node_tables
from knotary_graph.server.allowlist import allowed
from knotary_graph.server.history import History
from knotary_graph.server.nodes import get_node
from knotary_graph.server.snapshots import Snapshots
from knotary_graph.server.workers import Workers


def graph_api(snapshots: Snapshots, workers: Workers, history: History) -> Api:
    return Api(
        "GraphService",
        graph_pb2_grpc.add_GraphServiceServicer_to_server,
        GraphService(snapshots, workers, history),
        dict.fromkeys(pb.DESCRIPTOR.services_by_name["GraphService"].methods_by_name, Role.READER),
    )


class GraphService(graph_pb2_grpc.GraphServiceServicer):
    def __init__(self, snapshots: Snapshots, workers: Workers, history: History) -> None:
        self._snapshots, self._workers, self._history = snapshots, workers, history

    def GetSchema(self, request: pb.GetSchemaRequest, context: grpc.ServicerContext) -> pb.GetSchemaResponse:
        with self._snapshots.reading(request.snapshot) as snapshot:
            schema = pb.GetSchemaResponse(snapshot=snapshot.number, digest=snapshot.digest.hex())
            for name, nodes in node_tables(snapshot.state).items():
                schema.entities.add(name=name, key=nodes.key, properties=nodes.properties, nodes=nodes.rows)
            for edges in snapshot.state.edges:
                schema.relationships.add(
                    name=edges.relationship,
                    label=edges.label,
                    from_entity=edges.from_entity,
                    to_entity=edges.to_entity,
                    properties=edges.edges.properties,
                    edges=edges.edges.rows,
                )
            return schema

    def GetNode(self, request: pb.GetNodeRequest, context: grpc.ServicerContext) -> pb.GetNodeResponse:
        with self._snapshots.reading(request.snapshot) as snapshot:
            return pb.GetNodeResponse(snapshot=snapshot.number, node=get_node(snapshot, request.entity, request.key))

    def Query(self, request: pb.QueryRequest, context: grpc.ServicerContext) -> Iterator[pb.QueryResponse]:
        request.cypher = allowed(request.cypher)
        with self._snapshots.reading(request.snapshot) as snapshot:
            for batch in self._workers.query(snapshot.path, request, context.is_active):
                batch.snapshot = snapshot.number
                yield batch

    def ListSnapshots(
        self, request: pb.ListSnapshotsRequest, context: grpc.ServicerContext
    ) -> pb.ListSnapshotsResponse:
        return self._history.snapshots(request)

    def Diff(self, request: pb.DiffRequest, context: grpc.ServicerContext) -> pb.DiffResponse:
        return self._history.diff(request, context)

    def Trace(self, request: TraceRequest, context: grpc.ServicerContext) -> TraceResponse:
        return self._history.trace(request, context)
