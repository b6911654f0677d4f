"""Great-circle distances, and an index of places.

Places are unit vectors, so the date line and the poles are no special cases.
"""

import heapq
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

RADIUS_M = 6_371_008.8
_UNITS_M = {"m": 1.0, "km": 1000.0, "mi": 1609.344, "nmi": 1852.0, "ft": 0.3048}
_LEAF_PLACES = 16
# Far more than floating point can lose, and far less than the millimetre by which ties are judged.
_SLACK = 1e-12

Vector = tuple[float, float, float]


def metres(written: str) -> float:
    found = re.fullmatch(r"(\d{1,12}(?:\.\d{1,12})?|\.\d{1,12}) ?([a-z]+)", written.strip().lower())
    if not found or found[2] not in _UNITS_M:
        raise ValueError(f"{written!r} is not a distance such as 3km. The units are {', '.join(_UNITS_M)}.")
    return float(found[1]) * _UNITS_M[found[2]]


def is_on_the_globe(lat: float, lon: float) -> bool:
    return abs(lat) <= 90 and abs(lon) <= 180


def vector(lat: float, lon: float) -> Vector:
    across = math.cos(math.radians(lat))
    return across * math.cos(math.radians(lon)), across * math.sin(math.radians(lon)), math.sin(math.radians(lat))


def _distance_m(a: Vector, b: Vector) -> float:
    return 2 * RADIUS_M * math.atan2(math.dist(a, b), math.hypot(a[0] + b[0], a[1] + b[1], a[2] + b[2]))


def _chord(distance_m: float) -> float:
    """The straight distance between unit vectors that reaches all that rounds to the same millimetre."""
    return 2 * math.sin(min((distance_m + 0.001) / RADIUS_M, math.pi) / 2) + _SLACK


class _Box(NamedTuple):
    low: Sequence[float]
    high: Sequence[float]
    halves: Sequence["_Box"]
    places: Sequence[Vector]


class PlaceIndex:
    """A k-d tree of numbered things. Those at one place are stored once, however many they are."""

    def __init__(self, things: Iterable[tuple[int, float, float]]) -> None:
        self._numbers: dict[Vector, list[int]] = {}
        for number, lat, lon in sorted(things):
            self._numbers.setdefault(vector(lat, lon), []).append(number)
        self._root = _box(list(self._numbers)) if self._numbers else None

    def near(
        self, lat: float, lon: float, *, within_m: float | None = None, most: int | None = None, but: int | None = None
    ) -> list[tuple[int, int]]:
        """Numbers with their distances in metres, nearest first. Ties, to the millimetre, go to the lesser number."""
        centre, found = vector(lat, lon), list[tuple[int, int, int]]()
        reach = math.inf if within_m is None else _chord(within_m)
        for chord, place in self._outwards(centre, reach):
            if chord > reach:
                break
            distance = _distance_m(centre, place)
            if within_m is None or round(distance * 1000) <= round(within_m * 1000):
                numbers = itertools.islice((number for number in self._numbers[place] if number != but), most)
                found += [(round(distance * 1000), number, round(distance)) for number in numbers]
            if most and len(found) >= most:
                reach = min(reach, _chord(distance))
        return [(number, distance) for _, number, distance in sorted(found)[:most]]

    def _outwards(self, centre: Vector, reach: float) -> Iterator[tuple[float, Vector]]:
        x, y, z = centre
        order = itertools.count(1)
        waiting: list[tuple[float, int, _Box | Vector]] = [(0.0, 0, self._root)] if self._root else []
        while waiting:
            chord, _, nearest = heapq.heappop(waiting)
            if not isinstance(nearest, _Box):
                yield chord, nearest
                continue
            for place in nearest.places:
                if (gap := math.dist(centre, place)) <= reach:
                    heapq.heappush(waiting, (gap, next(order), place))
            for half in nearest.halves:
                (x0, y0, z0), (x1, y1, z1) = half.low, half.high
                gap = math.hypot(max(x0 - x, 0, x - x1), max(y0 - y, 0, y - y1), max(z0 - z, 0, z - z1))
                if gap <= reach:
                    heapq.heappush(waiting, (gap, next(order), half))


def _box(places: list[Vector]) -> _Box:
    axes = list(zip(*places, strict=True))
    low, high = list(map(min, axes)), list(map(max, axes))
    if len(places) <= _LEAF_PLACES:
        return _Box(low, high, (), places)
    places.sort(key=itemgetter(max(range(3), key=lambda axis: high[axis] - low[axis])))
    middle = len(places) // 2
    return _Box(low, high, (_box(places[:middle]), _box(places[middle:])), ())
