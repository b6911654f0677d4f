"""Every cited place holds its value: in the example, in mail of every encoding, and in real data sets."""

import base64
import json
import quopri
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cited_places import check_every_citation, check_passages
from harness import public_data

EXAMPLE = Path(__file__).parents[2] / "examples" / "saltmarsh"
GIL = "Gil Marsh <gil@marshco.example>"
SIGNED = "The pump is ready.\n\nRegards,\nGil Marsh\nChief engineer\n+44 (0)1632 960412\n"
LONG = "Über " + "very " * 14 + "long lines, Blue Heron said. " * 3 + "\nThen Blue Heron left.\n"
PAGE = (
    "<html><head><title>Blue Heron</title>\n<style>\np { color: red }\n</style></head>\n"
    '<p\n title="Blue Heron">One &amp; two,\nthree\n<b>Blue</b> Heron.</p>\n'
    "<table><tr><td>a</td>\n<td>Blue Heron</td></table>"
)
CALENDAR = (
    "BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nUID:1\r\nDTSTART:20260504T090000Z\r\nSUMMARY:Pump review\r\n"
    "ATTENDEE;CN=Ines Varga;ROLE=REQ-PARTICIPANT:\r\n mailto:ines@quay.example\r\n"
    "DESCRIPTION:Bring the plans\\, please.\\nBlue Heron joins.\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"
)
MAIL_MODEL = """
    sources: {t: t.csv, mail: 'mail/*'}
    entities: {T: {from: t, key: id, name: name}}
    extraction: {documents: [mail], dictionaries: [T]}
"""


def mail(number, body, headers=""):
    return (
        f"From: {GIL}\nTo: Ann Lee <ann@quay.example>,\n =?utf-8?q?Jos=C3=A9_Ruiz?= <jose@quay.example>,\n"
        " bo@quay.example\n"
        f"Subject: Number {number},\n on Blue Heron\nDate: {number} May 2026 09:00:00 +0000\n"
        f"Message-ID: <m{number}@marshco.example>\n{headers}\n{body}"
    )


def encoded(kind, content, how="base64", more=""):
    """A part's headers and its body."""
    content = content if isinstance(content, bytes) else content.encode()
    body = {"base64": base64.encodebytes, "quoted-printable": quopri.encodestring, "8bit": bytes}[how](content)
    return body.decode(), f"Content-Type: {kind}; charset=utf-8\nContent-Transfer-Encoding: {how}\n{more}"


def multipart(*parts):
    body = "".join(f"--cut\n{headers}\n{content}\n" for content, headers in parts)
    return f"Blue Heron is in the preamble.\n{body}--cut--\n", "Content-Type: multipart/mixed; boundary=cut\n"


def attached(name):
    return f"Content-Disposition: attachment; filename={name}\n"


