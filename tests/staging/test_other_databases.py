"""MySQL, DuckDB, SQLAlchemy's dialects and plug-ins."""

import os
import sqlite3
import subprocess
import tomllib
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pymysql
import pytest
from sqlalchemy.dialects import registry

from knotary.errors import BadInputError, BadModelError
from knotary.model.load import parse_model
from knotary.model.sources import Source
from knotary.settings import Settings
from knotary_staging.init.draft import draft_model
from knotary_staging.sources.databases.dump import dump_sources
from mariadb_server import mariadb_server

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"
PASSWORD = "s3:cr@t/#?é x"
SHOPS = """
    create table shop(region varchar(5), no integer, name text, primary key (region, no));
    create table sale(id bigint primary key, region varchar(5), shop integer, price decimal(8,2), x double,
        paid boolean, day date, moment datetime, raw blob,
        foreign key (region, shop) references shop(region, no));
    insert into shop values ('N', 1, 'Hull'), ('S', 1, 'Ely');
    insert into sale values (9007199254740993, 'S', 1, -0.50, 1e21, true, '2026-04-03', '2026-04-03 14:05:00', 'ab'),
        (2, 'N', 1, null, null, null, null, null, null)"""
SALES = [
    "knotary-rows 1",
    "id\tregion\tshop\tprice\tx\tpaid\tday\tmoment\traw",
    "integer\ttext\tinteger\tdecimal(8,2)\tfloat\tboolean\tdate\ttimestamp\ttext",
    "2\tN\t1\t%\t%\t%\t%\t%\t%",
    "9007199254740993\tS\t1\t-0.5\t1000000000000000000000\ttrue\t2026-04-03\t2026-04-03 14:05:00\t6162",
]


def lines(bench, folder, **source):
    [path] = dump_sources(bench, Settings(folder, "default", {}), {"s": Source(**source)}, lambda *_: None).values()
    return path.read_text().splitlines()


@pytest.fixture(scope="module")
def server():
    with mariadb_server() as port_and_folder:
        yield port_and_folder


@pytest.fixture
def mysql(server, monkeypatch):
    """Runs statements in a database that has SHOPS; and its URL."""
    port, folder = server
    monkeypatch.setenv("KNOTARY_SOURCE_PASSWORD", PASSWORD)
    with pymysql.connect(unix_socket=f"{folder}/socket", user="root", autocommit=True) as db:

        def run(script):
            for statement in script.split(";"):
                db.cursor().execute(statement)

        run("drop database if exists erp; create database erp character set utf8mb4; use erp; set sql_mode = ''")
        run(f"grant all on *.* to reader@localhost identified by '{PASSWORD}'; {SHOPS}")
        yield run, f"mysql://reader:${{KNOTARY_SOURCE_PASSWORD}}@127.0.0.1:{port}/erp"


@pytest.fixture
def url(request, tmp_path):
    """SHOPS in one kind of database."""
    if request.param == "mysql":
        return request.getfixturevalue("mysql")[1]
    if request.param == "duckdb":
        with duckdb.connect(tmp_path / "erp.duckdb") as db:
            db.execute(SHOPS)
        return "duckdb:///erp.duckdb"
    registry.register("other", "sqlalchemy.dialects.sqlite.pysqlite", "dialect")
    with closing(sqlite3.connect(tmp_path / "erp.db")) as db:
        db.executescript(SHOPS.replace("'ab'", "x'6162'"))
    return f"other:///{tmp_path}/erp.db"


every_kind = pytest.mark.parametrize("url", ["mysql", "duckdb", "other"], indirect=True)


@every_kind
def test_the_same_table_is_stored_alike_from_every_database(bench, tmp_path, url):
    stored = lines(bench, tmp_path, url=url, table="sale")
    assert [line.replace("000\t1\t", "000\ttrue\t") for line in stored] == SALES
    assert lines(bench, tmp_path, url=url, query="select name from shop where name like '%y' -- a: b")[1:] == [
        "name",
        "text",
        "Ely",
    ]
    with pytest.raises(BadInputError, match=r"no table 'sales'\. Did you mean 'sale'"):
        lines(bench, tmp_path, url=url, table="sales")


@every_kind
def test_a_source_cannot_write(bench, tmp_path, url):
    for query in ("delete from sale", "select 1; delete from sale", "drop table sale"):
        with pytest.raises(BadInputError):
            lines(bench, tmp_path, url=url, query=query)
    assert len(lines(bench, tmp_path, url=url, table="sale")) == len(SALES)


