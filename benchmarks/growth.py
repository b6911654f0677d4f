"""What the archive grows by when one row is put into a file of 50 MB, whose text compresses to half."""

import random
import statistics
from pathlib import Path

from benchmarks.measure import Bench, knotary, services
from knotary.settings import DATA_FOLDER

MODEL = "sources: {parts: parts.csv}\nentities: {Part: {from: parts, key: id}}\n"
ROWS = 250_000
PLACES = {"at the top of": 0, "in the middle of": 0.5}


def run(bench: Bench) -> None:
    pick, project = random.Random(1), bench.folder
    rows = [f"P{n:07},{pick.randbytes(95).hex()}\n" for n in range(bench.scaled(ROWS))]
    (project / "knotary.yaml").write_text(MODEL)

    def growth() -> int:
        before = archive_bytes(project)
        (project / "parts.csv").write_text("".join(["id,text\n", *rows]))
        knotary(project, "build")
        return archive_bytes(project) - before

    with services(project, KNOTARY_STILL_MS="0"):
        first = growth()
        for place, share in PLACES.items():
            grown = []
            for _ in range(bench.rounds):
                rows.insert(int(share * len(rows)), f"P{len(rows):07},new\n")
                grown.append(growth())
            median = statistics.median(grown)
            print(
                f"| The archive's growth for a row put {place} a 50 MB file | {median / 1e6:.2f} MB"
                f" | its first version, {first / 1e6:.1f} MB | {median / first:.3g} | 1 MB | |",
                flush=True,
            )


def archive_bytes(project: Path) -> int:
    return sum(path.stat().st_size for path in (project / DATA_FOLDER / "archive").rglob("*") if path.is_file())
