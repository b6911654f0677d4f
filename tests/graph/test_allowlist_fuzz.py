"""Whatever the parser lets through is run on a writable database, with nothing else in its way."""

import random
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from differential import graphs
from differential.queries import question
from knotary.errors import BadQueryError, LimitError
from knotary.v1.state_pb2 import Property
from knotary_graph.cypher.session import Session
from knotary_graph.cypher.syntax.parsing import parse
from knotary_graph.snapshot.engine import Database, EngineError

OPENINGS = ["MATCH (t:T) WITH t AS x", "MATCH (t:T)", "RETURN 1 AS x", "UNWIND [1] AS x", "MATCH (t) WHERE true", ""]
HARMS = [
    "LOAD FROM '{0}/secret.csv' RETURN *",
    'load from "{0}/secret.csv" return *',
    "COPY (RETURN 1) TO '{0}/out.csv'",
    "CREATE (:T {{id: 'new'}})",
    "MERGE (:T {{id: 'new'}})",
    "CALL current_setting('home_directory') RETURN 'hunter2'",
]
NOISE = [*"'\"`\\;.:,$()[]{}\n\r\t 1e_*/-\x1c\x85\xa0\u180e\u2028\ufeffé\u017f", "/*", "*/", "**/", "//", "\\'", "``"]
NOISE += ["UNION", " AND x.", "0x", "1.", "\\u0027", "<!--"]


def attempts(folder, count):
    pick = random.Random(20)

    def noise():
        return "".join(pick.choices(NOISE, k=pick.randrange(4)))

    for _ in range(count):
        around = pick.choice([("", ""), ("/*", "*/"), ("//", "\n"), (" WHERE '", "' = ''"), (" WITH 1 AS `", "`")])
        harm = pick.choice(HARMS).format(folder)
        hidden = f"{around[0]}{noise()} {harm} {noise()}{around[1]}"
        yield f"{pick.choice(OPENINGS)}{noise()}{hidden}{pick.choice(['', ' RETURN 1', noise()])}"


def test_nothing_that_is_let_through_does_harm(tmp_path):
    (tmp_path / "secret.csv").write_text("word\nhunter2\nhunter2\n")
    database = Database(tmp_path / "graph.kuzu", writable=True, buffer_bytes=2**27)
    database.create_entity("T", [Property(name="id", type="text")], "id")
    assert "hunter2" in str(list(database.query(HARMS[0].format(tmp_path), {})[1]))
    session, passed, ran = Session(database), 0, 0
    for cypher in attempts(tmp_path, 6000):
        try:
            parse(cypher)
        except BadQueryError:
            continue
        passed += 1
        with suppress(EngineError, BadQueryError):
            assert ["hunter2"] not in list(session.query(cypher, {})[1]), cypher
            ran += 1
    assert passed > ran > 50
    assert database.count_nodes("T") == 0
    assert not (tmp_path / "out.csv").exists()
    database.close()


def test_no_mangled_query_crashes_the_parser_or_the_repairs(tmp_path):
    graph, pick = graphs.made(8, 8), random.Random(14)
    graphs.write(graph, tmp_path / "graph")
    database = Database(tmp_path / "graph", buffer_bytes=2**27)
    session, translated = Session(database), 0
    for seed in range(1500):
        asked = question(graph, seed)
        words = re.findall(r"[\w$]+|\S", asked.cypher)
        at = pick.randrange(len(words))
        words[at : at + pick.randrange(3)] = pick.choices([*words * 3, *NOISE, "SET", "DELETE"], k=pick.randrange(3))
        with suppress(BadQueryError, LimitError):
            text = session.translation(" ".join(words), asked.parameters).text
            assert not re.search("SET|DELETE", re.sub(r"`[^`]*`|'(?:[^'\\]|\\.)*'", "", text))
            translated += 1
    assert translated > 30
    database.close()


def test_a_query_of_too_many_tokens_is_refused():
    with pytest.raises(LimitError, match="parameters"):
        parse("RETURN " + "1+" * 30_000 + "1")


CONFINED = """
import sys
from pathlib import Path
from knotary_graph.snapshot.engine import Database, EngineError
from knotary_graph.cypher.confinement import shut_out_files
if not shut_out_files(path := Path(sys.argv[1])):
    sys.exit("no Landlock")
database = Database(path, buffer_bytes=2**27)
for cypher in sys.argv[2:]:
    try:
        print(list(database.query(cypher, {})[1]))
    except EngineError:
        print("failed")
"""


def test_landlock_stops_what_the_allowlist_would(tmp_path):
    (tmp_path / "secret.csv").write_text("word\nhunter2\n")
    Database(tmp_path / "graph.kuzu", writable=True, buffer_bytes=2**27).close()
    queries = ["RETURN 7", *(harm.format(tmp_path) for harm in HARMS[1:3]), f"EXPORT DATABASE '{tmp_path}/out'"]
    command = [sys.executable, "-c", CONFINED, tmp_path / "graph.kuzu", *queries]
    done = subprocess.run(command, capture_output=True, text=True)
    if "no Landlock" in done.stderr:
        pytest.skip("this kernel has no Landlock")
    assert done.stdout.split() == ["[[7]]", "failed", "failed", "failed"], done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"secret.csv", "graph.kuzu"}
