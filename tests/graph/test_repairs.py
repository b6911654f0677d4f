"""Each cause of wrong answers, on the engine that KNOTARY_ENGINE chooses. The last test runs the others on Kuzu."""

import datetime
import os
import pkgutil
import subprocess
import sys
from contextlib import closing

import pytest

from differential import graphs
from differential.comparing import table, verdict
from differential.interpreter import Interpreter
from differential.queries import Question
from knotary.errors import BadQueryError
from knotary_graph.cypher import repairs
from knotary_graph.cypher.session import Session
from knotary_graph.cypher.syntax.parsing import parse
from knotary_graph.snapshot.engine import NAME, Database, EngineError

P, BOUGHT = "MATCH (p:Person)", "MATCH (p)-[:BOUGHT]->(s:Sale)"
WALK, NAMES = "x = (p)-[:KNOWS*1..2]->(q:Person)", "[n IN nodes(x) WHERE n.age > 3 | n.name]"
MANY = "UNWIND range(1, 15000) AS i WITH i, CASE WHEN i % 3 = 0 THEN 'text' END AS text"
PARAMETERS = {"nothing": None, "role": "guest", "n": 100, "rows": [{"x": 1, "y": 2}, {"y": 4.5, "x": 3}, {"x": 300}]}
# By the module that repairs them.
CAUSES = {
    "bare_conditions": [f"{P} RETURN p.city, count(CASE WHEN p.active THEN 1 END)"],
    "chained_edges": [
        "MATCH (:Company)-[:LIKES]->(n)<-[r:LIKES|WORKS_AT]-(m) WHERE r.since > 0 AND m.age <> 3 RETURN n.name",
        "MATCH ()-[:KNOWS]->()-[:KNOWS]->(c)-[:KNOWS]->()-[:KNOWS]->() WHERE c.age > 1 RETURN count(*)",
        "MATCH (:Company)-[:LIKES]->(b)<-[:WORKS_AT]-(c)-[:KNOWS]-() WHERE c.name < 'it' RETURN b.id, count(*)",
        f"{P} RETURN p.id, COUNT {{ MATCH (p)-[:KNOWS]-()-[:KNOWS]-(c)-[:KNOWS]-()-[:KNOWS]-() WHERE c.age > 1 }}",
        "MATCH x = (a:Person)-[:KNOWS]->()-[:KNOWS]->()-[:KNOWS]->(a) WHERE length(x) IN [3, 4] RETURN count(*)",
    ],
    "chained_functions": [
        f"{P} OPTIONAL MATCH {WALK} WHERE any(y IN {NAMES} WHERE y = q.name) RETURN p.id, q.id",
        f"{P} OPTIONAL MATCH {WALK} WHERE q.name IN {NAMES} RETURN p.id, q.id",
        f"{P} OPTIONAL MATCH {WALK} WHERE 'Rome' IN [n IN nodes(x) | n.name] RETURN p.id, q.id",
        f"{P} RETURN p.id, COUNT {{ MATCH {WALK} WHERE 'Rome' IN {NAMES} }}",
    ],
    "concatenation": [f"{P} RETURN p.name + ' of ' + p.city"],
    "cut_rows": [
        f"{P} WITH p ORDER BY p.id SKIP 2 LIMIT 3 MATCH (p)-[:KNOWS*1..2]->(q) RETURN p.id, q.id",
        "MATCH (:Sale)<-[:BOUGHT]-(p) WITH p, count(*) AS n ORDER BY p.id SKIP 2"
        " MATCH (p)-[:KNOWS*1..2]->(q) RETURN count(q)",
    ],
    "dropped_sorts": [
        "MATCH (s:Sale) WITH s ORDER BY s.price, s.id LIMIT 3 RETURN avg(s.price)",
        f"{P} WITH p ORDER BY p.id DESC RETURN collect(p.id)",
    ],
    "eager_branches": [f"{P} RETURN CASE WHEN p.id = 3 THEN 0 ELSE 10 / (p.id - 3) END"],
    "elements": [f"{P} OPTIONAL MATCH (p)-[r:BOUGHT]->(s) RETURN p.id, label(s), type(r)"],
    "empty_collections": [f"{P} OPTIONAL {BOUGHT} WITH p, collect(s) AS sales RETURN p.id, size(sales)"],
    "grouping": [
        "MATCH (s:Sale) RETURN s.item, count(DISTINCT s.day), sum(s.amount), count(*)",
        f"{P} WITH DISTINCT 1 AS one RETURN count(*)",
        "MATCH (n) WITH DISTINCT n RETURN coalesce(n.age, n.score) AS c UNION ALL RETURN 1.5 AS c",
    ],
    "impossible_patterns": [f"{P} RETURN EXISTS {{ MATCH (p)<-[:BOUGHT]-(:Person) }}"],
    "item_functions": [f"{P} WHERE p.id > 4 RETURN [t IN p.tags WHERE t > 'B'], [t IN p.tags WHERE p.age > 1]"],
    "item_positions": [
        "UNWIND range(1, 5000) AS i WITH collect({a: i}) AS maps UNWIND [m IN maps WHERE m.a > 9 | m.a] AS a RETURN a",
        "RETURN [i IN range(1, 5000) | CASE WHEN i > 3000 THEN [coalesce(i, 0), 1] END]",
        f"{P} OPTIONAL MATCH (p)-[:KNOWS]->(q) WHERE any(t IN q.tags WHERE coalesce(t, '') > 'B') RETURN p.id, q.id",
        "MATCH x = (p:Person)-[:BOUGHT]->(s:Sale) WHERE p.id + length(x) > 7 RETURN [n IN nodes(x) | n.id]",
    ],
    "lone_nodes": [f"{P} RETURN EXISTS {{ MATCH (p) WHERE p.age > 1 }}, COUNT {{ MATCH (p:Sale) }}"],
    "empty_walks": [
        "MATCH (:Person {id: 1})-[:KNOWS*0..1]->(b) RETURN b.id",
        "MATCH (a)-[:KNOWS*0..1]->() RETURN a.name",
    ],
    "batched_conditions": [f"{P} OPTIONAL {BOUGHT} WHERE any(x IN [1, 2, 30] WHERE s.amount >= x) RETURN p.id, s.id"],
    "loose_conditions": [f"{P} WHERE $role = 'admin' RETURN count(*)"],
    "membership": [f"{P} RETURN NOT p.age IN [], p.age IN [30, null], p.name IN p.tags, 1 IN [2] + [null, 3]"],
    "merged_matches": ["MATCH (a)-[:KNOWS]->(b)-[:KNOWS]->(c) MATCH (a)-[:KNOWS]->(c) RETURN a.id, b.id, c.id"],
    "mixed_types": [
        f"{P} RETURN CASE WHEN p.age > 28 THEN 1 ELSE 0.5 END, CASE p.city WHEN null THEN 1 ELSE 2 END",
        "UNWIND [{a: 1, b: 2}, {b: 4, a: 3}] AS m RETURN m.a, m.b",
        "UNWIND $rows AS r RETURN r.x * r.x, r.y, $n + $n",
    ],
    "negative_zeros": ["UNWIND [-4.5, -0.25, 1.0] AS x WITH x ORDER BY ceil(x) LIMIT 1 RETURN x"],
    "null_keys": [
        f"{P}, (q:Person) WHERE p.city = q.city AND p.age = q.age RETURN p.id, q.id",
        f"{P} WHERE NOT EXISTS {{ MATCH (c:Company) WHERE c.city = p.city }} RETURN p.id",
    ],
    "null_operands": [f"{P} WHERE $nothing IS NULL OR p.city = $nothing RETURN null + null, p.name + null"],
    "optional_paths": [f"{P} OPTIONAL MATCH x = (p)-[:KNOWS*1..2]->(q:Person {{id: 2}}) RETURN length(x), x IS NULL"],
    "outer_values": [
        f"{P} OPTIONAL {BOUGHT} WHERE s.amount > 60 OR p.age IS NULL RETURN p.id, s.id",
        "MATCH (s:Sale) RETURN s.id, COUNT { MATCH (t:Sale {price: s.price}) }",
        "MATCH (c:Company) RETURN c.id, COUNT { MATCH (c)-[:LIKES]->(c) }",
        "UNWIND [1, 99, null] AS i RETURN i, COUNT { MATCH (p:Person {id: i}) }",
        f"{P} RETURN sum(COUNT {{ MATCH (q:Person) WHERE q.age > 60 OR p.city IS NULL }})",
    ],
    "own_steps": [
        f"{P} WHERE COUNT {{ {BOUGHT} }} = 0 RETURN count(*)",
        f"{P} OPTIONAL {BOUGHT} RETURN p.id, size([t IN p.tags WHERE t = t])",
        f"{P} RETURN [x IN [1, 30, 50] WHERE x > p.age | x + 1]",
        "OPTIONAL MATCH x = (:Company)<-[:WORKS_AT]-(p:Person) RETURN p.id, any(n IN nodes(x) WHERE n.age > 0)",
    ],
    "positions": [f"{P} RETURN p.tags[2], p.tags[-3], head(p.tags)"],
    "property_maps": ["MATCH (p:Person {id: 1.4}) RETURN p.id", f"{P} WHERE p.age >= 29.5 RETURN count(*)"],
    "quantifiers": [f"{P} RETURN none(x IN [30] WHERE x = p.age), all(x IN [1, null] WHERE x <= p.id)"],
    "repeated_nodes": [
        "MATCH (a), (a:Sale) RETURN count(*)",
        "MATCH (s:Sale) OPTIONAL MATCH x = (s)<-[:BOUGHT]-(p:Person) WHERE p.id <> size(nodes(x)) RETURN p.name",
        "OPTIONAL MATCH (a)-[:LIKES]->(b) WHERE a.name = 'zz' OPTIONAL MATCH (b)<-[:LIKES]-(:Company) RETURN b.amount",
        "MATCH (a)-[:KNOWS]-(b) UNWIND [1, 2] AS u OPTIONAL MATCH (b)-[:KNOWS]->()<-[:KNOWS]-(a) RETURN b.id, u",
        "MATCH (a)-[:KNOWS]->(b), (a)-[:WORKS_AT]->(c), (b)-[:WORKS_AT]->(c) RETURN a.id, b.id, c.id",
        f"{P} RETURN p.id, EXISTS {{ MATCH {WALK} WHERE all(n IN nodes(x) WHERE n.id > 0) }}",
        f"{P} RETURN p.id, COUNT {{ MATCH {WALK} WHERE length(x) > 0 }}",
        f"{P} OPTIONAL MATCH {WALK} WHERE any(i IN [1, 2] WHERE i = length(x)) RETURN p.id, q.id",
    ],
    "reversal": ["RETURN reverse([1, 2, 3]), reverse('abc')"],
    "separate_pieces": [
        "MATCH (a)-[:KNOWS]->(b) WITH a, b MATCH (a)-[:WORKS_AT]->(c), (b)-[:BOUGHT]->(s) WHERE c.name < s.item"
        " RETURN c.name, s.item"
    ],
    "shared_keys": [
        "MATCH (n) OPTIONAL MATCH (n)<-[r:LIKES]-(:Company) RETURN r, count(*) = 0",
        "MATCH ()-[:BOUGHT]-(n) RETURN n.id, n.city, count(*)",
        "MATCH ()-[r:KNOWS]-() WITH r, count(*) AS n RETURN r.since, n",
    ],
    "shortest_paths": ["MATCH x = shortestPath((:Person {id: 1})-[:KNOWS*..4]-(b:Person)) RETURN b.id, length(x)"],
    "sort_keys": [
        f"{MANY} RETURN text, i ORDER BY text DESC, i DESC LIMIT 5",
        f"{MANY} RETURN CASE WHEN i > 14990 THEN i END AS late ORDER BY late LIMIT 5",
        f"{MANY} RETURN i, text ORDER BY i DESC, text",
        f"{MANY} RETURN i, null AS nothing ORDER BY i DESC, nothing",
        f"{MANY} RETURN text, i ORDER BY text, i DESC",
    ],
    "stale_counts": ["MATCH (p:Person)-[:KNOWS]->(q) RETURN p.id, COUNT { MATCH (p)-[:KNOWS]-()-[:KNOWS]->(q) }"],
    "stale_nulls": [
        f"{P} OPTIONAL {BOUGHT}<-[:LIKES]-(c) RETURN substring(c.city, 2, 3), replace(c.name, 'a', 'o')",
        "UNWIND range(1, 5000) AS i RETURN substring(CASE WHEN i > 9 THEN 'text' END, 1, 2) AS part, count(*)",
    ],
    "text_search": [f"{P} RETURN p.name CONTAINS '', p.name CONTAINS p.city"],
    "time_offsets": [],
    "walk_modes": [
        "MATCH (a:Person)-[:KNOWS* ACYCLIC 1..3]->(b) RETURN a.id, b.id",
        "MATCH (a:Person)-[:KNOWS* ACYCLIC 2..3]-(b) RETURN count(*)",
        "MATCH (s:Sale)<-[:BOUGHT*1..2]-() WHERE false MATCH (s)<-[:BOUGHT* ALL SHORTEST 1..1]-() RETURN s.id",
    ],
    "widened_properties": [
        "MATCH (:Company)<-[:LIKES]-()-[:LIKES]->(n) RETURN n",
        "MATCH (p:Person)-[*1..2]->(n)<-[:LIKES]-(:Company) WHERE p.score < 66 RETURN n, count(*)",
    ],
    "union_columns": [f"{P} RETURN p.name AS a, p.name AS b, 1 AS c UNION ALL {P} RETURN p.name, p.city, 0.5"],
}
# What Kuzu does not answer rightly. docs/cypher.md lists each.
ON_KUZU = {
    CAUSES["batched_conditions"][0]: "refused",
    **{CAUSES["chained_functions"][at]: "refused" for at in (0, 1, 3)},
    CAUSES["repeated_nodes"][6]: "refused",
    CAUSES["empty_walks"][1]: "refused",
    CAUSES["stale_counts"][0]: "refused",
    CAUSES["shared_keys"][0]: "wrong",
}


