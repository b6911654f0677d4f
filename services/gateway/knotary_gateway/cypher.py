"""Cypher for callers that take one JSON reply, which must stay small enough to hold."""

from contextlib import aclosing
from typing import Any

from typing_extensions import TypedDict

from knotary.client.awaiting import AsyncClient
from knotary.client.messages import as_rows

MAX_ROWS = 100_000
_MAX_BYTES = 8 * 2**20


class Table(TypedDict):
    """`truncated` says that the query has more rows than the limit, or than fit in a reply."""

    snapshot: int
    columns: list[str]
    rows: list[dict[str, Any]]
    truncated: bool


async def first_rows(
    client: AsyncClient, cypher: str, parameters: dict[str, Any], limit: int, snapshot: int, min_build: int = 0
) -> Table:
    table, size = Table(snapshot=0, columns=[], rows=[], truncated=False), 0
    async with aclosing(client.batches(cypher, parameters, snapshot, min_build)) as batches:
        async for batch in batches:
            room = 0 if size > _MAX_BYTES else limit - len(table["rows"])
            table["truncated"] = len(batch.rows) > room
            del batch.rows[room:]
            table["snapshot"], table["columns"] = batch.snapshot, list(batch.columns)
            table["rows"] += map(dict, as_rows([batch]))
            size += batch.ByteSize()
            if table["truncated"]:
                break
    return table
