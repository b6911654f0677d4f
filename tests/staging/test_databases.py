import sqlite3
import sys
from contextlib import closing
from datetime import UTC, date, datetime
from urllib.parse import quote

import pytest
import trustme
from hypothesis import given, settings
from hypothesis import strategies as st
from pg8000.native import Connection

from knotary.errors import BadInputError, BadModelError
from knotary.formats.file import File
from knotary.formats.layout import Wanted
from knotary.model.load import parse_model
from knotary.model.sources import Source
from knotary.settings import Settings
from knotary.v1.record_pb2 import RecordKind
from knotary_staging.readers.stored_rows import open_stored_rows
from knotary_staging.sources.databases.dump import dump_sources
from postgresql_server import PASSWORD, postgresql_server
from reading_harness import unsaid


def sqlite(folder, script):
    with closing(sqlite3.connect(folder / "s.db")) as db:
        db.executescript(script)


def dumped(bench, folder, url, report=lambda *_: None, **queries):
    sources = {name: Source(url=url, query=query) for name, query in queries.items()}
    paths = dump_sources(bench, Settings(folder, "default", {}), sources, report)
    return [path.read_bytes().decode() for path in paths.values()]


@pytest.fixture(scope="module")
def server():
    with postgresql_server() as port_and_folder:
        yield port_and_folder


@pytest.fixture
def postgresql(server, monkeypatch):
    """An empty database, and its URL."""
    port, _ = server
    monkeypatch.setenv("KNOTARY_SOURCE_PASSWORD", PASSWORD)
    with Connection("reader", "127.0.0.1", "postgres", port, PASSWORD) as db:
        db.run("drop schema if exists public, sales cascade; create schema public")
        yield db, f"postgresql://reader:${{KNOTARY_SOURCE_PASSWORD}}@127.0.0.1:{port}/postgres"


def test_the_encoding_is_the_documented_one(bench, tmp_path):
    sqlite(
        tmp_path,
        """create table t(id integer, "a\tb" text, x real, raw blob, price numeric(6,2), free);
        insert into t values (2, '', 1e21, x'00ff', 1.5, null), (10, '5%' || char(10), -0.0, null, 2, null)""",
    )
    assert dumped(bench, tmp_path, "sqlite:///s.db", t="select * from t;") == [
        "knotary-rows 1\nid\ta%09b\tx\traw\tprice\tfree\ninteger\ttext\tfloat\ttext\tdecimal(6,2)\t\n"
        "10\t5%25%0A\t0\t%\t2\t%\n2\t\t1000000000000000000000\t00ff\t1.5\t%\n"
    ]


@settings(max_examples=30)
@given(st.lists(st.one_of(st.none(), st.text('%\t\n\r\0\ufeff"\\,029AEé')), max_size=6))
def test_any_text_survives_the_encoding(bench, texts):
    with closing(sqlite3.connect(bench.folder / "s.db")) as db, db:
        db.executescript("drop table if exists t; create table t(v text)")
        db.executemany("insert into t values (?)", zip(texts))
    [content] = dumped(bench, bench.folder, "sqlite:///s.db", t="select * from t")
    _, read = open_stored_rows(bench.folder / "file", File(1, "t", "t", lambda: [content.encode()]), Wanted())
    found = [text for block in read([0]) for text in block.columns[0].to_pylist()]
    assert sorted(found, key=repr) == sorted((text and text.strip() for text in texts), key=repr)


def test_rows_are_collected_when_they_change_and_can_be_retracted(p):
    sqlite(
        p.folder, "create table bin(id integer, shelf integer); insert into bin values (1, 9007199254740993), (2, null)"
    )
    p.model("sources: {s: {url: 'sqlite:///s.db', table: bin}}\nentities: {T: {from: s, key: id}}")
    first = p.build()["digest"]
    assert p.rows("MATCH (t:T) RETURN t.id, t.shelf") == [(1, 9007199254740993), (2, None)]
    sqlite(p.folder, "delete from bin where id = 1; insert into bin values (1, 9007199254740993)")
    p.build()
    sqlite(p.folder, "insert into bin values (3, 'top')")
    assert unsaid(p.failure(), "bin", "shelf", "'top'", "'3, top'") == []
    sqlite(p.folder, "update bin set shelf = 0")
    assert p.build()["nodes"] == {"T": 3}
    versions = [one.index for one in p.records() if one.kind == RecordKind.RECORD_KIND_ROWS]
    assert len(versions) == 3
    p.cli("retract", versions[-1])
    assert [p.build()["digest"] for _ in range(2)] == [first, first]


