"""Other ways from the same files to a graph, where they are installed: FalkorDB's bulk loader, and Morph-KGC.

KNOTARY_BENCH_PEERS names the Python of an environment that has `falkordb-bin` and `falkordb-bulk-loader`, or
`morph-kgc`; by default, this one.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import duckdb

from benchmarks.measure import Bench, Run, command, report, timed
from benchmarks.tables import first_build, floor, workload

PYTHON = Path(os.environ.get("KNOTARY_BENCH_PEERS", sys.executable))
NODES = {"Customer": "customers", "Product": "products", "Sale": "sales"}
# Plain RDF has no properties on edges, so it is spared the quantities.
MAPPING = """
prefixes: {x: "http://example.org/"}
mappings:
  customers:
    sources: [[customers.csv~csv]]
    s: x:$(id)
    po: [[a, x:Customer], [x:name, $(name)], [x:city, $(city)], [x:since, $(since)], [x:credit, $(credit)]]
  products:
    sources: [[products.csv~csv]]
    s: x:$(id)
    po: [[a, x:Product], [x:name, $(name)], [x:price, $(price)]]
  sales:
    sources: [[sales.csv~csv]]
    s: x:$(id)
    po: [[a, x:Sale], [x:day, $(day)], [x:freight, $(freight)], [x:placedBy, x:$(customer)~iri]]
  lines:
    sources: [[lines.csv~csv]]
    s: x:$(sale)
    po: [[x:hasLine, x:$(product)~iri]]
"""


def run(bench: Bench) -> None:
    peers = {"FalkorDB's bulk loader": ("falkordb_bin", falkordb), "Morph-KGC, to N-Triples": ("morph_kgc", morph_kgc)}
    peers = {name: work for name, (module, work) in peers.items() if installed(module)}
    if not peers:
        print("Neither FalkorDB nor Morph-KGC is installed.", file=sys.stderr)
        return
    project = workload(bench.folder / "tables", bench.size)
    peers |= {"Knotary, beside them": first_build}
    floors, runs = [], {name: [] for name in peers}
    for _ in range(bench.rounds):
        floors.append(floor(project))
        for name, work in peers.items():
            runs[name].append(work(project))
    for name in peers:
        report(name, runs[name], "floor", floors)


def installed(module: str) -> bool:
    return not subprocess.run([PYTHON, "-c", f"import {module}"], capture_output=True).returncode


def falkordb(project: Path) -> Run:
    """Its server's start and the file of PLACED, which it cannot take from a column, are not timed."""
    duckdb.sql(f"select customer, id from '{project / 'sales.csv'}'").write_csv(str(project / "placed.txt"))
    found = "import falkordb_bin as f; print(f.get_redis_server(), f.get_falkordb_module(), sep='\\n')"
    server, module = command(project, PYTHON, "-c", found).splitlines()
    socket = project / "redis.sock"
    options = ["--port", "0", "--unixsocket", socket, "--save", "", "--loadmodule", module]
    nodes = [word for label, name in NODES.items() for word in ("-N", label, f"{name}.csv")]
    edges = ["-R", "PLACED", "placed.txt", "-R", "HAS_LINE", "lines.csv"]
    with subprocess.Popen([server, *options], cwd=project, stdout=subprocess.DEVNULL) as redis:
        try:
            while not socket.exists() and redis.poll() is None:
                time.sleep(0.05)
            loader = [PYTHON.with_name("falkordb-bulk-insert"), "bench", "-u", f"unix://{socket}?socket_timeout=600"]
            return timed(lambda: command(project, *loader, *nodes, *edges))
        finally:
            redis.terminate()


def morph_kgc(project: Path) -> Run:
    (project / "mapping.yml").write_text(MAPPING)
    (project / "morph.ini").write_text("[CONFIGURATION]\noutput_file=graph.nt\n[tables]\nmappings=mapping.yml\n")
    done = timed(lambda: command(project, PYTHON, "-m", "morph_kgc", "morph.ini"))
    assert (project / "graph.nt").stat().st_size > (project / "lines.csv").stat().st_size
    return done
