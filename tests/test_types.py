"""Every registered type's examples go through every reader, every way to read the graph, and every export."""

import csv
import datetime
import io
import itertools
import json
import sqlite3
from contextlib import closing
from decimal import Decimal
from xml.etree import ElementTree

import pytest
from pyarrow import parquet

from format_samples import parquet_file, workbook
from harness import Project
from knotary import Client
from knotary.cli.exporting import _receive
from knotary.errors import BadModelError
from knotary.model.load import parse_model
from knotary.types import TYPES, type_named

KINDS = {f"a_{name}": kind() for name, kind in TYPES.items()}
KEYS = {column: kind for column, kind in KINDS.items() if not kind.item}
NAMES = ["id", *KINDS]
READERS = ["Csv", "Json", "Lines", "Workbook", "Parquet", "Sqlite", "Native", "Computed"]


def table(examples):
    """A row for each example, and a last one of nulls."""
    rows = [*itertools.zip_longest(*examples), [None] * len(KINDS)]
    return [[f"r{number}", *row] for number, row in enumerate(rows)]


CELLS = table(kind.examples for kind in KINDS.values())
VALUES = table(kind.examples.values() for kind in KINDS.values())
EXPECTED = [dict(zip(NAMES, row, strict=True)) for row in VALUES]


def write_sources(p):
    text, records = io.StringIO(), [dict(zip(NAMES, row, strict=True)) for row in CELLS]
    csv.writer(text).writerows([NAMES, *CELLS])
    p.write("t.csv", text.getvalue())
    p.write("t.json", json.dumps(records))
    p.write("t.jsonl", "\n".join(map(json.dumps, records)))
    p.write("t.xlsx", workbook(NAMES, *CELLS))
    for name, rows in (("t.parquet", records), ("native.parquet", EXPECTED)):
        p.write(name, parquet_file(**{column: [row[column] for row in rows] for column in NAMES}))
    with closing(sqlite3.connect(p.folder / "t.db")) as db, db:
        db.execute(f"create table t({', '.join(NAMES)})")
        db.executemany(f"insert into t values ({', '.join('?' * len(NAMES))})", CELLS)


def model():
    sources = dict(zip(READERS, ["t.csv", "t.json", "t.jsonl", "t.xlsx", "t.parquet"], strict=False))
    sources |= {"Sqlite": {"url": "sqlite:///t.db", "table": "t"}, "Native": "native.parquet", "Computed": "t.csv"}
    typed = {"key": "id", "types": {column: str(kind) for column, kind in KINDS.items()}}
    entities = {name: {"from": name, **typed} for name in READERS}
    entities["Native"] = {"from": "Native", "key": "id"}  # Its file says what its columns hold.
    entities["Computed"]["compute"] = {column: column for column in KINDS}
    entities["Link"] = {"from": "Csv", **typed}
    for column in KEYS:
        entities[f"By_{column}"] = {"from": "Csv", **typed, "key": column, "where": f"{column} is not null"}
    ends = {"from": {"entity": "Csv", "via": "id"}, "to": {"entity": "Json", "via": "id"}}
    return json.dumps(
        {"sources": sources, "entities": entities, "relationships": {"SAME": {"through": "Link", **ends}}}
    )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("types"))
    write_sources(project)
    project.model(model())
    project.build()
    yield project
    project.stop()


def comparable(value):
    """Without what differs between ways to read: the API's times say UTC, and Cypher's decimals are doubles."""
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None)
    return float(value) if isinstance(value, Decimal) else value


def as_expected(rows):
    found, expected = ([[comparable(row.get(name)) for name in NAMES] for row in one] for one in (rows, EXPECTED))
    return sorted(found, key=lambda row: row[0]) == expected


def read_back(texts, split):
    """The values of an exported row."""
    row = {"id": texts["id"]}
    for column, kind in KINDS.items():
        if text := texts.get(column):
            row[column] = split(text) if kind.item else kind.from_key(text)
    return row


@pytest.mark.parametrize("pattern", [*(f"(x:{name})" for name in READERS), "()-[x:SAME]->()"])
def test_cypher_has_the_values_from_every_reader(built, pattern):
    rows = built.rows(f"MATCH {pattern} RETURN {', '.join(f'x.{name}' for name in NAMES)}")
    assert as_expected(dict(zip(NAMES, row, strict=True)) for row in rows)


def test_the_typed_calls_give_each_value_and_find_a_node_by_it(built):
    with Client(built.session.addresses["graph"], built.session.token) as client:
        for name in READERS:
            assert as_expected([node["properties"] for node in client.nodes([name])["nodes"]]), name
        for column, row in itertools.product(KEYS, EXPECTED):
            if row[column] is not None:
                assert client.get(f"By_{column}", row[column])["node"]["properties"]["id"] == row["id"]
                assert client.trace(f"By_{column}", row[column])["properties"]


def test_the_parquet_export(built, tmp_path):
    _receive(built.session, "parquet", {}, tmp_path)
    for stem in ["edges-SAME", *(f"nodes-{name}" for name in READERS)]:
        assert as_expected(parquet.read_table(tmp_path / f"{stem}.parquet").to_pylist()), stem


def test_the_neo4j_export(built, tmp_path):
    _receive(built.session, "neo4j", {}, tmp_path)
    for stem in ["edges-SAME", *(f"nodes-{name}" for name in READERS)]:
        with (tmp_path / f"{stem}.csv").open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        assert {f"{column}:{kind.neo4j}" for column, kind in KINDS.items()} <= rows[0].keys()
        texts = [{header.partition(":")[0]: cell for header, cell in row.items()} for row in rows]
        assert as_expected([read_back(row, lambda text: text.split("\x1f")) for row in texts]), stem


def test_the_graphml_export(built, tmp_path):
    _receive(built.session, "graphml", {}, tmp_path)
    root = ElementTree.parse(tmp_path / "graph.graphml").getroot()
    names = {key.get("id"): key.get("attr.name") for key in root.iterfind("{*}key")}
    texts = [{names[data.get("key")]: data.text for data in one} for one in root.find("{*}graph")]
    for label in [*READERS, "SAME"]:
        assert as_expected([read_back(row, json.loads) for row in texts if row["_label"] == label]), label


@pytest.mark.parametrize("written", ["number", "", "integer(4)", "decimal", "decimal(2,3)"])
def test_an_unknown_type_is_an_error(written):
    with pytest.raises(BadModelError):
        type_named(written)
    with pytest.raises(BadModelError, match="line 2"):
        parse_model(f"sources: {{t: t.csv}}\nentities: {{T: {{from: t, key: id, types: {{n: '{written}'}}}}}}".encode())
