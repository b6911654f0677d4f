"""What the rest of a model makes of joined nodes. Every test reads one build."""

import pytest

from harness import Project

MODEL = """
    sources:
      old: old.csv
      new: new.csv
      fixes: fixes.csv
      pairs: pairs.csv
      regions: regions.csv
      tickets: tickets.csv
      payments: payments.csv
      visits: visits.csv
      rooms: rooms.csv
      doors: doors.csv
      terms: terms.csv
      both: both.csv
      first: first.csv
      second: second.csv
      mail: mail/*
    entities:
      Firm:
        key: id
        name: name
        imports:
          - {from: old, compute: {id: "'o' || id"}}
          - {from: new, compute: {id: "'n' || id"}}
          - {from: fixes, mode: update}
        same:
          - from: pairs
            keys: [old, new]
            compute: {old: "'o' || old", new: "'n' || new"}
            types: {score: float}
            where: score > 0.9
      Region: {from: regions, key: id, same: [{by: phones, max_shared: 2}], types: {phones: list}}
      Ticket: {from: tickets, key: id, types: {room: integer}}
      Payment: {from: payments, key: id}
      Visit: {from: visits}
      Room:
        from: rooms
        key: [site, number]
        types: {number: integer}
        same: [{from: doors, keys: [[site, a], [site, b]]}]
      Term: {from: terms, key: id, same: [{by: code}], taxonomy: {parent: parent, keywords: words}}
      Shared:
        key: id
        imports: [{from: both, id: hr, where: "system = 'hr'"}, {from: both, id: it, where: "system = 'it'"}]
        same: [{by: email}]
        prefer: {desk: [it], name: [hr]}
      Alike: {key: id, imports: [{from: first}, {from: second}], prefer: {a: [first], b: [second, first]}}
    relationships:
      IN_REGION: {from: Firm.region, to: Region}
      RAISED: {from: Firm.email, to: Ticket.email}
      PAID: {through: Payment, from: {entity: Firm, via: firm}, to: {entity: Region, via: region}, properties: [sum]}
      VISITED: {through: Visit, from: {entity: Firm, via: firm}, to: {entity: Region, via: region}}
      ABOUT_ROOM: {from: {entity: Ticket, by: [site, room]}, to: Room}
    extraction:
      documents: [mail]
      dictionaries: [Firm]
      identify: {Person.email: Firm.email}
      rules: [{name: account, pattern: 'account (?P<id>[on]\\d)', links: Firm}]
"""
FILES = {
    "old.csv": "id,name,email,region\n1,Acme Tools,old@acme.example,R1\n2,Bolt Works,,R1\n3,Cog Yard,,\n",
    "new.csv": "id,name,email,region\n1,Acme Tools,new@acme.example,R2\n2,Bolt Limited,,\n3,Dent,,\n",
    "fixes.csv": "id,note\no1,checked\n",
    "pairs.csv": "old,new,score\n1,1,0.99\n2,2,0.95\n3,3,0.5\n9,3,1\n",
    "regions.csv": 'id,phones\nR1,"[1,0]"\nR2,"[2,0]"\nR3,"[3,2,0]"\n',
    "tickets.csv": "id,email,site,room\nT1,old@acme.example,A,10\nT2,new@acme.example,B,9\n",
    "payments.csv": "id,firm,region,sum\nP1,o1,R1,5\nP2,n1,R1,5\n",
    "visits.csv": "firm,region,day\no1,R1,Mon\no1,R1,Mon\nn1,R1,Mon\nn1,R1,Tue\n",
    "rooms.csv": "site,number\nA,9\nA,10\nB,9\n",
    "doors.csv": "site,a,b\nA,10,9\n",
    "terms.csv": "id,parent,code,words\nall,,,\nboat,ship,v,dinghy\nship,all,v,tanker\nyawl,ship,,\n",
    "both.csv": "id,system,email,name,desk\n1,it,a@x.example,ann,D1\n2,hr,a@x.example,Ann Lee,D9\n",
    "first.csv": "id,a,b,c\n1,a1,b1,c1\n",
    "second.csv": "id,a,b,c\n1,a2,,c2\n2,a2,b2,c2\n",
    "mail/1.eml": "From: old@acme.example\nTo: new@acme.example\nSubject: Order\nMessage-ID: <1@x>\n\n"
    "We paid Acme Tools for the tanker and the dinghy. Ask Bolt Works, or Bolt Limited, about account o2.\n",
}


@pytest.fixture(scope="module")
def firm(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("joined"))
    project.model(MODEL)
    for name, content in FILES.items():
        project.write(name, content)
    project.summary = project.build()
    yield project
    project.stop()


