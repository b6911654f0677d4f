"""The command that lists what lies near a point."""

from typing import TYPE_CHECKING

import click

from knotary.cli.asking import ask
from knotary.cli.options import json_option, with_snapshot, with_target
from knotary.cli.session import Target
from knotary.cli.terminal import say, show_json, show_table
from knotary.sphere import metres

if TYPE_CHECKING:
    from knotary.client.calls import Which


# Else a western longitude would be taken for an option.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("lat", type=click.FloatRange(-90, 90))
@click.argument("lon", type=click.FloatRange(-180, 180))
@click.option("--within", type=metres, metavar="DISTANCE", help="Look no further than this, such as 3km.")
@click.option("--entity", "entities", multiple=True, help="Look among these; by default, all with a `location`.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=10, show_default=True, help="List at most this many.")
@with_snapshot()
@json_option
@with_target
def near(
    target: Target,
    lat: float,
    lon: float,
    within: float | None,
    entities: tuple[str, ...],
    limit: int,
    which: "Which",
    as_json: bool,
) -> None:
    """List the nodes near a latitude and longitude, nearest first.

    \b
    knotary near 56.41 -5.47 --within 20km
    knotary near 56.41 -5.47 --entity Site --limit 1 --json
    """
    found = ask(
        target, lambda session: session.client.near(lat, lon, within_m=within, entities=entities, limit=limit, **which)
    )
    if as_json:
        show_json(found["places"])
    else:
        rows = (
            [one["distance_m"], one["entity"], ", ".join(map(str, one["key"])), one["name"]] for one in found["places"]
        )
        show_table(["Metres", "Entity", "Key", "Name"], rows, grouped=True)
    if found["more"] and within is not None:
        say("More lie within that distance. Raise --limit to list them.")


COMMANDS = [near]
