def pairs(p, label):
    return ["".join(row) for row in p.rows(f"MATCH (a)-[:{label}]->(b) RETURN a.id, b.id")]


def test_joins_on_any_property(p):
    p.model("""
        sources: {t: t.csv}
        entities: {T: {from: t, key: id, types: {tags: list}}}
        relationships:
          SAME_RACK: {from: T.rack, to: T.rack, loops: false}
          LOOSE: {from: T.rack, to: T.rack, loops: false, match: caseless}
          SAME_PLACE: {from: {entity: T, by: [rack, shelf]}, to: {entity: T, by: [rack, shelf]}}
          NEEDS: {from: {entity: T, by: needs, separator: "|"}, to: T}
          TAGGED_ALIKE: {from: T.tags, to: T.tags, loops: false}
    """)
    p.write("t.csv", 'id;rack;shelf;needs;tags\nA;r1;1;B| C|B|;["x","y"]\nB;r1;;;["y","x"]\nC;R1;1;;[]\nD;;1;Y|Z|A;\n')
    built = p.build()
    assert pairs(p, "SAME_RACK") == pairs(p, "TAGGED_ALIKE") == ["AB", "BA"]
    assert pairs(p, "LOOSE") == ["AB", "AC", "BA", "BC", "CA", "CB"]
    assert pairs(p, "SAME_PLACE") == ["AA", "CC"]
    assert pairs(p, "NEEDS") == ["AB", "AC", "DA"]
    assert built["unmatched"]["NEEDS"] == {"from": 1, "to": 1}


def test_link_entities_and_shared_labels(p):
    p.model("""
        sources: {t: t.csv, u: u.csv, weighed: weighed.csv, noted: noted.csv}
        entities:
          T: {from: t, key: id}
          U: {from: u, key: [id, n], types: {n: integer}}
          Weighed: {from: weighed, types: {w: "decimal(4,2)"}}
          Noted: {from: noted, key: note, types: {n: integer}}
        relationships:
          TT: {label: TO, through: Weighed, from: {entity: T, via: a}, to: {entity: T, via: b}}
          TU: {label: TO, through: Noted, from: {entity: T, via: a}, to: {entity: U, via: [b, n]}}
          SELF: {label: TO, from: T.next, to: T}
    """)
    p.write("t.csv", "id,next\nA,\nB,A\n")
    p.write("u.csv", "id,n\nX,1\nX,2\n")
    p.write("weighed.csv", "a,b,w\nA,B,-0.05\nA,B,\nA,Z,1\n,B,1\nY,Z,1\n")
    p.write("noted.csv", "note,a,b,n\nhi,A,X,02\n")
    built = p.build()
    assert (built["nodes"], built["edges"]) == ({"T": 2, "U": 2}, {"TT": 2, "TU": 1, "SELF": 1})
    assert (built["staged"]["Weighed"], built["unmatched"]["TT"]) == (5, {"from": 1, "to": 2})
    assert p.rows("MATCH (a)-[r:TO]->(b) RETURN a.id, b.id, b.n, r.w, r.note") == [
        ("A", "B", None, -0.05, None),
        ("A", "B", None, None, None),
        ("A", "X", 2, None, "hi"),
        ("B", "A", None, None, None),
    ]
    p.write("weighed.csv", "a,b,w\nA,B,\nB,A,\n")
    assert p.build()["staged"]["Weighed"] == 6


def test_an_unmatched_value_gets_its_edge_when_its_partner_arrives(p):
    p.depots()
    p.write("vans.csv", "id,depot\nV1,D1\nV3,D0\n")
    assert p.build()["unmatched"]["BASED_AT"] == {"from": 1, "to": 1}
    p.write("depots.csv", "id,town\nD0,York\n")
    p.build("Depot")
    assert (pairs(p, "BASED_AT"), pairs(p, "DRIVES")) == (["V1D1", "V3D0"], ["R1V1"])


def test_entities_without_a_card_are_empty_and_what_the_model_drops_goes(p):
    p.depots()
    assert p.build("Depot")["nodes"] == {"Depot": 2, "Van": 0, "Driver": 0}
    assert p.one("MATCH (v:Van)-[:BASED_AT]->() RETURN count(v.id)") == 0
    p.model("sources: {vans: vans.csv}\nentities: {Van: {from: vans, key: id}}")
    built = p.build()
    assert (built["nodes"], built["edges"], p.one("MATCH (n) RETURN count(*)")) == ({"Van": 2}, {}, 2)
