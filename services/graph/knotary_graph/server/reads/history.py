"""The reads that look back: snapshots, diffs and traces. They work on tables, so DuckDB is imported for them alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import grpc

from knotary.ledger.client import LedgerClient
from knotary.runtime.process import Process
from knotary.runtime.slots import Slots
from knotary.v1 import graph_pb2 as pb
from knotary.v1.trace_pb2 import TraceRequest, TraceResponse
from knotary_graph.server.snapshots import Snapshots

if TYPE_CHECKING:
    from knotary.tables.workbench import Workbench

DEFAULT_CHANGES, MAX_CHANGES = 100, 10_000
_AT_ONCE, _WAIT_SECONDS = 4, 30


class History:
    def __init__(self, process: Process, ledger: LedgerClient, snapshots: Snapshots) -> None:
        self._process, self._ledger, self._snapshots = process, ledger, snapshots
        self._slots = Slots("diffs and traces", _AT_ONCE, _WAIT_SECONDS)

    def snapshots(self, request: pb.ListSnapshotsRequest) -> pb.ListSnapshotsResponse:
        kept, page = (
            {commit.snapshot for commit in self._snapshots.kept_commits()},
            self._ledger.commits(request.before),
        )
        response = pb.ListSnapshotsResponse(
            next_before=page[-1].commit.build if page and page[-1].commit.build > 1 else 0
        )
        for one in page:
            if (commit := one.commit).snapshot == commit.build:
                response.snapshots.add(
                    snapshot=commit.snapshot,
                    time=one.envelope.time,
                    digest=commit.digest.hex(),
                    nodes=commit.nodes,
                    edges=commit.edges,
                    kept=commit.snapshot in kept,
                )
        return response

    def diff(self, request: pb.DiffRequest, context: grpc.ServicerContext) -> pb.DiffResponse:
        from knotary_graph.snapshot.diff import diff_of

        limit = min(request.limit or DEFAULT_CHANGES, MAX_CHANGES)
        with (
            self._snapshots.state_of(request.from_snapshot) as (earlier, before),
            self._snapshots.state_of(request.to_snapshot) as (later, after),
            self._bench(context) as bench,
        ):
            diff = diff_of(bench, before, after, limit, min(request.offset, 2**48))
        return pb.DiffResponse(from_snapshot=earlier, to_snapshot=later, diff=diff)

    def trace(self, request: TraceRequest, context: grpc.ServicerContext) -> TraceResponse:
        from knotary_graph.server.reads.trace import Tracer

        with self._snapshots.state_of(request.snapshot) as (number, state), self._bench(context) as bench:
            return Tracer(bench, self._ledger, number, state).trace(request)

    @contextmanager
    def _bench(self, context: grpc.ServicerContext) -> Iterator["Workbench"]:
        from knotary.tables.workbench import Workbench

        with (
            self._slots.taken(context.is_active),
            Workbench.opened(self._process.store, self._process.scratch) as bench,
        ):
            context.add_callback(bench.cancel)
            yield bench
