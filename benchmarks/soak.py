"""Is a server's memory flat? `python benchmarks/soak.py [READS] [SWAPS]` reads while it builds, and prints it."""

import random
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from knotary import Client
from knotary.cli.follow import run_build
from knotary.cli.running import shared_services
from knotary.v1.build_pb2 import BuildOrder

NODES = 20_000
MODEL = """
sources: {parts: parts.csv}
entities: {Part: {from: parts, key: id, name: name}}
relationships: {IN: {from: Part.parent, to: Part}}
"""


def mixed_read(graph: Client, pick: random.Random) -> None:
    n, other = pick.randrange(NODES), pick.randrange(NODES)
    reads: dict[Callable[[], object], int] = {
        lambda: graph.get("Part", f"P{n}"): 40,
        lambda: graph.expand("Part", f"P{n}", limit=5): 20,
        lambda: graph.search(f"part{n}", limit=5): 15,
        lambda: graph.ground(f"Where does Part{n} Mk2 go?", budget=500): 10,
        lambda: graph.paths("Part", f"P{n}", "Part", f"P{other}", max_length=4): 5,
        lambda: graph.schema(): 5,
        lambda: graph.query("MATCH (p:Part {id: $id}) RETURN p.name", {"id": f"P{n}"}): 5,
    }
    pick.choices(list(reads), list(reads.values()))[0]()


def report(done: int, swaps: int) -> None:
    [server] = [one for one in psutil.Process().children() if one.cmdline()[-1:] == ["knotary_graph"]]
    workers = sum(one.memory_info().rss for one in server.children())
    sizes = f"{server.memory_info().rss / 2**20:>10.1f} {workers / 2**20:>11.1f}"
    print(f"{done:>8,} {swaps:>5} {sizes} {server.num_fds():>5} {server.num_threads():>7}", flush=True)


def main(reads: int = 200_000, swaps: int = 100) -> None:
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(1) as beside:
        folder, pick = Path(name).resolve(), random.Random(1)
        (folder / "knotary.yaml").write_text(MODEL)
        with shared_services(folder, None) as (_, session):

            def build(number: int) -> None:
                rows = (f"P{n},Part{n} Mk2,P{n // 8},{number}\n" for n in range(NODES))
                (folder / "parts.csv").write_text("id,name,parent,version\n" + "".join(rows))
                run_build(session, BuildOrder())

            build(0)
            print("   Reads Swaps Server MiB Workers MiB Files Threads")
            for swap in range(1, swaps + 1):
                building = beside.submit(build, swap)
                for _ in range(reads // swaps):
                    mixed_read(session.client, pick)
                building.result()
                if swap % max(1, swaps // 10) == 0:
                    report(swap * (reads // swaps), swap)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
