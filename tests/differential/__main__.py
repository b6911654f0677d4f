"""PYTHONPATH=tests python -m differential: exits 1 if an answer is wrong, or if 1% or more are refused."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from differential import graphs
from differential.comparing import FORKED, answerable, reported, verdicts
from differential.nights import amended

# The people in each graph, and its share of the queries. The engine works on 2,048 rows at a time.
SIZES = [(8, 0.35), (12, 0.35), (30, 0.27), (2500, 0.025), (13_500, 0.005)]
AMENDED_SIZES = [(30, 0.96), (2500, 0.04)]
REPORT_SIZES = [(13_500, 1)]


def made_graphs(folder, queries, sizes, nights):
    counts = [round(queries * share) for _, share in sizes]
    counts[0] += queries - sum(counts)
    for (people, _), count in zip(sizes, counts, strict=True):
        if nights:
            yield *amended(folder / str(people), people, nights), count
            continue
        graph, path = graphs.made(people, people), folder / f"{people}.graph"
        writer = FORKED.Process(target=graphs.write, args=(graph, path))  # The engine's threads do not survive a fork.
        writer.start()
        writer.join()
        yield graph, path, count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first query")
    parser.add_argument("--small", action="store_true", help="leave out the large graphs")
    parser.add_argument("--reports", action="store_true", help="ask plain reports over all of a large graph")
    parser.add_argument("--nights", type=int, default=0, help="first amend each database on so many nights")
    parser.add_argument("--database", type=Path, help="ask this database, such as an export, and make none")
    given = parser.parse_args()
    tally, seed, drawn = Counter(), given.seed, reported if given.reports else answerable
    with tempfile.TemporaryDirectory() as folder:
        sizes = REPORT_SIZES if given.reports else AMENDED_SIZES if given.nights else SIZES
        sizes = [size for size in sizes if size[0] < 100 or not given.small]
        made = made_graphs(Path(folder), given.queries, sizes, given.nights)
        for graph, path, count in (
            [(graphs.read(given.database), given.database, given.queries)] if given.database else made
        ):
            for number, asked, verdict, why in verdicts(graph, path, range(seed, seed + count), drawn):
                tally[verdict] += 1
                if verdict != "right":
                    print(
                        f"{verdict} {path.name} {number}: {asked.cypher} ## {asked.parameters}\n    {why!r}", flush=True
                    )
            seed += count
    print(f"{tally['right']} right, {tally['wrong']} wrong, {tally['refused']} refused")
    return bool(tally["wrong"]) or tally["refused"] >= given.queries / 100


if __name__ == "__main__":
    sys.exit(main())
