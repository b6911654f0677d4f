"""Builds at scale 1 and of a small firm, against the floor. Rounds take turns, so that all meet the same machine."""

import os
import re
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
    nights = {usual_night: ([], []), scattered_night: ([], [])}
    with services(project):
        for change, (builds, their_floors) in nights.items():
            for night in range(bench.rounds):
                change(project, night)
                their_floors.append(floor(project))
                builds.append(timed(lambda: knotary(project, "build")))
        unchanged = [timed(lambda: knotary(project, "build")) for _ in range(bench.rounds)]
    digests = [run.result["digest"] for builds, _ in nights.values() for run in builds]
    assert len(set(digests)) == len(digests)
    assert digests[-1] == unchanged[-1].result["digest"] == first_build(project).result["digest"]
    report("First build at scale 1, services started", firsts, "floor", floors, "1.7; 2.5 GB")
    report("A usual night, services up", nights[usual_night][0], "floor", nights[usual_night][1], "0.7")
    report("Scattered changes, services up", nights[scattered_night][0], "floor", nights[scattered_night][1], "1.2")
    report("Build with nothing changed, services up", unchanged, "floor", floors, "0.15")
    report(f"First build of {small_name}, services started", smalls)


def small_project(folder: Path) -> tuple[Path, str]:
    """Northwind, if KNOTARY_BENCH_NORTHWIND names a folder of its CSV files; else the example firm."""
    if northwind := os.environ.get("KNOTARY_BENCH_NORTHWIND"):
        shutil.copytree(northwind, folder)
        command(folder, KNOTARY, "init", *sorted(path.name for path in folder.glob("*.csv")))
        return folder, "Northwind"
    return shutil.copytree(HERE.parent / "examples" / "saltmarsh", folder), "the example firm"


def usual_night(project: Path, night: int) -> None:
    """1% more sales with their lines, at the end of their files, and 1% of the customers changed."""
    for path in (project / "sales.csv", project / "lines.csv"):
        hundredth = re.findall(rb"^S\d(\d{6}00,.*\n)", path.read_bytes(), re.MULTILINE)
        with path.open("ab") as file:
            file.writelines(b"T%d%s" % (night, row) for row in hundredth)
    change_one_percent(project / "customers.csv", 50 + night)


def scattered_night(project: Path, night: int) -> None:
    for path in project.glob("*.csv"):
        change_one_percent(path, night)


def change_one_percent(path: Path, offset: int) -> None:
    """Every hundredth row gets a 1 before its last value, which is a number in each file."""
    lines = path.read_bytes().split(b"\n")
    for at in range(1 + offset, len(lines) - 1, 100):
        lines[at] = b",1".join(lines[at].rsplit(b",", 1))
    path.write_bytes(b"\n".join(lines))
