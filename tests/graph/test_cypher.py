import pytest

from knotary.errors import BadQueryError, KnotaryError, LimitError
from knotary.v1.graph_pb2 import QueryRequest
from knotary_graph.cypher.workers import Limits, Workers


@pytest.mark.parametrize(
    "cypher",
    [
        "CREATE (:Depot {id: 'D9'})",
        "MATCH (d:Depot) DETACH DELETE d",
        "MATCH (d:Depot) SET d.town = 'x'",
        "LOAD FROM 'FOLDER/depots.csv' RETURN *",
        "WITH 1 AS x load from 'FOLDER/depots.csv' RETURN *",
        "WITH 1 AS x WHERE x=1LOAD FROM 'FOLDER/depots.csv' RETURN *",
        "WITH 1 AS x\u180eLOAD FROM 'FOLDER/depots.csv' RETURN *",
        "RETURN 1 AS a UNION LOAD WITH HEADERS (a INT64) FROM 'FOLDER/depots.csv' RETURN a",
        "WITH 1 AS x /* **/ ' */ LOAD FROM \"FOLDER/depots.csv\" RETURN * //'",
        "UNWIND [1] AS x CALL read_csv_serial('FOLDER/depots.csv') RETURN *",
        "/* x */ copy (RETURN 1) to 'FOLDER/out.csv'",
        "RETURN 1; COPY (RETURN 1) TO 'FOLDER/out.csv'",
        "EXPLAIN COPY (RETURN 1) TO 'FOLDER/out.csv'",
        "EXPORT DATABASE 'FOLDER/out.csv'",
        "ATTACH 'FOLDER/out.csv' AS x (dbtype kuzu)",
        "LOAD EXTENSION json",
        "CALL timeout=0",
        "CHECKPOINT",
        "RETURN " + "CASE WHEN true THEN " * 100 + "1" + " END" * 100,
        "",
    ],
)
def test_cypher_only_reads_the_graph(depots, cypher):
    with pytest.raises((BadQueryError, LimitError)):
        depots.rows(cypher.replace("FOLDER", str(depots.folder)))
    assert not (depots.folder / "out.csv").exists()


@pytest.mark.parametrize(
    "cypher",
    [
        "MATCH (d:Depot) WHERE d.town <> 'COPY TO; LOAD FROM \\'' RETURN count(*); // CREATE",
        "WITH {load: 1, call: 1} AS m RETURN m.load + m.`call` AS load",
        "MATCH (v:Van), (v:Van)-[:BASED_AT]->(d) RETURN count(d)",
        "MATCH (a), (a:Van) RETURN count(*)",
        "MATCH (a) WITH a AS b WHERE EXISTS { MATCH (b:Van) } RETURN count(*)",
        "MATCH (n:Driver) WITH count(n) AS c MATCH (n:Van) RETURN count(n)",
        "MATCH p = (:Driver)-[* SHORTEST 1..3 (r, n | WHERE label(r) <> 'x')]->(:Depot) RETURN length(p)",
    ],
)
def test_harmless_look_alikes_pass(depots, cypher):
    assert depots.one(cypher) == 2


def test_a_filter_that_the_engine_would_misapply_is_refused(depots):
    with pytest.raises(BadQueryError, match="Leave SHORTEST out"):
        depots.rows("MATCH (:Driver)-[* SHORTEST 1..3 (r, n | WHERE n.id <> 'V1')]->(d:Depot) RETURN d.id")


def test_a_parameter_without_a_value_is_refused_and_one_too_many_is_harmless(depots):
    cypher = "MATCH (d:Depot) WHERE d.id = $id AND d.town <> '$town' RETURN d.town"
    with pytest.raises(BadQueryError, match=r"no value for \$id\."):
        depots.rows(cypher)
    assert depots.one(cypher, id="D2", spare=1) == "Derby"


@pytest.mark.parametrize(
    ("cypher", "limits", "word"),
    [
        ("UNWIND range(1, 2000000000) AS x RETURN count(*)", Limits(memory_bytes=2**28), "memory"),
        ("UNWIND range(1, 200) AS x RETURN x", Limits(rows=100), "rows"),
        (
            "".join(f"UNWIND range(1, 3000) AS x{n} " for n in range(4)) + "RETURN sum(x0 * x3)",
            Limits(seconds=2),
            "2 s",
        ),
    ],
    ids=["memory", "rows", "time"],
)
def test_a_query_past_a_limit_fails_alone(depots, cypher, limits, word):
    [database] = depots.data.glob("cache/graphs/*")
    workers = Workers(limits)
    with pytest.raises(KnotaryError, match=word):
        list(workers.query(database, QueryRequest(cypher=cypher), lambda: True))
    [batch] = workers.query(database, QueryRequest(cypher="RETURN 7"), lambda: True)
    assert batch.rows[0].values[0].integer == 7
