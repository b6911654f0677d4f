"""A view on the other engine, as an assistant reads it with `knotary mcp --view`."""

import asyncio
import os

import mcp
import pytest
from mcp.client.stdio import StdioServerParameters, stdio_client

from harness import DEPOTS, KNOTARY


@pytest.mark.long
def test_the_tools_see_only_the_view(p, monkeypatch):
    monkeypatch.setenv("KNOTARY_ENGINE", "kuzu")
    p.depots()
    p.model(DEPOTS + "views: {one: {entities: {Van: {}, Depot: {where: \"town = 'Leeds'\"}}}}\n")
    p.build()
    assert [path.suffix for path in p.data.glob("cache/graphs/*")] == [".kuzu"] * 2

    async def replies():
        command = StdioServerParameters(
            command=str(KNOTARY), args=["mcp", "--view", "one"], cwd=p.folder, env=dict(os.environ)
        )
        asked = [("query", {"cypher": "MATCH (v:Van)-[]->(d) RETURN v.id, d.town"}), ("schema", {})]
        async with mcp.Client(stdio_client(command)) as client:
            return [str((await client.call_tool(*one)).structured_content) for one in asked]

    based, schema = asyncio.run(replies())
    assert ("Leeds" in based, "Derby" in based + schema, "Van" in schema, "Driver" in schema) == (True, False) * 2
