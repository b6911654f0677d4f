from knotary.cli.reading import run_query
from knotary.storage.state import tables_in
from knotary.v1.graph_pb2 import QueryRequest
from knotary.v1.graph_pb2_grpc import GraphServiceStub
from knotary.v1.record_pb2 import ImportMode
from knotary.v1.state_pb2 import State


def test_a_plan_appends_nothing_and_shows_what_the_diff_later_does(p):
    p.depots()
    assert p.build(no_process=True)["edges"] == {"BASED_AT": 0, "DRIVES": 0}
    p.build()
    p.write("vans.csv", "id,depot\nV1,D2\nV3,D1\n")
    p.write("depots.csv", "id,town\n" + "".join(f"E{n},Elsewhere\n" for n in range(30_000)))  # Too large to be inline.
    before = (p.records(), sorted(p.data.glob("state/*/*")), sorted(p.data.glob("archive/**/*")))
    planned = p.json("plan", "Van", "--mode", "merge")["changes"]
    assert p.json("plan")["changes"]["nodes"]["Depot"]["added"] == 30_000
    assert (p.records(), sorted(p.data.glob("state/*/*")), sorted(p.data.glob("archive/**/*"))) == before

    p.cli("build", "Van", "--mode", "merge")
    assert p.json("diff", 2, 3) == {"from": 2, "to": 3} | planned
    assert p.cli("diff", 2, 3).splitlines() == [
        "Van: 1 added, 1 changed, 1 removed",
        '  + "V3"  depot: "D1"',
        '  ~ "V1"  depot: "D1" -> "D2"',
        '  - "V2"  depot: "D2"',
        "BASED_AT: 2 added, 2 removed",
        '  + "V1" -> "D2"',
        '  + "V3" -> "D1"',
        '  - "V1" -> "D1"',
        '  - "V2" -> "D2"',
    ]


def test_a_diff_sees_changed_types_keys_and_edge_values(p):
    model = """
        sources: {t: t.csv}
        entities:
          T: {from: t, key: id, types: {n: TYPE}}
          L: {from: t, key: id, types: {n: TYPE}}
          K: {from: t, key: KEY}
        relationships: {R: {through: L, from: {entity: T, via: id}, to: {entity: T, via: id}}}
    """
    p.model(model.replace("TYPE", "text").replace("KEY", "id"))
    p.write("t.csv", "id,n\nA,01\n")
    p.build()
    p.model(model.replace("TYPE", "integer").replace("KEY", "[id, n]"))
    p.build()
    diff = p.json("diff", 1, 2)
    assert diff["nodes"]["T"]["changes"][0]["properties"] == {"n": {"before": "01", "after": 1}}
    assert [diff["nodes"]["K"][kind] for kind in ("added", "changed", "removed")] == [1, 0, 1]
    assert (diff["edges"]["R"]["added"], diff["edges"]["R"]["removed"]) == (1, 1)


def test_old_builds_are_collected_but_never_under_a_reader_and_a_rollback_replays_them(p, monkeypatch):
    def build(number):
        p.write("t.csv", f"id,v\nK,{number}\n")
        return p.build()

    monkeypatch.setenv("KNOTARY_KEEP_BUILDS", "2")
    p.table("id,v\nK,1\n")
    first = p.build()
    [database] = p.data.glob("cache/graphs/*")
    slow = GraphServiceStub(p.session.channel).Query(
        QueryRequest(cypher="MATCH (t:T) UNWIND range(1, 100000) AS n RETURN t.v, repeat('x', 300)")
    )
    next(slow)
    for number in (2, 3):
        build(number)
    assert database.exists()
    assert {(batch.snapshot, batch.rows[0].values[0].text) for batch in slow} == {(1, "1")}
    assert run_query(p.session, "MATCH (t:T) RETURN t.v", snapshot=2)[1] == [["2"]]

    build(4)
    assert [len(list(p.data.glob(f"{part}/*"))) for part in ("cache/graphs", "state/builds")] == [2, 2]
    kept = [State.FromString(path.read_bytes()) for path in p.data.glob("state/builds/*")]
    named = {table.sha256 for state in kept for table in tables_in(state)}
    assert {path.stem for path in p.data.glob("state/tables/*")} == named
    assert [one["kept"] for one in p.json("snapshots")] == [False, False, True, True]
    back = p.order(rollback=1)
    assert (back["snapshot"], back["digest"], p.one("MATCH (t:T) RETURN t.v")) == (5, first["digest"], "1")
    assert "t.csv" in back["notes"][0]
    assert "knotary retract" in back["notes"][0]
    assert p.order(rollback=2)["notes"] == back["notes"]  # The disk still has the file of build 4.
    assert p.order(rollback=4)["notes"] == []


def test_rows_outlast_a_clear_that_brings_them_back_and_a_model_that_lacks_them(p):
    nodes = "MATCH (t:T) RETURN t.id, t.v, t._first_seen, t._last_changed, t._record, t._records"
    p.table("id,v\nA,1\nB,1\n")
    first, (a, b) = p.build(), p.rows(nodes)
    p.write("t.csv", "id,v\nA,1\nB,2\n")
    assert p.build(clear_staging=True)["digest"] != first["digest"]
    same, changed = p.rows(nodes)
    assert (same, changed[:3], changed[3] > b[3], changed[5]) == (a, ("B", "2", b[2]), True, 2)

    p.model("sources: {t: t.csv}\nentities: {U: {from: t, key: id}}")
    assert p.build()["notes"] == ["T is no longer in the model, so its 2 rows have left the graph."]
    p.table("id,v\nC,3\n")
    assert p.build()["nodes"] == {"T": 3}

    p.model("sources: {renamed: t.csv}\nentities: {T: {from: renamed, key: id}}")
    p.write("t.csv", "id,v\nC,4\n")
    assert p.build(mode=ImportMode.IMPORT_MODE_INSERT)["nodes"] == {"T": 3}
    p.build()
    assert p.rows("MATCH (t:T {id: 'C'}) RETURN t.v, t._records") == [("4", 2)]


def test_dated_files_are_staged_again_to_the_same_rows_times_and_origins(p):
    model = "sources: {t: '*.csv'}\nentities: {T: {from: t, key: id, distinct: %s}}"
    nodes = "MATCH (t:T) RETURN t.id, t.v, t._first_seen, t._last_changed, t._record, t._records"
    p.model(model % "false")
    for day, rows in enumerate(["A,1\nB,1", "A,2\nC,1", "A,1\nC,1"]):
        p.write(f"{day}.csv", f"id,v\n{rows}\n")
        p.build(no_process=day < 2)
    before = p.rows(nodes)
    p.model(model % "true")
    assert p.build()["imports"][0]["read"] == 6
    assert p.rows(nodes) == before
    assert [(row[1], row[5]) for row in before] == [("1", 3), ("1", 1), ("1", 1)]
