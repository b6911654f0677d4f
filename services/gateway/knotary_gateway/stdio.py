"""The MCP tools on standard input and output. `knotary mcp` runs this, with KNOTARY_SERVER and KNOTARY_TOKEN set."""

from contextlib import suppress
from functools import cache

from knotary.client.awaiting import AsyncClient
from knotary_gateway.tools import tool_server

with suppress(KeyboardInterrupt):
    tool_server(cache(AsyncClient)).run("stdio")
