"""The workload of tables, its floor, and first builds of it."""

import shutil
import sys
from pathlib import Path

from benchmarks.measure import Run, command, knotary, timed
from knotary.settings import DATA_FOLDER

HERE = Path(__file__).parent


def workload(folder: Path, scale: float) -> Path:
    command(HERE, sys.executable, "workload.py", folder, scale)
    return folder


def floor(project: Path) -> Run:
    return timed(lambda: command(project, sys.executable, HERE / "floor.py", project))


def first_build(project: Path, **settings: str) -> Run:
    shutil.rmtree(project / DATA_FOLDER, ignore_errors=True)
    return timed(lambda: knotary(project, "build", **settings))