@pytest.fixture(scope="module")
def graph():
    return graphs.made(12, 12)


@pytest.fixture(scope="module")
def session(graph, tmp_path_factory):
    graphs.write(graph, path := tmp_path_factory.mktemp("repairs") / "graph")
    database = Database(path, buffer_bytes=2**28)
    yield Session(database)
    database.close()


def test_each_repair_has_its_case():
    assert {module.name for module in pkgutil.iter_modules(repairs.__path__)} == CAUSES.keys()


@pytest.mark.parametrize("cypher", [pytest.param(one, id=cause) for cause, cases in CAUSES.items() for one in cases])
def test_a_form_that_went_wrong_is_answered_rightly(graph, session, cypher):
    asked = Question(cypher, PARAMETERS, ordered=cypher in CAUSES["sort_keys"])
    expected = table(asked, Interpreter(graph, PARAMETERS, 10**6).query(parse(cypher)))
    found, why = verdict(session, asked, expected)
    assert found == (ON_KUZU.get(cypher, "right") if NAME == "kuzu" else "right"), why


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("[1 + 2 * 3, 7 - 2 - 1, 7 - (2 - 1), -7 / 2, 1 | 2 & 3]", [7, 4, 6, -3, 3]),
        (
            "[NOT true AND false, true OR true AND false, 1 + 1 IN [2], 1 < 3 < 2, 1 != 2]",
            [False, True, True, False, True],
        ),
        ("[toString(1.5), toString(100.0), toString(true), toString(7), 'n' + 1]", ["1.5", "100.0", "true", "7", "n1"]),
        ("[toInteger('007'), toInteger('-3.9'), toInteger(2.9), toInteger('x')]", [7, -3, 2, None]),
        ("split(',a,,b', ',') + split('a:::b', '::')", ["", "a", "", "b", "a", ":b"]),
        ("[1, 2, 3][2:3] + [1, 2, 3][..1] + 9", [2, 3, 1, 9]),
        (r"'a\nb\u00e9\\ \' \d'", "a\nbé\\ ' \\d"),
        ("round(2.5)", 3),
        ("timestamp('2024-01-01T01:00:00+02:00')", datetime.datetime.fromisoformat("2023-12-31T23:00")),
        ("date({year: 2024, month: 2}) + duration({days: 28})", datetime.date(2024, 2, 29)),
        ("cast('12' AS INT64) + cast(1.0, 'INT64')", 13),
        ("'to_json($given_role)' + $role", "to_json($given_role)guest"),
    ],
)
def test_an_expression_has_the_value_worked_out_by_hand(session, expression, expected):
    assert list(session.query(f"RETURN {expression} AS end", PARAMETERS)[1]) == [[expected]]


