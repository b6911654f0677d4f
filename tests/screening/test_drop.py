"""`drop` with real services: files, pushes, plans and proofs."""

import io
import sqlite3
from contextlib import closing

import pyarrow as pa
from pyarrow import parquet

from screening_harness import holders

MODEL = """
    sources:
      t: {path: t.csv, drop: [ssn]}
      web: {push: true, drop: [ssn]}
      db: {url: "sqlite:///a.db", table: people, drop: [ssn]}
    entities:
      T: {key: id, imports: [{from: t}, {from: web}, {from: db}]}
"""


def test_a_dropped_column_reaches_no_byte(p):
    p.model(MODEL)
    p.write("t.csv", "id,ssn,town\nA,078-05-1120,York\n")
    with closing(sqlite3.connect(p.folder / "a.db")) as db:
        db.executescript("create table people (id, ssn, town); insert into people values ('D', '078-05-4', 'a\t%')")
    large = "id,ssn,town\n" + "B,078-05-2,Hull\n" * 50_000
    parquet.write_table(pa.table({"id": ["C"], "ssn": ["078-05-3"]}), frame := io.BytesIO())
    p.write("b.csv", large)
    p.write("c.parquet", frame.getvalue())
    p.write("renamed.csv", "id,social\nE,078-05-5\n")
    # Before any service runs, so that the command must start those that screen.
    assert "Screened out: the column ssn." in p.cli("push", "web", "b.csv", "--request-id", "one")
    p.order(plan=True)
    assert p.json("push", "web", "b.csv", "--request-id", "one")["record"] == 1
    p.cli("push", "web", "c.parquet")
    assert "lacks the column 'ssn'" in p.cli("push", "web", "renamed.csv", status=1)
    notes = p.build()["notes"]
    assert [
        f"Screened out of {one}, and not in the ledger: the column ssn." in notes for one in ("t", "web", "db")
    ] == [True] * 3
    assert p.rows("MATCH (t:T) RETURN t.id, t.town") == [("A", "York"), ("B", "Hull"), ("C", None), ("D", "a\t%")]

    p.cli("trace", "T", "A", "--proof", "a.proof")
    assert "as it was before it was screened" in p.cli("verify", "a.proof", "--file", "t.csv")
    p.write("t.csv", "id,social,town\nA,078-05-1120,York\n")
    assert "t.csv, line 1: it lacks the column 'ssn'" in p.failure()
    assert holders(p.data, "York") and not holders(p.data, "078-05")