@pytest.mark.parametrize(
    ("url", "query", "word"),
    [
        ("sqlite:///../s.db", "select 1", "KNOTARY_ROOTS"),
        ("sqlite:///none.db", "select 1", "no file"),
        ("sqlite:///s.db", "delete from t returning id", "syntax"),
        ("sqlite:///s.db", "select 1; delete from t", "one statement"),
        ("sqlite:///s.db", "select nothing_ from t", "nothing_"),
        ("${KNOTARY_SOURCE_UNSET}", "select 1", "KNOTARY_SOURCE_UNSET is not set"),
    ],
)
def test_a_source_only_reads_what_it_may(bench, tmp_path, url, query, word):
    sqlite(tmp_path, "create table t(id)")
    with pytest.raises(BadInputError, match=word):
        dumped(bench, tmp_path, url, t=query)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@localhost/erp",
        "postgresql://me:hun/ter 2#@localhost/erp",
        "postgresql://me:${KNOTARY_SOURCE_A}hunter2@localhost/erp",
        "postgresql://me@localhost/erp?password=hunter2",
        "postgresql://me:${HOME}@localhost/erp",
        "host=localhost password=hunter2",
    ],
)
def test_a_model_cannot_hold_a_password(url):
    with pytest.raises(BadModelError, match="line 1") as raised:
        parse_model(f"sources: {{s: {{url: '{url}', table: t}}}}\nentities: {{T: {{from: s, key: id}}}}".encode())
    assert "hun" not in str(raised.value)


def test_nor_in_a_comment(p):
    p.write("t.csv", "id\nA\n")
    p.model("sources: {t: t.csv}\n# was postgresql://me:hunter2@localhost/erp\nentities: {T: {from: t, key: id}}")
    assert p.failure().startswith("knotary.yaml, line 2: a password")
    assert len(p.records()) == 1


def test_postgresql_from_init_to_graph_and_no_trace_of_the_password(p, postgresql):
    db, url = postgresql
    db.run("""
        create schema sales;
        create table "Shops"(region text, no int, name text, primary key (region, no));
        create table sales.sale(id bigint primary key, region text, shop int, price numeric(8,2), rate numeric, x real,
            paid bool, day date, at timestamptz, tags text[], raw bytea, note text,
            foreign key (region, shop) references "Shops");
        insert into "Shops" values ('N', 1, 'Hull'), ('S', 1, 'Ely');
        insert into sales.sale values (9007199254740993, 'S', 1, -0.05, 1.125, 0.1, true, '2026-04-03',
            '2024-03-01 23:30:00.5-05', '{a,"b, c"}', '\\x00ff', E'two\\n"lines"'), (2, 'N', 1, null, null, null, null,
            null, null, null, null, '')""")
    p.cli("init", url.replace("${KNOTARY_SOURCE_PASSWORD}", "s3%3Acr%40t%2F%23%3F%2541%20x"))
    assert p.build()["edges"] == {"HAS_SHOP": 2}
    columns = ", ".join(
        f"s.{name}" for name in ("id", "price", "rate", "x", "paid", "day", "at", "tags", "raw", "note")
    )
    at = datetime(2024, 3, 2, 4, 30, 0, 500_000, UTC)
    assert p.rows(f"MATCH (s:Sale)-[]->(h:Shop) RETURN h.name, {columns}") == [
        ("Ely", 9007199254740993, -0.05, 1.125, 0.1, True, date(2026, 4, 3), at, ["a", "b, c"], "00ff", 'two\n"lines"'),
        ("Hull", 2, *[None] * 9),
    ]
    db.run('drop table "Shops" cascade')
    assert "no table 'Shops'" in p.failure()
    p.stop()
    assert [path for path in p.folder.rglob("*") if path.is_file() and b"s3:cr" in path.read_bytes()] == []
    assert "s3" not in (p.folder / "knotary.yaml").read_text()


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_the_tables_of_one_database_are_read_at_one_moment(bench, tmp_path, request, kind):
    if kind == "sqlite":
        sqlite(tmp_path, "pragma journal_mode = wal")
        run, url = lambda script: sqlite(tmp_path, script), "sqlite:///s.db"
    else:
        db, url = request.getfixturevalue("postgresql")
        run = db.run
    run("create table t(id integer)")
    count = "select count(*) as n from t -- as it is: now"
    first, second = dumped(bench, tmp_path, url, lambda *_: run("insert into t values (1)"), a=count, b=count)
    assert first == second


@pytest.mark.parametrize(
    ("password", "query", "word"),
    [
        ("wrong-secret", "select 1", "authentication failed"),
        (PASSWORD, "select nextval('n')", "read-only"),
        (PASSWORD, "select 1) q; commit; select * from (select nextval('n')", "multiple commands"),
        (PASSWORD, f"select '{PASSWORD}'::integer", r"\*\*\*"),
    ],
)
def test_postgresql_only_reads_and_its_errors_hide_the_password(
    bench, tmp_path, postgresql, monkeypatch, password, query, word
):
    db, url = postgresql
    db.run("create sequence n")
    monkeypatch.setenv("KNOTARY_SOURCE_PASSWORD", password)
    with pytest.raises(BadInputError, match=word) as raised:
        dumped(bench, tmp_path, url, t=query)
    assert password not in str(raised.value)


