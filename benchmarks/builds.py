"""Builds at scale 1 and of a small firm, against the floor. Rounds take turns, so that all meet the same machine."""

import os
import shutil
from pathlib import Path

from benchmarks.measure import KNOTARY, Bench, command, knotary, report, services, timed
from benchmarks.tables import HERE, first_build, floor, workload


def run(bench: Bench) -> None:
    project, (small, small_name) = workload(bench.folder / "tables", bench.size), small_project(bench.folder / "small")
    floors, firsts, smalls = [], [], []
    for _ in range(bench.rounds):
        floors.append(floor(project))
        firsts.append(first_build(project))
        smalls.append(first_build(small))
    changed, unchanged = [], []
    with services(project):
        for round_number in range(bench.rounds):
            change_one_percent(project, round_number)
            changed.append(timed(lambda: knotary(project, "build")))
            unchanged.append(timed(lambda: knotary(project, "build")))
            assert firsts[0].result["digest"] != changed[-1].result["digest"] == unchanged[-1].result["digest"]
    report("First build at scale 1, services started", firsts, "floor", floors, "2.0; 2.5 GB")
    report("Next build, 1% of each file changed, services up", changed, "floor", floors, "1.5")
    report("Build with nothing changed, services up", unchanged, "floor", floors, "0.15")
    report(f"First build of {small_name}, services started", smalls)


def small_project(folder: Path) -> tuple[Path, str]:
    """Northwind, if KNOTARY_BENCH_NORTHWIND names a folder of its CSV files; else the example firm."""
    if northwind := os.environ.get("KNOTARY_BENCH_NORTHWIND"):
        shutil.copytree(northwind, folder)
        command(folder, KNOTARY, "init", *sorted(path.name for path in folder.glob("*.csv")))
        return folder, "Northwind"
    return shutil.copytree(HERE.parent / "examples" / "saltmarsh", folder), "the example firm"


def change_one_percent(project: Path, offset: int) -> None:
    """Every hundredth row gets a 1 before its last value, which is a number in each file."""
    for path in project.glob("*.csv"):
        lines = path.read_bytes().split(b"\n")
        for at in range(1 + offset, len(lines) - 1, 100):
            lines[at] = b",1".join(lines[at].rsplit(b",", 1))
        path.write_bytes(b"\n".join(lines))