def pdf_of(*pages):
    """A PDF without its table of offsets, which readers make again."""
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for n, text in enumerate(pages):
        drawn = f"BT /F 12 Tf 72 700 Td ({text}) Tj ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {4 + 2 * n} 0 R{font}>>")
        objects.append(f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream")
    body = "".join(f"{n} 0 obj\n{one}\nendobj\n" for n, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def mailbox(*messages):
    return "".join(f"From gil@marshco.example Mon May  4 09:00:00 2026\n{one}\n" for one in messages)


def add_first_row(path, row):
    header, rest = path.read_bytes().split(b"\n", 1)
    path.write_bytes(b"\n".join([header, row.encode(), rest]))


def test_the_example_after_a_row_is_added(p):
    shutil.copytree(EXAMPLE, p.folder, dirs_exist_ok=True)
    p.build()
    add_first_row(p.folder / "data/order-lines.csv", "")
    add_first_row(p.folder / "data/customers.csv", "")
    p.build()
    opened = check_every_citation(p)
    assert min(opened[kind] for kind in ("value", "item", "count", "edge", "mention", "moved")) > 10


def test_mail_and_documents_in_every_encoding(p):
    p.model(MAIL_MODEL)
    p.write("t.csv", "id,name\nA,Blue Heron\n")
    report = pdf_of("Nothing yet.", "We met Blue Heron.")
    messages = [
        mail(1, "Noted.\n"),
        mail(2, SIGNED, "References: <m0@marshco.example>\n <m1@marshco.example>\n"),
        mail(3, *encoded("text/plain", LONG, "quoted-printable")),
        mail(4, *encoded("text/plain", LONG)),
        mail(5, *encoded("text/html", PAGE, "quoted-printable")),
        mail(
            6,
            "We saw \nthat Blue \nHeron was \nlate, and Blue Heron too.\n",
            "Content-Type: text/plain; format=flowed\n",
        ),
        mail(
            7,
            *multipart(
                encoded("text/plain", "Blue Heron again.", "8bit"),
                encoded("text/calendar", CALENDAR, "8bit"),
                encoded("application/pdf", report, more=attached("report.pdf")),
                encoded("text/plain", "One.\n\nTwo, Blue Heron.", "8bit", attached("plain.txt")),
                (mail(8, "Within.\nBlue Heron within.\n"), "Content-Type: message/rfc822\n"),
            ),
        ),
    ]
    p.write("mail/all.mbox", mailbox(*messages))
    p.write("mail/windows.eml", ("\n\n" + mail(9, "One.\n\nBlue Heron.\n")).replace("\n", "\r\n"))
    p.write("mail/page.html", PAGE)
    p.write("mail/other.pdf", pdf_of("One.", "Two.", "Blue Heron, three."))
    p.write("mail/meeting.ics", CALENDAR.replace("UID:1", "UID:2"))
    p.write("mail/notes.md", "Intro\n\n# Notes\n\nDr Ada Quill met Blue Heron.\n")
    p.build()
    p.write("mail/all.mbox", mailbox(mail(10, "A new first message.\n"), *messages))
    p.write("mail/notes.md", "Intro\n\nMore.\n\n# Notes\n\nDr Ada Quill met Blue Heron.\n")
    p.build()

    opened = check_every_citation(p)
    assert opened["exact"] > 3 * (opened["part"] + opened["file"] + opened["header"])
    passages = check_passages(p, ["Blue Heron", "pump", "noted", "Gil Marsh"])
    assert {one.get("line_is") for one in passages} >= {None, "part", "file", "encoded"}
    assert all("latest" in one for one in passages)
    spans = [span["origin"] for span in p.session.client.trace("T", "A")["spans"]]
    assert all("latest" in origin for origin in spans)
    assert {(one["file"], one["page"]) for one in spans if "page" in one} == {
        ("mail/all.mbox", 2),
        ("mail/other.pdf", 3),
    }
    assert [one["line"] for one in spans if one["file"] == "mail/page.html"] == [8, 10]
    gil = {one["name"]: one["current"] for one in p.session.client.trace("Person", "gil@marshco.example")["properties"]}
    assert [item["value"] for name in ("roles", "phones") for item in gil[name]["items"]] == [
        "Chief engineer",
        "+441632960412",
    ]

    for origin in (one for one in spans if one.get("line_is") in ("part", "file")):
        shown = p.session.client.source(
            origin["record"], line=origin["line"], page=origin.get("page", 0), mark="blue heron"
        )
        assert any(line["marks"] for line in shown["lines"])
        assert not any("Nothing yet" in line["text"] for line in shown["lines"])


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def test_every_format_of_table_and_files_that_are_renamed(p):
    p.model("""
        sources: {t: 't/*', items: items.json, lines: lines.jsonl, columns: columns.parquet, mail: 'mail/*',
                  db: {url: 'sqlite:///db.sqlite', table: rows}, pairs: {path: pairs.xlsx, sheet: Pairs}}
        entities:
          T: {from: t, key: id, name: name, same: [{from: pairs, keys: [a, b]}]}
          Item: {from: items, key: id}
          Line: {from: lines, key: id}
          Columnar: {from: columns, key: id}
          Stored: {from: db, key: id}
        extraction: {documents: [mail], dictionaries: [T]}
    """)

    def export(numbers):
        rows = [{"id": f"K{n}", "size": n * 7} for n in numbers]
        p.write("items.json", json.dumps(rows, indent=1))
        p.write("lines.jsonl", "\n\n".join(map(json.dumps, rows)))
        pq.write_table(pa.Table.from_pylist(rows), p.folder / "columns.parquet")
        with closing(sqlite3.connect(p.folder / "db.sqlite")) as db, db:
            db.executescript("drop table if exists rows; create table rows (id text, size integer)")
            db.executemany("insert into rows values (:id, :size)", rows)

    export([2, 3, 4])
    p.write("t/old.csv", "id,name\nA,Blue Heron\nB,Grey Seal\nC,Grey Seal Ltd\n")
    p.write("mail/old.mbox", mailbox(mail(1, SIGNED), mail(2, "-----\n_____\n\nBlue Heron sails.\n")))
    write_workbook(p.folder / "pairs.xlsx", Notes=[["none"]], Pairs=[["a", "b"], ["B", "C"]])
    stock = [[], [], [None, "Pumps", "cheap " * 150], [], [None, "Blue Heron", "sails " * 150]]
    write_workbook(p.folder / "mail/stock.xlsx", Cover=[["Stock"]], Stock=stock)
    p.build()
    export([1, 2, 3, 4])
    for old in p.folder.glob("*/old.*"):
        old.rename(old.with_stem("new"))
    p.build()
    add_first_row(p.folder / "t/new.csv", "D,Red Kite")
    p.build()

    opened, trace = check_every_citation(p), p.session.client.trace
    assert min(opened["item"], opened["row"], opened["join"]) > 0
    for entity in ("Item", "Line", "Columnar", "Stored"):
        origin = trace(entity, "K3")["properties"][1]["current"]["origin"]
        assert origin["latest"]["line"] > origin["line"]
    assert trace("T", "B")["joins"][0]["origin"]["sheet"] == "Pairs"
    heron = trace("T", "A")
    name = heron["properties"][1]["current"]["origin"]
    assert (name["file"], name["line"], name["latest"]["file"], name["latest"]["line"]) == (
        "t/old.csv",
        2,
        "t/new.csv",
        3,
    )
    spans = {one["origin"]["file"]: one["origin"] for one in heron["spans"]}
    assert spans["mail/old.mbox"]["latest"]["file"] == "mail/new.mbox"
    cell = spans["mail/stock.xlsx"]
    assert (cell["sheet"], cell["line"], "line_is" in cell) == ("Stock", 5, False)
    shown = p.session.client.source(cell["record"], line=5, sheet="Stock")["lines"]
    assert ["Blue Heron" in line["text"] for line in shown if line["cited"]] == [True]
    passages = {one["file"]: one for one in check_passages(p, ["sails"])}
    assert passages["mail/old.mbox"]["latest"]["file"] == "mail/new.mbox"
    assert passages["mail/stock.xlsx"]["sheet"] == "Stock"
    assert f"line {passages['mail/old.mbox']['line']}): " in p.session.client.ground("sails")["text"]
    assert "mail/new.mbox, line " in p.cli("search", "--text", "sails")


def test_an_earlier_value_cites_its_own_page(p):
    p.model("sources: {mail: 'mail/*'}\nextraction: {documents: [mail]}")
    p.write("mail/plan.pdf", pdf_of("Nothing yet.", "Write to Ada Quill <ada@quay.example>."))
    p.build()
    p.write("mail/more.eml", mail(3, "Yes.\n").replace(GIL, "Ada B Quill <ada@quay.example>"))
    p.build()
    traced = {one["name"]: one for one in p.session.client.trace("Person", "ada@quay.example")["properties"]}
    assert [(one["value"], one["origin"]["page"]) for one in traced["name"]["earlier"]] == [("Ada Quill", 2)]


def northwind(p, *more):
    tables = {"employees": "employeeID", "suppliers": "supplierID", "products": "productID"}
    tables |= dict(more)
    for name in tables:
        p.write(f"{name}.csv", public_data(f"northwind/wellformed/{name}.csv").read_bytes())
    return {
        "sources": {name: {"path": f"{name}.csv", "nulls": "NULL"} for name in tables},
        "entities": {name.title(): {"from": name, "key": key} for name, key in tables.items()},
        "relationships": {"SUPPLIES": {"from": "Suppliers", "to": "Products.supplierID"}},
    }


def with_wikipedia(p, model, articles):
    """Adds articles as they are written, wrapped as mail would be, and as HTML."""
    with public_data("multihop/hotpotqa-passages.jsonl").open() as passages:
        for number, line in zip(range(articles), passages, strict=False):
            article = json.loads(line)
            text = article["text"].replace(". ", ".\n")
            if number % 3:
                how = ["base64", "quoted-printable"][number % 3 - 1]
                p.write(
                    f"wiki/{number}.eml",
                    mail(number % 28 + 1, *encoded("text/plain", text, how)).replace("<m", f"<{number}m"),
                )
            else:
                p.write(f"wiki/{number}.md", f"# {article['title']}\n\n{text}\n")
    model["sources"]["wiki"] = "wiki/*"
    p.model(json.dumps(model | {"extraction": {"documents": ["wiki"]}}))


def test_real_tables_and_articles(p):
    with_wikipedia(p, northwind(p), articles=12)
    p.build()
    add_first_row(p.folder / "products.csv", "")
    p.build()
    opened = check_every_citation(p)
    assert min(opened["value"], opened["moved"]) > 700
    assert opened["mention"] > 20


@pytest.mark.long
def test_whole_real_data_sets(p):
    model = northwind(
        p, ("customers", "customerID"), ("orders", "orderID"), ("order_details", ["orderID", "productID"])
    )
    ends = {"from": {"entity": "Orders", "via": "orderID"}, "to": {"entity": "Products", "via": "productID"}}
    model["relationships"] |= {"HAS": {"through": "Order_Details", **ends}}
    p.write("naics.xlsx", public_data("naics/2022_NAICS_Descriptions.xlsx").read_bytes())
    model["sources"]["naics"] = "naics.xlsx"
    model["entities"]["Industry"] = {
        "key": "Code",
        "imports": [{"from": "naics", "columns": {"Code": "Code", "Title": "Title"}}],
    }
    with_wikipedia(p, model, articles=150)
    p.build()
    assert check_every_citation(p)["edge"] > 2155
