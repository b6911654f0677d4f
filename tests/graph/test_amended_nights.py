"""Files change night after night, and each shortcut from the import to the database is taken.

The database and the index are held to the files themselves, with keys of each kind and values at their types' limits.
"""

import datetime
import decimal
import random
from contextlib import closing

import pytest

from in_process import Folder
from knotary.formats import csv_changes, table_header
from knotary.settings import Settings
from knotary.storage.store import Store
from knotary.tables import arrow_writing, patching
from knotary_graph.snapshot import engine
from knotary_graph.snapshot.amending.shared_groups import shared_groups
from knotary_graph.snapshot.amending.statements import AmendableDatabase, edge_scan
from knotary_graph.snapshot.databases import Databases
from knotary_graph.snapshot.index.graph import Graph
from knotary_graph.snapshot.layout import Route
from knotary_staging.importing import file_changes
from knotary_staging.readers import excerpts

pytestmark = pytest.mark.skipif(engine.NAME != "ladybug", reason="Kuzu's databases are never amended")

MODEL = """
sources: {ends: ends.csv, links: links.csv}
entities:
  End: {from: ends, key: KEY, mode: merge, types: {n: integer, size: integer, day: date, price: "decimal(9,2)"}}
  Link:
    from: links
    key: id
    mode: merge
    types: {n: integer, day: date, price: "decimal(9,2)", big: integer, old: date, sum: "decimal(9,2)"}
relationships:
  SELF: {through: Link, from: {entity: End, via: KEY}, to: {entity: End, via: KEY}, properties: [big, old, sum]}
"""
FIRST_DAY, CENT = datetime.date(2020, 1, 1), decimal.Decimal("0.01")
SIZES = [None, 0, 127, -128, 128, 2**15, -(2**31), 2**31, 2**63 - 1]


class Files:
    def __init__(self, path, key):
        self.folder, self._pick = Folder(path, MODEL.replace("KEY", key)), random.Random(key)
        self.sizes, self.links = {}, []
        self.grow(range(0, 60, 2))

    def values(self):
        near = self._pick.randrange(1000)
        return self._pick.choice(
            [
                (-(2**63) + near, datetime.date.min + datetime.timedelta(near), (near + 1 - 10**9) * CENT),
                (2**63 - 1 - near, datetime.date.max - datetime.timedelta(near), (10**9 - 1 - near) * CENT),
            ]
        )

    def grow(self, numbers):
        self.sizes |= dict.fromkeys(numbers, 1)
        self.links += [(n, self.values()) for n in numbers for _ in range(1 + (n % 10 == 0))]

    def change(self, size):
        self.sizes[self._pick.choice(list(self.sizes))] = size
        at = self._pick.randrange(len(self.links))
        self.links[at] = (self.links[at][0], self.values())

    def build(self):
        def key(n):
            return f"{n},{FIRST_DAY + datetime.timedelta(n)},{n * CENT}"

        ends = (f"{key(n)},{'' if size is None else size}\n" for n, size in self.sizes.items())
        links = (f"L{at:03},{key(n)},{','.join(map(str, held))}\n" for at, (n, held) in enumerate(self.links))
        self.folder.write("ends.csv", "n,day,price,size\n" + "".join(ends))
        self.folder.write("links.csv", "id,n,day,price,big,old,sum\n" + "".join(links))
        self.folder.build(force=True)
        return self.folder.state


def assert_holds(files, made, state):
    links = sorted((n, n, *held) for n, held in files.links if n in files.sizes)
    with closing(AmendableDatabase(made.database, buffer_bytes=2**27)) as database:
        assert dict(database.query("MATCH (x:`End`) RETURN x.n, x.size", {})[1]) == files.sizes
        for backward in (False, True):
            scan = edge_scan(Route("SELF", "End", "End"), backward=backward)
            found = sorted(database.query(f"{scan} RETURN a.n, b.n, x.big, x.old, x.sum", {})[1])
            assert found == [[*link[:-1], float(link[-1])] for link in links]
    graph = Graph(made.arrays, state)
    nodes = graph.entity("End")
    number = nodes.properties["n"]
    assert {number(row): nodes.properties["size"](row) for row in range(nodes.count)} == files.sizes
    for side in graph.sides[0]:
        values = [side.edges.properties[name] for name in ("big", "old", "sum")]
        edges = zip(side.near, side.far, side.rows, strict=True)
        assert sorted((number(a), number(b), *(value(row) for value in values)) for a, b, row in edges) == links


@pytest.mark.parametrize("key", ["day", "price", "[n, day]"])
def test_nights_of_each_kind_leave_what_the_files_say(tmp_path, monkeypatch, key):
    for module, name, value in [
        (file_changes, "MIN_FILE_BYTES", 0),
        (table_header, "MAX_TITLE_LINES", 2),
        (excerpts, "SAMPLE_ROWS", 2),
        (excerpts, "LAST_BYTES", 60),
        (csv_changes, "MAX_UNLIKE_SHARE", 0.9),
        (patching, "SMALL_GROUP_ROWS", 1),
        (arrow_writing, "GROUP_ROWS", 8),
    ]:
        monkeypatch.setattr(module, name, value)
    files, settings = Files(tmp_path / "files", key), Settings(tmp_path / "files", "default", {})
    store, databases = Store(settings.data), Databases(settings, tmp_path, amended_from_rows=0)
    nights = [
        lambda: None,
        *(lambda start=start: files.grow(range(start, start + 4)) for start in (60, 70, 80)),
        lambda: files.sizes.pop(71),
        *(lambda size=size: files.change(size) for size in random.Random(key).sample(SIZES, 3)),
        lambda: files.grow([31]),
    ]
    with closing(databases.loaders.new()) as loader:
        for number, night in enumerate(nights):
            night()
            earlier = files.folder.state
            databases.load(state := files.build(), loader)
            assert databases.predecessor(state).lineage.amendments == number
            assert_holds(files, databases.files_of(state), state)
            if number == 3:
                assert shared_groups(store, earlier.entities["End"].nodes, state.entities["End"].nodes) > 1
                assert shared_groups(store, earlier.edges[0].edges, state.edges[0].edges) > 1