@pytest.mark.parametrize("condition", ["true", "b.age > 1", "a.id = 3 AND r.since IS NOT NULL"])
def test_a_cycle_is_left_whole_where_no_edges_are_parallel(tmp_path, condition):
    graphs.write(graph := graphs.made(6, 6, parallel=False), tmp_path / "graph")
    pattern = "(a:Person)-[r:KNOWS]-(b:Person)-[:KNOWS]-(c:Person)-[:KNOWS]-(d:Person)-[:KNOWS]-(a)"
    asked = Question(f"MATCH {pattern} WHERE {condition} RETURN a.id, b.id, c.id, d.id", {})
    expected = table(asked, Interpreter(graph, {}, 10**6).query(parse(asked.cypher)))
    with closing(Database(tmp_path / "graph", buffer_bytes=2**28)) as database:
        assert expected
        assert verdict(Session(database), asked, expected) == ("right", "")
        assert "(`d`:`Person`)-[:`KNOWS`]-(`a`)" in Session(database).translation(asked.cypher, {}).text


def test_a_key_of_one_of_the_engines_own_types_is_sorted_before_it_is_cut(session):
    key = "cast(CASE WHEN i > 14990 THEN i END AS INT32)"
    rows = session.query(f"{MANY} RETURN {key} AS late ORDER BY late SKIP 1 LIMIT 2", {})[1]
    assert list(rows) == [[14992], [14993]]


