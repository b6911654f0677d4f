"""Commands that build."""

import sys
from typing import TYPE_CHECKING

import click

from knotary.cli.card_options import with_order
from knotary.cli.diffs import diff_json, show_diff
from knotary.cli.options import json_option, with_target
from knotary.cli.session import READING, Target, connect
from knotary.cli.summary import show_imports, show_summary, summary_json
from knotary.cli.terminal import show, show_json
from knotary.errors import BadRequestError, CheckFailedError

if TYPE_CHECKING:
    from knotary.v1.build_pb2 import BuildOrder


@click.command()
@with_order
@click.option("--detach", is_flag=True, help="Queue it on the running services, print the job's id, and return.")
@json_option
@with_target
def build(target: Target, order: "BuildOrder", detach: bool, as_json: bool) -> None:
    """Take the sources through the ledger into a new snapshot.

    \b
    knotary build
    knotary build Customer --mode merge --related
    """
    from knotary.cli.follow import run_build, start_build

    with connect(target) as session:
        if not detach:
            show_summary(run_build(session, order), as_json)
        elif not session.lasting:
            raise BadRequestError("--detach needs services that go on running. Start `knotary up` first.")
        elif as_json:
            show_json({"job": start_build(session, order).id})
        else:
            show(start_build(session, order).id)


@click.command()
@with_order
@json_option
@with_target
def plan(target: Target, order: "BuildOrder", as_json: bool) -> None:
    """Show what a build would add, change and remove. Nothing is appended."""
    from knotary.cli.follow import run_build

    order.plan = True
    with connect(target) as session:
        summary = run_build(session, order)
    if as_json:
        show_json(
            summary_json(summary)
            | {"changes": diff_json(summary.planned), "failed_checks": list(summary.failed_checks)}
        )
    else:
        show_imports(summary)
        show_diff(summary.planned, "The graph would not change.")
        for note in summary.notes:
            show(f"Note: {note}")
    if summary.failed_checks:
        raise CheckFailedError("\n".join(f"The build would stop. {failure}" for failure in summary.failed_checks))


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask.")
@json_option
@with_target
def clear_graph(target: Target, yes: bool, as_json: bool) -> None:
    """Swap in an empty snapshot. Staging and the ledger stay."""
    from knotary.cli.follow import run_build
    from knotary.v1.build_pb2 import BuildOrder

    if not (yes or sys.stdin.isatty()):
        raise BadRequestError("This removes every node and edge, and there is no terminal to ask on. Add --yes.")
    if not (yes or target.thorough):
        click.confirm("Remove every node and edge from the graph?", abort=True, err=True)
    with connect(target, READING) as session:
        show_summary(run_build(session, BuildOrder(clear_entire_graph=True)), as_json)


@click.command()
@click.argument("number", metavar="BUILD", type=click.IntRange(1, 2**62))
@json_option
@with_target
def rollback(target: Target, number: int, as_json: bool) -> None:
    """Return staging and the graph to an earlier build, as a new build."""
    from knotary.cli.follow import run_build
    from knotary.v1.build_pb2 import BuildOrder

    with connect(target, READING) as session:
        show_summary(run_build(session, BuildOrder(rollback=number)), as_json)


COMMANDS = [build, plan, clear_graph, rollback]
