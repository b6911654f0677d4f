"""The contract that both engines keep, through real services."""

import datetime
import json
import signal
import subprocess
import sys

import psutil
import pytest

from harness import Project
from knotary.errors import BadQueryError
from knotary.v1.graph_pb2 import QueryRequest
from knotary_graph.cypher.workers import Workers

MODEL = """
sources: {orders: orders.jsonl, parts: parts.csv, lines: lines.jsonl}
entities:
  Order:
    from: orders
    key: id
    types: {id: integer, paid: boolean, day: date, at: timestamp, sum: "decimal(8,2)", weight: float}
  Part: {from: parts, key: [maker, code], name: code}
  Line:
    from: lines
    key: [order, maker, code]
    types: {order: integer, paid: boolean, day: date, at: timestamp, sum: "decimal(8,2)", weight: float}
relationships:
  HAS:
    through: Line
    from: {entity: Order, via: order}
    to: {entity: Part, via: [maker, code]}
  AFTER: {from: Order.id, to: Order, label: HAS}
"""
TEXT = 'it\'s a \\ "test"\nof Zürich, and longer than twelve bytes'
WRITTEN = {
    "paid": True,
    "day": "1969-07-20",
    "at": "2026-01-02T03:04:05.678901Z",
    "sum": -12.34,
    "weight": 0.1,
    "tags": ["a", "", "ü,b"],
    "a note": TEXT,
}
READ = (
    True,
    datetime.date(1969, 7, 20),
    datetime.datetime(2026, 1, 2, 3, 4, 5, 678901, datetime.UTC),
    -12.34,
    0.1,
    ["a", "", "ü,b"],
    TEXT,
)


def write_project(project):
    project.model(MODEL)
    project.write("parts.csv", "maker,code\nacme,P1\nacme,P2\n")
    lines = [{"order": n, "maker": "acme", "code": f"P{n}"} for n in (1, 2)]
    for name, rows in (("orders", [{"id": 1}, {"id": 2}, {"id": 3}]), ("lines", lines)):
        project.write(f"{name}.jsonl", "\n".join(map(json.dumps, [rows[0] | WRITTEN, *rows[1:]])))


@pytest.fixture(scope="module", params=["kuzu", "ladybug"])
def built(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp(request.param) / "a [folder] of *'s")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KNOTARY_ENGINE", request.param)
        write_project(project)
        project.build()
    assert [path.suffix for path in project.data.glob("cache/graphs/*")] == [f".{request.param}"]
    yield project
    project.stop()


@pytest.mark.parametrize("pattern", ["(x:`Order` {id: $id})", "(:`Order` {id: $id})-[x:HAS]->(:Part)"])
def test_every_type_comes_back_as_it_was_written(built, pattern):
    cypher = f"MATCH {pattern} RETURN {', '.join(f'x.`{name}`' for name in WRITTEN)}"
    assert built.rows(cypher, id=1) == [READ]
    assert built.rows(cypher, id=2) == [(None,) * len(READ)]


def test_nodes_edges_and_paths_show_their_label_and_own_properties(built):
    [(part, edge, path)] = built.rows("MATCH p = (n:Part)<-[e:HAS]-(:`Order` {id: 2}) RETURN n, e, p")
    provenance = {"_first_seen", "_last_changed", "_record", "_records", "_missing_since"}
    assert part.keys() == {"_label", "maker", "code", *provenance}
    assert (part["_label"], part["code"]) == ("Part", "P2")
    assert edge == dict.fromkeys(WRITTEN) | {"_label": "HAS", "order": 2, "maker": "acme", "code": "P2"}
    assert (path["_nodes"][0], path["_rels"], len(path)) == (part, [edge], 2)


def test_relationships_share_a_label_and_are_walked_both_ways(built):
    assert built.one("MATCH ()-[:HAS]->() RETURN count(*)") == 5
    assert built.rows("MATCH (:Part {code: 'P1'})<-[:HAS*1..2]-(o:`Order`) RETURN DISTINCT o.id") == [(1,)]


