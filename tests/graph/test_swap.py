import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

from knotary.v1.graph_pb2 import GetSchemaRequest, QueryRequest
from knotary.v1.graph_pb2_grpc import GraphServiceStub
from knotary.v1.node_pb2 import GetNodeRequest
from knotary.v1.value_pb2 import Value

SWAPS = 20
ROWS = 10_100  # More than one batch of a reply.


def test_readers_see_one_whole_snapshot_through_twenty_swaps(p):
    def build(number):
        """In snapshot N, every value is N and there are ROWS + N nodes and edges."""
        p.write("t.csv", "id,v,next\n" + "".join(f"K{n},{number},K0\n" for n in range(ROWS + number)))
        assert p.build()["snapshot"] == number

    def schema():
        reply = graph.GetSchema(GetSchemaRequest())
        assert reply.entities[0].nodes == reply.relationships[0].edges == ROWS + reply.snapshot
        return reply.snapshot

    def node():
        reply = graph.GetNode(GetNodeRequest(entity="T", key=[Value(text="K7")]))
        assert reply.node.properties["v"].integer == reply.snapshot
        return reply.snapshot

    def query():
        batches = list(graph.Query(QueryRequest(cypher="MATCH (a:T)-[:NEXT]->(b:T) RETURN a.v + b.v")))
        [number] = {batch.snapshot for batch in batches}
        assert [row.values[0].integer for batch in batches for row in batch.rows] == [2 * number] * (ROWS + number)
        return number

    def keep_reading(read):
        seen = []
        while not done.wait(0.5 if read is query else 0.02):  # Builds give way to readers, and these are heavy.
            seen.append(read())
        return [*seen, read()]

    p.model("""
        sources: {t: t.csv}
        entities: {T: {from: t, key: id, types: {v: integer}}}
        relationships: {NEXT: {from: T.next, to: T}}
    """)
    build(1)
    graph, done = GraphServiceStub(p.session.channel), threading.Event()
    with ThreadPoolExecutor(5) as pool:
        readers = [pool.submit(keep_reading, read) for read in (schema, node, node, query, query)]
        try:
            for number in range(2, SWAPS + 2):
                build(number)
        finally:
            done.set()
    for reader in readers:
        seen = reader.result()
        assert seen == sorted(seen)
        assert seen[-1] == SWAPS + 1
        assert len(set(seen)) > 2


def test_a_lost_or_broken_cache_is_made_again(p):
    p.depots()
    p.build()
    p.stop()
    shutil.rmtree(p.data / "cache")
    assert p.one("MATCH (:Van)-[:BASED_AT]->(:Depot) RETURN count(*)") == 2
    p.stop()
    [database] = p.data.glob("cache/graphs/*")
    database.write_bytes(b"rubbish" * 1000)
    assert p.one("MATCH (:Van)-[:BASED_AT]->(:Depot) RETURN count(*)") == 2
    for part in ("arrays", "sqlite"):
        p.stop()
        [index] = p.data.glob(f"cache/indexes/*.{part}")
        index.write_bytes(b"rubbish" * 1000)
        assert p.session.client.search("leeds")["hits"][0]["key"] == ["D1"]


def test_a_change_of_names_alone_makes_a_new_index(p):
    p.table("id,a,b\n1,Oak,Elm\n", "key: id, name: a")
    first = p.build()
    p.table("id,a,b\n1,Oak,Elm\n", "key: id, name: b")
    assert p.build()["digest"] == first["digest"]
    assert [len(p.session.client.search("elm", snapshot=number)["hits"]) for number in (1, 2)] == [0, 1]
