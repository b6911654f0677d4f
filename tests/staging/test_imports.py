from datetime import datetime

import pytest

from knotary.storage.state import load_state
from knotary.storage.store import Store

VALUES = "MATCH (t:T) RETURN t.id, t.v"
PROVENANCE = "MATCH (t:T) RETURN t.id, t._record, t._records, t._first_seen, t._last_changed"


def counts(built):
    return [{k: n for k, n in one.items() if type(n) is int and n} for one in built["imports"]]


def last_record(p, path):
    return max(envelope.index for envelope in p.records() if envelope.path == path)


def test_the_default_mode_adds_updates_and_keeps(p):
    p.table("id,v\nA,1\nB,1\nC,1\n")
    first = datetime.fromisoformat(p.build()["time"])
    old = last_record(p, "t.csv")
    p.write("t.csv", "V,ID,extra\n,B,\n1,C,\n2,D,x\n")
    built = p.build()
    second, new = datetime.fromisoformat(built["time"]), last_record(p, "t.csv")
    assert counts(built) == [{"read": 3, "added": 1, "updated": 1, "unchanged": 1, "kept": 1}]
    assert "extra" in built["notes"][0]
    assert p.rows(VALUES) == [("A", "1"), ("B", None), ("C", "1"), ("D", "2")]
    assert p.rows(PROVENANCE) == [
        ("A", old, 1, first, first),
        ("B", new, 2, first, second),
        ("C", old, 1, first, first),
        ("D", new, 1, second, second),
    ]


def test_each_value_knows_its_record_and_line(p, bench):
    p.table("id,v,w\nA,1,1\n")
    p.build()
    old = last_record(p, "t.csv")
    p.write("t.csv", "id,v,w\nZ,0,0\nA,1,2\n")
    p.build()
    staged = load_state(Store(p.data), p.session.ledger().head().commit).entities["T"].staged
    origins = bench.row(f"select o_v, o_w, _record, _line from '{p.data}/state/tables/{staged.sha256}.parquet'")
    assert origins == ({"record": old, "line": 2}, None, last_record(p, "t.csv"), 3)


def test_an_unchanged_build_appends_no_file_and_keeps_its_database(p):
    p.depots()
    first, size = p.build(), len(p.records())
    second = p.build()
    assert (second["digest"], second["snapshot"], len(p.records())) == (first["digest"], 2, size + 2)
    assert counts(second)[0] == {"read": 2, "unchanged": 2}
    assert len(list(p.data.glob("cache/graphs/*"))) == 1


def test_imports_that_undo_each_other_touch_nothing(p):
    p.model("sources: {a: a.csv, b: b.csv}\nentities: {T: {key: id, imports: [{from: a}, {from: b}]}}")
    p.write("a.csv", "id,v,colour\nK,a,red\n")
    p.write("b.csv", "id,v\nK,b\n")
    p.build()
    before = p.rows(PROVENANCE)
    p.write("b.csv", "id,v\nK,b\nL,b\n")
    p.build()
    assert p.rows("MATCH (t:T) RETURN t.id, t.v, t.colour") == [("K", "b", "red"), ("L", "b", None)]
    assert p.rows(PROVENANCE)[:1] == before


def test_files_apply_in_order_of_arrival_then_of_path(p):
    p.model("sources: {t: 'in/*.csv'}\nentities: {T: {from: t, key: id}}")
    p.write("in/b.csv", "id,v\nA,b\nB,b\n")
    p.write("in/c.csv", "v;id\nc;B\n")
    p.build()
    assert p.rows(VALUES) == [("A", "b"), ("B", "c")]
    p.write("in/a.csv", "id,v,later\nA,a,x\n")
    p.build()
    assert p.rows("MATCH (t:T) RETURN t.id, t.v, t._records") == [("A", "a", 2), ("B", "c", 2)]


def test_composite_keys_never_collide(p):
    p.table("a,b\nB1,23\nB12,3\nx:1,z\nx,1:z\np,q\nq,p\n", "key: [a, b]")
    assert p.build()["nodes"] == {"T": 6}


def test_a_failed_build_changes_nothing_and_is_not_appended_twice(p):
    p.depots()
    before = p.build()
    p.write("depots.csv", "id,town\nD9,Hull\n")
    p.write("vans.csv", "id,depot\nV8,D1\nV9,D1,extra\n")
    assert "vans.csv, line 3" in p.failure()
    assert p.status() == before
    assert p.one("MATCH (d:Depot) RETURN count(*)") == 2
    p.write("vans.csv", "id,depot\nV9,D9\n")
    assert p.build()["build"] == 2
    assert p.rows("MATCH (v:Van) RETURN v.id") == [("V1",), ("V2",), ("V9",)]
    assert [envelope.path for envelope in p.records()].count("depots.csv") == 2


def test_a_lost_column_stops_the_build_until_the_model_knows_both_names(p):
    p.table("id,v\nA,X\n")
    p.build()
    p.write("t.csv", "id,value\nB,Y\n")
    assert "t.csv, line 1: it lacks the column v," in p.failure()
    p.table("id,value\nB,Y\n", "key: id, columns: {id: id, v: [v, value]}")
    p.build()
    assert p.rows(VALUES) == [("A", "X"), ("B", "Y")]


def test_a_changed_type_restages_history_or_names_the_old_file(p):
    for content in ("id,v\nA,1\n", "id,v\nB,2\n"):
        p.table(content)
        p.build()
    before = p.rows(PROVENANCE)
    p.table("id,v\nB,2\n", "key: id, types: {v: integer}")
    p.build()
    assert (p.rows(VALUES), p.rows(PROVENANCE)) == ([("A", 1), ("B", 2)], before)
    p.table("id,v\nB,2026-01-01\n", "key: id, types: {v: date}")
    assert "--clear-staging" in p.failure()
    assert p.build(clear_staging=True)["nodes"] == {"T": 1}


def test_a_property_that_no_file_has_is_a_mistake_in_the_model(p):
    p.table("id,Town\nA,Hull\n", "key: id, name: twon")
    assert p.failure() == "knotary.yaml, line 4: T has no property 'twon'. Did you mean 'Town'?"
    p.table("id,Town\nA,Hull\n", "key: id, name: town")
    p.build()
    assert "town" in p.one("MATCH (t:T) RETURN t")


@pytest.mark.parametrize("path", ["../secret.csv", "../*.csv", "link.csv", "l*.csv", "knotary-data/keys/admin.token"])
def test_a_model_reaches_only_the_projects_own_files(p, path):
    p.write("../secret.csv", "id\nA\n")
    (p.folder / "link.csv").symlink_to("../secret.csv")
    p.model(f"sources: {{t: '{path}'}}\nentities: {{T: {{from: t, key: id}}}}")
    assert p.failure().startswith("knotary.yaml, line 1: ")
    assert len(p.records()) == 1


def test_the_operator_can_allow_another_folder(p, tmp_path):
    p.write("../exports/t.csv", "id\nA\n")
    p.model("sources: {t: ../exports/t.csv}\nentities: {T: {from: t, key: id}}")
    assert p.json("build", env={"KNOTARY_ROOTS": str(tmp_path / "exports")})["nodes"] == {"T": 1}
