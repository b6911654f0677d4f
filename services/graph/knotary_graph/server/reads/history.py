"""The reads that compare snapshots: their list, and how two of them differ."""

from grpc import ServicerContext

from knotary.v1 import graph_pb2 as pb
from knotary_graph.server.reading import Choice, Reading, Readings
from knotary_graph.snapshot.layout import graph_totals

DEFAULT_CHANGES, MAX_CHANGES = 100, 10_000


def list_snapshots(
    readings: Readings, request: pb.ListSnapshotsRequest, context: ServicerContext
) -> pb.ListSnapshotsResponse:
    kept, page = {commit.snapshot for commit in readings.timeline.kept()}, readings.ledger.commits(request.before)
    today = readings.callers_view(page[0].commit) if page else None
    response = pb.ListSnapshotsResponse(next_before=page[-1].commit.build if page and page[-1].commit.build > 1 else 0)
    for one in page:
        if (commit := one.commit).snapshot != commit.build:
            continue
        info = response.snapshots.add(snapshot=commit.snapshot, time=one.envelope.time, kept=commit.snapshot in kept)
        totals = next((view for view in commit.views if view.definition == today.definition), None) if today else commit
        if totals:
            info.digest, info.nodes, info.edges = totals.digest.hex(), totals.nodes, totals.edges
        elif info.kept:  # The view was then defined otherwise. The counts of one that is not kept stay unknown.
            with readings.tables(Choice(commit.snapshot), context) as reading:
                info.digest, (info.nodes, info.edges) = reading.digest.hex(), graph_totals(reading.state)
    return response


def diff(before: Reading, after: Reading, request: pb.DiffRequest) -> pb.DiffResponse:
    from knotary_graph.snapshot.diff import diff_of  # It imports DuckDB, which is slow.

    limit = min(request.limit or DEFAULT_CHANGES, MAX_CHANGES)
    with after.bench() as bench:
        found = diff_of(bench, before.state, after.state, limit, min(request.offset, 2**48), only=request.table)
    notes = dict.fromkeys(filter(None, [before.worked_out, after.worked_out]))
    return pb.DiffResponse(
        from_snapshot=before.number, to_snapshot=after.number, diff=found, worked_out=" ".join(notes) or None
    )
