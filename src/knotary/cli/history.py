"""Commands that look at earlier snapshots."""

import click

from knotary.cli.changes import diff_json, show_diff
from knotary.cli.options import json_option, with_target
from knotary.cli.session import READING, Target, connect
from knotary.cli.terminal import rfc3339, show, show_json, show_table


@click.command()
@json_option
@with_target
def snapshots(target: Target, as_json: bool) -> None:
    """List the snapshots. Those that are kept can be read with --snapshot."""
    from knotary.runtime.rpc.channel import calling
    from knotary.v1.graph_pb2 import ListSnapshotsRequest
    from knotary.v1.graph_pb2_grpc import GraphServiceStub

    with connect(target, READING) as session, calling("graph"):
        pages = [GraphServiceStub(session.channel).ListSnapshots(ListSnapshotsRequest())]
        while before := pages[-1].next_before:
            pages.append(GraphServiceStub(session.channel).ListSnapshots(ListSnapshotsRequest(before=before)))
    found = [one for page in pages for one in page.snapshots][::-1]
    if as_json:
        fields = ("snapshot", "digest", "nodes", "edges", "kept")
        show_json([{name: getattr(one, name) for name in fields} | {"time": one.time.ToDatetime()} for one in found])
    elif found:
        rows = (
            [
                one.snapshot,
                rfc3339(one.time.ToDatetime(), "seconds"),
                one.nodes,
                one.edges,
                one.digest[:12],
                "yes" if one.kept else "no",
            ]
            for one in found
        )
        show_table(["Snapshot", "Time", "Nodes", "Edges", "Digest", "Kept"], rows, grouped=True)
    else:
        show("There is no snapshot yet. Run `knotary build`.")


@click.command()
@click.argument("earlier", metavar="A", type=click.IntRange(1, 2**62))
@click.argument("later", metavar="B", type=click.IntRange(1, 2**62))
@click.option(
    "--limit",
    type=click.IntRange(1, 10_000),
    metavar="N",
    help="Changes of each kind to show for each table: 20, or 1,000 as JSON.",
)
@click.option(
    "--offset", type=click.IntRange(0, 2**48), default=0, metavar="N", help="Changes of each kind to pass over first."
)
@json_option
@with_target
def diff(target: Target, earlier: int, later: int, limit: int | None, offset: int, as_json: bool) -> None:
    """Show how snapshot B differs from snapshot A, down to the values."""
    from knotary.runtime.rpc.channel import calling
    from knotary.v1.graph_pb2 import DiffRequest
    from knotary.v1.graph_pb2_grpc import GraphServiceStub

    request = DiffRequest(
        from_snapshot=earlier, to_snapshot=later, limit=limit or (1000 if as_json else 20), offset=offset
    )
    with connect(target, READING) as session, calling("graph"):
        found = GraphServiceStub(session.channel).Diff(request).diff
    if as_json:
        show_json({"from": earlier, "to": later} | diff_json(found))
    else:
        show_diff(found, "They are the same.")


COMMANDS = [snapshots, diff]
