"""Commands that look at earlier snapshots."""

import click

from knotary.cli.asking import ask
from knotary.cli.diffs import diff_json, show_diff
from knotary.cli.options import json_option, view_option, with_target
from knotary.cli.session import READING, Session, Target, connect
from knotary.cli.terminal import rfc3339, say, show, show_json, show_table
from knotary.errors import BadRequestError

_NUMBER = click.IntRange(1, 2**62)


@click.command()
@view_option
@json_option
@with_target
def snapshots(target: Target, as_json: bool) -> None:
    """List the snapshots. Any can be read with --snapshot; those that are kept, at once."""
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
                one.nodes if one.digest else None,
                one.edges if one.digest else None,
                one.digest[:12],
                "yes" if one.kept else "no",
            ]
            for one in found
        )
        show_table(["Snapshot", "Time", "Nodes", "Edges", "Digest", "Kept"], rows, grouped=True)
    else:
        show("There is no snapshot yet. Run `knotary build`.")


@click.command()
@click.argument("named", metavar="A [B]", nargs=-1)
@click.option("--snapshot", "numbers", multiple=True, type=_NUMBER, metavar="N", help="In place of A or B: its number.")
@click.option("--as-of", "times", multiple=True, metavar="TIME", help="In place of A or B: when it was served.")
@click.option(
    "--limit",
    type=click.IntRange(1, 10_000),
    metavar="N",
    help="Changes of each kind to show for each table: 20, or 1,000 as JSON.",
)
@click.option(
    "--offset", type=click.IntRange(0, 2**48), default=0, metavar="N", help="Changes of each kind to pass over first."
)
@view_option
@json_option
@with_target
def diff(
    target: Target,
    named: tuple[str, ...],
    numbers: tuple[int, ...],
    times: tuple[str, ...],
    limit: int | None,
    offset: int,
    as_json: bool,
) -> None:
    """Show how snapshot B differs from snapshot A, down to the values.

    Each is a number, or a time at which it was served. Without B, it is the one being served.

    \b
    knotary diff 6 7
    knotary diff 2026-03-31 2026-04-30
    """
    from knotary.runtime.rpc.channel import calling
    from knotary.v1.graph_pb2 import DiffRequest, DiffResponse
    from knotary.v1.graph_pb2_grpc import GraphServiceStub

    sides = [*(_NUMBER(one) if one.isdecimal() else one for one in named), *numbers, *times]
    if not 1 <= len(sides) <= 2 or "" in sides or (numbers and times):
        raise BadRequestError(
            "Name one or two snapshots, each by its number or by a time: `knotary diff 6 2026-04-03`."
        )
    request = DiffRequest(limit=limit or (1000 if as_json else 20), offset=offset)
    for side, given in zip(("from", "to"), sides, strict=False):
        setattr(request, f"{side}_snapshot" if isinstance(given, int) else f"{side}_as_of", given)

    def read(session: Session) -> DiffResponse:
        with calling("graph"):
            return GraphServiceStub(session.channel).Diff(request)

    found = ask(target, read)
    if as_json:
        worked_out = {"worked_out": found.worked_out} if found.worked_out else {}
        show_json({"from": found.from_snapshot, "to": found.to_snapshot, **worked_out, **diff_json(found.diff)})
        return
    if sides != [found.from_snapshot, found.to_snapshot]:
        say(f"From snapshot {found.from_snapshot} to snapshot {found.to_snapshot}:")
    show_diff(found.diff, "They are the same.")


COMMANDS = [snapshots, diff]
