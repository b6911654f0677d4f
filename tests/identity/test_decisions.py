"""Decisions, and joined nodes from one build to the next."""

import pytest

import other_verifier
from deciding import decide
from harness import Served
from knotary import Client
from knotary.errors import BadModelError, BadRequestError, NotFoundError, WrongRoleError
from knotary.ledger.client import LedgerClient
from knotary.model.load import parse_model
from knotary.runtime.rpc.channel import open_channel
from knotary.v1.build_pb2 import Scope

MODEL = """
    sources: {crm: crm.csv, billing: billing.csv, pairs: pairs.csv, invoices: invoices.csv}
    entities:
      Customer:
        key: id
        name: name
        mode: merge
        types: {credit: "decimal(6,2)", since: date, tags: list}
        imports: [{from: billing}, {from: crm}]
        same: [{from: pairs, keys: [crm, billing]}]
      Invoice: {from: invoices, key: id}
    relationships:
      BILLED: {from: Customer, to: Invoice.customer}
"""
CRM = "id,name,town,credit,since,tags\nC1,Acme,Leds,1.5,,\nC2,Cog Ltd,Hull,,,\n"
BILLED = "MATCH (c)-[:BILLED]->(i) RETURN i.id, c.id"


def two_systems(project):
    project.model(MODEL)
    project.write("crm.csv", CRM)
    project.write("billing.csv", "id,name\nB1,ACME\nB2,COG LTD.\n")
    project.write("pairs.csv", "crm,billing\nC1,B1\n")
    project.write("invoices.csv", "id,customer\nI1,B1\nI2,B2\n")
    return project.build()


def statuses(project):
    return [(one["status"], one["source_changed"]) for one in project.session.client.decisions()["decisions"]]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    project = Served(tmp_path_factory.mktemp("decisions"))
    two_systems(project)
    yield project
    project.stop()


@pytest.mark.parametrize(
    ("asked", "values", "error", "words"),
    [
        (("split", "Custmer", "C1"), {}, NotFoundError, "'Customer'"),
        (("split", "Customer", "C9"), {}, NotFoundError, "'C9'"),
        (("split", "Customer", ["C1", "x"]), {}, BadRequestError, "one value for each part"),
        (("split", "Customer", "C1"), {"reason": " "}, BadRequestError, "reason"),
        (("merge", "Customer", "C1", "C9"), {}, NotFoundError, "'C9'"),
        (("merge", "Customer", "C1", "C1"), {}, BadRequestError, "one key"),
        (("correct", "Customer", "C1"), {"twon": "Leeds"}, NotFoundError, "'town'"),
        (("correct", "Customer", "C1"), {"ID": "C7"}, BadRequestError, "key"),
        (("correct", "Customer", "C1"), {"_keys": "[]"}, BadRequestError, "key"),
        (("correct", "Customer", "C1"), {"credit": "1.234"}, BadRequestError, "decimal"),
        (("correct", "Customer", "C1"), {"credit": "12345"}, BadRequestError, "decimal"),
        (("correct", "Customer", "C1"), {"since": "03/04/2026"}, BadRequestError, "date"),
        (("correct", "Customer", "C1"), {"tags": "a, b"}, BadRequestError, "JSON"),
    ],
)
def test_a_decision_that_cannot_apply_is_refused(served, asked, values, error, words):
    records = len(served.records())
    with pytest.raises(error, match=words):
        decide(served, *asked, **values)
    assert len(served.records()) == records


def test_only_a_steward_decides_and_every_reader_can_see_it(served):
    tokens = {
        role: served.json("token", "create", f"the-{role}", "--role", role)["token"] for role in ("steward", "builder")
    }
    steward, builder = (Client(served.session.addresses["graph"], token).channel for token in tokens.values())
    ledgers = {role: LedgerClient(open_channel(served.session.addresses["ledger"], tokens[role])) for role in tokens}
    with pytest.raises(WrongRoleError):
        decide(served, "split", "Customer", "B1", channel=builder)
    record = decide(served, "split", "Customer", "B1", channel=steward, reason="two firms")
    assert b"B1" not in served.records()[record].SerializeToString()
    with served.http() as http:
        [listed] = http.get("/v1/decisions").json()["decisions"]
        [shared] = http.get("/v1/namesakes", params={"entity": "Customer"}).json()["namesakes"]
    assert (listed["author"], listed["decision"]["reason"], listed["status"]) == ("the-steward", "two firms", "pending")
    assert [node["key"] for node in shared["nodes"]] == [["B2"], ["C2"]]
    for role, its_record in (("builder", record), ("steward", 2)):
        with pytest.raises(WrongRoleError):
            ledgers[role].retract(its_record)
    ledgers["steward"].retract(record)
    assert statuses(served) == []


