"""A crosswalk that is pushed, and corrections of link rows."""

import pytest

from deciding import decide
from knotary.errors import KnotaryError
from knotary.v1.ledger_pb2 import RecordHeader
from knotary.v1.record_pb2 import RecordKind

KEYS = "MATCH (t:T) RETURN t._keys"
LINES = "MATCH (a)-[e:HAS]->(b) RETURN a.id, b.id, e.qty"


def push(project, name, content):
    header = RecordHeader(kind=RecordKind.RECORD_KIND_BATCH, source="pairs", path=name)
    return project.session.ledger().append(header, content.encode()).index


def test_a_pushed_crosswalk_joins_with_every_batch_that_stands(p):
    p.model("""
        sources: {t: t.csv, pairs: {push: true}}
        entities: {T: {from: t, key: id, types: {id: integer}, same: [{from: pairs, keys: [a, b]}]}}
    """)
    p.write("t.csv", "id\n1\n2\n3\n4\n5\n")
    assert p.build()["nodes"] == {"T": 5}
    first = push(p, "one.csv", "a,b\n1,2\n5,\n")
    assert p.build()["nodes"] == {"T": 4}
    second = push(p, "two.jsonl", '{"b": 4, "a": 9}\n{"b": 3, "a": 2}\n')
    p.build()
    assert p.rows(KEYS) == [(["1", "2", "3"],), (["4"],), (["5"],)]
    joins = p.session.client.trace("T", 3)["joins"]
    assert [(one["origin"]["record"], one["origin"]["line"]) for one in joins] == [(first, 2), (second, 2)]

    # What no build could read is refused at once, and what is wrong is named with the way to withdraw it.
    with pytest.raises(KnotaryError, match=r"three\.csv.*column"):
        push(p, "three.csv", "a,c\n4,5\n")
    wrong = push(p, "four.csv", "a,b\nfour,5\n")
    assert f"knotary retract {wrong}" in p.failure()
    for record in (wrong, first):
        p.session.ledger().retract(record)
    digest = p.build()["digest"]
    assert p.rows(KEYS) == [(["1"],), (["2", "3"],), (["4"],), (["5"],)]
    p.cli("archive", "copy")
    assert p.json("replay", "copy")["digest"] == digest


def test_a_corrected_link_row_changes_its_edge_until_that_is_retracted(p):
    p.model("""
        sources: {n: n.csv, lines: lines.csv}
        entities: {N: {from: n, key: id}, Line: {from: lines, key: id, mode: merge, types: {qty: integer}}}
        relationships: {HAS: {through: Line, from: {entity: N, via: a}, to: {entity: N, via: b}}}
    """)
    p.write("n.csv", "id\nA\nB\nC\n")
    p.write("lines.csv", "id,a,b,qty\nL1,A,B,1\nL2,B,A,2\n")
    p.build()
    counted, moved = decide(p, "correct", "Line", "L1", qty="10"), decide(p, "correct", "Line", "L2", b="C")
    p.build("N")  # A decision needs no card.
    assert p.rows(LINES) == [("A", "B", 10), ("B", "C", 2)]

    p.write("lines.csv", "id,a,b,qty\nL0,C,A,5\nL1,A,B,3\nL2,B,A,2\n")
    p.build()
    assert p.rows(LINES) == [("A", "B", 10), ("B", "C", 2), ("C", "A", 5)]
    assert [one["source_changed"] for one in p.session.client.decisions()["decisions"]] == [True, False]

    def cited(start, end):
        [edge] = p.session.client.trace("N", start, relationship="HAS", to_key=end)["edges"]
        return {one["name"]: one["current"]["origin"] for one in edge["properties"]}

    first, second = cited("A", "B"), cited("B", "C")
    assert (first["qty"]["record"], second["b"]["record"]) == (counted, moved)
    assert (first["b"]["file"], first["b"]["latest"]["line"]) == ("lines.csv", 3)
    assert (second["qty"]["file"], second["qty"]["latest"]["line"]) == ("lines.csv", 4)

    p.session.ledger().retract(moved)
    p.build()
    assert p.rows(LINES) == [("A", "B", 10), ("B", "A", 2), ("C", "A", 5)]
