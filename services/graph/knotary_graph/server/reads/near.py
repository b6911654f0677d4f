"""PlaceService."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import grpc

from knotary.access.keys import Role
from knotary.errors import BadRequestError, NotFoundError, suggest
from knotary.model.names import value_column
from knotary.runtime.rpc.server import Api
from knotary.sphere import PlaceIndex, is_on_the_globe
from knotary.storage.state import table_path
from knotary.storage.store import Store
from knotary.v1 import place_pb2_grpc
from knotary.v1.place_pb2 import NearRequest, NearResponse, Place
from knotary.v1.state_pb2 import Naming, State, Table
from knotary.values.messages import to_value
from knotary_graph.server.snapshots import Snapshots

_DEFAULT_LIMIT = 10
_MAX_LIMIT = 10_000


def place_api(store: Store, snapshots: Snapshots) -> Api:
    register = place_pb2_grpc.add_PlaceServiceServicer_to_server
    return Api("PlaceService", register, PlaceService(store, snapshots), {"Near": Role.READER})


class _Located:
    """The nodes of one entity, indexed."""

    def __init__(self, store: Store, nodes: Table, naming: Naming) -> None:
        import pyarrow.parquet as pq  # Slow to import, and most readers never ask for a place.

        self.nodes, self.naming = nodes, naming
        columns = dict.fromkeys(map(value_column, [*nodes.key, *naming.name, *naming.location]))
        with pq.ParquetFile(table_path(store, nodes)) as file:
            self._rows = file.read(columns=list(columns))
        points = zip(
            *(map(_degrees, self._rows[value_column(name)].to_pylist()) for name in naming.location), strict=True
        )
        self.index = PlaceIndex((row, lat, lon) for row, (lat, lon) in enumerate(points) if is_on_the_globe(lat, lon))

    def place(self, entity: str, row: int, distance_m: int) -> Place:
        def values(names: Sequence[str]) -> list[Any]:
            return [self._rows[value_column(name)][row].as_py() for name in names]

        lat, lon = map(float, values(self.naming.location))
        name = " ".join(str(part) for part in values(self.naming.name) if part is not None)
        key = map(to_value, values(self.nodes.key))
        return Place(entity=entity, key=key, name=name, lat=lat, lon=lon, distance_m=distance_m)


class PlaceService(place_pb2_grpc.PlaceServiceServicer):
    def __init__(self, store: Store, snapshots: Snapshots) -> None:
        self._store, self._snapshots = store, snapshots
        self._latest: dict[str, _Located] = {}
        self._indexing = threading.Lock()

    def Near(self, request: NearRequest, context: grpc.ServicerContext) -> NearResponse:
        _check(request)
        limit, within_m = request.limit or _DEFAULT_LIMIT, request.within_m if request.HasField("within_m") else None
        with self._snapshots.reading(request.snapshot, request.min_build) as snapshot:
            found = [
                (name, located, row, distance)
                for name in _entities(snapshot.state, request.entities)
                if (located := self._located(snapshot.state, name))
                for row, distance in located.index.near(request.lat, request.lon, within_m=within_m, most=limit + 1)
            ]
            found.sort(key=lambda one: one[3])
            places = [located.place(name, row, distance) for name, located, row, distance in found[:limit]]
            return NearResponse(snapshot=snapshot.number, places=places, more=len(found) > limit)

    def _located(self, state: State, name: str) -> _Located | None:
        """An entity is indexed when first asked for, and again only when its nodes have changed."""
        nodes, naming = state.entities[name].nodes, state.naming[name]
        if not nodes.rows or not set(naming.location) <= {one.name for one in nodes.properties}:
            return None
        with self._indexing:
            latest = self._latest.get(name)
            if latest is None or (latest.nodes, latest.naming) != (nodes, naming):
                latest = self._latest[name] = _Located(self._store, nodes, naming)
            return latest


def _degrees(value: Any) -> float:
    """A source that has its own types may give text."""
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


def _entities(state: State, asked: Sequence[str]) -> list[str]:
    located = [name for name in state.graph_entities if name in state.naming and state.naming[name].location]
    if not located:
        raise NotFoundError("No entity has a `location`. Give one `location: {lat: ..., lon: ...}`, and build.")
    for name in asked:
        if name not in located:
            raise NotFoundError(f"There is no entity {name!r} with a `location`.{suggest(name, located)}")
    return list(dict.fromkeys(asked)) or located
