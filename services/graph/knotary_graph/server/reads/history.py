"""The reads that compare snapshots: their list, and how two of them differ."""

from knotary.v1 import graph_pb2 as pb
from knotary_graph.server.reading import Reading, Readings

DEFAULT_CHANGES, MAX_CHANGES = 100, 10_000


def list_snapshots(readings: Readings, request: pb.ListSnapshotsRequest) -> pb.ListSnapshotsResponse:
    kept, page = {commit.snapshot for commit in readings.timeline.kept()}, readings.ledger.commits(request.before)
    response = pb.ListSnapshotsResponse(next_before=page[-1].commit.build if page and page[-1].commit.build > 1 else 0)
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


def diff(before: Reading, after: Reading, request: pb.DiffRequest) -> pb.DiffResponse:
    from knotary_graph.snapshot.diff import diff_of  # It imports DuckDB, which is slow.

    limit = min(request.limit or DEFAULT_CHANGES, MAX_CHANGES)
    with after.bench() as bench:
        found = diff_of(bench, before.state, after.state, limit, min(request.offset, 2**48))
    notes = dict.fromkeys(filter(None, [before.worked_out, after.worked_out]))
    return pb.DiffResponse(
        from_snapshot=before.number, to_snapshot=after.number, diff=found, worked_out=" ".join(notes) or None
    )
