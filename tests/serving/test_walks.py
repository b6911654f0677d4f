"""The index against Cypher, on a seeded graph with loops, parallel edges and a hub."""

import random
from collections import Counter
from itertools import product

import pytest

from harness import Project
from knotary.errors import BadRequestError, NotFoundError

MODEL = """
sources: {a: a.csv, b: b.csv, aa: aa.csv, ab: ab.csv, leaves: leaves.csv}
entities:
  A: {from: a, key: id, types: {id: integer}}
  B: {from: b, key: id, types: {back: integer}}
  Leaf: {from: leaves, key: id}
  AA: {from: aa, key: n, types: {x: integer, y: integer}}
  AB: {from: ab, key: n, types: {x: integer}}
relationships:
  NEXT: {through: AA, from: {entity: A, via: x}, to: {entity: A, via: y}}
  OWNS: {label: TIES, through: AB, from: {entity: A, via: x}, to: {entity: B, via: y}}
  BACK: {label: TIES, from: B.back, to: A}
  UNDER: {from: Leaf.under, to: B}
"""
LEAVES = 100_000
LABELS = ["NEXT", "TIES"]


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    project, pick = Project(tmp_path_factory.mktemp("web")), random.Random(7)
    project.model(MODEL)
    project.write("a.csv", "id\n" + "".join(f"{n}\n" for n in range(-5, 20)))
    project.write("b.csv", "id,back\nhub,\n" + "".join(f"b{n},{pick.randrange(-5, 30)}\n" for n in range(12)))
    pairs = [(3, 3), (3, 4), (3, 4), (4, 3), *((pick.randrange(-5, 19), pick.randrange(-5, 19)) for _ in range(25))]
    project.write("aa.csv", "n,x,y\n" + "".join(f"aa{n},{x},{y}\n" for n, (x, y) in enumerate(pairs)))
    project.write("ab.csv", "n,x,y\n" + "".join(f"ab{n},{pick.randrange(19)},b{n % 12}\n" for n in range(15)))
    project.write("leaves.csv", "id,under\n" + "".join(f"L{n},hub\n" for n in range(LEAVES)))
    project.build()
    yield project
    project.stop()


@pytest.fixture(scope="module")
def edges(web):
    """Each as its start, its end and its link row's name."""
    patterns = [("A", "NEXT", "A"), ("A", "TIES", "B"), ("B", "TIES", "A")]
    return [row for a, r, b in patterns for row in web.rows(f"MATCH (a:{a})-[r:{r}]->(b:{b}) RETURN a.id, b.id, r.n")]


def entity_of(key):
    return "A" if isinstance(key, int) else "B"


def triples(reply, listed):
    keys = [node["key"][0] for node in reply["nodes"]]
    return [(keys[edge["from_node"]], keys[edge["to_node"]], edge["properties"].get("n")) for edge in listed]


def steps(edges, node, direction):
    forwards = [(edge, edge[1]) for edge in edges if edge[0] == node and direction != "incoming"]
    return forwards + [(edge, edge[0]) for edge in edges if edge[1] == node and direction != "outgoing"]


def all_pages(graph, *node, **options):
    found, token = [], ""
    while token is not None:
        page = graph.expand(*node, page_token=token, **options)
        found, token = found + triples(page, page["edges"]), page["next_page_token"] or None
    return found


@pytest.mark.parametrize("direction", ["both", "outgoing", "incoming"])
def test_expand_gives_each_edge_once_whatever_the_page_size(web, edges, direction):
    for start, depth in product([3, -2, 19, "b1"], [1, 2, 4]):
        reached = {start}
        for _ in range(depth - 1):
            reached |= {other for node in reached for _, other in steps(edges, node, direction)}
        expected = {edge for node in reached for edge, _ in steps(edges, node, direction)}
        asked = {"depth": depth, "direction": direction}
        whole = all_pages(web.session.client, entity_of(start), start, **asked)
        assert Counter(whole) == Counter(expected)
        assert all_pages(web.session.client, entity_of(start), start, limit=3, **asked) == whole


@pytest.mark.parametrize("direction", ["both", "outgoing", "incoming"])
def test_paths_are_all_the_shortest(web, edges, direction):
    longest = 0
    for start, end in product([3, 0, "b2"], [*range(0, 20, 2), 3, 19, "b5"]):
        ways, seen = [((), start)], {start}
        while ways and end not in seen:
            ways = [((*w, e), to) for w, at in ways for e, to in steps(edges, at, direction) if to not in seen]
            seen |= {at for _, at in ways}
        expected = [way for way, at in ways if at == end]
        ends = (entity_of(start), start, entity_of(end), end)
        reply = web.session.client.paths(*ends, direction=direction, labels=LABELS, max_length=30, limit=100)
        assert Counter(tuple(triples(reply, path["edges"])) for path in reply["paths"]) == Counter(expected)
        if expected and len(expected[0]) > 1:
            longest = max(longest, len(expected[0]))
            assert not web.session.client.paths(*ends, direction=direction, max_length=len(expected[0]) - 1)["paths"]
    assert longest >= 2


def test_edges_among_some_nodes(web, edges):
    among = [*range(12), "b0", "b1", "b2"]
    reply = web.session.client.edges_among([{"entity": entity_of(key), "key": [key]} for key in among])
    assert Counter(triples(reply, reply["edges"])) == Counter(e for e in edges if e[0] in among and e[1] in among)


def test_labels_relationships_and_entities_narrow_a_walk(web):
    def followed(**options):
        return {edge["relationship"] for edge in web.session.client.expand("A", 3, depth=6, **options)["edges"]}

    assert followed() == {"NEXT", "OWNS", "BACK"}
    assert followed(labels=["NEXT", "BACK"]) == {"NEXT", "BACK"}
    assert followed(entities=["A"]) == {"NEXT"}
    with pytest.raises(NotFoundError, match="Did you mean 'NEXT'"):
        followed(labels=["nxt"])
    with pytest.raises(BadRequestError):
        followed(direction="sideways")


def test_a_hub_is_paged_on_one_snapshot_through_a_swap(web):
    graph = web.session.client
    assert len(graph.paths("Leaf", "L5", "Leaf", "L99999")["paths"][0]["edges"]) == 2
    first, swaps = graph.expand("B", "hub", limit=10), graph.swaps()
    assert next(swaps)["snapshot"] == 1
    web.write("leaves.csv", "id,under\nL00,hub\nL11,\n")
    built = web.build()
    assert next(swaps) == {"snapshot": 2, "digest": built["digest"]}
    swaps.close()
    second = graph.expand("B", "hub", limit=10_000, page_token=first["next_page_token"])
    assert (second["snapshot"], graph.expand("B", "hub")["snapshot"]) == (1, 2)
    leaves = [node["name"] for page in (first, second) for node in page["nodes"][1:]]
    assert leaves == sorted(f"L{n}" for n in range(LEAVES))[:10_010]
    assert [node["name"] for node in graph.nodes(added_after=first["node"]["first_seen"])["nodes"]] == ["L00"]