@every_kind
def test_init_takes_the_declared_keys(bench, tmp_path, url, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draft = draft_model(bench, Settings(tmp_path, "default", {}), [url.removeprefix("duckdb:///")])
    assert {one["name"]: one["key"] for one in draft["entities"]} == {"Sale": ["id"], "Shop": ["region", "no"]}
    assert [one["name"] for one in draft["relationships"]] == ["HAS_SHOP"]


@pytest.mark.parametrize("url", ["duckdb"], indirect=True)
def test_duckdb_reads_its_own_file_and_no_other(bench, tmp_path, url):
    (tmp_path / "private.csv").write_text("a\n1\n")
    with pytest.raises(BadInputError, match="disabled by configuration"):
        lines(bench, tmp_path, url=url, query=f"from read_csv('{tmp_path}/private.csv')")
    with pytest.raises(BadInputError, match="not a DuckDB database"):
        lines(bench, tmp_path, url="duckdb:///private.csv", table="t")
    query = "select [1, null] a, [[1]] b, {'k': 1} c, timestamptz '2026-04-03 14:05:00.5+02' d, 'infinity'::date e"
    assert lines(bench, tmp_path, url=url, query=query)[2:] == [
        "list\ttext\ttext\ttimestamp\tdate",
        '["1",null]\t[[1]]\t{"k":1}\t2026-04-03 12:05:00.5Z\tinfinity',
    ]


def test_a_dialect_that_is_not_installed_is_named(bench, tmp_path):
    with pytest.raises(BadInputError, match="no dialect postgersql"):
        lines(bench, tmp_path, url="postgersql://me@127.0.0.1/erp", table="t")


def test_mysql_from_init_to_graph_and_no_trace_of_the_password(p, mysql):
    run, url = mysql
    run("""create table odd(id int(5) zerofill primary key, never date, at timestamp(3) null, flags bit(9),
            level tinyint(1), size enum('S', 'M'), note text, took time, made year, cost decimal(6,2) unsigned);
        insert into odd values (7, '0000-00-00', '2026-04-03 09:00:00.250', 257, 3, 'M', '🚢', '100:00:00',
            1999, 9999.99)""")
    p.cli(
        "init",
        url.replace("mysql:", "mariadb+pymysql:").replace("${KNOTARY_SOURCE_PASSWORD}", "s3%3Acr%40t%2F%23%3Fé%20x"),
    )
    summary = p.build()
    assert summary["edges"] == {"HAS_SHOP": 2}
    assert "0000-00-00 in never as null (1)" in str(summary["notes"])
    assert p.rows("MATCH (s:Sale {paid: true})-[]->(h) RETURN s.id, s.price, h.name") == [
        (9007199254740993, -0.5, "Ely")
    ]
    assert p.rows(
        "MATCH (o:Odd) RETURN o.id, o.never, o.at, o.flags, o.level, o.size, o.note, o.took, o.made, o.cost"
    ) == [(7, None, datetime(2026, 4, 3, 0, 0, 0, 250_000, UTC), 257, 3, "M", "🚢", "100:00:00", 1999, 9999.99)]
    p.stop()
    assert [path for path in p.folder.rglob("*") if path.is_file() and b"s3:cr" in path.read_bytes()] == []
    assert "s3" not in (p.folder / "knotary.yaml").read_text()


def test_mysql_s_rows_come_in_many_batches(bench, tmp_path, mysql):
    stored = lines(bench, tmp_path, url=mysql[1], query="select seq from seq_1_to_25000")
    assert sorted(map(int, stored[3:])) == list(range(1, 25_001))


def test_mysql_s_tables_are_read_at_one_moment(bench, tmp_path, mysql):
    run, url = mysql
    sources = dict.fromkeys("ab", Source(url=url, table="shop"))
    paths = dump_sources(
        bench,
        Settings(tmp_path, "default", {}),
        sources,
        lambda name, *_: run(f"insert into shop values ('{name}', 9, '')"),
    )
    assert paths["a"].read_text() == paths["b"].read_text()


def test_mysql_s_ways_to_connect(bench, tmp_path, server, mysql):
    (_, folder), (_, url) = server, mysql
    query = (
        "select variable_value != '' as tls from information_schema.session_status where variable_name = 'Ssl_cipher'"
    )
    options = {"": "1", "sslmode=disable": "0", f"unix_socket={folder}/socket": "0"}
    for option, tls in (options | {f"ssl-mode=VERIFY_CA&ssl_ca={folder}/ca.pem": "1"}).items():
        assert lines(bench, tmp_path, url=f"{url}?{option}", query=query)[-1] == tls
    with pytest.raises(BadInputError, match="mismatch"):
        lines(bench, tmp_path, url=f"{url}?sslmode=verify-full&sslrootcert={folder}/ca.pem", query=query)
    with pytest.raises(BadInputError, match="takes only"):
        lines(bench, tmp_path, url=f"{url}?local_infile=1", query=query)
    with pytest.raises(BadInputError, match=r"\*\*\*"):
        lines(bench, tmp_path, url=url, query=f"select `{PASSWORD}`")


def offer(folder, **entry_points):
    """Does what installing a package does to a folder on the path."""
    (about := folder / "plugins-1.0.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Name: plugins\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text(
        "[knotary.sources]\n" + "".join(f"{n} = {t}\n" for n, t in entry_points.items())
    )


def test_the_example_plug_in_from_init_to_a_replay_without_it(p, tmp_path):
    offer(
        tmp_path / "site",
        **tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]["knotary.sources"],
    )
    git = ["git", "-C", tmp_path / "site", "-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    for words in (["init"], *(["commit", "--allow-empty", "-m", title] for title in ("Start", "Go on"))):
        subprocess.run([*git, *words], check=True, capture_output=True)
    installed = {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), str(EXAMPLE)]), "PYTHONDONTWRITEBYTECODE": "1"}
    p.cli("init", f"plugin:git_log?repository={tmp_path / 'site'}", env=installed)
    digest = p.json("build", env=installed)["digest"]
    assert p.rows("MATCH (c) RETURN c.title, size(c.parents), c.time.year > 2000") == [
        ("Go on", 1, True),
        ("Start", 0, True),
    ]
    assert "no installed package offers the plug-in 'git_log'" in p.failure()
    p.cli("archive", tmp_path / "copy")
    assert p.json("replay", tmp_path / "copy")["digest"] == digest


