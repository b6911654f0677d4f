import json
import shutil

import pytest

from drafting import foreign_keys
from format_samples import parquet_file, workbook, zipped
from harness import public_data
from reading_harness import unsaid

NORTHWIND = """Order.customerID>Customer Order.employeeID>Employee Order.shipVia>Shipper OrderDetail.orderID>Order
    OrderDetail.productID>Product Product.supplierID>Supplier Product.categoryID>Category Employee.reportsTo>Employee
    EmployeeTerritory.employeeID>Employee EmployeeTerritory.territoryID>Territory Territory.regionID>Region"""
CHINOOK = """Album.ArtistId>Artist Customer.SupportRepId>Employee Employee.ReportsTo>Employee
    Invoice.CustomerId>Customer InvoiceLine.TrackId>Track InvoiceLine.InvoiceId>Invoice PlaylistTrack.TrackId>Track
    PlaylistTrack.PlaylistId>Playlist Track.MediaTypeId>MediaType Track.GenreId>Genre Track.AlbumId>Album"""


@pytest.mark.parametrize(
    ("data_set", "pattern", "true", "edges"),
    [
        ("northwind/wellformed", "*.csv", NORTHWIND, 4909 + 2155),
        ("chinook", "*.sqlite", CHINOOK, 24529),
        ("chinook", "*.json", CHINOOK, 24529),
    ],
    ids=["northwind", "chinook", "chinook-json"],
)
def test_it_finds_the_foreign_keys_of_real_data_and_no_false_one(p, draft, data_set, pattern, true, edges):
    for path in public_data(data_set).glob(pattern):
        shutil.copy(path, p.folder)
    assert foreign_keys(draft({})[0]) == set(true.split())
    assert sum(p.build()["edges"].values()) == edges


def test_the_edges_of_a_link_table_get_its_columns_but_those_that_name_their_ends(draft):
    lines = "sale_id,part_id,role\nS1,P1,main\nS1,P2,spare\nS2,P1,main\n"
    model, _ = draft({"sales.csv": "id\nS1\nS2\n", "parts.csv": "id\nP1\nP2\n", "lines.csv": lines})
    assert model["relationships"]["LINE"]["properties"] == ["role"]


def test_a_folder_of_exports_becomes_a_graph_in_two_commands(p):
    p.write(
        "data/Kunden.csv", "Liste\n\nNr;Name;PLZ;Seit;Umsatz\nK1;Müller;01067;25.04.2026;1.234,50\n".encode("cp1252")
    )
    p.write("data/people.xlsx", workbook(["id", "name", "manager_id"], [1, "Ann Lee", None], [2, "Bo Ray", 1]))
    p.write("data/teams.parquet", parquet_file(id=[7, 8], title=["Red", "Blue"]))
    p.write("data/members.json", json.dumps({"count": 2, "items": [{"person_id": n, "team_id": 7} for n in (1, 2)]}))
    for month in (4, 5):
        p.write(f"data/orders-2026-0{month}.csv", f"order_id,person_id\n{month}0,1\n{month}1,2\n")
    p.write("data/mail/a.eml", "From: ann@example.com\nMessage-ID: <a@example.com>\nSubject: Hi\n\nAsk Bo Ray.\n")
    p.write("data/logo.png", b"\x89PNG")
    out = p.cli("init", *sorted(path.relative_to(p.folder) for path in p.folder.glob("data/*")))
    assert unsaid(out, "data/orders-*.csv", "data/mail/*", "logo.png", "'Müller'") == []
    built = p.build()
    assert [built["edges"][name] for name in ("MEMBER", "HAS_MANAGER", "HAS_PERSON")] == [2, 1, 4]
    assert (built["nodes"]["Person"], built["nodes"]["Document"]) == (2, 1)
    assert p.rows("MATCH (k:Kunden) RETURN k.Name, k.PLZ, k.Umsatz") == [("Müller", "01067", 1234.5)]
    model = (p.folder / "knotary.yaml").read_text()
    assert "already" in p.cli("init", "data", status=1)
    assert (p.folder / "knotary.yaml").read_text() == model


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("qty", "1|20|NA", "integer"),
        ("zip", "90210|10001", None),
        ("shelfID", "1|2", None),
        ("v", "007|12", None),
        ("v", "70000000000000000001|2", None),
        ("v", "+441234567890|+4412345678", None),
        ("v", "1.5|2e3", "float"),
        ("v", "1,200|7", "integer"),
        ("price", "14.00|1,234.50", "decimal(15,2)"),
        ("v", "yes|No", "boolean"),
        ("v", "NO|NO", None),
        ("v", "4/25/2026|4/3/2026", "date"),
        ("v", "2026-04-03|2026-04-03T10:00:00+02:00", "timestamp"),
        ("paid", "5|6", "integer"),
    ],
)
def test_a_type_is_given_only_where_it_loses_nothing(draft, name, cells, kind):
    model, _ = draft({"t.csv": f"id,{name}\n" + "".join(f'k{n},"{cell}"\n' for n, cell in enumerate(cells.split("|")))})
    assert model["entities"]["T"].get("types", {}).get(name) == kind


