"""The command that lists the views."""

import click

from knotary.cli.asking import ask
from knotary.cli.options import json_option, with_target
from knotary.cli.session import Target
from knotary.cli.terminal import show, show_json, show_table
from knotary.errors import listed


@click.command()
@json_option
@with_target
def views(target: Target, as_json: bool) -> None:
    """List the views that were last built, with their counts and their tokens.

    Any read takes --view NAME, to see what a reader of that view would.
    """
    found = ask(target, lambda session: session.client.views())["views"]
    if as_json:
        show_json(found)
        return
    if not found:
        show("There are no views. Add `views` to the model, and build.")
        return
    rows = (
        [one["name"], sum(one["nodes"].values()), sum(one["edges"].values()), one["digest"][:12], listed(one["tokens"])]
        for one in found
    )
    show_table(["View", "Nodes", "Edges", "Digest", "Tokens"], rows, grouped=True)
    for one in found:
        if not one["digest"]:
            show(f"The latest build has no view {one['name']}, so its tokens read nothing.")
        if one["withheld"]:
            show(f"{one['name']} also hides what appeared after it was defined: {listed(one['withheld'])}.")


COMMANDS = [views]
