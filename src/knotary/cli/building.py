"""Commands that build."""

import click

from knotary.cli.options import json_option, with_target
from knotary.cli.session import Target, connect
from knotary.cli.summary import show_imports, show_totals, summary_json
from knotary.cli.terminal import show_json


@click.command()
@click.argument("entities", nargs=-1, metavar="[ENTITY]...")
@json_option
@with_target
def build(target: Target, entities: tuple[str, ...], as_json: bool) -> None:
    """Take the sources through the ledger into a new snapshot.

    \b
    knotary build
    knotary build Customer Order --json
    """
    with connect(target) as session:
        from knotary.cli.follow import run_build
        from knotary.v1.build_pb2 import BuildOrder, Card

        summary = run_build(session, BuildOrder(cards=[Card(entity=name) for name in entities]))
    if as_json:
        show_json(summary_json(summary))
    else:
        show_imports(summary)
        show_totals(summary)


COMMANDS = [build]
