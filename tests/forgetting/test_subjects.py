"""What goes with a node, and what stays."""

import pytest

from forgetting_harness import forget, traces
from knotary.errors import BadRequestError, NotFoundError
from knotary.runtime.rpc.channel import calling
from knotary.screening.hashes import salted
from knotary.v1.build_pb2 import DecideRequest
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary.v1.ledger_pb2 import RecordHeader
from knotary.v1.record_pb2 import Correction, Decision, ForgottenValues, RecordKind
from knotary_graph.builder.forgetting.decisions import take_out

MODEL = """
sources: {customers: customers.csv, sales: sales.csv, lines: lines.csv, tickets: tickets.csv, towns: towns.csv,
  cards: cards.csv, parts: parts.csv}
entities:
  Customer: {from: customers, key: id, name: name, mode: merge}
  Sale: {from: sales, key: id}
  Line: {from: lines}
  Part: {from: parts, key: id}
  Ticket: {from: tickets, key: id}
  Town: {from: towns, key: name}
  Card: {from: cards, key: [customer, n], types: {n: integer}}
relationships:
  PLACED: {from: Customer, to: Sale.customer}
  HAS: {through: Line, from: {entity: Sale, via: sale}, to: {entity: Part, via: part}}
  RAISED: {from: Customer.email, to: Ticket.sender, match: caseless}
  LIVES_IN: {from: Customer.town, to: Town}
  HOLDS: {from: Customer, to: Card.customer}
"""
CUSTOMERS = """id,name,email,town
ZQ7781,Wilhelmina Quillfeather,wq@quay.example,Ripon
ZQ7782,W. Quillfeather,,
C2,Omar Reed,omar@quay.example,Derby
C3,Ines Varga,,York
C4,Tobiah Marchpane,,
C5,Ottilie Brandt,,
"""


def decide(p, kind, entity, key, **fields):
    decision = Decision(kind=f"DECISION_KIND_{kind}", entity=entity, key=[key], **{"reason": "as told"} | fields)
    with calling("graph"):
        return BuildServiceStub(p.session.channel).Decide(DecideRequest(decision=decision)).record


def mail(number, sender, text, to="desk@harbour.example"):
    headers = f"From: {sender}\nTo: {to}\nMessage-ID: <{number}@quay.example>\nDate: 1 Jun 2026 09:00 +0000\n"
    return f"{headers}Subject: Note {number}\n\n{text}\n"


def test_a_customer_goes_with_what_is_one_with_it_and_refers_to_it(p):
    p.model(MODEL)
    p.write("customers.csv", CUSTOMERS)
    p.write("sales.csv", "id,customer,note\nS1,ZQ7781,\nS2,C2,ask Wilhelmina Quillfeather\nS3,ZQ7782,\nS4,C4,\n")
    p.write("lines.csv", "sale,part\nS1,P1\nS2,P1\nS4,P1\n")
    p.write("parts.csv", "id\nP1\n")
    p.write("tickets.csv", "id,sender\nT1,WQ@Quay.example\nT2,omar@quay.example\n")
    p.write("towns.csv", "name\nRipon\nDerby\nYork\n")
    p.write("cards.csv", "customer,n\nZQ7781,1\nC2,1\n")
    p.build()
    decide(p, "MERGE", "Customer", "ZQ7782", into=["ZQ7781"])
    decide(p, "CORRECT", "Sale", "S1", corrections=[{"property": "customer", "value": "C3"}], reason="not ZQ7781")
    p.write("customers.csv", CUSTOMERS.replace("C4,Tobiah Marchpane,,\n", ""))
    p.build()
    unbuilt = decide(p, "CORRECT", "Customer", "ZQ7781", corrections=[{"property": "town", "value": "Upperwallop"}])

    size, dry = len(p.records()), forget(p, "Customer", "ZQ7782", dry_run=True)
    rows = {one["path"]: [taken["line"] for taken in one["taken"]] for one in dry["records"]}
    assert (rows["customers.csv"], rows["sales.csv"], rows["cards.csv"]) == ([2, 3], [2, 4], [2])
    assert len(p.records()) == size

    receipt = forget(p, "Customer", "ZQ7782", reason="Mrs Quillfeather asked")
    assert [one["record"] for one in receipt["records"]] == [one["record"] for one in dry["records"]]
    assert {one["record"]: one["removed"] for one in receipt["records"]}[unbuilt]
    assert [(one["path"], one["line"]) for one in receipt["remaining"]] == [("sales.csv", 3)]
    assert not receipt["unconfirmed"]
    assert traces(p.data, ["ZQ778", "wq@quay", "WQ@Quay", "W. Quill", "Mrs Quill", "Upperwallop"]) == {}
    assert p.rows("MATCH (s:Sale) RETURN s.id, s.customer") == [("S1", "C3"), ("S2", "C2"), ("S3", None), ("S4", "C4")]
    assert p.rows("MATCH (t:Ticket) RETURN t.id, t.sender") == [("T1", None), ("T2", "omar@quay.example")]
    assert p.rows("MATCH (c:Card) RETURN c.customer") == [("C2",)]
    assert p.one("MATCH (t:Town) RETURN count(t)") == 3

    # One that has left the graph is still in the ledger, and `--with` takes its sales and their lines.
    assert forget(p, "Customer", "C4", with_relationships=["PLACED"])["keys"] == {"Customer": 1, "Sale": 1}
    assert traces(p.data, ["Marchpane", "ZQ778"]) == {}
    assert p.rows("MATCH (s:Sale)-[:HAS]->() RETURN s.id") == [("S1",), ("S2",)]
    assert p.status()["digest"] == p.build()["digest"]

    assert forget(p, "Customer", "ZQ7781")["erasure"] == receipt["erasure"]
    with pytest.raises(NotFoundError, match="No record has a Customer"):
        forget(p, "Customer", "C99")
    with pytest.raises(BadRequestError, match="Did you mean 'PLACED'"):
        forget(p, "Customer", "C2", with_relationships=["PLACE"])


