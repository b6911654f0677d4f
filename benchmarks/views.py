"""What three views of a tenth each add to a build, and a view's reads against those of the whole graph."""

import random
import shutil
import statistics
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.identity import processor_timed
from benchmarks.measure import Bench, Run, admin_token, knotary, report, services
from benchmarks.tables import floor, workload
from benchmarks.workload import MODEL
from knotary import Client
from knotary.settings import DATA_FOLDER

TURNS = 300
# Each has a tenth of the customers, with their sales and lines, and every product.
VIEWS = "views:\n" + "".join(
    f"""\
  tenth-{digit}:
    entities:
      Customer: {{where: "id like '%{digit}'", hide: [credit]}}
      Sale: {{where: "customer like '%{digit}'"}}
      Product:
      Line:
"""
    for digit in (3, 5, 7)
)
HOP = "MATCH (c:Customer {id: $id})-[:PLACED]->(s:Sale) RETURN count(s)"


def run(bench: Bench) -> None:
    project, runs = workload(bench.folder / "tables", bench.size), defaultdict[str, list[Run]](list)
    for _ in range(bench.rounds):
        runs["floor, processor"].append(made := processor_timed(lambda: floor(project)))
        runs["floor"].append(made.result)
        without, viewed = builds(project, "", bench), builds(project, VIEWS, bench)
        for name, seconds in viewed.items():
            runs[name].append(Run(seconds - without.get(name, 0)))
    report("Added by three views of a tenth each", runs["first"], "floor", runs["floor"], "0.6")
    report("The same, processor time", runs["first, processor"], "floor", runs["floor, processor"])
    report("Added to a build with no change, the same", runs["again, processor"], "floor", runs["floor, processor"])
    for read in ("One hop", "`Ground`", "Cypher, one hop"):
        report(f"{read} in a view, median", runs[read, "tenth-3"], "whole graph", runs[read, ""], "1")


def builds(project: Path, views: str, bench: Bench) -> dict[object, float]:
    """The seconds of a first build, of one with no change and, if there are views, of reads."""
    shutil.rmtree(project / DATA_FOLDER, ignore_errors=True)
    (project / "knotary.yaml").write_text(MODEL + views)
    with services(project) as addresses:
        started = time.perf_counter()
        first = processor_timed(lambda: knotary(project, "build"))
        seconds: dict[object, float] = {"first": time.perf_counter() - started, "first, processor": first.seconds}
        seconds["again, processor"] = processor_timed(lambda: knotary(project, "build")).seconds
        return seconds | (reads(addresses["graph"], admin_token(project), bench) if views else {})


def reads(address: str, token: str, bench: Bench) -> dict[object, float]:
    """The view and the whole graph take turns, on the same customers, so that both meet the same load."""
    clients = {view: Client(address, token, view=view) for view in ("", "tenth-3")}
    seconds, pick = defaultdict(list), random.Random(1)
    for _ in range(TURNS):
        key = f"C{pick.randrange(bench.scaled(25_000)):07}3"
        prompt = f"What did {clients[''].get('Customer', key)['node']['name']} last buy?"
        for read, method, arguments in (
            ("One hop", Client.expand, ("Customer", key)),
            ("`Ground`", Client.ground, (prompt,)),
            ("Cypher, one hop", Client.query, (HOP, {"id": key})),
        ):
            for view in pick.sample(sorted(clients), 2):
                started = time.perf_counter()
                method(clients[view], *arguments)
                seconds[read, view].append(time.perf_counter() - started)
    return {name: statistics.median(times) for name, times in seconds.items()}
