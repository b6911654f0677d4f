"""Searching, reading and grounding on a small firm whose mail came in two builds."""

import json
from datetime import date

import pytest

from harness import Served
from knotary.errors import BadRequestError, NotFoundError

MODEL = """
sources: {mail: mail/*, notes: notes/*, shops: shops.csv, sales: sales.csv, parts: parts.csv, staff: staff.csv}
entities:
  Shop: {from: shops, key: id, name: name}
  Sale: {from: sales, key: number, types: {day: date}}
  Part: {from: parts, key: id, name: name}
  Employee: {from: staff, key: id, name: name}
relationships:
  PLACED: {from: Shop, to: Sale.shop}
  IS_FOR: {from: Sale.part, to: Part}
extraction: {documents: [mail, notes], dictionaries: [Shop]}
"""
FOOTER = "Quay Works holds an insurance policy, and is registered in Oban."
ORIGINAL = "The crane on the north quay needs new cables before the winter."
LONG = "".join(f"Clause {number} binds the parties. " for number in range(500)) + "The penalty is a crate of herring."


def mail(name, sender, body, day="1 Apr 2026", subject="Note", more=""):
    head = f"From: {sender}\nTo: desk@quay.example\nSubject: {subject}\nDate: {day} 09:00:00 +0000\n"
    return f"mail/{name}.eml", f"{head}Message-ID: <{name}@q>\n{more}\n{body}\n"


@pytest.fixture(scope="module")
def firm(tmp_path_factory):
    p = Served(tmp_path_factory.mktemp("text"))
    p.model(MODEL)
    p.write("shops.csv", "id,name\nS1,Kestrel Marine Ltd\nS2,Green Paint Ltd\n")
    p.write("parts.csv", "id,name\nP1,Seawolf Pump\nP2,Puffin Raft\n7,Anchor\n")
    p.write("staff.csv", "id,name,email\nE1,Mark Okafor,M.Okafor@quay.example\n")
    later = "".join(f"{10010 + n},S1,P2,paid,2026-05-{10 + n}\n" for n in range(9))
    p.write("sales.csv", f"number,shop,part,status,day\n{later}10099,S1,P1,held at customs,2025-02-03\n")
    p.write("notes/limit.md", "# Credit\n\nThe credit limit is 5,000 pounds.\n")
    p.write("notes/terms.md", f"# Terms\n\n{LONG}\n")
    p.write("notes/ship.md", "# Grey Gannet\n\nThe Grey Gannet was drawn by Ottilie Brandt.\n")
    p.write("notes/maker.md", "# Ottilie Brandt (architect)\n\nShe grew up in Kiel.\n")
    p.write(*mail("crane", "Peter Quill <pq@quay.example>", ORIGINAL, "2 Mar 2026", "Crane"))
    p.write(*mail("slip", "Peter Quill <pq@quay.example>", "The delivery slips to June. See INV-12345.", "5 May 2026"))
    p.write(*mail("cover", "ann@quay.example", "We must renew the insurance before the fleet sails. " + "So. " * 30))
    p.write(*mail("lunch", "ann@quay.example", "Dr. Price and Mr. Green came to lunch."))
    p.build()
    p.write("notes/limit.md", "# Credit\n\nThe credit limit is 9,000 pounds.\n")
    for n in range(12):
        body = f"Noted, number {n}.\n\nOn Monday, Peter wrote:\n> " + ORIGINAL.replace(" needs", "\n> needs")
        p.write(*mail(f"re{n}", f"r{n}@quay.example", body, subject="Re: Note"))
        p.write(*mail(f"berth{n}", "Jo Tern <z@tern.example>", f"Berth {n} is free.\n\n{FOOTER}"))
    for n in range(6):
        p.write(*mail(f"jo{n}", f"Jo Tern <jo{n}@tern.example>", "Good morning."))
    p.build()
    yield p
    p.stop()


def found(graph, text, **options):
    return [hit["file"].split("/")[1].split(".")[0] for hit in graph.search_text(text, **options)["hits"]]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("DELIVERIES", {}, ["slip"]),
        ('"new cables" crane', {}, ["crane"]),
        ('"cables new" crane', {}, []),
        ("INV-12345", {}, ["slip"]),
        ("INV-99999", {}, []),
        ("crane delivery", {"after": "2026-05-05"}, ["slip"]),
        ("crane delivery", {"before": date(2026, 3, 3)}, ["crane"]),
        ("lunch delivery", {"sender": "PQ@quay.example"}, ["slip"]),
        ("lunch delivery", {"sender": "quill"}, ["slip"]),
        ("lunch delivery", {"sender": "nobody"}, []),
        ('" OR ( * words:x \0', {}, []),
        ("", {}, []),
    ],
)
def test_search(graph, text, options, expected):
    assert found(graph, text, **options) == expected


