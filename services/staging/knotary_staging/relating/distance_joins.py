"""Joins located nodes by distance."""

import itertools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from knotary.model.relationships import Location, Relationship
from knotary.sphere import PlaceIndex, metres
from knotary.tables.sql import commas, origin, ranked, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary.v1.state_pb2 import Property, Table, Unmatched
from knotary_staging.relating.join_size import EdgeLimit
from knotary_staging.relating.joins import Join, Side, count_strays, joined_values, save_edges

DISTANCE = [Property(name="distance_m", type="integer")]
_PAIRS = pa.schema([(name, pa.int64()) for name in ("_from", "_to", "distance_m")])
_BATCH_PAIRS = 200_000
_MOST = 2**62
_ON_THE_GLOBE = "abs(lat) <= 90 and abs(lon) <= 180"


def _coordinates(bench: Workbench, nodes: Table, location: Location) -> str:
    """The nodes that have both coordinates: `_rank`, `_origin`, `lat` and `lon`. What is no number becomes NaN."""
    lat, lon = (f"coalesce(try_cast({value(name)} as double), 'nan')" for name in (location.lat, location.lon))
    properties = [Property(name=name, type="float") for name in dict.fromkeys((location.lat, location.lon))]
    return f"""(
        select _rank, coalesce({origin(location.lat)}, (_record, _line)::{ORIGIN_TYPE}) as _origin,
            {lat} as lat, {lon} as lon
        from {ranked(bench.entity_rows(nodes, properties))}
        where {value(location.lat)} is not null and {value(location.lon)} is not null)"""


def off_the_globe(bench: Workbench, nodes: Table, location: Location) -> tuple[Any, ...] | None:
    """How many nodes cannot be anywhere; and the record, line, latitude and longitude of the first."""
    return bench.row(f"""select count(*) over (), _origin.record, _origin.line, lat, lon
        from {_coordinates(bench, nodes, location)} where not ({_ON_THE_GLOBE}) order by _rank""")


def make_distance_edges(
    bench: Workbench,
    join: Join,
    relationship: Relationship,
    locations: tuple[Location, Location],
    limit: EdgeLimit | None,
) -> tuple[Table, Unmatched]:
    starts, ends = (
        _grouped(bench, side, location, join.caseless)
        for side, location in zip((join.start, join.end), locations, strict=True)
    )
    found, pairs = _pairs(bench, starts, ends, relationship, join.drop_loops), bench.append(None, _PAIRS.empty_table())
    count = 0
    while batch := list(itertools.islice(found, _BATCH_PAIRS)):
        # Pairs cannot be counted without being found, so they are counted as they come.
        if limit and (count := count + len(batch)) > limit.most:
            raise limit.passed(f"{count:,} edges or more", "Narrow it with `within`, `nearest` or `by`")
        bench.append(pairs, pa.table(list(zip(*batch, strict=True)), schema=_PAIRS))
    # A node with several values in `by` finds partners under each.
    nearest = f"row_number() over (partition by _from order by distance_m, _to) <= {_most(relationship) or _MOST}"
    kept = bench.temporary(f"from (select distinct * from {pairs}) qualify {nearest}")
    edges = f"""(select _from, _to, distance_m as {value("distance_m")},
        _origin.record as _record, _origin.line as _line
        from {kept} join (select distinct _rank, _origin from {starts}) on _rank = _from)"""
    strays = [
        f"""select distinct '{side}' as side, _rank, concat_ws(', ', lat, lon) as value
            from {rows} anti join {kept} on _rank = _{side}"""
        for side, rows in (("from", starts), ("to", ends))
    ]
    return save_edges(bench, edges, DISTANCE), count_strays(bench, strays)


def _most(relationship: Relationship) -> int | None:
    return relationship.nearest and min(relationship.nearest, _MOST)


def _grouped(bench: Workbench, side: Side, location: Location, caseless: bool) -> str:
    places = f"(from {_coordinates(bench, side.nodes, location)} where {_ON_THE_GLOBE})"
    if not side.by:
        return bench.temporary(f"select *, 0 as shared from {places}")
    return bench.temporary(f"""select place.*, row({commas(f"v{n}" for n in range(len(side.by)))}) as shared
        from {places} place join {joined_values(bench, side, caseless)} using (_rank)""")


def _pairs(
    bench: Workbench, starts: str, ends: str, relationship: Relationship, drop_loops: bool
) -> Iterator[tuple[int, int, int]]:
    within_m = metres(relationship.within) if relationship.within else None
    ours, theirs = (f"(select shared, list((_rank, lat, lon)) as places from {t} group by 1)" for t in (starts, ends))
    for seekers, candidates in bench.rows(f"select a.places, b.places from {ours} a join {theirs} b using (shared)"):
        index = PlaceIndex(candidates)
        for rank, lat, lon in seekers:
            bench.check_cancelled()
            found = index.near(lat, lon, within_m=within_m, most=_most(relationship), but=rank if drop_loops else None)
            yield from ((rank, partner, distance) for partner, distance in found)