def test_a_person_s_documents_go_and_a_namesake_s_are_listed(p):
    p.model("""
        sources: {mail: "mail/*", staff: staff.csv}
        entities: {Employee: {from: staff, key: id, name: name}}
        extraction: {documents: [mail], identify: {Person.email: Employee.email}}
    """)
    p.write("staff.csv", "id,name,email\nE1,Tobiah Marchpane,tm@harbour.example\nE2,Omar Reed,omar@harbour.example\n")
    mails = [
        mail(1, "Ottilie Brandt <ob@quay.example>", "I live in Netherwallop."),
        mail(2, "omar@harbour.example", "Upperwallop is far.", to="ob@quay.example"),
        mail(3, "omar@harbour.example", "Write to ob@quay.example about Overwallop."),
        mail(4, "omar@harbour.example", "I met Dr. Ottilie Brandt in Middlewallop."),
        mail(5, "tm@harbour.example", "I am in Underwallop."),
        mail(6, "omar@harbour.example", "Hello."),
        mail(7, "Ottilie Brandt <brandt@other.example>", "Hello again."),
    ]
    for number, one in enumerate(mails, 1):
        p.write(f"mail/{number}.eml", one)
    p.build()

    receipt = forget(p, "Person", "OB@quay.example")
    assert [one["path"] for one in receipt["records"] if one["removed"]] == ["mail/1.eml", "mail/2.eml", "mail/3.eml"]
    assert [one["path"] for one in receipt["namesakes"]] == ["mail/4.eml"]
    assert {one["path"] for one in receipt["remaining"]} == {"mail/4.eml", "mail/7.eml"}
    forget(p, "Person", "tm@harbour.example")
    assert p.rows("MATCH (e:Employee) RETURN e.id") == [("E2",)]
    assert traces(p.data, ["ob@quay", "Netherwallop", "Upperwallop", "Overwallop", "Underwallop", "Marchpane"]) == {}

    forget(p, "Person", "brandt@other.example", with_relationships=["NAMESAKE_OF"])
    assert p.build()["nodes"]["Document"] == 1
    assert traces(p.data, ["Brandt", "wallop"]) == {}
    assert p.rows("MATCH (d:Document) RETURN d.name") == [("Note 6",)]


def test_a_record_goes_whole_and_a_file_that_no_build_could_read_goes_with_its_subject(p):
    p.table("id,town\nA,York\n")
    first = p.build()["digest"]
    p.write("t.csv", "id,town\nA,Netherwallop\nB,Derby\n")
    p.build()
    mistake = max(one.index for one in p.records() if one.path == "t.csv")
    forget(p, record=mistake)
    assert p.status()["digest"] == p.build()["digest"] == first
    p.order(rollback=1)
    assert p.build()["digest"] == first
    with pytest.raises(BadRequestError, match="is a model"):
        forget(p, record=1)

    p.write("t.csv", "number,town\nZQ7781,Upperwallop\n")
    p.failure()
    assert [one["removed"] for one in forget(p, "T", "ZQ7781")["records"]] == [True]
    assert traces(p.data) == {}


def test_batches_that_no_build_has_read_lose_the_subject(p):
    def push(source, rows):
        p.session.ledger().append(RecordHeader(kind=RecordKind.RECORD_KIND_BATCH, source=source, path="b.csv"), rows)

    p.model("sources: {a: {push: true}}\nentities: {T: {from: a, key: id}}")
    push("a", b"id,town\nZQ7781,Netherwallop\nC2,Derby\nC3,Upperwallop\n")
    assert forget(p, "T", "ZQ7781")["build"] == 1
    assert p.build()["nodes"] == {"T": 2}
    p.model("sources: {a: {push: true}, b: {push: true}}\nentities: {T: {key: id, imports: [{from: a}, {from: b}]}}")
    push("b", b"id,owner\nC3,Quillfeather\nC4,Reed\n")
    forget(p, "T", "C3")
    assert (p.build()["nodes"], traces(p.data)) == ({"T": 2}, {})


def test_a_correction_loses_only_the_item_that_refers_to_the_subject():
    place = ForgottenValues(hashes=[salted("salt", ["7"])])
    for separator, value, left in [
        ("", "7", None),
        ("", "A-7", "A-7"),
        (";", "6; 7", "6"),
        ("", '["7", "8"]', '["8"]'),
    ]:
        place.separator, correction = separator, Correction(value=value, source_values=["7", "17", "[7, 8]"])
        take_out(correction, place, "salt")
        assert (correction.value if correction.HasField("value") else None) == left
        assert correction.source_values == (["17", "[7, 8]"] if separator else ["17"])
