"""Graphs past the sizes at which a load changes course."""

import duckdb
import pytest

from knotary.errors import BadQueryError
from knotary.v1.state_pb2 import State
from knotary_graph.snapshot.layout import MAX_EDGES_REPEATING_KEYS, keys_left_out

MODEL = """
sources: {parts: parts.csv, uses: uses.csv}
entities:
  Part: {from: parts, key: id}
  Use: {from: uses, key: [whole, piece], types: {amount: integer}}
relationships:
  USES: {through: Use, from: {entity: Part, via: whole}, to: {entity: Part, via: piece}, OPTIONS}
"""


def write_uses(p, count, options=""):
    p.model(MODEL.replace("OPTIONS", options))
    duckdb.sql("select 'P' || i as id from range(5000) t(i)").write_csv(str(p.folder / "parts.csv"))
    uses = f"select 'P' || i // 5000 as whole, 'P' || i % 5000 as piece, i as amount from range({count}) t(i)"
    duckdb.sql(uses).write_csv(str(p.folder / "uses.csv"))


def test_repeated_keys_leave_cypher_past_the_limit_with_a_word_and_stay_elsewhere(p, monkeypatch):
    monkeypatch.setenv("KNOTARY_MEMORY_MIB", "1024")
    write_uses(p, MAX_EDGES_REPEATING_KEYS + 1)
    assert "they lack piece, which repeats Part.id" in " ".join(p.build()["notes"])
    assert p.rows("MATCH (a)-[u:USES]->(:Part {id: 'P4999'}) WHERE u.amount < 5000 RETURN a.id") == [("P0",)]
    with pytest.raises(BadQueryError, match="list it in the relationship's `properties`"):
        p.rows("MATCH ()-[u]->() RETURN u.piece LIMIT 1")
    edges = p.session.client.expand("Part", "P4999", limit=2)["edges"]
    assert [edge["properties"] for edge in edges] == [
        {"whole": "P0", "piece": "P4999", "amount": 4999},
        {"whole": "P1", "piece": "P4999", "amount": 9999},
    ]


def test_a_key_is_left_out_of_every_label_or_of_none():
    state = State()
    state.entities["Part"].nodes.key.append("id")
    for rows in (MAX_EDGES_REPEATING_KEYS, MAX_EDGES_REPEATING_KEYS + 1):
        assert not keys_left_out(state)
        edges = state.edges.add(from_entity="Part", to_entity="Part", start_key="whole", edges={"rows": rows})
        edges.edges.properties.add(name="whole", type="text")
    assert keys_left_out(state).keys() == {"whole"}
    state.edges[0].start_key = ""
    assert not keys_left_out(state)


def test_properties_chooses_what_the_edges_have(p):
    for chosen, expected in (("[Amount, whole]", {"whole": "P0", "amount": 0}), ("[]", {})):
        write_uses(p, 1, f"properties: {chosen}")
        p.build()
        [edges] = p.state().edges
        assert not edges.start_key
        edge = p.one("MATCH ()-[u]->() RETURN u")
        assert {name.lower(): value for name, value in edge.items()} == {"_label": "USES"} | expected
    write_uses(p, 1, "properties: amuont")
    assert "Did you mean 'amount'?" in p.failure()
