"""What `init` makes of headers, wrapped values, nested rows, series of files, and references that no name shows."""

import json
from datetime import date

import pytest

from drafting import foreign_keys
from format_samples import workbook
from reading_harness import unsaid


def csv(header, *rows):
    return "\n".join([header, *rows]) + "\n"


@pytest.mark.parametrize(
    ("content", "options", "typed"),
    [
        (
            "id,Plan,,Done,\n,Q1,Q2,Q1,Q2\nA,1,2,3,4\nB,5,6,7,8\n",
            {"header_rows": 2},
            ["Plan Q1", "Plan Q2", "Done Q1", "Done Q2"],
        ),
        ("id,Plan,Plan\n,2025,2026\nA,1,2\nB,5,6\n", {"header_rows": 2}, ["Plan 2025", "Plan 2026"]),
        ("id,mass,speed\n,kg,m/s\nA,1,2\nB,5,6\n", {"label_rows": 1}, ["mass", "speed"]),
        (
            'id,Q1\nResponse,Q1: how old?\n"{""ImportId"":""id""}","{""ImportId"":""QID1""}"\nA,31\nB,45\n',
            {"label_rows": 2},
            ["Q1"],
        ),
        ("id,B01\nPlace,Estimate\nUS1,5\nUS2,6\n", {"label_rows": 1}, ["B01"]),
        ("id,n\nid,n\nid,n\n" * 3 + "A,5\n", {}, ["n"]),
        ("id,n\nA,pending\nB,5\nC,6\n", {}, []),
        ("id,n,n\nA,1,2\nB,5,6\n", {}, ["n", "n_2"]),
        ("id,N,n\nA,1,2\nB,5,6\n", {}, ["N", "n_2"]),
        ("id,n\nA,1,\nB,5,\n", {}, ["n"]),
        (csv("id,2B,3B,HR", *(f"T{n},70,37,13" for n in range(9))), {}, ["2B", "3B", "HR"]),
        ("id,1,2\n7,10,20\n8,30,40\n", {}, ["1", "2"]),
    ],
    ids=[
        "groups",
        "years",
        "units",
        "survey",
        "census",
        "again",
        "word",
        "repeats",
        "case",
        "comma",
        "digits",
        "numbers",
    ],
)
def test_a_header_is_told_from_the_data(draft, content, options, typed):
    model, _ = draft({"t.csv": content})
    assert model["sources"]["t"] == ({"path": "t.csv", **options} if options else "t.csv")
    assert list(model["entities"]["T"].get("types", {})) == typed


def test_wrapped_and_disguised_values_arrive_as_they_were_meant(p, draft):
    sales = csv(
        "id,net,rate,paid,order_date,shipped,shop_id", 'A,"$1,200",5%,$5,46115,46116,7.0', "B,$950,7.5%,€6,46116,46120,"
    )
    _, text = draft({"sales.csv": sales, "shops.csv": "id,nom,lat,lng\n7,Oban,56.41,-5.47\n"})
    assert unsaid(text, "it mixes $, €", "shipped stays a number", "name: nom", "{lat: lat, lon: lng}") == []
    p.build()
    found = p.rows("MATCH (s:Sale)-->(:Shop) RETURN s.net, s.rate, s.paid, CAST(s.order_date AS STRING)")
    assert found == [(1200, 0.05, "$5", str(date(2026, 4, 3)))]


def test_arrays_inside_rows_and_keyed_objects_become_tables(p, draft):
    lines = [{"part": "BOLT", "qty": 2, "lots": [{"lot": "x"}, {"lot": "y"}]}, {"part": "NUT", "qty": 1, "lots": []}]
    sales = [{"id": "S1", "lines": lines, "grid": [[1]]}, {"id": "S2", "lines": lines[1:], "tag_ids": [1, 2]}]
    files = {
        "sales.json": json.dumps({"page": 1, "sales": sales}),
        "parts.json": json.dumps({"BOLT": {"mass": 3}, "NUT": {"mass": 1}}),
        "tags.xlsx": workbook(Tags=[["id", "name"], [1, "new"], [2, "late"], [], ["Draft"]], Notes=[["Read me"]]),
    }
    assert unsaid(draft(files)[1], "the field page", "the structure in grid", "the sheet Notes", "line 5 looks") == []
    assert p.build()["nodes"] == {"Sale": 2, "SaleLine": 3, "SaleLineLot": 2, "Part": 2, "Tag": 3}
    assert p.rows("MATCH (s:Sale)<--(l:SaleLine)-->(p:Part) RETURN s.id, sum(l.qty * p.mass)") == [("S1", 7), ("S2", 1)]
    assert p.one("MATCH (:Sale)-[e]->(:Tag) RETURN count(e)") == 2


STAFF = [f"E{n},Name {n}" for n in range(6)]
PAID = [f"2026-01-0{n},{n}" for n in range(1, 10)]


