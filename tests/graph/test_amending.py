"""Databases and indexes that start from earlier ones, held to the graph itself and to those that are made afresh."""

import itertools
import random
import shutil
import signal
import subprocess
from collections import Counter
from contextlib import closing

import pyarrow as pa
import pytest
from structlog.testing import capture_logs

from differential.nights import Nights
from knotary.errors import DamagedError
from knotary.v1.record_pb2 import ImportMode
from knotary_graph.snapshot import engine, lineage
from knotary_graph.snapshot.amending import comparing
from knotary_graph.snapshot.amending.checking import check
from knotary_graph.snapshot.amending.edge_changes import edge_changes
from knotary_graph.snapshot.amending.plan import Plan, plan_of
from knotary_graph.snapshot.amending.statements import AmendableDatabase, edge_scan
from knotary_graph.snapshot.checksums import Checksums, checksum_of
from knotary_graph.snapshot.columns import raw_bytes
from knotary_graph.snapshot.digest import digest_of
from knotary_graph.snapshot.index import backward_edges
from knotary_graph.snapshot.index.arrays import Arrays, ArrayWriter
from knotary_graph.snapshot.index.write_arrays import write_arrays
from knotary_graph.snapshot.index.write_names import write_names
from knotary_graph.snapshot.layout import Route, edges_by_route

