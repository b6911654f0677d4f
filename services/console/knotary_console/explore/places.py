"""The located nodes, on a map."""

from collections.abc import Callable
from contextlib import suppress

from knotary.errors import BadRequestError, NotFoundError, counted
from knotary.v1.place_pb2 import NearRequest
from knotary.values.messages import from_value
from knotary_console.drawings import Dot, PlaceMap
from knotary_console.explore.reading import Reading
from knotary_console.nodes import NodeId
from knotary_console.region import Region
from knotary_console.widgets import box, button, empty, text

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

    def centre_on_chosen(self) -> None:
        shown = self._reading.shown
        if shown.selected and self.locates(shown.selected.entity):
            shown.around = shown.selected
            shown.publish()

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
            button("Look around the chosen node", self._look_around, kind="quiet")
        else:
            text(f"{counted(len(near.places), 'place')}.")

    def _look_around(self) -> None:
        self.centre_on_chosen()
        self.redraw()

    async def _centre(self) -> tuple[float, float, str]:
        """The place and name of the node that the map is drawn around. Without a place on the globe, it is 0°, 0°."""
        node = self._reading.shown.around
        if node and self.locates(node.entity):
            with suppress(NotFoundError, BadRequestError):  # The panel says what became of it.
                found = await self._reading.node(node)
                lat, lon = (from_value(found.properties[name]) for name in self._located[node.entity])
                if lat is not None and lon is not None and abs(lat) <= 90 and abs(lon) <= 180:
                    return float(lat), float(lon), found.name
        return 0, 0, "0°, 0°"
