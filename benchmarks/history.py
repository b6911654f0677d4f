"""A workspace after 1,000 builds of 1,000 pushed records each, against a new one with the same graph.

Each record is a batch of its own, and changes one of 10,000 nodes.
"""

import io
import json
import random
from contextlib import redirect_stderr
from pathlib import Path

from benchmarks.measure import Bench, Run, admin_token, knotary, report, services, timed
from knotary.cli.follow import run_build
from knotary.cli.session import Session
from knotary.ledger.client import LedgerClient
from knotary.v1.build_pb2 import BuildOrder
from knotary.v1.ledger_pb2 import NewRecord, RecordHeader
from knotary.v1.record_pb2 import RecordKind

MODEL = """
sources: {events: {push: true}}
entities: {Part: {from: events, key: id, name: name, types: {stock: integer}}}
relationships: {IN: {from: Part.parent, to: Part}}
"""
BUILDS, PER_BUILD, NODES = 1000, 1000, 10_000
HEADER = RecordHeader(kind=RecordKind.RECORD_KIND_BATCH, source="events")


def run(bench: Bench) -> None:
    old, new, pick, latest = bench.folder / "old", bench.folder / "new", random.Random(1), {}
    for folder in (old, new):
        folder.mkdir()
        (folder / "knotary.yaml").write_text(MODEL)
    with services(old) as addresses, redirect_stderr(io.StringIO()):
        session = Session(addresses, admin_token(old), lasting=True)
        for _ in range(bench.scaled(BUILDS)):
            latest |= dict(rows := changes(pick))
            push(session.ledger(), [row for _, row in rows])
            run_build(session, BuildOrder())
    (new / "all.jsonl").write_bytes(b"".join(latest.values()))
    knotary(new, "push", "events", "all.jsonl")
    knotary(new, "build")

    starts, builds = ({old: [], new: []} for _ in range(2))
    for _ in range(bench.rounds):
        rows = [row for _, row in changes(pick)]
        for folder in (old, new):
            starts[folder].append(timed(lambda folder=folder: knotary(folder, "show", "Part", f"P{min(latest)}")))
            builds[folder].append(small_build(folder, rows))
        assert builds[old][-1].result["digest"] == builds[new][-1].result["digest"]
    report("Small build after 1,000 builds and 1M records", builds[old], "new workspace", builds[new], "1.5")
    report("Start-up and a first read, after the same", starts[old], "new workspace", starts[new], "1.5")


def changes(pick: random.Random) -> list[tuple[int, bytes]]:
    def row(n: int) -> bytes:
        fields = {"id": f"P{n}", "name": f"Part {n}", "parent": f"P{n // 8}", "stock": pick.randrange(10**6)}
        return json.dumps(fields).encode() + b"\n"

    return [(n, row(n)) for n in pick.choices(range(NODES), k=PER_BUILD)]


def push(ledger: LedgerClient, rows: list[bytes]) -> None:
    ledger.append_all([NewRecord(header=HEADER, content=row) for row in rows])


def small_build(folder: Path, rows: list[bytes]) -> Run:
    with services(folder) as addresses:
        push(Session(addresses, admin_token(folder), lasting=True).ledger(), rows)
        return timed(lambda: knotary(folder, "build"))