pytestmark = pytest.mark.skipif(engine.NAME != "ladybug", reason="Kuzu's databases are never amended")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One project, so that one loader serves all the tests."""
    folder = tmp_path_factory.mktemp("nights")
    with closing(Nights(folder, 2).databases.loaders.new()) as loader:
        yield folder, loader


@pytest.fixture
def begun(shared):
    """Makes a graph, and its first database. `night()` then loads the graph as it is, and gives its state."""
    folder, loader = shared
    shutil.rmtree(folder / "knotary-data", ignore_errors=True)

    def begin(people, **fields):
        world = Nights(folder, people)

        def night(**changed):
            state, digests = world.state(), []
            state.MergeFrom(type(state)(**fields | changed))
            world.databases.load(state, loader, with_digest=digests.append)
            assert digests == [digest_of(world.store, state, lambda: None)]
            return state

        return world, night, night()

    return begin


def opened(world, state, **how):
    return closing(AmendableDatabase(world.databases.path_of(state), buffer_bytes=2**27, **how))


def assert_holds_the_graph(world, state):
    graph = world.graph
    with opened(world, state) as database:

        def rows(cypher):
            return sorted(map(repr, database.query(cypher, {})[1]))

        for entity in graph.entities:
            nodes = [node.properties for node in graph.members[entity]]
            cells = ", ".join(f"x.{name}" for name in nodes[0])
            assert rows(f"MATCH (x:{entity}) RETURN {cells}") == sorted(repr(list(one.values())) for one in nodes)
        for start, label, end in graph.routes:
            edges = [one for one in graph.members[label] if [node.label for node in one.ends] == [start, end]]
            expected = [[*(node.properties["id"] for node in one.ends), *one.properties.values()] for one in edges]
            cells = ", ".join(["a.id", "b.id", *(f"x.{name}" for name in graph.kinds[label])])
            for backward in (False, True):
                scan = edge_scan(Route(label, start, end), backward=backward)
                assert rows(f"{scan} RETURN {cells}") == sorted(map(repr, expected))
        people = {node.properties["id"] for node in graph.members["Person"]}
        found = rows("UNWIND range(-20, 80) AS key MATCH (x:Person {id: key}) RETURN x.id")
        assert found == sorted(repr([key]) for key in people if -20 <= key <= 80)


def test_random_nights_give_what_a_build_from_nothing_does(begun, tmp_path):
    world, night, state = begun(30)
    for number in range(1, 4):
        world.edit(5)
        state = night()
        assert world.amendments(state) == number
        assert_holds_the_graph(world, state)
        files = world.databases.files_of(state)
        for made, write in ((files.arrays, write_arrays), (files.names, write_names)):
            write(world.store, state, fresh := tmp_path / f"{number}{made.suffix}", [], bool)
            assert made.read_bytes() == fresh.read_bytes()


def test_the_index_copies_what_has_not_changed(begun, tmp_path, monkeypatch):
    world, _, earlier = begun(30)
    world.graph.members["Person"][0].properties["age"] = 1000
    state, files = world.state(), world.databases.files_of(earlier)
    write_arrays(world.store, state, tmp_path / "fresh", [], bool)
    for unused in ("write_arrays._write_edges", "write_names._batches"):
        monkeypatch.setattr(
            f"knotary_graph.snapshot.index.{unused}", lambda *_, **__: pytest.fail("It was made again.")
        )
    write_arrays(world.store, state, tmp_path / "arrays", [files.arrays], bool)
    write_names(world.store, state, tmp_path / "names", [files.names], bool)
    assert (tmp_path / "arrays").read_bytes() == (tmp_path / "fresh").read_bytes()
    assert (tmp_path / "names").read_bytes() == files.names.read_bytes()


def test_each_table_is_left_amended_or_loaded_again_by_its_cost(begun):
    world, night, earlier = begun(600)
    world.graph.members["Person"][5].properties["age"] = 1000
    world.change_all("WORKS_AT")
    world.renumber("Sale")
    plan = plan_of(world.store, earlier, state := night())
    assert (list(plan.nodes), plan.edges) == (["Person"], {})
    assert (plan.reloaded_entities, plan.reloaded_labels) == ({"Sale"}, {"BOUGHT", "LIKES", "WORKS_AT"})
    assert world.amendments(state) == 1
    assert_holds_the_graph(world, state)
    world.renumber("Person")
    world.renumber("Sale")
    assert plan_of(world.store, state, world.state()) is None


def spoil(world, state, cypher):
    """Changes a cached database, and gives it a good checksum."""
    with opened(world, state, writable=True) as database:
        assert list(database.query(f"{cypher} RETURN count(*)", {})[1]) == [[1]]
    path = world.databases.path_of(state)
    Checksums(world.settings.cache / "checksums").mark(path, path, checksum_of(path))


def test_the_check_sees_any_difference(begun, tmp_path):
    world, _, state = begun(30)
    plan = Plan(reloaded_entities=set(state.graph_entities), reloaded_labels={one.label for one in state.edges})
    check(world.store, state, plan, sound := world.databases.path_of(state))
    one_edge = "MATCH (a:Person)-[x:KNOWS]->(b) WHERE x.since IS NOT NULL AND a.id <> b.id WITH * LIMIT 1"
    for cypher in (
        "MATCH (x:Person) WHERE size(x.tags) = 0 WITH x LIMIT 1 SET x.tags = NULL",
        "MATCH (x:Company {id: 'C1'}) SET x._record = 2, x._records = 2",
        f"{one_edge} SET x.since = NULL",
        f"{one_edge} CREATE (b)-[:KNOWS {{since: x.since, weight: x.weight}}]->(a) DELETE x",
    ):
        shutil.copyfile(sound, copy := tmp_path / "copy")
        with closing(AmendableDatabase(copy, writable=True, buffer_bytes=2**27)) as database:
            list(database.query(cypher, {})[1])
        with pytest.raises(DamagedError, match="differs from its table"):
            check(world.store, state, plan, copy)


def test_the_check_reads_each_direction_of_the_edges(begun):
    world, _, state = begun(30)
    with opened(world, state) as database:
        for route in edges_by_route(state):
            for backward, direction in ((False, "(a)-[x]->(b)"), (True, "(b)<-[x]-(a)")):
                cypher = f"EXPLAIN {edge_scan(route, backward=backward)} RETURN sum(offset(id(a)) + offset(id(b)))"
                assert direction in next(database.query(cypher, {})[1])[0]


@pytest.mark.parametrize(
    ("planted", "cause"),
    [
        ("MATCH (x:Person {id: 9}) SET x.city = 'Planted'", "Person differs from its table"),
        ("CREATE (:Person {id: 500})", "primary key"),
    ],
)
def test_a_mismatch_or_an_error_of_the_engine_leads_to_a_fresh_load(begun, planted, cause):
    world, night, state = begun(30)
    spoil(world, state, planted)
    world.graph.members["Person"][0].properties["id"] = 500
    with capture_logs() as logged:
        state = night()
    assert [cause in one["cause"] for one in logged] == [True]
    assert world.amendments(state) == 0
    assert_holds_the_graph(world, state)


def test_a_crash_while_amending_leads_to_a_fresh_load(begun, shared):
    (world, night, _), loader = begun(30), shared[1]
    world.change_node("Person")
    loader.close()
    crash = """read _; echo '{"amending": true}'; kill -KILL $$"""
    loader._process = subprocess.Popen(["sh", "-c", crash], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    state = night()
    assert world.amendments(state) == 0
    assert_holds_the_graph(world, state)


def test_damage_an_erasure_or_another_schema_leads_to_a_fresh_load(begun):
    world, night, first = begun(30)

    def flip(path):
        content = bytearray(path.read_bytes())
        content[-1] ^= 1
        path.write_bytes(content)

    for damage in (
        lambda: flip(world.databases.path_of(first)),
        lambda: [flip(note) for note in (world.settings.cache / "lineages").iterdir()],
        lambda: shutil.rmtree(world.settings.data / "state"),
    ):
        damage()
        world.graph.members["Person"][0].properties["_record"] += 1
        state = night()
        assert world.amendments(state) == 0
    after_erasure = night(erasure=7)
    assert world.databases.path_of(after_erasure) != world.databases.path_of(state)
    assert world.amendments(after_erasure) == 0
    state.entities["Sale"].nodes.properties.pop()
    assert world.databases.predecessor(state) is None


def test_a_file_that_has_grown_too_large_is_not_amended(begun, monkeypatch):
    world, _, state = begun(30)
    earlier = world.databases.predecessor(state)
    monkeypatch.setattr(lineage, "_SPARE_BYTES", 0)
    assert not earlier.lineage.has_outgrown(earlier.database)
    earlier.database.write_bytes(earlier.database.read_bytes() * 2)
    assert earlier.lineage.has_outgrown(earlier.database)


def test_a_view_is_amended_only_from_itself_and_keeps_no_row_that_has_left(begun):
    world, night, whole = begun(30)
    assert world.databases.path_of(night(view="one")) != world.databases.path_of(whole)
    leaving = world.graph.members["Company"][0]
    leaving.properties["name"] = secret = "A name that will be hidden"
    assert world.amendments(shown := night(view="one")) == 1
    assert secret.encode() in world.databases.path_of(shown).read_bytes()
    assert world.amendments(night(view="other")) == 0
    world.graph.members["Company"].remove(leaving)
    for edge in dict.fromkeys((*leaving.leaving, *leaving.arriving)):
        world.disconnect(edge)
    assert world.amendments(hidden := night(view="one")) == 0
    assert secret.encode() not in world.databases.path_of(hidden).read_bytes()


def test_nothing_of_one_graph_gets_into_the_files_that_its_loader_makes_next(begun):
    world, night, _ = begun(300)
    for node in (*world.graph.members["Person"], *world.graph.members["Company"]):
        node.properties |= {"name": "Secret", "city": "Secret, and too long to be stored in line"}
    night(view="all")
    world, _, state = begun(100, view="other")
    assert not any(b"Secret" in file.read_bytes() for file in world.databases.files_of(state)[:3])


def test_a_loader_stays_for_the_next_build_unless_it_was_killed_or_there_was_an_erasure(tmp_path):
    loaders = Nights(tmp_path, 2).databases.loaders
    with loaders.lent() as loader:
        first = loader.start()
    with loaders.lent() as loader:
        assert loader.start() is first
        loader.kill()
    with loaders.lent() as loader:
        idle = loader.start()
    loaders.forget()
    with loaders.lent() as loader:
        busy = loader.start()
        loaders.forget()
    assert [one.poll() for one in (first, idle, busy)] == [-signal.SIGKILL] * 3


def test_a_build_of_a_large_graph_amends_and_its_export_has_no_trace_of_what_left(p, tmp_path):
    rows = "".join(f"K{number},{number}\n" for number in range(100_000))
    p.table(f"id,note\n{rows}gone,A value that leaves the graph\n")
    p.build()
    p.table(f"id,note\n{rows}new,1\n")
    p.build("T", mode=ImportMode.IMPORT_MODE_MERGE)
    assert sorted(lineage.Lineage.read(note).amendments for note in p.data.glob("cache/lineages/*")) == [0, 1]
    assert p.one("MATCH (t:T) WHERE t.id IN ['gone', 'new'] RETURN collect(t.id)") == ["new"]
    p.cli("export", tmp_path / "out", "--format", "ladybug")
    assert b"A value that leaves" not in (tmp_path / "out/graph.ladybug").read_bytes()


def test_changes_turn_the_old_edges_into_the_new_however_they_are_batched():
    pick, schema = random.Random(1), pa.schema(dict.fromkeys(("_from", "_to", "p_x"), pa.int64()))

    def batches(edges):
        size = pick.randint(1, 12)
        parts = [[], *(edges[at : at + size] for at in range(0, len(edges), size))]
        return (pa.Table.from_pylist([dict(zip(schema.names, one, strict=True)) for one in p], schema) for p in parts)

    for _ in range(100):
        old = sorted((pick.randrange(5), pick.randrange(4), pick.randrange(3)) for _ in range(pick.randrange(20)))
        moved = [None if pick.random() < 0.1 else 2 * row for row in range(5)]
        kept = [(moved[a], 2 * b, x) for a, b, x in old if moved[a] is not None]
        new = [(a, b, x + (pick.random() < 0.2)) for a, b, x in kept if pick.random() < 0.9]
        new = sorted(new + [(pick.randrange(9), pick.randrange(7), 0) for _ in range(pick.randrange(4))])
        found = list(edge_changes(batches(old), batches(new), pa.array(moved, pa.int32()), pa.array([0, 2, 4, 6])))
        added, changed, _, removed = (
            [tuple(row.values()) for rows in part for row in rows.to_pylist()] for part in zip(*found, strict=True)
        )
        left = [(moved[a], 2 * b, x) for a, b, x in old if (a, b) not in {one[:2] for one in removed}]
        values = {(a, b): x for a, b, x in changed}
        assert Counter([*((a, b, values.get((a, b), x)) for a, b, x in left), *added]) == Counter(new)


def test_keys_are_found_among_others_in_any_order(monkeypatch):
    monkeypatch.setattr(comparing, "_SAMPLE_STEP", 4)
    pick = random.Random(1)
    for _ in range(200):
        keys = [f"k{number}" for number in range(pick.randrange(60))]
        cuts = sorted(pick.choices(range(70), k=pick.randrange(6)))
        runs = [[f"k{number}" for number in range(*span)] for span in itertools.pairwise([0, *cuts, 70])]
        others = [key for run in pick.sample(runs, pick.randint(0, len(runs))) for key in run if pick.random() < 0.9]
        found = comparing.rows_among(pa.array(keys, pa.string()), pa.array(others, pa.string()))
        assert found.to_pylist() == [others.index(key) if key in others else None for key in keys]


@pytest.mark.parametrize("earlier_count", [0, 1, 150, 299, 300])
@pytest.mark.parametrize("alike", [True, False])
def test_edges_added_at_the_end_are_merged_into_the_earlier_order(tmp_path, monkeypatch, earlier_count, alike):
    monkeypatch.setattr(backward_edges, "_MOST_MERGED", 0.999)
    pick = random.Random(earlier_count)
    starts, ends = (sorted(pick.choices(range(40), k=300)), pick.choices([0, 1, 7, 4096, 4103, 2**25], k=300))
    old = [pa.array(starts[:earlier_count], pa.uint32()), pa.array(ends[not alike :][:earlier_count], pa.uint32())]
    old[0] = old[0][: len(old[1])]
    with (tmp_path / "arrays").open("wb") as file:
        out = ArrayWriter(file)
        if earlier_count:
            arrays = [*([raw_bytes(array)] for array in old), *backward_edges.backward(*old, None, "")]
            for name, pieces in zip(("from", "to", "back/from", "back/to", "back/row"), arrays, strict=True):
                out.add(f"edges/{name}", "I", pieces)
        out.finish()
    now = (pa.array(rows, pa.uint32()) for rows in (starts, ends))
    found = backward_edges.backward(*now, Arrays(tmp_path / "arrays"), "edges")
    expected = sorted(zip(starts, ends, range(300), strict=True), key=lambda edge: edge[1])
    assert list(zip(*(itertools.chain(*pieces) for pieces in found), strict=True)) == expected
