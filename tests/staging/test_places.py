import csv
import math
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import public_data
from knotary.sphere import PlaceIndex

LOCATED = "key: id, name: id, types: {lat: float, lon: float}, location: {lat: lat, lon: lon}"


def haversine_m(a, b):
    lat1, lon1, lat2, lon2 = map(math.radians, (*a, *b))
    h = math.sin((lat2 - lat1) / 2) ** 2 + math.cos(lat1) * math.cos(lat2) * math.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6_371_008.8 * math.asin(min(1, math.sqrt(h)))


points = st.tuples(
    st.sampled_from([90, -90, 89.99, 0]) | st.floats(-90, 90),
    st.sampled_from([180, -180, 179.99, -179.99]) | st.floats(-180, 180),
)


@given(st.lists(points, min_size=40, max_size=80), points, st.none() | st.floats(0, 2e7), st.none() | st.integers(1, 5))
def test_the_index_agrees_with_trying_every_place(places, centre, within_m, most):
    found = PlaceIndex((n, *place) for n, place in enumerate(places)).near(*centre, within_m=within_m, most=most)
    distances = sorted(haversine_m(centre, place) for place in places)
    least, greatest = ([d for d in distances if within_m is None or d <= within_m + slack][:most] for slack in (-1, 1))
    assert len(least) <= len(found) <= len(greatest)
    assert [distance for _, distance in found] == pytest.approx(distances[: len(found)], abs=1)
    assert all(abs(haversine_m(centre, places[n]) - distance) < 1 for n, distance in found)


def test_nearest_with_ties_groups_and_bounds_and_what_lies_near_a_point(p):
    p.model(f"""
        sources: {{t: t.csv}}
        entities: {{T: {{from: t, {LOCATED}}}}}
        relationships:
          NEXT: {{from: T, to: T, nearest: 1, loops: false}}
          KIN: {{from: T.kind, to: T.kind, nearest: 1, within: 12km, loops: false}}
    """)
    p.write("t.csv", "id,lat,lon,kind\nB,0,179.9,x\nA,0,-179.9,y\nM,0,180,x\nFar,50,0,y\nNowhere,,,x\n")
    assert p.build()["unmatched"]["KIN"] == {"from": 2, "to": 2}
    assert p.rows("MATCH (a:T {id: 'M'})-[n:NEXT]->(b) RETURN b.id, n.distance_m") == [("A", 11120)]
    assert p.rows("MATCH (a)-[:KIN]->(b) RETURN a.id, b.id") == [("B", "M"), ("M", "B")]
    near = p.json("near", "0", "-179.95", "--within", "6km")
    assert [(one["key"], one["distance_m"]) for one in near] == [(["A"], 5560), (["M"], 5560)]
    p.write("t.csv", "id,lat,lon,kind\nB,179.9,0,x\n")
    assert any("t.csv, line 2: lat 179.9" in note for note in p.build()["notes"])
    assert p.rows("MATCH (:T {id: 'B'})-[]-(b) RETURN b.id") == []


def test_a_taxonomy_must_be_a_hierarchy(p):
    p.table("id,up\n1,\n2,1\n3,1\n", "key: id, types: {id: integer, up: integer}, taxonomy: {parent: up}")
    built = p.build()
    assert (built["edges"], built["unmatched"]) == ({"BROADER": 2}, {"BROADER": {"from": 0, "to": 0}})
    p.write("t.csv", "id,up\n4,9\n")
    assert re.match(r"\w+\.csv, line 2: .* parent is missing: '9'", p.failure())
    p.write("t.csv", "id,up\n1,3\n")
    assert re.match(r"\w+\.csv, line \d: .* cycle", p.failure())


def test_the_power_plants_of_the_manual(p):
    for folder in ("eia860", "naics", "geonames"):
        for path in public_data(folder).iterdir():
            p.write(path.name, path.read_bytes())
    page = (Path(__file__).parents[2] / "docs/power-plants.md").read_text()
    p.model(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    built = p.build()
    assert [built["edges"][name] for name in ("OPERATES", "SERVES", "BROADER")] == [11_833, 11_748, 2_105]
    assert built["unmatched"]["SERVES"]["from"] == 85

    with (p.folder / "cities15000.txt").open(encoding="utf-8") as file:
        cities = [(float(row[4]), float(row[5])) for row in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]
    plants = p.rows("""MATCH (p:Plant)-[n:NEAREST_CITY]->() OPTIONAL MATCH (p)-[:CLOSE_TO]->(c)
        RETURN p.`Plant Code`, p.Latitude, p.Longitude, n.distance_m, count(c)""")
    assert len(plants) == 11_833 - 28 - 1
    for _, lat, lon, nearest_m, close in plants[::100]:
        distances = [haversine_m((lat, lon), city) for city in cities]
        assert (nearest_m, close) == (round(min(distances)), sum(distance <= 10_000 for distance in distances))
