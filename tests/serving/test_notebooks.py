"""`knotary.open`, and frames in and out."""

import asyncio
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import polars
import pyarrow as pa
import pytest

import knotary
from harness import Project, eventually
from knotary.errors import BadInputError, BadModelError, BadRequestError

MODEL = """
sources: {sales: {push: true}, frames: {push: true, format: csv}, vans: vans.csv}
entities:
  Sale: {from: sales, key: id}
  Frame: {from: frames, key: id}
  Van: {from: vans, key: id}
"""


def project_in(folder):
    project = Project(folder)
    project.model(MODEL)
    project.write("vans.csv", "id\nV1\n")
    return project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return project_in(tmp_path_factory.mktemp("notebook"))


@pytest.fixture(scope="module")
def graph(project):
    with knotary.open(project.folder) as client:
        yield client


def test_a_frame_keeps_its_types_there_and_back(graph):
    sales = polars.DataFrame(
        {
            "id": [2**53 + 1, 2**53 + 3],
            "price": [0.1, None],
            "day": [date(2026, 4, 3), None],
            "at": [datetime(2026, 4, 3, 14, 5, tzinfo=UTC), None],
            "paid": [True, None],
            "tags": [["a", "b"], None],
            "code": ["007", "é"],
        }
    )
    first = graph.push("sales", sales, request_id="once")
    assert graph.push("sales", sales, request_id="once") == first
    assert graph.build()["nodes"] == {"Sale": 2, "Frame": 0, "Van": 1}
    columns = ", ".join(f"s.`{name}` AS `{name}`" for name in sales.columns)
    assert graph.query(f"MATCH (s:Sale) RETURN {columns} ORDER BY id").polars().to_dicts() == sales.to_dicts()
    graph.push("sales", duckdb.sql(f"select {2**53 + 3} as id, 2.50 as cost"))
    graph.build("Sale", mode="update")
    assert graph.get("Sale", 2**53 + 3)["node"]["properties"]["cost"] == Decimal("2.5")
    assert graph.get("Sale", 2**53 + 3)["node"]["properties"]["code"] == "é"


def test_pandas_brings_no_row_numbers_and_gets_whole_numbers_back(graph):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"id": list("abcd"), "n": pandas.array([2**53 + 1, None, 1, 2], "Int64")}).iloc[[3, 0, 1]]
    graph.push("frames", frame.assign(kind=pandas.Categorical(["x"] * 3), at=pandas.Timestamp("2026-04-03")))
    graph.build("Frame")
    assert sorted(graph.get("Frame", "a")["node"]["properties"]) == ["at", "id", "kind", "n"]
    back = graph.query("MATCH (f:Frame) RETURN f.id AS id, f.n AS n ORDER BY id").pandas()
    assert back["n"].tolist() == [2**53 + 1, pandas.NA, 2]
    with pytest.raises(BadInputError, match="column id"):
        graph.push("frames", pandas.DataFrame({"id": [1, "a"]}))


def test_what_cannot_be_pushed_or_built_says_why(project, graph):
    with pytest.raises(BadInputError, match=r"lacks the key column 'id'.*Nothing was appended"):
        graph.push("frames", pa.table({"number": [1]}))
    with pytest.raises(BadRequestError, match="no source 'vans' with `push: true`"):
        graph.push("vans", pa.table({"id": [1]}))
    with pytest.raises(BadRequestError, match="A list is not a table"):
        graph.push("sales", [{"id": 1}])
    with pytest.raises(BadRequestError, match="Did you mean 'mode'"):
        graph.build(mod="merge")
    with pytest.raises(knotary.KnotaryError, match="Vans"):
        graph.build("Vans")
    project.write("torn.parquet", b"PAR1 and no more")
    assert "cannot be read as Parquet" in project.cli("push", "sales", "torn.parquet", status=1)


def test_asyncio_pushes_and_builds_too(project, graph):
    async def work():
        async with knotary.AsyncClient(project=project.folder) as client:
            await client.push("sales", pa.table({"id": [7]}))
            return await client.build("Sale")

    assert asyncio.run(work())["imports"][0]["added"] == 1


@pytest.mark.cold
def test_it_stops_only_the_services_that_it_started(tmp_path):
    with pytest.raises(BadModelError):
        knotary.open(tmp_path)
    project = project_in(tmp_path)
    with knotary.open(tmp_path) as first:
        knotary.open(tmp_path).close()
        assert first.build()["nodes"]["Van"] == 1
    eventually(lambda: not project.processes())