def test_parameters_keep_their_types(built):
    cypher = "MATCH (o:`Order`) WHERE o.at = $at AND o.day = $day AND o.`a note` = $note AND o.id IN $ids RETURN o.id"
    assert built.one(cypher, day=READ[1], at=READ[2], note=TEXT, ids=[1, 2]) == 1


@pytest.mark.parametrize(
    "cypher", ["CREATE (:Part)", "LOAD FROM 'parts.csv' RETURN *", "MATCH (p:Part) RETURN p.colour", "RETURN 1 +"]
)
def test_a_bad_query_is_refused_and_harms_no_other(built, cypher):
    with pytest.raises(BadQueryError):
        built.rows(cypher)
    assert built.one("MATCH (p:Part) RETURN count(*)") == 2


@pytest.mark.parametrize("form", ["kuzu", "ladybug"])
def test_either_engine_exports_a_database_that_either_opens(built, tmp_path, form):
    cached = list(built.data.glob("cache/graphs/*"))
    built.cli("export", tmp_path, "--format", form)
    cypher = "MATCH (:`Order` {id: 2})-[e:HAS]->(:Part) RETURN e.code"
    script = f"import {form} as e; print(e.Connection(e.Database('graph.{form}')).execute({cypher!r}).get_all())"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "[['P2']]\n"
    assert list(built.data.glob("cache/graphs/*")) == cached


def test_doctor_queries_the_served_graph(built):
    checks = built.json("doctor", "--server", built.session.addresses["graph"], "--token", built.session.token)
    assert {"check": "cypher", "status": "ok", "detail": "The served snapshot answers a query."} in checks["checks"]


def test_a_cache_that_kuzu_made_is_made_again_by_the_default_engine(p, built, monkeypatch):
    monkeypatch.delenv("KNOTARY_ENGINE", raising=False)
    write_project(p)
    assert p.json("build", env={"KNOTARY_ENGINE": "kuzu"})["digest"] == built.status()["digest"]
    assert p.one("MATCH (p:Part) RETURN count(*)") == 2
    assert ".ladybug" in [path.suffix for path in p.data.glob("cache/graphs/*")]


def test_a_crash_of_the_engine_fails_one_query_alone(depots):
    def crash_the_worker():
        for worker in set(psutil.Process().children()) - others:
            worker.send_signal(signal.SIGSEGV)
        return True

    [database] = depots.data.glob("cache/graphs/*")
    workers, request, others = Workers(), QueryRequest(cypher="RETURN 7"), set(psutil.Process().children())
    with pytest.raises(BadQueryError, match="crashed"):
        list(workers.query(database, request, crash_the_worker))
    [batch] = workers.query(database, request, lambda: True)
    assert batch.rows[0].values[0].integer == 7


def test_a_machine_without_openssl_3_is_told_so(p, tmp_path_factory):
    """Stands in for the system's loader, which would refuse Ladybug's library in these words."""
    site = tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text(
        "import sys\n"
        "class Refusing:\n"
        "    def find_spec(name, *_):\n"
        "        if name == 'ladybug._lbug':\n"
        "            raise ImportError('libssl.so.3: cannot open shared object file')\n"
        "sys.meta_path.insert(0, Refusing)\n"
    )
    lacking = {"PYTHONPATH": str(site), "KNOTARY_ENGINE": "ladybug"}
    p.depots()
    assert "needs the system's OpenSSL 3" in p.cli("build", status=1, env=lacking)
    with p.start("doctor", "--json", env=lacking) as doctor:
        [failed] = [one for one in json.load(doctor.stdout)["checks"] if one["status"] == "failed"]
    assert failed["check"] == "engine"
    assert "libssl.so.3" in failed["detail"]


def test_an_unknown_engine_is_named(p):
    p.depots()
    assert "KNOTARY_ENGINE is 'neo'" in p.cli("build", status=1, env={"KNOTARY_ENGINE": "neo"})
