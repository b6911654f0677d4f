"""Makes the golden archive of today's format, with a proof and its last graph: `python tests/golden/generate.py`.

Times, keys and request ids differ in each run. Once a format is released, never make its archive again: it stands for
what users have stored. `format-1` was made by release 0.1.0, in 30 builds of another project.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from knotary.cli.running import shared_services
from knotary.versions import FORMAT_VERSION

GOLDEN = Path(__file__).resolve().with_name(f"format-{FORMAT_VERSION}")
MODEL = """name: golden
sources:
  shop: shop.csv
  customers: {path: customers.csv, drop: [card]}
  sales: sales-*.csv
  depots: {path: depots-*.csv, files: latest, timezone: Europe/Berlin}
  visits: {push: true}
  clerks: {url: "sqlite:///staff.db", table: clerk}
  mail: mail/*
entities:
  Customer: {key: id, name: name, imports: [{from: shop}, {from: customers}], same: [{by: vat}]}
  Sale: {from: sales, key: id, types: {total: "decimal(8,2)"}}
  Depot: {from: depots, key: id, name: name, mode: merge, types: {opened: timestamp}}
  Clerk: {from: clerks, key: id, name: name}
  Visit: {from: visits, key: [clerk, customer], types: {clerk: integer, km: float, day: date}}
relationships:
  PLACED: {from: Customer, to: Sale.customer}
  GIVEN_TO: {from: {entity: Sale, by: for, separator: "|"}, to: Customer, match: caseless}
  SHIPS_FROM: {from: Sale.depot, to: Depot}
  VISITED: {through: Visit, from: {entity: Clerk, via: clerk}, to: {entity: Customer, via: customer}}
extraction: {documents: [mail], dictionaries: [Depot]}
"""
VIEW = """views:
  floor:
    entities: {Sale: {hide: [total], where: "depot = 'D1'"}, Depot: {properties: [name]}, Clerk: {}, Person: {}}
    documents: [mail]
    proofs: true
    bcc: true
"""
MAIL = """From: {sender}
To: desk@quay.example
Subject: Note {day}
Date: {day} Jun 2026 09:00:00 +0200
Message-ID: <m{day}@harbour.example>

Dr. Ottilie Brandt of Kestrel Marine Ltd signed for Moorgate Yard on {day} March 2026.
"""
INES, TOBIAS = "=?utf-8?q?In=C3=A9s_Varga?= <ines@harbour.example>", "Tobias Quill <tobias@quill.example>"
SALES = "id,customer,for,depot,total\n"
# Nothing of these may be left in the archive.
FORGOTTEN = ("ZQ7781", "Netherwallop", "tobias@quill.example", "S666", "4111111111111111")


class Project:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(content)

    def run(self, words, *more):
        line = [Path(sys.executable).with_name("knotary"), *words.split(), *map(str, more), "--json"]
        return json.loads(subprocess.run(line, cwd=self.folder, stdout=subprocess.PIPE, check=True).stdout)

    def push(self, *visits):
        self.write("visits.csv", "".join(f"{row}\n" for row in ("clerk,customer,km,day", *visits)))
        self.run("push visits visits.csv")

    def last_record(self, path):
        return max(one["index"] for one in self.run("log") if one["path"] == path)


def write_sources(p):
    p.write("knotary.yaml", MODEL)
    p.write("shop.csv", "id,name,vat\nW1,Brine Ltd,GB1\nW2,Tern Boats,GB7\n")
    rows = "C1,Brine Works,GB1,Hull,\nC2,Otter & Sons,GB2,Oban,4111111111111111\nZQ7781,Wilma Fenn,GB3,Netherwallop,\n"
    # The blank lines make it, and its stand-in, several chunks that take no room.
    p.write("customers.csv", f"id,name,vat,town,card\n{rows}" + "\n" * 1_400_000)
    p.write("sales-2026-02.csv", f"{SALES}S1,C1,c2|zq7781,D1,10.50\nS2,ZQ7781,,D2,7\n")
    p.write("depots-1.csv", "ID;Name;Opened\nD1;Moorgate Yard;25.03.2026 01:30\nD2;Quay Shed;26.03.2026 08:00\n")
    p.write("mail/1.eml", MAIL.format(sender=INES, day=1))
    p.write("mail/2.eml", MAIL.format(sender=TOBIAS, day=2))
    with closing(sqlite3.connect(p.folder / "staff.db")) as staff, staff:
        staff.execute("create table clerk (id integer primary key, name text)")
        staff.execute("insert into clerk values (1, 'Åsa'), (2, 'Bo')")


def forget(p):
    """These come first, since a build from before an erasure can no longer be checked against its digest."""
    p.push("1,C1,1.5,2026-04-01", "2,ZQ7781,3,2026-04-02")
    p.run("build")
    p.write("sales-2026-02.csv", f"{SALES}S666,C1,,D1,1\n")
    p.run("correct Customer ZQ7781 --set town=Upperwallop --reason moved")
    p.run("build")
    p.run("forget --reason misfiled --yes --record", p.last_record("sales-2026-02.csv"))
    p.run("forget Customer ZQ7781 --reason asked --yes")
    p.run("forget Person tobias@quill.example --reason asked --yes")

    shutil.copy(p.folder / "sales-2026-02.csv", p.folder / "sales-2025-12.csv")
    p.write("sales-2026-01.csv", f"{SALES}S0,ZQ7781,C1,D1,2\n")
    p.write("mail/3.eml", MAIL.format(sender=TOBIAS, day=3))
    p.write("mail/scan.pdf", "%PDF-1.4\n")
    p.push("1,ZQ7781,4,2026-04-03", "2,W2,8,2026-04-03")
    p.write("knotary.yaml", MODEL + VIEW)
    p.run("build")


def decide_and_go_back(p):
    (p.folder / "sales-2025-12.csv").unlink()
    p.write("sales-2026-02.csv", f"{SALES}S1,C1,c2,D1,10.50\nS3,W2,,D2,99\n")
    p.run("split Customer W1 --reason apart")
    p.run("merge Customer W2 --into C2 --reason confirmed")
    p.run("correct Customer C1 --set town=Leeds --set vat= --reason moved")
    decided = p.run("build")["build"]
    p.write("sales-2026-03.csv", f"{SALES}S4,C1,,D1,3\nS4,C1,,D1,3\n")
    p.run("build Sale --mode insert --distinct --no-process")
    p.run("build Depot --mode delete --clear-graph")
    p.run("clear-graph --yes")
    p.run("rollback", decided)
    p.run("retract", p.last_record("sales-2026-02.csv"))
    p.run("retract", p.last_record("decision: split"))
    p.write("sales-2026-03.csv", f"{SALES}S4,C1,,D1,3\n")
    p.write("depots-2.csv", "ID;Name;Opened\nD1;Moorgate Yard;25.03.2026 01:30\nD3;Quay Shed;27.03.2026 08:00\n")
    p.run("build Depot --mode update --clear-staging --since 2026-01-01")


def graph_of(query):
    """Every node and edge, as a line of text. `query` gives the rows of some Cypher as dicts."""

    def called(node):
        return f"{node['_label']} {node.get('name') or node.get('email') or node.get('domain') or node['id']}"

    nodes = [called(row["n"]) for row in query("MATCH (n) RETURN n")]
    edges = query("MATCH (a)-[r]->(b) RETURN a, r, b")
    edges = [f"{called(row['a'])} -{row['r']['_label']}-> {called(row['b'])}" for row in edges]
    return {"nodes": sorted(nodes), "edges": sorted(edges)}


def main():
    os.environ["KNOTARY_STILL_MS"] = "0"
    with tempfile.TemporaryDirectory() as folder:
        p = Project(Path(folder).resolve())
        write_sources(p)
        with shared_services(p.folder, None):
            forget(p)
            decide_and_go_back(p)
        (p.folder / "knotary-data/keys/ledger.key").unlink()
        p.run("restore --new-key")
        with shared_services(p.folder, None) as (_, session):
            p.run("build")
            shutil.rmtree(GOLDEN, ignore_errors=True)
            p.run("trace Customer C1 --proof", GOLDEN.with_suffix(".proof"))
            expected = {"records": p.run("archive", GOLDEN)["records"]} | graph_of(session.client.query)
    GOLDEN.with_suffix(".json").write_text(json.dumps(expected, indent=2, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
