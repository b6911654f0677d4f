"""Views as their definitions and their tables change, with cards, rollbacks and replays."""

import json
import shutil

import pytest

from harness import Served, eventually
from knotary import Client
from knotary.access.keys import Keys, Role
from knotary.errors import NotFoundError, WrongRoleError
from knotary.v1.build_pb2 import Scope
from views.two_firms import INES, mail

MODEL = """
name: firm
sources: {staff: staff.csv, shops: shops.csv}
entities:
  Employee: {from: staff, key: id, name: name, same: {by: ssn}}
  Shop: {from: shops, key: id, name: name}
relationships:
  RUNS: {from: Employee, to: Shop.manager}
views:
  north:
    entities:
      Employee: {hide: [salary, ssn, _keys]}
      Shop: {where: "region = 'N'"}
"""
WITH_MAIL = (
    MODEL.replace("sources: {", "sources: {mail: 'mail/*', ")
    + """
  headers:
    entities:
      Document: {hide: [text], where: "name <> 'Note 2'"}
      Person: {where: "email is not null", hide: [phones]}
    documents: mail
    proofs: true
    bcc: true
  nothing: {}
extraction: {documents: [mail], dictionaries: [Employee]}
"""
)
BCC = "Bcc: legal@firm.example\n"
SHOPS = "MATCH (s:Shop) RETURN s.id ORDER BY s.id"


