"""First builds at scale 10, against our own at scale 1."""

from benchmarks.measure import Bench, report
from benchmarks.tables import first_build, workload

FOUR_GB_IN_MIB = 4 * 10**9 // 2**20


def run(bench: Bench) -> None:
    one, ten = workload(bench.folder / "one", bench.size), workload(bench.folder / "ten", 10 * bench.size)
    ones, tens = [], []
    for _ in range(bench.rounds):
        ones.append(first_build(one))
        tens.append(first_build(ten))
    spilling = [first_build(ten, KNOTARY_MEMORY_MIB=str(FOUR_GB_IN_MIB))]
    assert len({run.result["digest"] for run in (*tens, *spilling)}) == 1
    report("First build at scale 10", tens, "scale 1", ones, "12; 8 GB")
    report("The same with 4 GB set, one run", spilling, "scale 1", ones, "finishes")
