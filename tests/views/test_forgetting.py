"""An erasure reaches views, also those that were made later of earlier snapshots."""

import pytest

from harness import DEPOTS
from knotary import Client

TOWNS = "MATCH (d:Depot) RETURN d.town ORDER BY d.town"


@pytest.mark.long
def test_a_forgotten_node_leaves_every_view_of_every_snapshot(p):
    p.depots()
    p.build()
    p.model(DEPOTS + "views: {towns: {entities: {Depot: {properties: [town]}}}}\n")
    p.build()
    reader = Client(p.session.addresses["graph"], p.session.token, view="towns")
    assert reader.query(TOWNS, snapshot=1).values == [["Derby"], ["Leeds"]]
    p.cli("forget", "Depot", "D1", "--reason", "asked", "--yes")
    derived = [path for folder in ("state", "cache") for path in (p.data / folder).rglob("*") if path.is_file()]
    assert [path for path in derived if b"Leeds" in path.read_bytes()] == []
    assert reader.query(TOWNS).values == [["Derby"]]
    assert p.json("query", TOWNS, "--snapshot", 1, "--view", "towns") == [{"d.town": "Derby"}]