def built(folder, model):
    project = Served(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KNOTARY_OPEN_READS", "other firm/north")
        patch.setenv("KNOTARY_KEEP_BUILDS", "4")
        start_over(project, model=model)
        project.write("mail/1.eml", mail(1, INES, "Mr Paul Winter says that Omar Reed is dismissed.", more=BCC))
        project.write("mail/2.eml", mail(2, "Karl Moss <karl@harbour.example>", "Hello."))
        project.build()
    project.token = Keys(project.data / "keys").issue("north-desk", Role.READER, "north")
    return project


@pytest.fixture(scope="module")
def firm(tmp_path_factory):
    project = built(tmp_path_factory.mktemp("firm"), WITH_MAIL)
    yield project
    project.stop()


@pytest.fixture(scope="module")
def changing(tmp_path_factory):
    """The firm with one view and no mail, which is quicker to build. Its tests go on from each other's builds."""
    project = built(tmp_path_factory.mktemp("changing"), MODEL)
    yield project
    project.stop()


def start_over(project, *changes, model=MODEL):
    project.model(model.replace(*changes) if changes else model)
    staff = "id,name,salary,ssn\nE1,Omar Reed,91777,555\nE2,Omar Reed,91777,555\nE3,Lena Falk,1,7\n"
    if not (project.folder / "staff.csv").exists():  # It gains a column, which it may then not lose.
        project.write("staff.csv", staff)
    project.write("shops.csv", "id,name,region,manager\nS1,Blue Heron,N,E2\nS2,Quillfeather,S,E1\n")


def reader(firm, view=""):
    return Client(firm.session.addresses["graph"], firm.session.token if view else firm.token, view=view)


def test_the_list_has_each_view_with_its_counts_and_tokens(firm):
    listed = {one["name"]: one for one in firm.json("views")}
    assert (listed["north"]["nodes"], listed["north"]["edges"]) == ({"Employee": 2, "Shop": 1}, {"RUNS": 1})
    assert [one["tokens"] for one in listed.values()] == [[], ["north-desk"], []]
    assert reader(firm, "nothing").query("MATCH (n) RETURN count(*)").values == [[0]]
    assert "Did you mean 'north'" in firm.cli("token", "create", "x", "--view", "nort", status=2)
    with pytest.raises(WrongRoleError, match="only the view north"):
        Client(firm.session.addresses["graph"], firm.token, view="headers").schema()


def test_hidden_keys_of_a_joined_node_find_nothing(firm):
    north = reader(firm)
    assert north.get("Employee", "E1")["node"]["properties"] == {"id": "E1", "name": "Omar Reed"}
    assert not [word for word in ("E2", "ssn", "'555'") if word in str(north.trace("Employee", "E1"))]
    with pytest.raises(NotFoundError):
        north.get("Employee", "E2")


def test_nothing_is_extracted_from_a_hidden_text_or_document(firm):
    headers = reader(firm, "headers")
    people = headers.query("MATCH (p:Person) RETURN p.id ORDER BY p.id").values
    assert people == [["e0@firm.example"], ["ines@harbour.example"], ["legal@firm.example"]]
    key = "m1@harbour.example"
    replies = [headers.ground("What did Ines Varga send in Note 1?"), headers.search_text("note"), headers.nodes()]
    replies += [headers.read_document(key), headers.trace("Document", key), headers.passage(key, 0, 0)]
    assert "Note 1" in str(replies[0])
    assert not [word for word in ("dismissed", "Winter", "karl", "phones") if word in str(replies)]


def test_only_a_view_with_proofs_gives_the_hashes_of_files(firm):
    firm.cli("trace", "Person", "ines@harbour.example", "--view", "headers", "--proof", "ines.proof")
    assert [one["file"] for one in firm.json("verify", "ines.proof", "--file", "mail/1.eml")["records"]] == [
        "mail/1.eml"
    ]
    assert "proofs: true" in firm.cli("trace", "Shop", "S1", "--token", firm.token, "--proof", "s.proof", status=1)


def test_doorman_gets_the_open_view_without_a_token(firm):
    with firm.http("") as http:
        assert [len(http.get(f"/v1/graph/context?q={name}").json()) for name in ("Heron", "Quillfeather")] == [1, 0]
        assert http.get("/v1/graph/context?q=Ines&view=headers").json() == []
        assert http.get("/healthz").json()["entity_count"] == 3
        assert http.get("/v1/schema").status_code == 401


def test_the_access_log_says_who_read_what_but_has_no_data(firm):
    token = Keys(firm.data / "keys").issue("audited", Role.READER, "north")
    with firm.http(token) as http:
        assert http.post("/v1/query", json={"cypher": "MATCH (s:Shop {name: 'Blue Heron'}) RETURN s"}).json()["rows"]
        assert http.get("/v1/decisions").status_code == 403

    def logged():
        lines = [line for path in firm.data.glob("logs/access-*.log") for line in path.read_text().splitlines()]
        return len(own := [json.loads(line) for line in lines if "audited" in line]) == 2 and (own, lines)

    (query, refused), lines = eventually(logged)
    assert query.pop("time")
    assert query.pop("bytes") > 100
    assert query == {
        "token": "audited",
        "view": "north",
        "call": "/knotary.v1.GraphService/Query",
        "snapshot": firm.status()["snapshot"],
        "status": "OK",
    }
    assert refused["status"] == "PERMISSION_DENIED"
    assert "Heron" not in "".join(lines)


def test_a_change_to_what_is_hidden_makes_no_new_database(firm):
    before = firm.state().views["north"]
    firm.write("staff.csv", (firm.folder / "staff.csv").read_text().replace("Falk,1", "Falk,2"))
    databases = set(firm.data.glob("cache/graphs/*"))
    firm.build()
    assert len(set(firm.data.glob("cache/graphs/*")) - databases) == 1
    assert firm.state().views["north"].digest == before.digest


def test_a_later_property_stays_hidden_until_the_view_changes_and_replays_so(changing):
    changing.write("staff.csv", "id,name,salary,ssn,bonus\nE1,Omar Reed,91777,555,4242\nE3,Lena Falk,2,7,\n")
    assert "Employee.bonus" in " ".join(changing.build()["notes"])
    assert "bonus" not in reader(changing).get("Employee", "E1")["node"]["properties"]
    shutil.rmtree(changing.data / "state")
    changing.build()
    assert "bonus" not in reader(changing).get("Employee", "E1")["node"]["properties"]
    changing.model(MODEL.replace("'N'", "'N' and true"))
    changing.build()
    assert reader(changing).get("Employee", "E1")["node"]["properties"]["bonus"] == "4242"


def test_edges_that_a_card_left_alone_are_as_in_the_whole_graph(changing):
    changing.write("shops.csv", "id,name,region,manager\nS1,Blue Heron,N,E3\nS2,Quillfeather,S,E1\n")
    runs = "MATCH (e:Employee)-[:RUNS]->(s:Shop {id: 'S1'}) RETURN e.id"
    changing.build("Shop", scope=Scope.SCOPE_NONE)
    assert reader(changing).query(runs).values == [["E1"]] == [list(row) for row in changing.rows(runs)]
    changing.build()
    assert reader(changing).query(runs).values == [["E3"]]


def test_a_view_that_cannot_be_made_fails_the_build(changing):
    for change, said in [
        (("salary,", "salry,"), "Did you mean 'salary'"),
        (("region = 'N'", "region + 1"), "cannot be applied"),
    ]:
        start_over(changing, *change)
        assert said in changing.failure()
    assert reader(changing).query(SHOPS).values == [["S1"]]


def test_todays_definition_governs_earlier_snapshots_and_outlasts_a_rollback(changing):
    start_over(changing)
    wide = changing.build()["snapshot"]
    start_over(changing, "'N'", "'S'")
    changing.build(no_process=True)
    assert reader(changing).query(SHOPS).values == [["S2"]]
    assert changing.json("query", SHOPS, "--snapshot", 1, "--token", changing.token) == [{"s.id": "S2"}]
    changing.order(rollback=wide)
    north = reader(changing)
    assert [north.query(SHOPS, snapshot=number).values for number in (0, wide)] == [[["S2"]]] * 2
    for one in north.snapshots()["snapshots"]:
        assert one["digest"] == (north.schema(snapshot=one["snapshot"])["digest"] if one["kept"] else "")


def test_a_token_whose_view_has_left_the_model_reads_nothing(changing):
    start_over(changing, "  north:", "  south:")
    latest = changing.build()["snapshot"]
    for read in (
        reader(changing).snapshots,
        reader(changing).schema,
        lambda: reader(changing).schema(snapshot=latest - 1),
    ):
        with pytest.raises(NotFoundError, match="no view 'north'"):
            read()
    with changing.http("") as http:
        assert http.get("/v1/graph/context?q=Heron").json() == []
    assert "its tokens read nothing" in changing.cli("views")
