"""The typed calls at scale 1, against a gRPC health call to the same server, and during a build against rest."""

import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from benchmarks.builds import scattered_night
from benchmarks.measure import Bench, Run, client, knotary, report, services
from benchmarks.tables import workload
from knotary import Client
from knotary.client import calls
from knotary.v1.graph_pb2_grpc import GraphServiceStub

TURNS, NAMED, PROMPT_WORDS = 1000, 300, 200
FILLER = "please check whether our account with them is still open and say what they last bought from us"


class Reader:
    """Its requests take turns with health calls, so that both meet the same load. Any error ends the benchmark."""

    def __init__(self, graph: Client, bench: Bench) -> None:
        self._stub, self._health, self._pick = (
            GraphServiceStub(graph.channel),
            HealthStub(graph.channel),
            random.Random(1),
        )
        self._customers, self._sales = bench.scaled(250_000), bench.scaled(700_000)
        self._names = [graph.get("Customer", self._customer())["node"]["name"] for _ in range(NAMED)]

    def read_while(self, going: Callable[[int], bool]) -> dict[str, list[float]]:
        seconds, pick = defaultdict(list), self._pick
        while going(len(seconds["hop"])):
            words = [*pick.choices(FILLER.split(), k=PROMPT_WORDS - 9), *pick.sample(self._names, 3)]
            pick.shuffle(words)
            start = (
                ("Sale", f"S{pick.randrange(self._sales):09}")
                if pick.random() < 0.7
                else ("Customer", self._customer())
            )
            for name, call in (("hop", calls.expand(start[0], [start[1]])), ("ground", calls.ground(" ".join(words)))):
                for label, send, request in (
                    ("health", self._health.Check, HealthCheckRequest()),
                    (name, getattr(self._stub, call.method), call.request),
                ):
                    started = time.perf_counter()
                    send(request)
                    seconds[label].append(time.perf_counter() - started)
        return seconds

    def _customer(self) -> str:
        return f"C{self._pick.randrange(self._customers):08}"


def run(bench: Bench) -> None:
    project, resting, building = workload(bench.folder / "tables", bench.size), [], []
    with services(project) as addresses, ThreadPoolExecutor(1) as beside:
        knotary(project, "build")
        reader = Reader(client(project, addresses), bench)
        for round_number in range(bench.rounds):
            scattered_night(project, round_number)
            resting.append(reader.read_while(lambda turns: turns < TURNS))
            build = beside.submit(knotary, project, "build")
            building.append(reader.read_while(lambda _, build=build: not build.done()))
            build.result()

    def medians(rounds: list[dict[str, list[float]]], name: str) -> list[Run]:
        return [Run(statistics.median(one[name])) for one in rounds]

    def slowest(rounds: list[dict[str, list[float]]], *names: str) -> list[Run]:
        return [Run(statistics.quantiles([t for name in names for t in one[name]], n=100)[-1]) for one in rounds]

    health = medians(resting, "health")
    report("Get with one hop, median", medians(resting, "hop"), "health call", health, "4")
    report("`Ground`, median", medians(resting, "ground"), "health call", health, "5")
    report("`Ground`, 99th percentile", slowest(resting, "ground"), "health call", health, "50")
    during, at_rest = (slowest(rounds, "hop", "ground") for rounds in (building, resting))
    report("Both during a build, 99th percentile", during, "at rest", at_rest, "3; no error")
