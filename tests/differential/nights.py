"""A graph that changes night after night, and whose databases are made as a build's are: each from the one before."""

import datetime
import random
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq

from differential.graphs import ARROW, ENTITIES, LABELS, Element, drawn_values, made
from knotary.settings import Settings
from knotary.storage.state import save_table
from knotary.storage.store import Store
from knotary.v1.state_pb2 import EdgeState, Naming, Property, State, Table
from knotary_graph.snapshot.databases import Databases

START = datetime.datetime.fromisoformat("2030-01-01")
PROVENANCE = {"_first_seen": START, "_last_changed": START, "_record": 1, "_records": 1, "_missing_since": None}
ORIGIN = pa.struct({"record": pa.int64(), "line": pa.int64()})


class Nights:
    def __init__(self, folder, people):
        folder.mkdir(exist_ok=True)
        self.graph, self._pick, self._people = made(people, people), random.Random(people), people
        self.settings, self._draft = Settings(folder, "default", {}), folder / "draft.parquet"
        self.store, self.databases = Store(self.settings.data), Databases(self.settings, folder, amended_from_rows=0)
        self._drawn = drawn_values(self._pick, people)
        for entity in ENTITIES:
            for node in self.graph.members[entity]:
                node.properties |= PROVENANCE

    def edit(self, times):
        """Makes each kind of change up to so many times. Keys that were deleted come back."""
        pick, members = self._pick, self.graph.members
        for kind in (self.change_node, self.remove_node, self.add_node):
            for _ in range(pick.randint(0, times)):
                kind(pick.choice(list(ENTITIES)))
        for _ in range(pick.randint(0, times)):
            if edges := members[pick.choice(list(LABELS))]:
                self.change(pick.choice(edges))
                self.disconnect(pick.choice(edges))
        for _ in range(pick.randint(0, 2 * times)):
            self.add_edge(*pick.choice(self.graph.routes))

    def change(self, element):
        kinds = {name: kind for name, kind in self.graph.kinds[element.label].items() if name != "id"}
        element.properties |= {name: one for name, one in self._drawn(kinds).items() if self._pick.random() < 0.6}
        if not element.ends:
            element.properties["_record"] += 1
            element.properties["_missing_since"] = self._pick.choice([None, START])

    def change_all(self, label):
        for element in self.graph.members[label]:
            self.change(element)

    def renumber(self, entity):
        """Gives every node a new key, and leaves its edges."""
        for node in self.graph.members[entity]:
            node.properties["id"] += 3 * self._people

    def change_node(self, entity):
        self.change(self._pick.choice(self.graph.members[entity]))

    def remove_node(self, entity):
        if len(nodes := self.graph.members[entity]) > 2:
            node = nodes.pop(self._pick.randrange(len(nodes)))
            for edge in dict.fromkeys((*node.leaving, *node.arriving)):
                self.disconnect(edge)

    def add_node(self, entity):
        number = self._pick.randrange(-self._people // 4, 2 * self._people)
        key, nodes = f"C{number}" if entity == "Company" else number, self.graph.members[entity]
        if all(node.properties["id"] != key for node in nodes):
            nodes.append(Element(entity, self._drawn(ENTITIES[entity]) | {"id": key} | PROVENANCE))

    def add_edge(self, start, label, end):
        """It often starts at the newest node, and so may be parallel to another."""
        starts, ends = self.graph.members[start], self.graph.members[end]
        first = self._pick.choice([starts[-1], self._pick.choice(starts)])
        self.graph.connect(label, first, self._pick.choice(ends), self._drawn(self.graph.kinds[label]))

    def disconnect(self, edge):
        for held in (self.graph.members[edge.label], edge.ends[0].leaving, edge.ends[1].arriving):
            held.remove(edge)

    def state(self):
        """Stores the graph as a build's tables."""
        state, rows = State(graph_entities=ENTITIES, naming={"Person": Naming(name=["name"])}), {}
        for entity, kinds in ENTITIES.items():
            nodes = sorted(self.graph.members[entity], key=lambda node: node.properties["id"])
            rows |= {node: row for row, node in enumerate(nodes)}
            columns = {f"o_{name}": pa.nulls(len(nodes), ORIGIN) for name in kinds}
            for name, first in PROVENANCE.items():
                kind = pa.int64() if isinstance(first, int) else pa.timestamp("us")
                columns[name] = pa.array([node.properties[name] for node in nodes], kind)
            state.entities[entity].nodes.CopyFrom(self._table(nodes, kinds, columns, key=["id"]))
        for start, label, end in self.graph.routes:
            edges = [one for one in self.graph.members[label] if [node.label for node in one.ends] == [start, end]]
            edges.sort(key=lambda one: (rows[one.ends[0]], rows[one.ends[1]], repr(one.properties)))
            columns = {name: [rows[one.ends[side]] for one in edges] for side, name in enumerate(("_from", "_to"))}
            table = self._table(edges, self.graph.kinds[label], columns | {"_record": [1] * len(edges)})
            state.edges.append(
                EdgeState(relationship=label, label=label, from_entity=start, to_entity=end, edges=table)
            )
        return state

    def _table(self, elements, kinds, columns, key=()):
        for name, kind in kinds.items():
            columns[f"p_{name}"] = pa.array([one.properties[name] for one in elements], ARROW[kind])
        pq.write_table(pa.table(columns), self._draft)
        properties = [Property(name=name, type=kind) for name, kind in kinds.items()]
        sha256 = save_table(self.store, self._draft) if elements else ""
        self._draft.unlink(missing_ok=True)
        return Table(sha256=sha256, rows=len(elements), properties=properties, key=key)

    def amendments(self, state):
        """How many nights have amended the latest database since it was loaded afresh."""
        return self.databases.predecessor(state).lineage.amendments


def amended(folder, people, nights):
    """A graph, and a database of it that so many nights have amended. On some, whole tables change."""
    world = Nights(folder, people)
    with closing(world.databases.loaders.new()) as loader:
        world.databases.load(state := world.state(), loader)
        for night in range(1, 2 * nights):
            if world.amendments(state) == nights:
                return world.graph, world.databases.path_of(state)
            world.edit(2 + people // 500)
            if night % 10 == 3:
                world.change_all("WORKS_AT")
            if night % 40 == 5:
                world.renumber("Sale")
            world.databases.load(state := world.state(), loader)
            world.databases.keep_only([world.databases.path_of(state)], float("inf"))
    raise AssertionError("The database was loaded afresh.")