def test_a_correction_outlasts_exports_and_is_idle_while_its_row_is_gone(p):
    two_systems(p)
    values = {"town": "Leeds'", "credit": "2.50", "since": "2026-04-03", "tags": '["a", 1.10]', "name": ""}
    record = decide(p, "correct", "Customer", "B1", **values)
    p.build("Invoice", scope=Scope.SCOPE_NONE)
    corrected = "MATCH (c:Customer {id: 'C1'}) RETURN c.town, c.credit, CAST(c.since AS STRING), c.tags, c.name"
    assert p.rows(corrected) == [("Leeds'", 2.5, "2026-04-03", ["a", "1.10"], None)]
    assert statuses(p) == [("applied", False)]
    traced = p.session.client.trace("Customer", "C1")
    assert [(one["author"], one["origin"]["record"]) for one in traced["decisions"]] == [("admin", record)]

    p.write("crm.csv", CRM.replace("Leds", "York"))
    assert any("source has changed" in note for note in p.build()["notes"])
    assert (p.rows(corrected)[0][0], statuses(p)) == ("Leeds'", [("applied", True)])
    p.write("billing.csv", "id,name\nB2,COG LTD.\n")
    p.build()
    assert (p.rows(corrected)[0][0], statuses(p)) == ("York", [("idle", False)])
    p.write("billing.csv", "id,name\nB1,ACME\nB2,COG LTD.\n")
    p.model(MODEL.replace("{from: billing}", "{from: billing, where: \"name <> ''\"}"))  # It is staged again.
    p.build()
    assert p.rows(corrected)[0][0] == "Leeds'"


def test_joins_and_splits_show_as_such_and_roll_back(p):
    first = two_systems(p)
    merged = decide(p, "merge", "Customer", "C2", "B2")
    decide(p, "split", "Customer", "B1")
    planned = p.cli("plan")
    assert all(words in planned for words in ("1 joined, 1 split", '"C2" joined into "B2"', '"B1" split from "C1"'))
    summary = p.build("Customer", scope=Scope.SCOPE_NONE)
    assert any("1 joined into another, 1 split from another" in note for note in summary["notes"])
    assert p.rows(BILLED) == [("I1", "B1"), ("I2", "B2")]
    [nodes] = p.session.client.diff(1, 2)["diff"]["nodes"]
    assert [nodes[count] for count in ("added", "removed", "joined", "split")] == [0, 0, 1, 1]

    p.cli("trace", "Customer", "C2", "--proof", "merge.proof")
    assert "decision: merge" in p.cli("verify", "merge.proof")
    p.cli("archive", "copy")
    assert other_verifier.verify(p.folder / "copy")[merged].actor == "admin"

    undone = p.order(rollback=1)
    assert undone["digest"] == first["digest"]
    assert any(f"record {merged}" in note for note in undone["notes"])
    assert p.build()["digest"] == summary["digest"]
    p.order(clear_entire_graph=True)
    assert p.build("Invoice")["nodes"]["Customer"] == 0
    assert p.build()["digest"] == summary["digest"]
    p.order(replay=True)


def test_the_guard_takes_no_join_for_a_removal_and_systems_that_number_alike_stop(p):
    p.table("id,email\n" + "".join(f"{n},{n // 10}@x.example\n" for n in range(200)))
    p.build()
    p.table((p.folder / "t.csv").read_text(), "key: id, same: [{by: emial}]")
    assert "Did you mean 'email'?" in p.failure()
    p.table((p.folder / "t.csv").read_text(), "key: id, same: [{by: email}]")
    assert p.build()["nodes"] == {"T": 20}

    p.model(MODEL)
    p.write("crm.csv", CRM.replace("C1", "1").replace("C2", "2"))
    p.write("billing.csv", "id,name\n1,Cog\n2,Acme\n")
    p.write("pairs.csv", "crm,billing\n1,2\n")
    p.write("invoices.csv", "id,customer\n")
    assert """compute: {id: "'billing-' || id"}""" in p.failure(force=True)


def test_merged_people_have_all_their_names_and_each_document_once(p):
    p.model("sources: {mail: 'mail/*'}\nextraction: {documents: [mail]}\n")
    headers = ["From: Ann Lee <ann@a.example>\nTo: Ann B Lee <al@b.example>", "From: al@b.example\nTo: bo@c.example"]
    for n, header in enumerate(headers, 1):
        p.write(f"mail/{n}.eml", f"{header}\nDate: {n} Apr 2026 10:00 +0000\nMessage-ID: <{n}@x>\n\nHello.\n")
    p.build()
    decide(p, "merge", "Person", "al@b.example", "ann@a.example")
    with pytest.raises(BadRequestError, match="citations"):
        decide(p, "correct", "Document", p.rows("MATCH (d:Document) RETURN d.id")[0][0], text="Bye.")
    p.build()
    person = "MATCH (x:Person {id: 'ann@a.example'})"
    assert p.rows(f"{person} RETURN x.name, x.names, x.documents, x.first_seen < x.last_seen") == [
        ("Ann Lee", ["Ann B Lee", "Ann Lee"], 2, True)
    ]
    assert p.one(f"{person}-[:SENT]->(d) RETURN count(d)") == 2
    traced = {one["name"]: one["current"] for one in p.session.client.trace("Person", "al@b.example")["properties"]}
    assert [item["origin"]["file"] for item in traced["names"]["items"]] == ["mail/1.eml"] * 2
    assert traced["last_seen"]["origin"]["file"] == "mail/2.eml"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("same: [{match: caseless}]", "needs `by`"),
        ("same: [{by: a, keys: [a, b]}]", "Name its source"),
        ("same: [{from: u, keys: [a, b]}]", "no source 'u'"),
        ("same: [{from: t, keys: [a]}]", "two keys"),
        ("prefer: {a: [u]}", "no import 'u'"),
        ("prefer: {id: [t]}", "least key"),
    ],
)
def test_mistakes_in_the_model(options, words):
    with pytest.raises(BadModelError, match=words):
        parse_model(f"sources: {{t: t.csv}}\nentities: {{T: {{from: t, key: id, {options}}}}}".encode())
