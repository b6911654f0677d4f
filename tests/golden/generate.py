"""Makes an archive of 30 mixed builds, with every kind of record, and writes down its last graph.

    python tests/golden/generate.py FOLDER [KNOTARY]

It writes FOLDER and FOLDER.json, with the `knotary` on the path unless another is named. With release 0.1.0 it gives
the digests of `format-1`; times, keys and request ids differ in each run. Never make a committed archive again: it
stands for what users have stored. A new format gets a new folder.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

MODEL = """name: golden
sources:
  depots: {path: depots.csv, timezone: Europe/Berlin}
  vans: vans-*.csv
  trips: {push: true}
  drivers: {url: "sqlite:///staff.db", table: driver}
  mail: mail/*
entities:
  Depot: {from: depots, key: id, name: name, types: {opened: timestamp, rent: "decimal(8,2)"}}
  Van: {from: vans, key: id, types: {seats: text}}
  Driver: {from: drivers, key: id, name: name}
  Trip: {from: trips, key: [driver, van], types: {driver: integer, km: float, day: date}}
relationships:
  BASED_AT: {from: Van.depot, to: Depot}
  DROVE: {through: Trip, from: {entity: Driver, via: driver}, to: {entity: Van, via: van}}
extraction: {documents: [mail], dictionaries: [Depot]}
"""
MAIL = """From: =?utf-8?q?In=C3=A9s_Varga?= <ines@harbour.example>
To: desk@quay.example
Subject: Note {night}
Date: Mon, 01 Jun 2026 09:{night:02}:00 +0200
Message-ID: <m{night}@harbour.example>

Dr. Ottilie Brandt of Kestrel Marine Ltd signed for Moorgate Yard {yard} on {night} March 2026.
"""
# The nights that are not a plain `build`.
COMMANDS = {
    6: "build Van --mode insert",
    8: "build --no-process",
    9: "build Depot --scope none",
    11: "rollback 7",
    14: "build Depot --mode delete",
    17: "clear-graph --yes",
    20: "build Van --mode merge --related",
    22: "build --clear-staging",
    24: "build Van --mode update --clear-graph",
}
# The nights that first retract the last record with some path.
RETRACTIONS = {16: "b.jsonl", 19: "depots.csv"}
NEW_KEY = 28


def write_night(project, night, knotary):
    if night == 1 or (night % 3 == 0 and night < NEW_KEY):
        rent = 200 + night // 3 * 3
        rows = "".join(f"D{n};Moorgate Yard {n};25.03.2026 0{n}:30;1.{rent},50\n" for n in (1, 2, 3))
        padding = "\n" * 300_000 * (night == 1)  # Too large to be inline, so that it is stored as a chunk.
        (project / "depots.csv").write_text(f"ID;Name;Opened;Rent\n{rows}{padding}")
    if night % 4 == 0 and night < NEW_KEY:
        (project / f"vans-{night:02}.csv").write_text(f"id,depot,seats\nV{night % 5},D1,{night}\nV9,D3,{night}\n")
    if night in (1, 7, 14, 21):
        (project / f"mail/{night}.eml").write_text(MAIL.format(night=night, yard=night % 3 + 1))
    if night % 5 == 0 or night >= NEW_KEY:
        trip = {"driver": night % 2 + 1, "van": f"V{night % 4}", "km": night * 1.5, "day": f"2026-04-{night:02}"}
        (project / "b.jsonl").write_text(json.dumps(trip) + "\n")
        knotary("push", "trips", "b.jsonl")
    if night == 13:
        (project / "knotary.yaml").write_text(MODEL.replace("seats: text", "seats: integer"))


def run_nights(project, knotary):
    (project / "mail").mkdir()
    (project / "knotary.yaml").write_text(MODEL)
    (project / "vans-00.csv").write_text("id,depot,seats\nV0,D1,02\nV1,D2,3\n")
    with closing(sqlite3.connect(project / "staff.db")) as staff, staff:
        staff.execute("create table driver (id integer primary key, name text)")
        staff.execute("insert into driver values (1, 'Åsa'), (2, 'Bo')")
    for night in range(1, 31):
        if night == NEW_KEY:
            (project / "knotary-data/keys/ledger.key").unlink()
            knotary("restore", "--new-key")
        if night in RETRACTIONS:
            records = knotary("log")
            knotary("retract", max(one["index"] for one in records if one["path"] == RETRACTIONS[night]))
        write_night(project, night, knotary)
        knotary(*COMMANDS.get(night, "build").split())


def graph_of(query):
    """Every node and edge, as a line of text. `query` gives the rows of some Cypher as dicts."""

    def called(node):
        return f"{node['_label']} {node.get('name') or node.get('email') or node.get('domain') or node['id']}"

    nodes = [called(row["n"]) for row in query("MATCH (n) RETURN n")]
    edges = query("MATCH (a)-[r]->(b) RETURN a, r, b")
    edges = [f"{called(row['a'])} -{row['r']['_label']}-> {called(row['b'])}" for row in edges]
    return {"nodes": sorted(nodes), "edges": sorted(edges)}


def main(folder, command="knotary"):
    with tempfile.TemporaryDirectory() as project:

        def knotary(*arguments):
            line = [command, *map(str, arguments), "--json"]
            return json.loads(subprocess.run(line, cwd=project, stdout=subprocess.PIPE, check=True).stdout)

        run_nights(Path(project), knotary)
        records = knotary("archive", Path(folder).resolve())["records"]
        expected = {"records": records} | graph_of(lambda cypher: knotary("query", cypher))
    Path(f"{folder}.json").write_text(json.dumps(expected, indent=2, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
