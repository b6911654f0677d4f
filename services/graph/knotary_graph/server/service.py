"""The gRPC services that read. Each call opens a reading, and hands it to the function that answers it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from grpc import ServicerContext

from knotary.access.keys import Role
from knotary.errors import NotFoundError
from knotary.ledger.bundles import records_in
from knotary.runtime.rpc.server import Api, current_caller
from knotary.runtime.slots import Slots
from knotary.v1 import graph_pb2 as pb
from knotary.v1 import (
    graph_pb2_grpc,
    ground_pb2,
    identity_pb2,
    identity_pb2_grpc,
    node_pb2,
    place_pb2_grpc,
    search_pb2,
    staging_pb2,
    text_pb2,
    text_pb2_grpc,
    walk_pb2,
)
from knotary.v1.place_pb2 import NearRequest, NearResponse
from knotary.v1.source_pb2 import GetSourceRequest, GetSourceResponse
from knotary.v1.staging_pb2_grpc import StagingServiceServicer, add_StagingServiceServicer_to_server
from knotary.v1.trace_pb2 import TraceRequest, TraceResponse
from knotary_graph.cypher.workers import Workers
from knotary_graph.server.ground.answer import ground
from knotary_graph.server.reading import Choice, GraphReading, R, Readings, ReadRequest
from knotary_graph.server.reads import edges, history, identity, nodes, schema, search, text, views
from knotary_graph.server.reads.near import Locations
from knotary_graph.server.reads.paging import Paged, page_start
from knotary_graph.server.reads.staging_lists import ListRequest, Page, list_start

_WATCHERS, _EXPORTS, _TABLE_READS = 64, 2, 4
_WAIT_SECONDS = 30
# The calls that answer a view's reader. Each takes all that it says from a `Reading`. Any other refuses that reader.
_HONOURING_VIEWS = (
    *("GetSchema", "GetNode", "BatchGetNodes", "ListNodes", "Search", "ResolveNames", "Expand", "ListEdges"),
    *("FindPaths", "Ground", "GetCitation", "Query", "ListSnapshots", "Diff", "Trace", "GetSource", "WatchSwaps"),
    *("Export", "Near", "SearchText", "ReadDocument", "ListNamesakes"),
)

Asked = TypeVar("Asked", bound=ReadRequest)
AskedPage = TypeVar("AskedPage", bound=Paged)


def read_apis(readings: Readings, workers: Workers) -> list[Api]:
    reads, graph_calls = Reads(readings, workers), pb.DESCRIPTOR.services_by_name["GraphService"].methods_by_name
    services = (
        ("GraphService", graph_pb2_grpc.add_GraphServiceServicer_to_server, list(graph_calls)),
        ("PlaceService", place_pb2_grpc.add_PlaceServiceServicer_to_server, ["Near"]),
        ("TextService", text_pb2_grpc.add_TextServiceServicer_to_server, ["SearchText", "ReadDocument"]),
        (
            "IdentityService",
            identity_pb2_grpc.add_IdentityServiceServicer_to_server,
            ["ListDecisions", "ListNamesakes"],
        ),
        ("StagingService", add_StagingServiceServicer_to_server, ["ListRejects", "ListUnmatched", "ListStaged"]),
    )
    return [
        Api(name, register, reads, dict.fromkeys(calls, Role.READER), honouring_views=_HONOURING_VIEWS)
        for name, register, calls in services
    ]


class Reads(
    graph_pb2_grpc.GraphServiceServicer,
    place_pb2_grpc.PlaceServiceServicer,
    identity_pb2_grpc.IdentityServiceServicer,
    text_pb2_grpc.TextServiceServicer,
):
    # Staging runs these steps of a build, and reads records. Here they are refused as unimplemented.
    Collect, Import, Relate = (getattr(StagingServiceServicer, step) for step in ("Collect", "Import", "Relate"))
    ReadLines = TryModel = Examine = NarrowViews = RelateViews = StagingServiceServicer.ReadLines

    def __init__(self, readings: Readings, workers: Workers) -> None:
        self._readings, self._workers, self._locations = readings, workers, Locations()
        self._watchers = Slots("streams of swaps", _WATCHERS)
        self._exports = Slots("exports", _EXPORTS, _WAIT_SECONDS)
        self._table_reads = Slots("diffs, traces and lists", _TABLE_READS, _WAIT_SECONDS)

    def GetSchema(self, request: pb.GetSchemaRequest, context: ServicerContext) -> pb.GetSchemaResponse:
        return self._answer(schema.describe, request, context)

    def GetNode(self, request: node_pb2.GetNodeRequest, context: ServicerContext) -> node_pb2.GetNodeResponse:
        return self._answer(nodes.get, request, context)

    def BatchGetNodes(
        self, request: node_pb2.BatchGetNodesRequest, context: ServicerContext
    ) -> node_pb2.BatchGetNodesResponse:
        return self._answer(nodes.batch_get, request, context)

    def ListNodes(self, request: node_pb2.ListNodesRequest, context: ServicerContext) -> node_pb2.ListNodesResponse:
        return self._answer_page(nodes.list_nodes, request, context)

    def Search(self, request: search_pb2.SearchRequest, context: ServicerContext) -> search_pb2.SearchResponse:
        return self._answer_page(search.search, request, context)

    def ResolveNames(
        self, request: search_pb2.ResolveNamesRequest, context: ServicerContext
    ) -> search_pb2.ResolveNamesResponse:
        return self._answer(search.resolve_names, request, context)

    def Expand(self, request: walk_pb2.ExpandRequest, context: ServicerContext) -> walk_pb2.ExpandResponse:
        return self._answer_page(edges.expand, request, context)

    def ListEdges(self, request: walk_pb2.ListEdgesRequest, context: ServicerContext) -> walk_pb2.ListEdgesResponse:
        return self._answer(edges.list_edges, request, context)

    def FindPaths(self, request: walk_pb2.FindPathsRequest, context: ServicerContext) -> walk_pb2.FindPathsResponse:
        return self._answer(edges.find_paths, request, context)

    def Ground(self, request: ground_pb2.GroundRequest, context: ServicerContext) -> ground_pb2.GroundResponse:
        return self._answer(ground, request, context)

    def SearchText(self, request: text_pb2.SearchTextRequest, context: ServicerContext) -> text_pb2.SearchTextResponse:
        return self._answer_page(text.search_text, request, context)

    def ReadDocument(
        self, request: text_pb2.ReadDocumentRequest, context: ServicerContext
    ) -> text_pb2.ReadDocumentResponse:
        return self._answer(text.read_document, request, context)

    def Near(self, request: NearRequest, context: ServicerContext) -> NearResponse:
        return self._answer(self._locations.near, request, context)

    def ListDecisions(
        self, request: identity_pb2.ListDecisionsRequest, context: ServicerContext
    ) -> identity_pb2.ListDecisionsResponse:
        with self._readings.tables(Choice.of(request), context) as reading:
            return reading.stamped(identity.list_decisions(reading, request))

    def ListNamesakes(
        self, request: identity_pb2.ListNamesakesRequest, context: ServicerContext
    ) -> identity_pb2.ListNamesakesResponse:
        return self._answer_page(identity.list_namesakes, request, context)

    def GetCitation(
        self, request: ground_pb2.GetCitationRequest, context: ServicerContext
    ) -> ground_pb2.GetCitationResponse:
        if current_caller.get().view:
            with self._readings.graph(Choice(), context) as reading:
                cited = reading.view.cited if reading.view else ()
                if not any(0 <= request.record - span.first < span.count for span in cited):
                    raise NotFoundError(f"There is no record {request.record}.")
        found = self._readings.ledger.envelope(request.record)
        citation = ground_pb2.Citation(record=request.record, source=found.source, file=found.path)
        return ground_pb2.GetCitationResponse(citation=citation)

    def Query(self, request: pb.QueryRequest, context: ServicerContext) -> Iterator[pb.QueryResponse]:
        with self._readings.graph(Choice.of(request), context) as reading:
            database, entities = reading.database(), len(reading.state.graph_entities)
            # A caller that stops reading would keep its worker for ever. By then, any wait and any query have ended.
            stalled = threading.Timer(2 * self._workers.limits.seconds + 1, context.cancel)
            stalled.start()
            try:
                served = self._readings.snapshots.served_databases()
                for batch in self._workers.query(database, request, context.is_active, entities, served):
                    yield reading.stamped(batch)
            finally:
                stalled.cancel()

    def ListSnapshots(self, request: pb.ListSnapshotsRequest, context: ServicerContext) -> pb.ListSnapshotsResponse:
        return history.list_snapshots(self._readings, request, context)

    def ListViews(self, request: pb.ListViewsRequest, context: ServicerContext) -> pb.ListViewsResponse:
        return views.list_views(self._readings)

    def Diff(self, request: pb.DiffRequest, context: ServicerContext) -> pb.DiffResponse:
        with (
            self._readings.tables(Choice(request.from_snapshot, request.from_as_of), context) as before,
            self._readings.tables(Choice(request.to_snapshot, request.to_as_of), context) as after,
            self._table_reads.taken(context.is_active),
        ):
            return history.diff(before, after, request)

    def Trace(self, request: TraceRequest, context: ServicerContext) -> TraceResponse:
        from knotary_graph.server.reads.gone_nodes import trace_even_if_gone  # It imports DuckDB, which is slow.

        with self._readings.tables(Choice.of(request), context) as reading, self._table_reads.taken(context.is_active):
            response = trace_even_if_gone(reading, request)
            if request.proof:
                response.proof = reading.proof(records_in(response))
            return response

    def GetSource(self, request: GetSourceRequest, context: ServicerContext) -> GetSourceResponse:
        from knotary_graph.server.reads.source import get_source  # It imports DuckDB, which is slow.

        with self._table_reads.taken(context.is_active):
            return get_source(self._readings, request, context)

    def WatchSwaps(self, request: pb.WatchSwapsRequest, context: ServicerContext) -> Iterator[pb.WatchSwapsResponse]:
        swap = pb.WatchSwapsResponse(snapshot=request.after)
        with self._watchers.taken(context.is_active):
            while context.is_active():
                if self._readings.snapshots.await_swap(swap.snapshot, 1):
                    with self._readings.graph(Choice(), context) as reading:
                        swap = pb.WatchSwapsResponse(snapshot=reading.number, digest=reading.digest.hex())
                    yield swap

    def Export(self, request: pb.ExportRequest, context: ServicerContext) -> Iterator[pb.ExportResponse]:
        from knotary_graph.server.export.sending import export  # It imports DuckDB, which is slow.

        with self._exports.taken(context.is_active):
            yield from export(self._readings, request, context)

    def ListRejects(
        self, request: staging_pb2.ListRejectsRequest, context: ServicerContext
    ) -> staging_pb2.ListRejectsResponse:
        with self._list_page(request, context) as page:
            return page.rejects(request.entity)

    def ListUnmatched(
        self, request: staging_pb2.ListUnmatchedRequest, context: ServicerContext
    ) -> staging_pb2.ListUnmatchedResponse:
        with self._list_page(request, context) as page:
            return page.unmatched(request.relationship)

    def ListStaged(
        self, request: staging_pb2.ListStagedRequest, context: ServicerContext
    ) -> staging_pb2.ListStagedResponse:
        with self._list_page(request, context) as page:
            return page.staged(request.entity)

    def _answer(self, read: Callable[[GraphReading, Asked], R], request: Asked, context: ServicerContext) -> R:
        with self._readings.graph(Choice.of(request), context) as reading:
            return reading.stamped(read(reading, request))

    def _answer_page(
        self, read: Callable[[GraphReading, AskedPage, Sequence[int]], R], request: AskedPage, context: ServicerContext
    ) -> R:
        choice, cursor = page_start(request)
        with self._readings.graph(choice, context) as reading:
            return reading.stamped(read(reading, request, cursor))

    @contextmanager
    def _list_page(self, request: ListRequest, context: ServicerContext) -> Iterator[Page]:
        choice, offset = list_start(request)
        with (
            self._readings.staging(choice, context) as reading,
            self._table_reads.taken(context.is_active),
            reading.bench() as bench,
        ):
            yield Page(reading, bench, offset, request.page_size)
