"""The MCP tools on standard input and output. `knotary mcp` runs this, with KNOTARY_SERVER and KNOTARY_TOKEN set.

Its one argument is the view to keep to, or empty.
"""

import sys
from contextlib import suppress
from functools import cache, partial

from knotary.client.awaiting import AsyncClient
from knotary_gateway.tools import tool_server

with suppress(KeyboardInterrupt):
    tool_server(cache(partial(AsyncClient, view="".join(sys.argv[1:])))).run("stdio")