def test_a_crosswalk_is_computed_and_filtered_and_an_update_gives_no_key(firm):
    assert firm.rows("MATCH (f:Firm) RETURN f.id, f._keys, f.note") == [
        ("n1", ["n1", "o1"], "checked"),
        ("n2", ["n2", "o2"], None),
        ("n3", ["n3"], None),
        ("o3", ["o3"], None),
    ]
    assert firm.summary["joined"]["Firm"] == 2
    assert "Firm: 1 of the keys in pairs name no row, such as 'o9'." in firm.summary["notes"]


def test_an_item_of_a_list_joins_unless_too_many_share_it(firm):
    assert firm.rows("MATCH (r:Region) RETURN r._keys") == [(["R1"],), (["R2", "R3"],)]
    assert any("'0' (3 rows)" in note and "max_shared" in note for note in firm.summary["notes"])


def test_a_node_points_with_its_own_value_and_is_found_by_any(firm):
    assert firm.rows("MATCH (f)-[:IN_REGION]->(r) RETURN f.id, r.id") == [("n1", "R2"), ("n2", "R1")]
    assert firm.rows("MATCH (f)-[:RAISED]->(t) RETURN f.id, t.id") == [("n1", "T1"), ("n1", "T2")]
    assert firm.summary["unmatched"]["IN_REGION"] == {"from": 0, "to": 0}


def test_link_rows_become_one_edge_only_if_nothing_else_tells_them_apart(firm):
    assert firm.rows("MATCH (f)-[e:PAID]->() RETURN f.id, e.sum") == [("n1", "5"), ("n1", "5")]
    assert firm.rows("MATCH (f)-[e:VISITED]->() RETURN f.id, e.day") == [("n1", "Mon"), ("n1", "Mon"), ("n1", "Tue")]


def test_a_key_of_several_parts(firm):
    assert firm.rows("MATCH (t)-[:ABOUT_ROOM]->(r) RETURN t.id, r.site, r.number, r._keys") == [
        ("T1", "A", 9, ["A / 10", "A / 9"]),
        ("T2", "B", 9, ["B / 9"]),
    ]
    assert firm.session.client.get("Room", ["A", 10])["node"]["key"] == ["A", 9]
    traced = firm.session.client.trace("Ticket", "T1", relationship="ABOUT_ROOM", to_key=["A", 10])
    assert [edge["origin"]["file"] for edge in traced["edges"]] == ["tickets.csv"]


def test_a_term_that_is_joined_with_its_parent_is_no_cycle(firm):
    assert firm.rows("MATCH (a)-[:BROADER]->(b) RETURN a.id, b.id") == [("boat", "all"), ("yawl", "boat")]
    assert firm.rows("MATCH ()-[e:ABOUT]->(t) RETURN t.id, e.hits") == [("boat", 2)]


def test_prefer_tells_imports_of_one_source_apart(firm):
    assert firm.rows("MATCH (s:Shared) RETURN s.id, s.name, s.desk") == [("1", "Ann Lee", "D1")]


def test_prefer_holds_for_a_key_that_two_imports_have(firm):
    assert firm.rows("MATCH (x:Alike) RETURN x.id, x.a, x.b, x.c") == [("1", "a1", "b1", "c2"), ("2", "a2", "b2", "c2")]
    traced = firm.session.client.trace("Alike", "1")
    assert [one["current"]["origin"]["file"] for one in traced["properties"] if one["name"] == "a"] == ["first.csv"]


def test_documents_find_a_node_by_the_name_address_or_key_of_any_row(firm):
    assert firm.rows("MATCH ()-[e:MENTIONS]->(f:Firm) RETURN f.id, e.hits") == [("n1", 1), ("n2", 3)]
    assert firm.rows("MATCH (a:Firm)-[:SENT]->()-[:SENT_TO]->(b:Firm) RETURN a.id, b.id") == [("n1", "n1")]
    assert len(firm.session.client.trace("Firm", "o2")["spans"]) == 3


def test_a_trace_says_why_and_what_lost(firm):
    traced = firm.session.client.trace("Firm", "o1")
    [join] = traced["joins"]
    assert (join["rule"], join["origin"]["file"], join["origin"]["line"]) == ("from pairs", "pairs.csv", 2)
    lost = {one["name"]: (one["key"], one["lost"]["value"], one["lost"]["origin"]["file"]) for one in traced["lost"]}
    assert lost == {"email": (["o1"], "old@acme.example", "old.csv"), "region": (["o1"], "R1", "old.csv")}
