import re

import pytest

from harness import Served


@pytest.fixture
def http(firm):
    with firm.http(token="") as client:
        yield client


def get(http, route, **parameters):
    reply = http.get(f"/v1/graph/{route}", params={"module_id": "firm", **parameters})
    assert reply.status_code == 200, reply.text
    return reply.json()


def doorman(http, prompt):
    """Doorman's own steps. It sends no token."""
    words = sorted(
        (word for word in re.findall(r"[^\W_]+", prompt[:200]) if len(word.encode()) >= 4), key=len, reverse=True
    )
    for word in words[:6]:
        entities = get(http, "context", q=word, limit=5, hops=1)
        if any(one["confidence"] >= 0.5 for one in entities):
            edges = get(http, "edges", entities=",".join(one["entity_name"] for one in entities))
            return entities, {(e["src_entity_name"], e["relation_type"], e["tgt_entity_name"]) for e in edges}
    return [], set()


def test_doorman_gets_an_entity_its_neighbours_and_their_edges(http):
    entities, edges = doorman(http, "Please summarise whatever Müller's firm, Müller, sells")
    assert entities[0] == {
        "entity_name": "Ørsted, Müller & Co",
        "classification": "Firm",
        "role_vector": "OMC",
        "location_vector": "Århus",
        "contact_vector": "555-0101",
        "module_id": "firm",
        "confidence": 0.6,
        "source_doc": "firms.csv",
    }
    assert [(one["entity_name"], one["role_vector"]) for one in entities[1:]] == [("Ann Lee", "Buyer"), ("Chai", None)]
    assert edges == {("Ann Lee", "WORKS_AT", "Ørsted, Müller & Co"), ("Ørsted, Müller & Co", "MAKES", "Chai")}


def test_no_match_is_an_empty_array(http):
    assert doorman(http, 'This urgent notice about harb chairs "OR* (NEAR') == ([], set())
    assert doorman(http, "".join(map(chr, range(0x4E00, 0x4F00)))) == ([], set())
    assert doorman(http, "Were the pallets delivered?") == ([], set())
    assert get(http, "edges", entities="") == get(http, "context", q="") == []


def test_confidence_hops_and_limits(http):
    def found(q, **more):
        return [(one["entity_name"], one["confidence"]) for one in get(http, "context", q=q, **more)]

    assert found("harbour rope") == [("Harbour Rope", 1), ("Harbour Rope Works", 0.6)]
    assert found("chai", hops=1) == [("Chai", 1), ("Ørsted, Müller & Co", 0.6), ("2026 / 9", 0.6), ("2026 / 10", 0.6)]
    assert get(http, "context", q="HRW")[0]["role_vector"] == "Ropeworks, HRW"
    assert [sure for _, sure in found("The pallets were delivered on 3 May 2026")] == [1]
    assert found("chai", hops=99, limit=999) == found("chai", hops=4, limit=50)
    assert len(found("chai", hops=4, limit=7)) == 7
    assert get(http, "edges", entities="2026 / 9, chai")[0]["relation_type"] == "HAS"


def test_delta_and_health(firm, http):
    built = firm.status()
    added = get(http, "delta", since="2020-01-01T00:00:00Z")
    assert len(added) == sum(built["nodes"].values()) - built["nodes"]["Document"]
    assert get(http, "delta", since="2020-01-01", limit=3) == added[:3]
    assert get(http, "delta", since=built["time"]) == []
    assert http.get("/v1/graph/delta?since=2020-01-01T00:00:00+01:00").json() == added
    assert http.get("/healthz").json() == {"status": "ok", "entity_count": sum(built["nodes"].values())}


def test_only_those_routes_are_open(http):
    for module in ("firm", "foundry"):
        assert http.get(f"/v1/search?text=chai&module_id={module}").status_code == 401


@pytest.mark.parametrize("route", ["context?q=chai", "edges?entities=2026 / 9,chai", "delta?since=2020-01-01"])
def test_an_unknown_module_is_empty_with_or_without_a_token(firm, http, route):
    assert http.get(f"/v1/graph/{route}&module_id=firm").json()
    with firm.http() as admitted:
        for client in (http, admitted):
            for module in ("foundry", "", "FIRM"):
                reply = client.get(f"/v1/graph/{route}&module_id={module}")
                assert (reply.status_code, reply.text) == (200, "[]")


def test_a_gateway_that_is_not_open_refuses_every_module_alike(tmp_path):
    project = Served(tmp_path)
    project.depots()
    try:
        with project.http(token="") as stranger:
            replies = [stranger.get(f"/v1/graph/context?q=Leeds&module_id={name}") for name in ("default", "foundry")]
    finally:
        project.stop()
    assert [reply.status_code for reply in replies] == [401, 401]
    assert replies[0].text == replies[1].text
