import asyncio
import json
import os

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from harness import KNOTARY, eventually


async def use_every_tool(transport, **options):
    async with mcp.Client(transport, **options) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return result.structured_content

        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == {
            "schema",
            "search",
            "search_text",
            "read_document",
            "ground",
            "expand",
            "near",
            "query",
            "trace",
            "passage",
            "decisions",
            "namesakes",
            "views",
        }
        assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
        assert (await call("schema"))["entities"][0]["name"] == "Firm"
        assert "count from 1" in " ".join((await call("schema"))["cypher"])
        [goods] = (await call("schema", entities=["Good"]))["entities"]
        assert goods["properties"]["kind"] == 'text, such as "urgent", "spare", "note"'
        [passage] = (await call("search_text", text="pallet", sender="desk"))["hits"]
        assert (await call("read_document", key=passage["document"]["key"][0], start=4, limit=4))["text"] == "Chai"
        wide = await call("query", cypher="MATCH (a:Good), (b:Good), (d:Document) RETURN d", limit=1000)
        assert wide["truncated"]
        assert 2000 < len(json.dumps(wide, ensure_ascii=False)) <= 24_000
        [hit] = (await call("search", text="obrien"))["hits"]
        traced = await call("trace", entity=hit["entity"], key=hit["key"])
        assert traced["properties"][0]["current"]["origin"]["file"] == "firms.csv"
        assert "Chai was late" in (await call("ground", prompt="Any news of chai?"))["text"]
        assert len((await call("expand", entity="Sale", key=[2026, 10], labels=["HAS"]))["edges"]) == 2
        assert (await call("near", lat=10, lon=10, as_of="2999-01-01"))["places"][0]["key"] == [2026, 10]
        cypher = "MATCH (g:Good {id: $id}) RETURN g.price AS price"
        assert (await call("query", cypher=cypher, parameters={"id": "G1"}))["rows"] == [{"price": 1.5}]
        assert (await call("decisions"))["decisions"] == (await call("namesakes", entity="Good"))["namesakes"] == []
        refused = await client.call_tool("query", {"cypher": "MATCH (f:Firm) DELETE f"})
        assert refused.is_error
        assert "DELETE is not allowed" in refused.content[0].text


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}], ids=["current", "legacy"])
def test_over_http(firm, options):
    async def run():
        headers = {"authorization": f"Bearer {firm.session.token}"}
        async with httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http:
            await use_every_tool(streamable_http_client(f"{firm.url}/mcp", http_client=http), **options)

    asyncio.run(run())


@pytest.mark.cold
def test_on_standard_input_it_starts_what_it_needs_and_lets_others_build(p):
    async def run():
        command = mcp.StdioServerParameters(command=str(KNOTARY), args=["mcp"], cwd=p.folder, env=dict(os.environ))
        async with mcp.Client(command) as client:
            assert "no graph yet" in (await client.call_tool("schema")).content[0].text
            await asyncio.to_thread(p.cli, "build")
            return (await client.call_tool("search", {"text": "leeds"})).structured_content

    p.depots()
    assert asyncio.run(run())["hits"][0]["key"] == ["D1"]
    eventually(lambda: not p.processes())


def test_on_standard_input(firm):
    command = mcp.StdioServerParameters(command=str(KNOTARY), args=["mcp"], cwd=firm.folder, env=dict(os.environ))
    asyncio.run(use_every_tool(command))