def test_postgresql_s_odd_values_reach_the_graph(p, postgresql):
    db, url = postgresql
    db.run("""create table t(id int, host inet, hosts inet[], ends date, at timestamptz, x real, grid int[], n numeric);
        insert into t values (1, '10.0.0.1', '{10.0.0.1,10.0.0.0/8}', 'infinity', '-infinity', 'Infinity',
            '{{1,2},{3,4}}', 12345678901234567890), (2, '10.0.0.0/8', null, '-infinity', 'infinity',
            'NaN', '{5}', 1)""")
    p.model(f"""
        sources: {{t: {{url: '{url}', query: 'select *, 10 / 3.0 as third, 10 / 2.0 as half from t'}}}}
        entities: {{T: {{from: t, key: id}}}}""")
    [note] = p.build()["notes"]
    assert unsaid(note, "infinity in ends as 9999-12-31 (1)", "NaN in x as null (1)") == []
    assert p.rows("MATCH (t:T) RETURN t.id, t.host, t.hosts, t.ends, t.at, t.x, t.grid, t.n, t.third, t.half") == [
        (1, "10.0.0.1", ["10.0.0.1", "10.0.0.0/8"], date.max, datetime.min.replace(tzinfo=UTC), sys.float_info.max,
         "[[1,2],[3,4]]", "12345678901234567890", 3.3333333333333333, 5),
        (2, "10.0.0.0/8", None, date.min, datetime.max.replace(tzinfo=UTC), None, '["5"]', "1", 3.3333333333333333, 5),
    ]  # fmt: skip
    p.model(f"sources: {{t: {{url: '{url}', table: t, nulls: infinity}}}}\nentities: {{U: {{from: t, key: id}}}}")
    p.build(force=True)
    assert p.rows("MATCH (u:U) RETURN u.id, u.ends") == [(1, None), (2, date.min)]


def test_a_quotient_is_a_float_even_on_a_night_when_it_is_whole(bench, tmp_path, postgresql):
    [rows] = dumped(bench, tmp_path, postgresql[1], t="select 10 / 2.0 as a, 1.125 as b, 1 / 4.0 as c")
    assert rows.splitlines()[2:] == ["float\tdecimal(38,15)\tfloat", "5\t1.125\t0.25"]


def test_row_level_security_hides_no_row_in_silence(bench, tmp_path, postgresql):
    db, url = postgresql
    db.run(f"""create role clerk login password '{PASSWORD}'; create table t(id int); insert into t values (1), (2);
        grant usage on schema public to clerk; grant select on t to clerk;
        alter table t enable row level security; create policy own on t using (id = 2)""")
    url = url.replace("reader", "clerk")
    with pytest.raises(BadInputError, match=r"row-level security.*row_security=on"):
        dumped(bench, tmp_path, url, t="select * from t")
    assert dumped(bench, tmp_path, f"{url}?row_security=on", t="select * from t")[0].endswith("integer\n2\n")


@pytest.mark.parametrize(
    ("place", "answer"),
    [
        ("127.0.0.1:{port}/postgres?sslmode=verify-ca&sslrootcert={folder}/ca.pem", "true"),
        ("localhost:{port}/postgres?sslmode=verify-full&sslrootcert={folder}/ca.pem", "true"),
        ("127.0.0.1:{port}/postgres?sslmode=verify-full&sslrootcert={folder}/ca.pem", "mismatch"),
        ("127.0.0.1:{port}/postgres?sslmode=verify-ca&sslrootcert=other.pem", "verify failed"),
        ("127.0.0.1:{port}/postgres?sslmode=require&sslrootcert=other.pem", "verify failed"),
        ("127.0.0.1:{port}/postgres?sslrootcert=none.pem", "cannot be read: No such file"),
        ("127.0.0.1:{port}/postgres?sslmode=require", "true"),
        ("127.0.0.1:{port}/postgres?sslmode=disable", "false"),
        ("/postgres?host={folder}&port={port}", "false"),
        ("{escaped}:{port}/postgres", "false"),
    ],
)
def test_postgresql_s_ways_to_connect(bench, tmp_path, server, postgresql, place, answer):
    port, folder = server
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    url = f"{postgresql[1].partition('@')[0]}@{place.format(port=port, folder=folder, escaped=quote(str(folder), ''))}"
    query = "select ssl from pg_stat_ssl where pid = pg_backend_pid()"
    if answer in ("true", "false"):
        assert dumped(bench, tmp_path, url, t=query)[0].endswith(f"\n{answer}\n")
    else:
        with pytest.raises(BadInputError, match=answer):
            dumped(bench, tmp_path, url, t=query)
