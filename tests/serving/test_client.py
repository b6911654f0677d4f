import asyncio
import datetime
import subprocess
import sys
from decimal import Decimal

import httpx2
import psutil
import pyarrow as pa
import pytest

import knotary
from harness import eventually
from knotary.errors import LimitError, NotFoundError, UnavailableError

ENDLESS = "".join(f"UNWIND range(1, 3000) AS x{n} " for n in range(4)) + "RETURN sum(x0 * x3)"


def test_importing_the_client_loads_no_engine():
    code = "import sys; from knotary import AsyncClient, Client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "grpc" in loaded
    assert not {"kuzu", "duckdb", "pyarrow", "nats", "pydantic"} & set(loaded)


def test_a_client_finds_the_services_of_a_folder(firm, tmp_path):
    with knotary.Client(project=firm.folder) as graph:
        assert graph.get("Good", "G1")["node"]["properties"]["price"] == Decimal("1.50")
    with pytest.raises(UnavailableError, match="knotary up"):
        knotary.Client(project=tmp_path)


def test_rows_come_as_dicts_arrow_or_batches(graph):
    rows = graph.query("MATCH (s:Sale) WHERE s.year = $y RETURN s.number AS n, s.at AS at ORDER BY n", {"y": 2026})
    expected = [{"n": 9, "at": datetime.datetime(2026, 3, 1, 10, tzinfo=datetime.UTC)}, {"n": 10, "at": None}]
    assert rows.dicts() == rows.arrow().to_pylist() == expected
    assert rows.arrow().schema.types == [pa.int64(), pa.timestamp("us", "UTC")]
    assert [len(batch) for batch in graph.stream("UNWIND range(1, 15000) AS x RETURN x")] == [10_000, 5000]


def test_a_node_in_cypher_has_only_its_own_properties(graph):
    [row] = graph.query("MATCH p = (s)-[r]->(f) WHERE s.id = 'P1' RETURN s, r, [f] AS listed, p")
    shown = {"_label", "_first_seen", "_last_changed", "_record", "_records", "_missing_since"}
    assert row["s"].keys() == {"id", "first", "last", "job", "firm"} | shown
    assert row["listed"][0].keys() == {"id", "name", "also", "town", "phone"} | shown
    assert row["p"] == {"_nodes": [row["s"], *row["listed"]], "_rels": [{"_label": "WORKS_AT"}]}


def test_batch_get_and_listing(graph):
    asked = [{"entity": "Sale", "key": ["2026", 10]}, {"entity": "Firm", "key": "F9"}, {"entity": "Firm", "key": "F3"}]
    found = graph.batch_get(asked)
    assert [node["name"] for node in found["nodes"]] == ["2026 / 10", "Harbour Rope Works"]
    assert found["nodes"][1]["properties"]["also"] == ["Ropeworks", None, "HRW"]
    assert [node["key"] for node in found["missing"]] == [["F9"]]
    first = graph.nodes(["Sale", "Staff"], limit=4)
    rest = graph.nodes(["Sale", "Staff"], page_token=first["next_page_token"])
    assert [node["key"][-1] for node in first["nodes"] + rest["nodes"]] == ["P1", "P2", "P3", 9, 10]


def test_the_async_client_gives_the_same_answers(firm, graph):
    async def read():
        async with knotary.AsyncClient(project=firm.folder) as client:
            with pytest.raises(NotFoundError, match="F9"):
                await client.get("Firm", "F9")
            swap = await anext(client.swaps())
            return swap["snapshot"], await client.ground("Chai"), await client.query("MATCH (f:Firm) RETURN count(*)")

    assert asyncio.run(read()) == (1, graph.ground("Chai"), graph.query("MATCH (f:Firm) RETURN count(*)"))


def test_values_too_deep_or_too_large_are_refused(graph):
    with pytest.raises(LimitError, match="nest"):
        graph.query("RETURN " + "[" * 50 + "1" + "]" * 50)
    with pytest.raises(LimitError, match="A row may hold"):
        graph.query("RETURN repeat('x', 40000000)")


@pytest.mark.parametrize("ending", ["deadline", "cancel", "hang-up"])
def test_a_query_stops_when_its_caller_has_gone(firm, graph, ending):
    def workers():
        return {child.pid for child in psutil.Process(firm.stack.children["graph"].process.pid).children()}

    graph.query("RETURN 1")
    before = workers()
    if ending == "deadline":
        with knotary.Client(project=firm.folder, timeout=1) as hasty, pytest.raises(UnavailableError, match="deadl"):
            hasty.query(ENDLESS)
    elif ending == "cancel":

        async def cancelled():
            async with knotary.AsyncClient(project=firm.folder) as client:
                await asyncio.wait_for(client.query(ENDLESS), 1)

        with pytest.raises(TimeoutError):
            asyncio.run(cancelled())
    else:
        with firm.http(timeout=1) as http, pytest.raises(httpx2.TimeoutException):
            http.post("/v1/query", json={"cypher": ENDLESS})
    eventually(lambda: before - workers(), seconds=20)