@pytest.fixture
def plugin(bench, tmp_path, monkeypatch):
    """Gives the stored lines for what a function returns."""
    offer(tmp_path, trial="os:trial_plugin")
    monkeypatch.syspath_prepend(tmp_path)

    def stored(function, **options):
        monkeypatch.setattr(os, "trial_plugin", function, raising=False)
        return lines(bench, tmp_path, plugin="trial", options=options)[1:]

    return stored


def test_a_plug_in_gives_dicts_or_a_table(plugin):
    rows = [
        {"id": 1, "n": 2, "cost": Decimal("1.50"), "day": date(2026, 4, 3)},
        {"id": 2, "n": 0.5, "cost": None, "day": None},
    ]
    values = ["1\t2\t1.5\t2026-04-03", "2\t0.5\t%\t%"]
    assert plugin(lambda: rows) == ["id\tn\tcost\tday", "integer\tfloat\tdecimal(38,15)\tdate", *values]
    assert plugin(lambda: pa.Table.from_pylist(rows))[1:] == ["integer\tfloat\tdecimal(3,2)\tdate", *values]
    late = plugin(lambda: [*[{"id": 1}] * 10_000, {"id": 2, "late": True}])
    assert (late[:3], late[-1]) == (["id\tlate", "integer\tboolean", "1\t%"], "2\ttrue")


def test_a_plug_in_s_failure_is_told_without_its_secret(plugin, monkeypatch):
    def failing(token):
        yield {"id": 1}
        raise ConnectionError(f"{token} has expired")

    monkeypatch.setenv("KNOTARY_SOURCE_TOKEN", "hunter2")
    with pytest.raises(BadInputError, match=r"trial failed: ConnectionError: \*\*\* has expired"):
        plugin(failing, token="${KNOTARY_SOURCE_TOKEN}")
    for rows, word in (([(1, 2)], "gave a tuple"), ([], "no rows")):
        with pytest.raises(BadInputError, match=word):
            plugin(rows.copy)


@pytest.mark.parametrize(
    "source",
    [
        "plugin: p, options: {api_key: hunter2}",
        "plugin: p, options: {server: 'https://me:hunter2@example.com'}",
        "table: t, url: 'mssql+pyodbc:///?odbc_connect=DSN%3Derp%3BPWD%3Dhunter2'",
        "path: 'https://me:hunter2@example.com/t.csv'",
        "path: 'https://hunter2@example.com/t.csv'",
        "path: 'https://example.com/t.csv?X-Amz-Signature=hunter2'",
        "path: 'https://example.com/t.csv?sv=1&sig=hunter2'",
        "path: 's3://me:hunter2@bucket/t.csv'",
    ],
)
def test_a_model_holds_no_secret_of_any_source(source):
    with pytest.raises(BadModelError, match="must not be written") as raised:
        parse_model(f"sources: {{s: {{{source}}}}}\nentities: {{T: {{from: s, key: id}}}}".encode())
    assert "hunter" not in str(raised.value)