def test_quotations_and_footers_do_not_crowd_out_the_original(graph):
    assert found(graph, "cables") == ["crane"]
    assert sorted(found(graph, "insurance")) == ["berth0", "cover"]
    assert graph.ground("What needs new cables?")["text"].count("new cables") == 1


def test_a_superseded_document_is_left_out(graph):
    assert ["9,000" in hit["quote"] for hit in graph.search_text("credit limit")["hits"]] == [True]
    assert "5,000" not in graph.ground("What is the credit limit?")["text"]
    assert "5,000" in graph.search_text("credit limit", snapshot=1)["hits"][0]["quote"]


def test_pages_join_up(graph):
    paged, token = [], ""
    while token is not None:
        page = graph.search_text("berth", limit=5, page_token=token)
        paged, token = paged + page["hits"], page["next_page_token"] or None
    assert paged == graph.search_text("berth", limit=100)["hits"]
    assert len(paged) == 12


def test_a_document_is_read_in_pages(firm, graph):
    [hit] = firm.json("search", "--text", "herring")
    [key] = hit["document"]["key"]
    first = graph.read_document(key)
    last = firm.json("read", key, "--from", first["next_start"])
    assert (first["title"], first["text"] + last["text"], last["next_start"]) == ("Terms", f"# Terms\n\n{LONG}\n", 0)
    assert graph.read_document(key, start=hit["start"], limit=len(hit["quote"]))["text"] == hit["quote"]
    with pytest.raises(NotFoundError):
        graph.read_document("none")
    with pytest.raises(BadRequestError, match="is not a time"):
        graph.search_text("x", after="soon")


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("what did peter say?", ["pq@quay.example"]),
        ("Is Peter Smith in?", []),
        ("Write to <m.okafor@quay.example>.", ["E1"]),
        ("did mark say so", ["E1"]),
        ("mark the price of green paint", []),
        ("Call Green Paint", ["S2"]),
        ("Is #10099 or s1 late?", ["10099", "S1"]),
        ("Send 7 of them", []),
        ("Send part no. 7", ["7"]),
    ],
)
def test_nodes_are_found_as_people_name_them(graph, prompt, expected):
    assert [one["key"][0] for one in graph.ground(prompt)["entities"]] == expected


@pytest.mark.parametrize(
    ("prompt", "present", "absent"),
    [
        ("Which parts did Kestrel Marine order in February 2025?", "Seawolf Pump", "Puffin Raft"),
        ("What did Kestrel Marine buy in 2026?", "Puffin Raft", "Seawolf Pump"),
        ("Which of Kestrel Marine's sales is held?", "held at customs", "10010"),
        ("Did Kestrel Marine get a Seawolf Pump?", 'PLACED -> Sale "10099"', "Anchor"),
        ("What did Peter Quill write in March 2026?", "new cables", "slips"),
        ("What happened between 4 May and 9 May 2026?", "slips", "cables"),
        ("What is due in June?", "slips to June", "cables"),
        ("Where is the designer of the Grey Gannet from?", "Kiel", "herring"),
    ],
)
def test_the_answer_is_there(graph, prompt, present, absent):
    text = graph.ground(prompt)["text"]
    assert present in text
    assert absent not in text


def test_namesakes_are_ranked_by_evidence_and_folded(graph):
    grounded = graph.ground("Who is Jo Tern?")
    assert grounded["entities"][0]["key"] == graph.search("jo tern")["hits"][0]["key"] == ["z@tern.example"]
    assert (len(grounded["entities"]), grounded["text"].count('one of 7 named "jo tern"')) == (7, 3)


def test_the_second_index_grew_from_the_first(firm):
    first, second = sorted(
        (
            {one["segment_id"] for one in json.loads(meta.read_text())["segments"]}
            for meta in firm.data.glob("cache/indexes/*/meta.json")
        ),
        key=len,
    )
    assert first < second
