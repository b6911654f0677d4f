"""Reading night 150 of 200, whose state is no longer kept, against one night's build. Both are in processor time."""

import io
from contextlib import redirect_stderr
from pathlib import Path

from benchmarks.measure import Bench, admin_token, knotary, processor_timed, report, services
from knotary.cli.follow import run_build
from knotary.cli.session import Session
from knotary.v1.build_pb2 import BuildOrder

MODEL = "sources: {parts: parts.csv}\nentities: {Part: {from: parts, key: id, mode: merge, types: {stock: integer}}}\n"
NIGHTS, REOPENED, ROWS = 200, 150, 100
# The file changes on so many nights up to the reopened one, which is the gap between waypoints, and on the next.
CHANGING = 16


def run(bench: Bench) -> None:
    folder, nights, reopened = bench.folder, bench.scaled(NIGHTS), bench.scaled(REOPENED)
    (folder / "knotary.yaml").write_text(MODEL)
    with services(folder, KNOTARY_STILL_MS="0") as addresses, redirect_stderr(io.StringIO()):
        session, builds = Session(addresses, admin_token(folder), lasting=True), []
        for night in range(1, nights + 1):
            if night == 1 or reopened - CHANGING < night <= reopened + 1:
                export(folder, night)
                builds.append(processor_timed(lambda: run_build(session, BuildOrder())))
            else:
                run_build(session, BuildOrder())
        # Only once, since it is then kept. The command's own start counts against it.
        read = processor_timed(lambda: knotary(folder, "show", "Part", "P0", "--snapshot", reopened))
    report(f"Reopening night {reopened} of {nights}, processor time", [read], "one night's build", builds, "20")
    assert read.result["properties"]["stock"] == reopened


def export(folder: Path, night: int) -> None:
    (folder / "parts.csv").write_text("id,stock\n" + "".join(f"P{n},{night + n}\n" for n in range(ROWS)))