@pytest.mark.parametrize(
    ("content", "source", "entity", "words"),
    [
        ("id,day\nA,03/04/2026\n", {}, {}, ["day stays text", "day-first"]),
        ("id,a,b\nA,03/04/2026,25/04/2026\n", {"dates": "day-first"}, {"types": {"a": "date", "b": "date"}}, []),
        ("id;a;b\nA;1.200;7,25\n", {"decimal": ","}, {"types": {"a": "float", "b": "float"}}, []),
        ("id,n\nA,1\nB,2\nC,3x\n", {}, {}, ["'3x' on line 4"]),
        ("id,n,x\nA,12345678901234567.89,0.10000000000000001\n", {}, {"types": {"x": "float"}}, ["n stays text"]),
        ("id,n\nA,123456789012345.6\nB,1.5e20\n", {}, {"types": {"n": "float"}}, []),
        ("id,land,n\nA,NA,NA\nB,PT,1\n", {"nulls": {"n": ["NA"]}}, {"types": {"n": "integer"}},
         ["'NA' is kept as text in land"]),
        ("id\nred\nblue;green\n", {}, {}, []),
        (",id\n0,A\n", {}, {"types": {"column1": "integer"}}, []),
        ("id,v\nA,\\N\nB,x\n", {"nulls": ["\\N"]}, {}, []),
        ("id,v\nA,x\nA,x\n", {}, {"distinct": True}, ["1 rows repeat"]),
        ("id,v\nA,x\nB,y,z\nC,x\nD,x\n", {}, {}, ["max_rejects: 1", "line 3"]),
        ("id,v\n" + "".join(f"{n % 19},x{n}\n" for n in range(20)), {}, {"key": None}, ["duplicates: last"]),
        ("id,v\nA,x\n".encode("utf-16-le"), {"encoding": "utf-16le"}, {}, []),
        ("id,v\nA,Привет из Москвы\nB,Добрый день друзья\n".encode("cp1251"), {"encoding": "windows-1251"}, {}, []),
        ("id,v\nA,東京都の会社です\nB,こんにちは世界\n".encode("shift_jis"), {"encoding": "shift_jis"}, {}, []),
        ('id\tv\nA\t"Big" Joe\n', {"quote": ""}, {}, []),
        ("1,x\n2,y\n", {"header": ["column1", "column2"]}, {"key": None, "types": {"column1": "integer"}}, []),
        ("".join(f"Land {n},A{n},B{n}\n" for n in range(9)), {"header": ["column1", "column2", "column3"]},
         {"key": None}, ["looks like data"]),
        ("site,day,x\nA,2026-01-01,.1\nA,2026-01-02,.2\nB,2026-01-01,.3\n", {},
         {"key": None, "types": {"day": "date", "x": "float"}}, []),
        ('id,"a: {b} #\'c\'"\nA,1\n', {}, {"types": {"a: {b} #'c'": "integer"}}, []),
    ],
    ids=lambda _: "",
)  # fmt: skip
def test_options_are_written_and_doubts_explained(draft, content, source, entity, words):
    model, text = draft({"t.csv": content})
    assert model["sources"]["t"] == ({"path": "t.csv", **source} if source else "t.csv")
    assert {"key": None} | model["entities"]["T"] == {"from": "t", "mode": "merge", "key": "id", **entity}
    assert unsaid(text, *words) == []


def test_rows_that_differ_only_as_a_whole_or_not_at_all_are_all_kept(p, draft):
    draft({"t.csv": 'a,"b ""c"""\nx,\n,x\nx,x\nx,x\n'})
    assert p.build()["nodes"] == {"T": 4}


def test_small_numbers_that_happen_to_fit_are_no_relationship(draft):
    model, _ = draft(
        {
            "orders.csv": "id,quantity,status_id,shop\n1,2,1,Hull\n2,3,2,Ely\n3,1,1,Ely\n",
            "shops.csv": "id,name,sort_order,orders\n1,Hull,1,1\n2,Ely,2,2\n",
        }
    )
    assert foreign_keys(model) == {"Order.shop>Shop.name"}


def test_documents_of_every_kind_get_sources_that_read_them(draft):
    mail = "Received: from a\n" * 400 + "From: a@a.example\nSubject: Hello\n\n"
    maildir = ("cur/1:2,S", "new/2", "tmp/3", "Old/cur/4", "Old/new/5", "dovecot-uidlist")
    model, text = draft(
        {
            **{f"box/{name}": mail for name in maildir},
            "saved": mail,
            "sent.txt": "id, name\n1, Ann Lee Jr.\n",
            "letter.txt": "Dear Ines, hello.\nWe paid, as agreed.\n",
            "old.txt": "Café notes".encode("cp1252"),
            "scan.zip": zipped({"scan.pdf": "%PDF", ".DS_Store": ""}),
        }
    )
    assert model["sources"] == {
        "sent": "sent.txt",
        "box": "box",
        "saved": "saved",
        "letter": "letter.txt",
        "zip_documents": "*.zip",
        "old": {"path": "old.txt", "encoding": "windows-1252"},
    }
    assert (list(model["entities"]), "Is 'Café' right?" in text, "Left out" in text) == (["Sent2"], True, False)


def test_it_reads_nothing_that_a_build_could_not(p):
    p.write("../t.csv", "id\nA\n")
    assert "KNOTARY_ROOTS" in p.cli("init", "../t.csv", status=1)
    assert "no file" in p.cli("init", "none.csv", status=2)
    assert not (p.folder / "knotary.yaml").exists()
