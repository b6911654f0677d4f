"""`Ground` on 100,000 mails, against a gRPC health call to the same server.

Each question takes three words from one mail. In turn it has nothing more, or that mail's sender, or its month too,
or a customer.
"""

import random
import statistics
import time

from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from benchmarks.mailboxes import Post
from benchmarks.measure import Bench, Run, client, knotary, report, services
from knotary import Client
from knotary.client import calls
from knotary.v1.graph_pb2_grpc import GraphServiceStub

QUESTIONS = 400
FORMS = (
    "Is there anything about {words}?",
    "What did {sender} say about {words}?",
    "What did {sender} write about {words} in {date:%B %Y}?",
    "Has {customer} asked us about {words}?",
)


def run(bench: Bench) -> None:
    count, post, project = bench.scaled(100_000), Post(), bench.folder / "project"
    post.write_project(project)
    post.write(project / "mail/a.mbox", count)
    with services(project) as addresses, client(project, addresses) as graph:
        knotary(project, "build")
        questions = questions_for(graph)
        rounds = [_seconds(graph, questions) for _ in range(bench.rounds)]
    health = [Run(statistics.median(one)) for one, _ in rounds]
    medians = [Run(statistics.median(one)) for _, one in rounds]
    slowest = [Run(statistics.quantiles(one, n=100)[-1]) for _, one in rounds]
    report(f"`Ground` on {count:,} mails, median", medians, "health call", health, "40")
    report("The same, 99th percentile", slowest, "health call", health, "150")


def questions_for(graph: Client) -> list[str]:
    pick = random.Random(1)
    mails = graph.query(f"""MATCH (p:Person)-[:SENT]->(d:Document) WITH p, d ORDER BY md5(d.id) LIMIT {QUESTIONS}
        RETURN p.name AS sender, d.date AS date, d.text AS text ORDER BY d.id""")
    customers = [node["name"] for node in graph.nodes(["Customer"], limit=QUESTIONS)["nodes"]]
    return [
        FORMS[number % len(FORMS)].format(
            words=" ".join(pick.choices([word for word in mail["text"].split()[2:60] if len(word) > 3], k=3)),
            customer=pick.choice(customers),
            **mail,
        )
        for number, mail in enumerate(mails)
    ]


def _seconds(graph: Client, questions: list[str]) -> tuple[list[float], list[float]]:
    """The times of health calls and of `Ground`. They take turns, so that both meet the same load."""
    check, ground = HealthStub(graph.channel).Check, GraphServiceStub(graph.channel).Ground
    health, grounding = [], []
    for question in questions:
        for seconds, send, request in (
            (health, check, HealthCheckRequest()),
            (grounding, ground, calls.ground(question).request),
        ):
            started = time.perf_counter()
            send(request)
            seconds.append(time.perf_counter() - started)
    return health, grounding
