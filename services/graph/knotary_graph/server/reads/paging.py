"""Limits and page tokens. A token holds its snapshot, a cursor into it, and a check that ties both to the request."""

import hashlib
import re
from collections.abc import Sequence

from knotary.errors import BadRequestError, LimitError
from knotary.v1.identity_pb2 import ListNamesakesRequest
from knotary.v1.node_pb2 import ListNodesRequest
from knotary.v1.search_pb2 import SearchRequest
from knotary.v1.text_pb2 import SearchTextRequest
from knotary.v1.walk_pb2 import ExpandRequest
from knotary_graph.server.reading import Choice

Paged = ExpandRequest | ListNamesakesRequest | ListNodesRequest | SearchRequest | SearchTextRequest

# A page ends early at about this size, since gRPC clients refuse 4 MiB unless told otherwise.
PAGE_BYTES = 2 * 2**20
_TOKEN = re.compile(r"((?:[0-9]{1,18}\.){2,5})([0-9a-f]{16})")


def within(name: str, given: int, most: int) -> int:
    if given > most:
        raise LimitError(f"{name} is {given:,}; it may be {most:,} at most.")
    return given


def page_token(request: Paged, snapshot: int, cursor: Sequence[int]) -> str:
    numbers = "".join(f"{number}." for number in (snapshot, *cursor))
    return numbers + _check(request, numbers)


def page_start(request: Paged) -> tuple[Choice, list[int]]:
    """The snapshot to read, and the cursor at which to go on. A first page has no cursor."""
    if not request.page_token:
        return Choice.of(request), []
    token = _TOKEN.fullmatch(request.page_token)
    if not token or token[2] != _check(request, token[1]):
        raise BadRequestError("The page token is not from this request. Only the limit may differ between pages.")
    snapshot, *cursor = map(int, token[1].split(".")[:-1])
    if request.snapshot not in (0, snapshot):
        raise BadRequestError(f"The page token is from snapshot {snapshot}, not {request.snapshot}.")
    return Choice(snapshot), cursor


def _check(request: Paged, numbers: str) -> str:
    asked = type(request).FromString(request.SerializeToString())
    asked.snapshot, asked.limit, asked.page_token = 0, 0, numbers
    return hashlib.sha256(asked.DESCRIPTOR.name.encode() + asked.SerializeToString(deterministic=True)).hexdigest()[:16]
