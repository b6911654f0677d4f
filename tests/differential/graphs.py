"""Graphs as plain Python objects: made from a seed and written to a database, or read from any database."""

import datetime
import random
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq

from knotary.v1.state_pb2 import Property
from knotary_graph.cypher.syntax.value_types import from_engine_name
from knotary_graph.snapshot.engine import Database

ENTITIES = {
    "Person": {"id": "integer", "name": "text", "age": "integer", "city": "text", "score": "float", "born": "date"}
    | {"active": "boolean", "tags": "list"},
    "Company": {"id": "text", "name": "text", "city": "text", "founded": "integer"},
    "Sale": {"id": "integer", "item": "text", "amount": "integer", "price": "float", "day": "date"},
}
LABELS = {
    "KNOWS": ([("Person", "Person")], {"since": "integer", "weight": "float"}),
    "WORKS_AT": ([("Person", "Company")], {"role": "text", "salary": "integer"}),
    "BOUGHT": ([("Person", "Sale")], {}),
    "LIKES": ([("Person", "Company"), ("Company", "Company"), ("Company", "Sale")], {"since": "integer"}),
}
TEXTS = [
    "Oslo",
    "Rome",
    "Ann",
    "Éva",
    "",
    "a b,c",
    "it's",
    "12",
    "-3.5",
    "A name of many letters",
    "A name of many words",
]
ARROW = {"integer": pa.int64(), "float": pa.float64(), "text": pa.string(), "date": pa.date32()}
ARROW |= {"boolean": pa.bool_(), "list": pa.list_(pa.string())}


@dataclass(eq=False)
class Element:
    """A node, or with `ends` an edge."""

    label: str
    properties: dict
    ends: tuple = ()
    leaving: list = field(default_factory=list, repr=False)
    arriving: list = field(default_factory=list, repr=False)


@dataclass
class Graph:
    """`kinds` gives each label's properties, the key first. `members` gives its nodes or edges."""

    kinds: dict
    routes: list
    members: dict = field(default_factory=lambda: defaultdict(list))

    @property
    def entities(self):
        labels = {label for _, label, _ in self.routes}
        return [name for name in self.kinds if name not in labels]

    def key(self, entity):
        return next(iter(self.kinds[entity]))

    def connect(self, label, start, end, properties):
        edge = Element(label, properties, (start, end))
        for held in (self.members[label], start.leaving, end.arriving):
            held.append(edge)


def drawn_values(pick, people):
    """A function that draws values, some of them null, for properties of given types. The floats add up exactly."""
    values = {
        "integer": lambda: pick.choice([0, 1, 2, 30, 30, -7, pick.randrange(100), pick.randrange(people)]),
        "float": lambda: pick.choice([0.5, 2.0, 30.0, pick.randrange(-20, 400) / 4]),
        "text": lambda: pick.choice(TEXTS),
        "date": lambda: datetime.date(2023, 12, 25) + datetime.timedelta(pick.choice([0, 7, pick.randrange(500)])),
        "boolean": lambda: pick.random() < 0.5,
        "list": lambda: pick.sample(TEXTS, pick.randrange(4)),
    }

    def drawn(kinds):
        return {name: values[kind]() if pick.random() < 0.8 else None for name, kind in kinds.items()}

    return drawn


def made(seed, people, parallel=True):
    """With nulls in all but the keys and, if `parallel`, self-loops and parallel edges."""
    pick = random.Random(seed)
    drawn = drawn_values(pick, people)
    routes = [(start, label, end) for label, (pairs, _) in LABELS.items() for start, end in pairs]
    graph = Graph(ENTITIES | {label: kinds for label, (_, kinds) in LABELS.items()}, routes)
    for entity, count in (("Person", people), ("Company", people // 3 + 1), ("Sale", people)):
        for n in range(1, count + 1):
            key = f"C{n}" if entity == "Company" else n
            graph.members[entity].append(Element(entity, drawn(ENTITIES[entity]) | {"id": key}))
    for start, label, end in routes:
        starts, ends = graph.members[start], graph.members[end]
        for _ in range(len(starts) * (4 if label == "KNOWS" else 3) // 4):
            at = pick.randrange(len(starts))
            near = ends[(at * len(ends) // len(starts) + pick.randrange(-3, 4)) % len(ends)]
            if not parallel and near in (starts[at], *_neighbours(starts[at], label)):
                continue
            for _ in range(pick.choice([1, 1, 1, 2]) if parallel else 1):
                graph.connect(label, starts[at], near, drawn(graph.kinds[label]))
        if start == end and parallel:
            graph.connect(label, starts[0], starts[0], drawn(graph.kinds[label]))
    return graph


def _neighbours(node, label):
    return [end for edge in (*node.leaving, *node.arriving) if edge.label == label for end in edge.ends]


def write(graph, path):
    def columns(elements, label):
        return [
            pa.array([one.properties[name] for one in elements], ARROW[kind])
            for name, kind in graph.kinds[label].items()
        ]

    def table(arrays):
        return pa.table(arrays, names=[f"c{at}" for at in range(len(arrays))])

    declared = {label: [Property(name=n, type=t) for n, t in kinds.items()] for label, kinds in graph.kinds.items()}
    with closing(Database(path, writable=True, buffer_bytes=2**28)) as database:
        for entity in graph.entities:
            database.create_entity(entity, declared[entity], graph.key(entity))
            database.copy_nodes(entity, table(columns(graph.members[entity], entity)))
        for label, (pairs, _) in LABELS.items():
            database.create_label(label, pairs, declared[label])
            for pair in pairs:
                edges = [one for one in graph.members[label] if tuple(end.label for end in one.ends) == pair]
                keys = [pa.array([one.ends[side].properties["id"] for one in edges]) for side in (0, 1)]
                pq.write_table(table([*keys, *columns(edges, label)]), path.with_suffix(".parquet"))
                database.copy_edges(label, *pair, path.with_suffix(".parquet"))


def read(path):
    """By plain scans, which is all that the engine is trusted with."""
    with closing(Database(path, buffer_bytes=2**28)) as database:
        routes = [(start, label, end) for label in database.labels("edge") for start, end in database.ends_of(label)]
        graph, nodes = Graph({}, routes), {}
        for label in [*database.labels("node"), *database.labels("edge")]:
            columns = sorted(database.columns_of(label), key=lambda column: not column[2])
            graph.kinds[label] = {name: from_engine_name(kind).kind for name, kind, _ in columns}

        def scanned(label, pattern, first):
            cells = ", ".join([*first, *(f"x.`{name}`" for name in graph.kinds[label])])
            for row in database.query(f"MATCH {pattern} RETURN {cells}", {})[1]:
                yield row[: len(first)], dict(zip(graph.kinds[label], row[len(first) :], strict=True))

        for entity in graph.entities:
            for (place,), properties in scanned(entity, f"(x:`{entity}`)", ["offset(id(x))"]):
                graph.members[entity].append(nodes.setdefault((entity, place), Element(entity, properties)))
        for start, label, end in routes:
            pattern = f"(a:`{start}`)-[x:`{label}`]->(b:`{end}`)"
            for (one, other), properties in scanned(label, pattern, ["offset(id(a))", "offset(id(b))"]):
                graph.connect(label, nodes[start, one], nodes[end, other], properties)
    return graph
