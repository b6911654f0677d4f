"""What lies near a point."""

import click

from knotary.cli.options import json_option, with_target
from knotary.cli.session import READING, Target, connect
from knotary.cli.terminal import say, show_json, show_table
from knotary.sphere import metres


# Else a western longitude would be taken for an option.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("lat", type=click.FloatRange(-90, 90))
@click.argument("lon", type=click.FloatRange(-180, 180))
@click.option("--within", type=metres, metavar="DISTANCE", help="Look no further than this, such as 3km.")
@click.option("--entity", "entities", multiple=True, help="Look among these; by default, all with a `location`.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=10, show_default=True, help="List at most this many.")
@click.option("--snapshot", type=click.IntRange(1, 2**63), metavar="N", help="Read this snapshot.")
@json_option
@with_target
def near(
    target: Target,
    lat: float,
    lon: float,
    within: float | None,
    entities: tuple[str, ...],
    limit: int,
    snapshot: int | None,
    as_json: bool,
) -> None:
    """List the nodes near a latitude and longitude, nearest first.

    \b
    knotary near 56.41 -5.47 --within 20km
    knotary near 56.41 -5.47 --entity Site --limit 1 --json
    """
    with connect(target, READING) as session:
        from knotary.runtime.rpc.channel import calling
        from knotary.v1.place_pb2 import NearRequest
        from knotary.v1.place_pb2_grpc import PlaceServiceStub
        from knotary.values.messages import from_value

        request = NearRequest(snapshot=snapshot or 0, lat=lat, lon=lon, within_m=within, entities=entities, limit=limit)
        with calling("graph"):
            reply = PlaceServiceStub(session.channel).Near(request)
    places = [(one, [from_value(part) for part in one.key]) for one in reply.places]
    if as_json:
        fields = ("name", "lat", "lon", "distance_m")
        show_json([{"entity": one.entity, "key": key} | {f: getattr(one, f) for f in fields} for one, key in places])
    else:
        rows = ([one.distance_m, one.entity, ", ".join(map(str, key)), one.name] for one, key in places)
        show_table(["Metres", "Entity", "Key", "Name"], rows, grouped=True)
    if reply.more and within is not None:
        say("More lie within that distance. Raise --limit to list them.")
