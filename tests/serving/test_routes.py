import jsonschema
import pytest

ASKED = {
    "/v1/schema": {},
    "/v1/node": {"entity": "Sale", "key": ["2026", "9"]},
    "/v1/nodes": {"entities": ["Firm"], "added_after": "2020-01-01T00:00:00Z"},
    "/v1/search": {"text": "rope", "whole_words": True},
    "/v1/search-text": {"text": "chai", "after": "2026-06-02"},
    "/v1/read-document": {"key": "m1@quay.example", "start": 4},
    "/v1/expand": {"entity": "Good", "key": "G1", "direction": "incoming", "depth": 2},
    "/v1/paths": {"from_entity": "Staff", "from_key": "P1", "to_entity": "Staff", "to_key": "P2"},
    "/v1/near": {"lat": 9, "lon": 9, "within_m": 1000, "as_of": "2999-01-01"},
    "/v1/trace": {"entity": "Good", "key": "G1"},
    "/v1/passage": {"document": "m1@quay.example", "start": 0, "end": 2},
    "/v1/diff": {"from_snapshot": 1},
    "/v1/snapshots": {},
    "/v1/decisions": {},
    "/v1/views": {},
    "/v1/namesakes": {"entity": "Staff"},
    "/v1/batch-get": {"nodes": [{"entity": "Sale", "key": [2026, 9]}]},
    "/v1/resolve": {"names": ["Chai"]},
    "/v1/edges-among": {"nodes": [{"entity": "Firm", "key": ["F1"]}, {"entity": "Good", "key": ["G1"]}]},
    "/v1/ground": {"prompt": "Chai", "passages_per_entity": 1},
    "/v1/query": {"cypher": "RETURN $x AS x", "parameters": {"x": 1}},
    "/v1/graph/context": {"q": "Chai"},
    "/v1/graph/edges": {"entities": "Ann Lee,Harbour Rope"},
    "/v1/graph/delta": {"since": "2020-01-01"},
    "/healthz": {},
}


@pytest.fixture
def http(firm):
    with firm.http() as client:
        yield client


def test_every_route_answers_as_openapi_describes_it(http):
    described = http.get("/openapi.json").json()
    assert described["paths"].keys() == ASKED.keys()
    for name, schema in described["components"]["schemas"].items():
        schema.setdefault("additionalProperties", name == "Trace")
    for path, methods in described["paths"].items():
        [(method, operation)] = methods.items()
        reply = http.request(method, path, **{"params" if method == "get" else "json": ASKED[path]})
        assert reply.status_code == 200, reply.text
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(reply.json(), schema | {"components": described["components"]})


def test_near_names_a_node_as_every_other_read_does(http, graph):
    [place] = http.get("/v1/near", params=ASKED["/v1/near"]).json()["places"]
    assert [place] == graph.near(9, 9, limit=1)["places"]
    assert (place["key"], place["name"]) == ([2026, 9], graph.get("Sale", [2026, 9])["node"]["name"])
    assert place["name"] == "2026 / 9"


def test_values_are_plain_json(http):
    node = http.get("/v1/node", params=ASKED["/v1/node"]).json()["node"]
    assert node["properties"] == {"year": 2026, "number": 9, "buyer": "F2", "at": "2026-03-01T10:00:00Z"}
    for limit, truncated in [(2, True), (3, False)]:
        table = http.post("/v1/query", json={"cypher": "UNWIND [1, 2, 3] AS x RETURN x", "limit": limit}).json()
        assert (table["rows"], table["truncated"]) == ([{"x": n + 1} for n in range(limit)], truncated)


@pytest.mark.parametrize(
    ("path", "body", "status", "reason"),
    [
        ("/v1/node?entity=Firm&key=F9", None, 404, "NOT_FOUND"),
        ("/v1/node?entity=Sale&key=x&key=y", None, 400, "BAD_REQUEST"),
        ("/v1/search?txet=rope", None, 400, "BAD_REQUEST"),
        ("/v1/search?text=rope&limit=99999999999999999999", None, 400, "BAD_REQUEST"),
        ("/v1/search?text=rope&limit=5000", None, 422, "LIMIT"),
        ("/v1/graph/delta?since=yesterday", None, 400, "BAD_REQUEST"),
        ("/v1/graph/delta?since=0001-01-01T00:00:00%2B05:00", None, 400, "BAD_REQUEST"),
        ("/v1/schema?as_of=yesterday", None, 400, "BAD_REQUEST"),
        ("/v1/schema?as_of=2020-01-01", None, 404, "NOT_FOUND"),
        ("/v1/nothing", None, 404, "NOT_FOUND"),
        ("/v1/query", '{"cypher": "CHECKPOINT"}', 400, "BAD_QUERY"),
        ("/v1/query", "{", 400, "BAD_REQUEST"),
        ("/v1/query", "[" * 100_000, 400, "BAD_REQUEST"),
        ("/v1/query", '{"cypher": "RETURN $x", "parameters": {"x": "\\ud800"}}', 400, "BAD_REQUEST"),
        ("/v1/ground", '{"prompt": "\\ud800"}', 400, "BAD_REQUEST"),
        ("/v1/ground", " " * (4 * 2**20 + 1), 413, "LIMIT"),
    ],
    ids=lambda given: str(given)[:30],
)
def test_bad_input_gets_a_reason(http, path, body, status, reason):
    reply = http.request("POST" if body else "GET", path, content=body, headers={"content-type": "application/json"})
    assert (reply.status_code, reply.json()["reason"]) == (status, reason)


@pytest.mark.parametrize("path", ["/healthz", "/v1/schema", "/v1/graph/context?q=chai", "/mcp"])
def test_a_foreign_host_or_origin_is_refused(firm, http, path):
    foreign = [("host", "evil.example"), ("host", "localhost.evil.example:80"), ("host", "localhost@evil.example")]
    foreign += [("origin", "https://evil.example"), ("origin", "null"), ("origin", "http://127.0.0.1:1")]
    assert {http.get(path, headers=[header]).status_code for header in foreign} == {403}
    assert http.get("/healthz", headers={"origin": firm.url}).status_code == 200