def test_columns_keep_the_engines_names(session):
    cypher = "MATCH (p:Person)-[r]->() RETURN p.NAME, count(*), sum(p.age), p.name + 'x', type(r), p.id AS `an id`"
    assert session.query(cypher, {})[0] == ["p.name", "COUNT_STAR()", "SUM(p.age)", "+(p.name,x)", "type(r)", "an id"]
    assert session.query("MATCH (a)-[r:BOUGHT]->(b) RETURN *", {})[0] == ["a", "b", "r"]
    assert session.query("MATCH (c:Company) RETURN c.*", {})[0] == ["c.id", "c.name", "c.city", "c.founded"]


@pytest.mark.parametrize(
    ("cypher", "advice"),
    [
        ("MATCH (:Company)-[:WORKS_AT]->(p) RETURN p", r"wrong way.*\(:Person\)-\[:WORKS_AT\]->\(:Company\)"),
        (f"{P} RETURN p.tags[0]", "count from 1"),
        (f"{P} RETURN p.nmae", "Did you mean 'name'"),
        (f"{P} RETURN [(p)-->(x) | x.name]", "OPTIONAL MATCH"),
        (f"{P} CALL {{ RETURN 1 }} RETURN p", "CALL is not allowed.*OPTIONAL MATCH"),
        (f"{P} WHERE p.name =~ '(?!a).*' RETURN p", "RE2"),
        (f"{P} RETURN p.age + count(*)", "not grouped by"),
        ("MATCH ()-[r:KNOWS]-() RETURN startNode(r)", "with an arrow"),
        ("MATCH x = shortestPath((a)-[*]->(b)) WHERE all(n IN nodes(x) WHERE n.age > 1) RETURN x", "each step"),
        ("RETURN reduce(t = 0, x IN [1] | t + x)", "list_reduce"),
        ("MATCH (:Person {id: 1})-[:KNOWS*0..1]-(b) RETURN b.id", "Give it an arrow"),
        ("MATCH x = (:Person)-[:WORKS_AT]->(:Company) RETURN x", "hold id with different types"),
        (f"{P} OPTIONAL {BOUGHT} OPTIONAL MATCH (p)-->(x) WHERE NOT (s)<--() RETURN x.name", "later WITH"),
        (f"{P} OPTIONAL MATCH {WALK} WHERE head({NAMES}) = 'Rome' RETURN q.id", "any\\(\\).*later WITH"),
        ("RETURN stDev(1)", "sqrt"),
        ("RETURN nextval('s')", "not allowed"),
        ("RETURN read_csv_serial('x.csv')", "no function"),
    ],
)
def test_what_is_refused_is_told_the_form_that_works(session, cypher, advice):
    with pytest.raises(BadQueryError, match=advice):
        session.query(cypher, {})


def test_a_call_without_its_argument_is_left_for_the_engine_to_refuse(session):
    with pytest.raises(EngineError, match="SIZE did not receive"):
        session.query(f"{P} OPTIONAL {BOUGHT} WHERE size() > 1 RETURN s.id", {})


def test_a_filter_on_the_nodes_of_a_shortest_path_is_refused(session):
    cypher = "MATCH x = (:Person)-[:KNOWS* SHORTEST 1..4 (r, n | WHERE n.id < 0)]->() RETURN max(length(x))"
    with pytest.raises(BadQueryError, match="Leave SHORTEST out"):
        session.query(cypher, {})


def test_kuzu_stands_behind_the_same_repairs():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", "not same_repairs"]
    done = subprocess.run(command, env=os.environ | {"KNOTARY_ENGINE": "kuzu"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:]