@pytest.mark.parametrize(
    ("files", "latest", "mode", "key"),
    [
        ({"t.csv": csv("id,name", *STAFF)}, False, "merge", "id"),
        (
            {"t-2026-01.csv": csv("id,name", *STAFF[:5]), "t-2026-02.csv": csv("id,name", *STAFF[1:])},
            True,
            "merge",
            "id",
        ),
        (
            {"t-2026-01.csv": csv("id,n", "A,1", "B,1"), "t-2026-02.csv": csv("id,n", "B,2", "C,3")},
            False,
            "preserving-merge",
            "id",
        ),
        (
            {"t-2026-01.csv": csv("day,n", *PAID[:7]), "t-2026-02.csv": csv("day,n", *PAID[2:])},
            False,
            "preserving-merge",
            None,
        ),
        (
            {"t-1.csv": csv("id,patient,n", "1,Ann,5", "2,Ann,6"), "t-2.csv": csv("id,patient,n", "1,Bo,5", "2,Bo,7")},
            False,
            "preserving-merge",
            None,
        ),
        (
            {"t-2025.csv": csv("id,n", "1,5", "2,6"), "t-2026.csv": csv("id,n", "1,8", "2,9")},
            False,
            "preserving-merge",
            None,
        ),
        (
            {"t.csv": csv("who,day,hours", "Ann,2026-01-05,8", "Ann,2026-01-05,8", "Bo,2026-01-05,4")},
            False,
            "merge",
            None,
        ),
    ],
    ids=["whole", "copies", "increments", "window", "by-patient", "renumbered", "equal-rows"],
)
def test_each_import_has_its_mode_with_a_comment_and_only_a_sure_key(draft, files, latest, mode, key):
    model, text = draft(files)
    entity = model["entities"]["T"]
    assert ("files" in model["sources"]["t"], entity["mode"], entity.get("key")) == (latest, mode, key)
    assert f"# {mode}" in text
    assert "distinct" not in entity


PORTS = {"ports.csv": "code,name\nOBA,Oban\nCRG,Craignure\nMLG,Mallaig\n", "boats.csv": "id,seats\nB1,4\nB2,9\n"}


@pytest.mark.parametrize(
    ("content", "is_link"),
    [
        ("boat_id,port\nB1,OBA\nB2,OBA\n", True),
        ("boat_id,port,hours\nB1,OBA,3\nB2,OBA,4\n", False),
        ("boat_id,port\nB1,OBA\nB2,OBA\n,CRG\n", False),
        ("boat_id,port\nB1,OBA\nB2,OBA\nB9,CRG\n", False),
        ("boat_id,origin,dest\nB1,OBA,CRG\nB1,CRG,MLG\n", False),
    ],
    ids=["bare", "measure", "optional", "unknown", "three"],
)
def test_a_table_becomes_edges_only_if_nothing_is_lost(draft, content, is_link):
    model, _ = draft(PORTS | {"calls.csv": content})
    assert any("through" in one for one in model["relationships"].values()) == is_link


def test_references_are_found_by_values_and_over_several_columns(draft):
    bays = [(site, bay) for site in ("OBA", "CRG") for bay in (1, 2, 3)]
    model, _ = draft(
        PORTS
        | {
            "bays.csv": csv("site,bay,depth", *(f"{site},{bay},{bay * 2}" for site, bay in bays)),
            "stays.csv": csv("id,site,bay", *(f"{n},{site},{bay}" for n, (site, bay) in enumerate(bays[1:] * 2))),
            "trips.csv": csv("id,origin,origin_name,dest", "1,OBA,Oban,CRG", "2,CRG,Craignure,MLG"),
        }
    )
    by_bay = model["relationships"].pop("HAS_BAY")
    assert by_bay == {"from": {"entity": "Stay", "by": ["site", "bay"]}, "to": "Bay"}
    assert model["entities"]["Bay"]["key"] == ["site", "bay"]
    assert foreign_keys(model) == {"Bay.site>Port", "Stay.site>Port", "Trip.origin>Port", "Trip.dest>Port"}


def test_the_work_grows_with_the_tables_and_not_with_their_pairs(bench, draft, monkeypatch):
    def statements(tables):
        names = [f"kind{'abcdefghij'[n // 10]}{'abcdefghij'[n % 10]}x" for n in range(tables)]
        files = {f"{name}.csv": f"id,{names[n - 1]}_id,other_id\n1,1,2\n2,1,1\n" for n, name in enumerate(names)}
        run, counted = bench.run, []
        with monkeypatch.context() as patch:
            patch.setattr(bench, "run", lambda statement: counted.append(statement) or run(statement))
            assert len(draft(files)[0]["relationships"]) == tables
        return len(counted)

    assert statements(3) * 8 >= statements(24)
