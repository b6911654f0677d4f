"""`python -m benchmarks [PART...]` runs the parts named, or all. Each is a module here with `run(bench)`."""

import argparse
import compileall
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.measure import Bench

PARTS = (
    "builds",
    "engines",
    "large",
    "history",
    "growth",
    "piling_up",
    "reopening",
    "forgetting",
    "identity",
    "views",
    "append",
    "mail",
    "reads",
    "ground",
    "retrieval",
    "peers",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Prints Knotary's figures as a table.")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"Of: {', '.join(PARTS)}.")
parser.add_argument("--rounds", type=int, default=3, help="Each figure is the median of so many runs.")
parser.add_argument("--size", type=float, default=1, help="Below 1, shrinks each workload, to try a part out.")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"there is no part {min(unknown)}")

for sources in ("src", "services"):  # As an installed wheel has them.
    compileall.compile_dir(Path(__file__).parents[1] / sources, quiet=1)
print("| Work | Time | Baseline | Ratio | Target | Peak memory |\n|---|--:|---|--:|---|--:|", flush=True)
for part in options.parts or PARTS:
    with tempfile.TemporaryDirectory(prefix="knotary-bench-") as folder:
        import_module(f"benchmarks.{part}").run(Bench(Path(folder).resolve(), options.rounds, options.size))
