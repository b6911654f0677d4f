"""What people are told when an export goes wrong, and what a reader is not."""

import json

import pytest

from harness import Project

MODEL = """
    sources: {t: t.csv, u: u.csv, l: l.csv}
    entities:
      T: {from: t, key: id, name: name, columns: {id: id, name: name}, max_rejects: 1}
      U: {from: u, key: id, mode: merge}
      L: {from: l, key: n, mode: merge}
    relationships: {TO: {through: L, from: {entity: U, via: a}, to: {entity: U, via: a}}}
"""
FILES = {
    "t.csv": "id,name,salary\nA,Ash Lane,90000\nB,Birch, Bo,123456\n",
    "u.csv": "id\nU1\n",
    "l.csv": "n,a\n" + "".join(f"{n},U1\n" for n in range(100)),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("exports"))
    project.model(MODEL)
    for name, content in (FILES | {"t.csv": "id,name,salary\nA,Ash Lane,1\nB,Birch,1\nC,Cedar Court,1\n"}).items():
        project.write(name, content)
    project.build()
    yield project
    project.stop()


@pytest.fixture
def p(built):
    for name, content in FILES.items():
        built.write(name, content)
    return built


def test_the_guard_covers_small_entities_and_links(p):
    p.write("u.csv", "id\n")
    p.write("l.csv", "n,a\n1,U1\n")
    stopped = p.failure()
    assert "1 of the 1 node of U" in stopped
    assert "99 of the 100 rows of L" in stopped


def test_a_kept_row_is_said_to_be_missing(p):
    assert p.build()["notes"][0].startswith("T: 1 bad row was set aside")
    assert p.rows("MATCH (t:T) WHERE t._missing_since IS NOT NULL RETURN t.id") == [("C",)]
    assert "Missing from its source since" in p.cli("show", "T", "C")
    assert p.session.client.ground("Ash Lane or Cedar Court?")["text"].count("missing from its source since") == 1


def test_only_a_builder_sees_the_text_of_a_source(p):
    p.build()
    p.write("t.csv", "id,name,salary\nA,Ash,90000\n,Birch,123456\nC,Cedar, Cy,123456\n")
    p.failure()
    p.write("t.csv", "A,Ash,123456\n")
    assert "123456" in p.failure()
    reader = p.cli("token", "create", "analyst").strip()
    for read in ("rejects", "jobs"):
        assert "123456" in json.dumps(p.json(read))
        shown = json.dumps(p.json(read, "--token", reader))
        assert "123456" not in shown
        assert "t.csv" in shown
