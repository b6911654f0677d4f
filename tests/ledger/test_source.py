import gzip
import zipfile

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from harness import Served
from knotary import Client
from knotary.errors import NotFoundError, WrongRoleError

MODEL = """
    sources:
      plain: plain.csv.gz
      old: {path: old.csv, encoding: windows-1252}
      book: {path: book.xlsx, sheet: South}
      columns: columns.parquet
      long: long.csv
      notes: notes.md
      zipped: papers.zip
    entities:
      Plain: {from: plain, key: id, name: name}
      Old: {from: old, key: id}
      Book: {from: book, key: id}
      Columns: {from: columns, key: id}
      Long: {from: long, key: id}
    extraction: {documents: [notes, zipped], dictionaries: [Plain]}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Served(tmp_path_factory.mktemp("source"))
    project.model(MODEL)
    rows = "".join(f"R{n},Name {n}\n" for n in range(20))
    project.write("plain.csv.gz", gzip.compress(f"id,name\n{rows}H,Blue Heron\n".encode()))
    project.write("old.csv", "id,name\r\nA,Jos\u00e9 \x1b[31m\r\n".encode("windows-1252"))
    book = openpyxl.Workbook()
    book.active.append(["unread"])
    for row in (["id", "n"], ["A", 2.5]):
        (book["South"] if "South" in book else book.create_sheet("South")).append(row)
    book.save(project.folder / "book.xlsx")
    parquet.write_table(pa.table({"id": ["A", "B"], "n": [1, 2]}), project.folder / "columns.parquet")
    project.write("long.csv", "id\n" + "".join(f"{n}\n" for n in range(25_000)))
    project.write("notes.md", "Nothing yet.\n\n" * 30 + "We met Blue Heron.\n")
    with zipfile.ZipFile(project.folder / "papers.zip", "w") as papers:
        papers.writestr("a/one.txt", "Name 1 is here.\n")
        papers.writestr("a/two.txt", "Not here.\n\nName 1 is here too.\n")
        book.active.append(["Name 1"])
        with papers.open("sums.xlsx", "w") as member:
            book.save(member)
    project.build()
    yield project
    project.stop()


def record_of(project, path):
    return next(one.index for one in project.records() if one.path == path)


def texts(found):
    return {one["line"]: one["text"] for one in found["lines"]}


def marked(found):
    return [one["text"][mark["start"] : mark["end"]] for one in found["lines"] for mark in one["marks"]]


def test_a_packed_file_is_opened_around_a_line_with_the_value_marked(built):
    found = built.session.client.source(record_of(built, "plain.csv.gz"), line=13, around=1, mark="name 11")
    assert texts(found) == {1: "id,name", 12: "R10,Name 10", 13: "R11,Name 11", 14: "R12,Name 12"}
    assert [one["line"] for one in found["lines"] if one["cited"]] == [13]
    assert marked(found) == ["Name 11"]
    with pytest.raises(NotFoundError, match="ends before line 23"):
        built.session.client.source(found["record"], line=23)
    with pytest.raises(NotFoundError):
        built.session.client.source(10**6)


def test_workbooks_and_parquet_files_are_shown_as_rows(built):
    book = built.session.client.source(record_of(built, "book.xlsx"), line=2)
    assert (book["sheet"], texts(book)) == ("South", {1: "id\tn", 2: "A\t2.5"})
    assert texts(built.session.client.source(book["record"], sheet="sheet")) == {1: "unread"}
    columns = built.session.client.source(record_of(built, "columns.parquet"), line=2, around=0)
    assert texts(columns) == {0: "id\tn", 2: "B\t2"}


def test_a_long_record_comes_in_parts_that_make_up_the_whole(built):
    first = built.session.client.source(record_of(built, "long.csv"))
    rest = built.session.client.source(first["record"], first=first["next"])
    assert "next" not in rest
    assert list((texts(first) | texts(rest)).values()) == (built.folder / "long.csv").read_text().splitlines()


def test_the_command_decodes_as_the_source_says_and_prints_no_escapes(built):
    assert built.cli("source", record_of(built, "old.csv")) == "id,name\nA,Jos\u00e9 \\x1b[31m\n"
    assert "public_key" in "".join(texts(built.session.client.source(0)).values())


def test_a_reader_gets_a_document_s_passage_but_no_record(built):
    token = built.json("token", "create", "analyst")["token"]
    [span] = built.session.client.trace("Plain", "H")["spans"]
    with Client(built.session.addresses["graph"], token) as reader, pytest.raises(WrongRoleError):
        reader.source(record_of(built, "plain.csv.gz"), line=2)
    with built.http(token) as http:
        found = http.get("/v1/passage", params={name: span[name] for name in ("document", "start", "end")}).json()
    assert (found["file"], marked(found)) == ("notes.md", ["Blue Heron"])
    assert [one["line"] for one in found["lines"] if one["cited"]] == [61]


def test_a_mention_in_a_zip_names_its_member_and_opens_there(built):
    origins = [span["origin"] for span in built.session.client.trace("Plain", "R1")["spans"]]
    assert sorted((one["member"], one["line"], one.get("sheet", "")) for one in origins) == [
        ("a/one.txt", 1, ""),
        ("a/two.txt", 3, ""),
        ("sums.xlsx", 2, "Sheet"),
    ]
    for origin in origins:
        place = {name: origin[name] for name in ("line", "member", "sheet") if name in origin}
        assert marked(built.session.client.source(origin["record"], mark="Name 1", **place)) == ["Name 1"]


def test_the_line_that_failed_the_first_build_can_be_opened(p):
    p.table("id,v\nA,1\nA,2\n")
    assert "line 3" in p.failure()
    assert texts(p.session.client.source(record_of(p, "t.csv"), line=3, around=0)) == {3: "A,2"}
