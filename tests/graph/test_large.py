"""Graphs with many edges, or many entities."""

import duckdb
import pytest

from knotary.model.graph_mistakes import MAX_ENTITIES
from knotary_graph.builder.edge_advice import MANY_EDGES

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


def test_many_edges_keep_every_property_and_the_summary_says_how_to_leave_some_out(p):
    write_uses(p, MANY_EDGES + 1)
    assert '`properties: ["amount"]`' in " ".join(p.build()["notes"])
    cypher = "MATCH (a)-[u:USES]->(:Part {id: 'P4999'}) WHERE u.amount < 5000 RETURN a.id, u.whole, u.piece"
    assert p.rows(cypher) == [("P0", "P0", "P4999")]
    edges = p.session.client.expand("Part", "P4999", limit=2)["edges"]
    assert [edge["properties"] for edge in edges] == [
        {"whole": "P0", "piece": "P4999", "amount": 4999},
        {"whole": "P1", "piece": "P4999", "amount": 9999},
    ]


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


def write_entities(p, count):
    entities = "".join(f"  E{n}: {{from: t, key: id}}\n" for n in range(count))
    links = f"relationships: {{NEXT: {{from: E0.next, to: E{count - 1}}}}}\n"
    check = "checks: [{none: 'MATCH (e:E1) WHERE e.next IS NULL RETURN e.id'}]\n"
    p.model(f"sources: {{t: t.csv}}\nentities:\n{entities}{links}{check}")
    p.write("t.csv", "id,next\nA,B\nB,A\n")


@pytest.mark.parametrize(("count", "query_mib"), [(200, 256), pytest.param(MAX_ENTITIES, 2048, marks=pytest.mark.long)])
@pytest.mark.cold
def test_entities_that_fill_a_query_s_memory_are_served(p, monkeypatch, count, query_mib):
    monkeypatch.setenv("KNOTARY_QUERY_MIB", str(query_mib))
    write_entities(p, count)
    p.build()
    assert p.one(f"MATCH (:E0 {{id: 'A'}})-[:NEXT]->(e:E{count - 1}) RETURN e.id") == "B"
    assert p.one("MATCH (e) RETURN count(*)") == 2 * count


def test_too_many_entities_are_refused_before_anything_is_stored(p):
    write_entities(p, MAX_ENTITIES + 1)
    before = p.records()
    assert "1,001 entities, and the most is 1,000" in p.failure()
    assert p.records() == before
