"""The located nodes, on a grid of latitude and longitude."""

from collections.abc import Callable

from knotary.v1.node_pb2 import GetNodeRequest
from knotary.v1.place_pb2 import NearRequest
from knotary.values.messages import from_value
from knotary_console.drawings import Dot, PlaceMap
from knotary_console.explore.reading import Reading
from knotary_console.explore.view import NodeId
from knotary_console.widgets import Region, box, button, empty, text
from knotary_console.wording import counted

_MAX_PLACES = 500


class MapTab:
    def __init__(self, reading: Reading, on_select: Callable[[NodeId], None]) -> None:
        self._reading = reading
        self._located = {one.name: one.naming.location for one in reading.schema.entities if one.naming.location}
        with box("canvas"):
            self.drawing = PlaceMap(lambda written: on_select(NodeId.parse(written)))
            self._none = empty("o_map", "Nothing to put on the map", "No entity that is shown has a location.")
            self._caption = Region("caption")

    def locates(self, entity: str) -> bool:
        return entity in self._located

    def redraw(self) -> None:
        self._caption.show(self._draw)

    async def _draw(self) -> None:
        reading, api = self._reading, self._reading.api
        entities = [name for name in reading.shown_entities if self.locates(name)]
        self._none.set_visibility(not entities)
        if not entities:
            self.drawing.draw([])
            return
        lat, lon, centre = await self._centre()
        request = NearRequest(snapshot=reading.snapshot, lat=lat, lon=lon, entities=entities, limit=_MAX_PLACES)
        near = await api.call(api.places.Near, request)
        self.drawing.draw(
            [
                Dot(
                    id=str(NodeId.of(one.entity, one.key)),
                    label=one.name,
                    detail=one.entity,
                    colour=reading.colours[one.entity],
                    lat=one.lat,
                    lon=one.lon,
                )
                for one in near.places
            ]
        )
        if near.more:
            text(f"The {_MAX_PLACES} places nearest to {centre}.")
            button("Look around the chosen node", self.redraw, kind="quiet")
        else:
            text(f"{counted(len(near.places), 'place')}.")

    async def _centre(self) -> tuple[float, float, str]:
        node, api = self._reading.view.selected, self._reading.api
        if node and self.locates(node.entity):
            request = GetNodeRequest(snapshot=self._reading.snapshot, entity=node.entity, key=node.key)
            found = (await api.call(api.graph.GetNode, request)).node
            lat, lon = (from_value(found.properties[name]) for name in self._located[node.entity])
            if lat is not None and lon is not None:
                return float(lat), float(lon), found.name
        return 0, 0, "0°, 0°"
