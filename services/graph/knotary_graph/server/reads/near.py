"""Finds the nodes near a point."""

import math
import threading
from collections.abc import Sequence
from typing import Any

from knotary.errors import BadRequestError, NotFoundError, suggest
from knotary.sphere import PlaceIndex, is_on_the_globe
from knotary.v1.place_pb2 import NearRequest, NearResponse
from knotary_graph.server.reading import GraphReading
from knotary_graph.server.reads.nodes import write_ref
from knotary_graph.snapshot.index.graph import Graph, Nodes

_DEFAULT_LIMIT = 10
_MAX_LIMIT = 10_000


class Locations:
    """Indexes an entity's locations when they are first asked for, and again only when its nodes have changed."""

    def __init__(self) -> None:
        # By view and entity: what its index was made from, and the index.
        self._latest: dict[tuple[str, str], tuple[list[str], PlaceIndex]] = {}
        self._indexing = threading.Lock()

    def near(self, reading: GraphReading, request: NearRequest) -> NearResponse:
        _check(request)
        limit, within_m = request.limit or _DEFAULT_LIMIT, request.within_m if request.HasField("within_m") else None
        found = [
            (distance, nodes, row)
            for nodes in _located(reading.graph, request.entities)
            if nodes.count and set(nodes.naming.location) <= nodes.properties.keys()
            for row, distance in self._index(reading, nodes).near(
                request.lat, request.lon, within_m=within_m, most=limit + 1
            )
        ]
        found.sort(key=lambda one: one[0])
        response = NearResponse(more=len(found) > limit)
        for distance, nodes, row in found[:limit]:
            lat, lon = _point(nodes, row)
            write_ref(reading.graph, nodes.base | row, response.places.add(lat=lat, lon=lon, distance_m=distance))
        return response

    def _index(self, reading: GraphReading, nodes: Nodes) -> PlaceIndex:
        made_from = [reading.state.entities[nodes.entity].nodes.sha256, *nodes.naming.location]
        whose = reading.caller.view, nodes.entity
        with self._indexing:
            if whose not in self._latest or self._latest[whose][0] != made_from:
                points = ((row, *_point(nodes, row)) for row in range(nodes.count))
                self._latest[whose] = made_from, PlaceIndex(one for one in points if is_on_the_globe(*one[1:]))
            return self._latest[whose][1]


def _point(nodes: Nodes, row: int) -> tuple[float, float]:
    lat, lon = (_degrees(nodes.properties[name](row)) for name in nodes.naming.location)
    return lat, lon


def _degrees(value: Any) -> float:
    """A coordinate as a number, or NaN. It may be null, and a source that has its own types may give text."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def _check(request: NearRequest) -> None:
    if not is_on_the_globe(request.lat, request.lon):
        raise BadRequestError("Latitude runs from -90 to 90, and longitude from -180 to 180.")
    if not 0 <= request.within_m < 1e18:
        raise BadRequestError("The distance must be a number of metres, from 0 up.")
    if request.limit > _MAX_LIMIT:
        raise BadRequestError(f"The limit is at most {_MAX_LIMIT:,}.")


def _located(graph: Graph, asked: Sequence[str]) -> list[Nodes]:
    """The entities to look among: those asked for, or all that have a location."""
    located = {nodes.entity: nodes for nodes in graph.entities if nodes.naming.location}
    if not located:
        raise NotFoundError("No entity has a `location`. Give one `location: {lat: ..., lon: ...}`, and build.")
    for name in asked:
        if name not in located:
            raise NotFoundError(f"There is no entity {name!r} with a `location`.{suggest(name, located)}")
    return [located[name] for name in dict.fromkeys(asked or located)]
