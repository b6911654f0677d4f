"""Cypher for callers that take one JSON reply, which must stay small enough to hold."""

from contextlib import aclosing
from typing import Any, NotRequired, Unpack

from typing_extensions import TypedDict

from knotary.client.awaiting import AsyncClient
from knotary.client.calls import Which
from knotary.client.messages import as_rows

MAX_ROWS = 100_000
_MAX_BYTES = 8 * 2**20


class Table(TypedDict):
    """The first rows of a query. `truncated` says that it has more than the limit, or than fit in a reply."""

    snapshot: int
    columns: list[str]
    rows: list[dict[str, Any]]
    truncated: bool
    worked_out: NotRequired[str]


async def first_rows(
    client: AsyncClient, cypher: str, parameters: dict[str, Any], limit: int, **which: Unpack[Which]
) -> Table:
    table, size = Table(snapshot=0, columns=[], rows=[], truncated=False), 0
    async with aclosing(client.batches(cypher, parameters, **which)) as batches:
        async for batch in batches:
            room = 0 if size > _MAX_BYTES else limit - len(table["rows"])
            table["truncated"] = len(batch.rows) > room
            del batch.rows[room:]
            table["snapshot"], table["columns"] = batch.snapshot, list(batch.columns)
            if batch.worked_out:
                table["worked_out"] = batch.worked_out
            table["rows"] += map(dict, as_rows([batch]))
            size += batch.ByteSize()
            if table["truncated"]:
                break
    return table
