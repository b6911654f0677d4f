"""Times the typed calls against a gRPC health call: `python benchmarks/reads.py FOLDER`, on a project that is built.

Requests take turns with health calls, so that both meet the same load. Their nodes are from each entity with names.
"""

import random
import statistics
import sys
import time
from pathlib import Path

from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from knotary.cli.session import READING, Target, connect
from knotary.client import calls
from knotary.v1.graph_pb2_grpc import GraphServiceStub

ROUNDS, PAGES, PROMPT_WORDS = 1000, 20, 200
FILLER = [
    "please",
    "check",
    "whether",
    "our",
    "account",
    "with",
    "them",
    "is",
    "still",
    "open",
    "and",
    "say",
    "what",
    "they",
    "last",
    "bought",
    "from",
    "us",
]


def main(folder: Path) -> None:
    with connect(Target(folder), READING) as session:
        graph, pick, nodes = session.client, random.Random(1), []
        for entity in (one["name"] for one in graph.schema()["entities"] if one["naming"]["name"]):
            token = ""
            for _ in range(PAGES):
                page = graph.nodes(entity, limit=1000, page_token=token)
                nodes += [(node["entity"], node["key"], node["name"]) for node in page["nodes"]]
                if not (token := page["next_page_token"]):
                    break
        stub, health = GraphServiceStub(session.channel), HealthStub(session.channel)
        seconds: dict[str, list[float]] = {}

        def timed(name: str, send: object, request: object) -> None:
            started = time.perf_counter()
            send(request)
            seconds.setdefault(name, []).append(time.perf_counter() - started)

        for _ in range(ROUNDS):
            entity, key, name = pick.choice(nodes)
            words = [*pick.choices(FILLER, k=PROMPT_WORDS), *(named for _, _, named in pick.sample(nodes, 3))]
            pick.shuffle(words)
            for label, call in {
                "get": calls.get(entity, key),
                "get with one hop, 10 edges at most": calls.expand(entity, key, limit=10),
                "get with one hop, 100 edges at most": calls.expand(entity, key),
                "search": calls.search(name[:5]),
                "ground": calls.ground(" ".join(words)),
            }.items():
                timed("health", health.Check, HealthCheckRequest())
                timed(label, getattr(stub, call.method), call.request)
    base = statistics.median(seconds["health"])
    for name, times in seconds.items():
        median, slow = statistics.median(times), statistics.quantiles(times, n=100)[-1]
        print(f"{name:<36} median {median * 1000:6.2f} ms ({median / base:4.1f} x)  99th {slow / base:5.1f} x")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
