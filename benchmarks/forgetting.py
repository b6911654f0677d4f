"""Forgetting one customer after 30 nightly exports, against the 30 builds that read those."""

from benchmarks.builds import scattered_night
from benchmarks.measure import Bench, Run, knotary, report, services, timed
from benchmarks.tables import workload

NIGHTS = 30
CUSTOMER = "C00000100"


def run(bench: Bench) -> None:
    project, builds = workload(bench.folder / "tables", bench.size), []
    with services(project, KNOTARY_STILL_MS="0"):
        for night in range(NIGHTS):
            scattered_night(project, night)
            builds.append(timed(lambda: knotary(project, "build")))
        forgetting = timed(lambda: knotary(project, "forget", "Customer", CUSTOMER, "--reason", "a request", "--yes"))
    assert sum(one["rows"] for one in forgetting.result["records"]) == NIGHTS
    total = Run(sum(one.seconds for one in builds))
    report(
        "Forgetting one customer after 30 nightly exports, services up", [forgetting], "those 30 builds", [total], "1"
    )
