"""What else changes a first build at scale 1: Kuzu for Ladybug, and keys kept as text on every edge."""

import random
import shutil
import statistics
import time
from pathlib import Path

from benchmarks.measure import Bench, Run, client, report, services
from benchmarks.tables import first_build, floor, workload

QUERIES = 200
ONE_HOP = "MATCH (s:Sale {id: $id})-[l:HAS_LINE]->(p:Product) RETURN p.name, l.quantity"


def run(bench: Bench) -> None:
    project = workload(bench.folder / "tables", bench.size)
    keeping = shutil.copytree(project, bench.folder / "keeping")
    model = (project / "knotary.yaml").read_text()
    (keeping / "knotary.yaml").write_text(model.replace(", properties: [quantity]", ""))
    engines = ["kuzu", "ladybug"]
    floors, kept = [], []
    builds, hops = ({engine: [] for engine in engines} for _ in range(2))
    for _ in range(bench.rounds):
        floors.append(floor(project))
        kept.append(first_build(keeping))
        for engine in engines:
            builds[engine].append(first_build(project, KNOTARY_ENGINE=engine))
            hops[engine].append(cypher_hop(project, engine, bench.scaled(700_000)))
    assert len({run.result["digest"] for runs in builds.values() for run in runs}) == 1
    for engine in engines:
        report(f"First build at scale 1 on {engine.title()}", builds[engine], "floor", floors)
    report("The same on Ladybug, with both keys on every edge", kept, "floor", floors)
    report("One hop in Cypher on Ladybug, median", hops["ladybug"], "on Kuzu", hops["kuzu"])


def cypher_hop(project: Path, engine: str, sales: int) -> Run:
    pick, seconds = random.Random(1), []
    with services(project, KNOTARY_ENGINE=engine) as addresses:
        graph = client(project, addresses)
        for _ in range(QUERIES):
            started = time.perf_counter()
            assert list(graph.query(ONE_HOP, {"id": f"S{pick.randrange(sales):09}"}))
            seconds.append(time.perf_counter() - started)
    return Run(statistics.median(seconds))
