"""The calls that have one reply, as requests. Both clients, the JSON routes and the MCP tools are made from these.

In each, `snapshot` 0 is the one being served, and another number that is 0 takes the server's default.
`min_build` waits up to 10 s for the server to get to that build, and then raises BehindError.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar, get_args

from google.protobuf.message import Message

from knotary.client import replies
from knotary.errors import BadRequestError
from knotary.v1 import graph_pb2, ground_pb2, node_pb2, search_pb2, trace_pb2, walk_pb2
from knotary.v1.value_pb2 import Value
from knotary.values.messages import to_value

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Direction = Literal["both", "outgoing", "incoming"]

_DIRECTIONS = {"both": 0, "outgoing": walk_pb2.DIRECTION_OUTGOING, "incoming": walk_pb2.DIRECTION_INCOMING}


@dataclass(frozen=True)
class Call(Generic[T]):
    method: str
    request: Message


def schema(*, snapshot: int = 0, min_build: int = 0) -> Call[replies.Schema]:
    """The entities and relationships, with their properties and counts."""
    return _call("GetSchema", graph_pb2.GetSchemaRequest, snapshot=snapshot, min_build=min_build)


def get(entity: str, key: object, *, snapshot: int = 0, min_build: int = 0) -> Call[replies.OneNode]:
    """The node with a key. A key of several parts is a list."""
    return _call(
        "GetNode", node_pb2.GetNodeRequest, snapshot=snapshot, min_build=min_build, entity=entity, key=_key(key)
    )


def batch_get(nodes: Sequence[replies.NodeKey], *, snapshot: int = 0, min_build: int = 0) -> Call[replies.SomeNodes]:
    """The nodes with some keys, and which of them are missing."""
    return _call(
        "BatchGetNodes", node_pb2.BatchGetNodesRequest, snapshot=snapshot, min_build=min_build, nodes=_refs(nodes)
    )


def nodes(
    entities: Sequence[str] = (),
    *,
    added_after: datetime | None = None,
    limit: int = 0,
    page_token: str = "",
    snapshot: int = 0,
    min_build: int = 0,
) -> Call[replies.NodePage]:
    """A page of nodes, by entity and then by key."""
    return _call(
        "ListNodes",
        node_pb2.ListNodesRequest,
        snapshot=snapshot,
        min_build=min_build,
        entities=_names(entities),
        added_after=added_after and to_value(added_after).timestamp,
        limit=limit,
        page_token=page_token,
    )


def search(
    text: str,
    *,
    entities: Sequence[str] = (),
    whole_words: bool = False,
    limit: int = 0,
    page_token: str = "",
    snapshot: int = 0,
    min_build: int = 0,
) -> Call[replies.Hits]:
    """Nodes by the starts of words of their names and aliases, or by their key. There are no operators."""
    return _call(
        "Search",
        search_pb2.SearchRequest,
        snapshot=snapshot,
        min_build=min_build,
        text=text,
        entities=_names(entities),
        whole_words=whole_words,
        limit=limit,
        page_token=page_token,
    )


def resolve(names: Sequence[str], *, snapshot: int = 0, min_build: int = 0) -> Call[replies.Resolved]:
    """The nodes that have exactly these names."""
    return _call(
        "ResolveNames", search_pb2.ResolveNamesRequest, snapshot=snapshot, min_build=min_build, names=_names(names)
    )


def expand(
    entity: str,
    key: object,
    *,
    direction: Direction = "both",
    labels: Sequence[str] = (),
    entities: Sequence[str] = (),
    depth: int = 1,
    limit: int = 0,
    page_token: str = "",
    snapshot: int = 0,
    min_build: int = 0,
) -> Call[replies.Expansion]:
    """A node with its properties, and a page of the edges around it. An edge's ends are positions in `nodes`."""
    return _call(
        "Expand",
        walk_pb2.ExpandRequest,
        snapshot=snapshot,
        min_build=min_build,
        entity=entity,
        key=_key(key),
        direction=_DIRECTIONS.get(direction, direction),
        labels=_names(labels),
        entities=_names(entities),
        depth=depth,
        limit=limit,
        page_token=page_token,
    )


def edges_among(nodes: Sequence[replies.NodeKey], *, snapshot: int = 0, min_build: int = 0) -> Call[replies.Edges]:
    """The edges that have both ends among some nodes."""
    return _call("ListEdges", walk_pb2.ListEdgesRequest, snapshot=snapshot, min_build=min_build, nodes=_refs(nodes))


def paths(
    from_entity: str,
    from_key: object,
    to_entity: str,
    to_key: object,
    *,
    direction: Direction = "both",
    labels: Sequence[str] = (),
    max_length: int = 0,
    limit: int = 0,
    snapshot: int = 0,
    min_build: int = 0,
) -> Call[replies.Paths]:
    """The shortest paths between two nodes."""
    return _call(
        "FindPaths",
        walk_pb2.FindPathsRequest,
        snapshot=snapshot,
        min_build=min_build,
        from_node={"entity": from_entity, "key": _key(from_key)},
        to_node={"entity": to_entity, "key": _key(to_key)},
        direction=_DIRECTIONS.get(direction, direction),
        labels=_names(labels),
        max_length=max_length,
        limit=limit,
    )


def ground(
    prompt: str,
    *,
    budget: int = 0,
    facts_per_relationship: int | None = None,
    passages_per_entity: int | None = None,
    snapshot: int = 0,
    min_build: int = 0,
) -> Call[replies.Grounding]:
    """The entities that a prompt names, their facts and passages, and a cited text of `budget` characters at most."""
    return _call(
        "Ground",
        ground_pb2.GroundRequest,
        snapshot=snapshot,
        min_build=min_build,
        prompt=prompt,
        budget=budget,
        facts_per_relationship=facts_per_relationship,
        passages_per_entity=passages_per_entity,
    )


def trace(
    entity: str, key: object, *, relationship: str = "", to_key: object = (), snapshot: int = 0, min_build: int = 0
) -> Call[replies.Trace]:
    """The record, file and line behind each value of a node; or, with a relationship, behind its edges to another."""
    return _call(
        "Trace",
        trace_pb2.TraceRequest,
        snapshot=snapshot,
        min_build=min_build,
        entity=entity,
        key=_key(key),
        relationship=relationship,
        to_key=_key(to_key),
    )


def diff(from_snapshot: int, to_snapshot: int = 0, *, limit: int = 0, offset: int = 0) -> Call[replies.Diff]:
    """How two snapshots differ, down to their values."""
    return _call(
        "Diff", graph_pb2.DiffRequest, from_snapshot=from_snapshot, to_snapshot=to_snapshot, limit=limit, offset=offset
    )


def snapshots(*, before: int = 0) -> Call[replies.Snapshots]:
    """A page of snapshots, latest first."""
    return _call("ListSnapshots", graph_pb2.ListSnapshotsRequest, before=before)


def query_request(cypher: str, parameters: dict[str, Any] | None, snapshot: int, min_build: int) -> Message:
    values = {name: to_value(given) for name, given in (parameters or {}).items()}
    return _call(
        "Query", graph_pb2.QueryRequest, snapshot=snapshot, min_build=min_build, cypher=cypher, parameters=values
    ).request


def as_method(wrapper: F) -> F:
    """Lets `help` and editors show a call's own parameters on the method that wraps it."""
    signature = inspect.signature(wrapper)
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    [reply] = get_args(signature.return_annotation)
    whole = signature.replace(parameters=[own, *signature.parameters.values()], return_annotation=reply)
    wrapper.__dict__["__signature__"] = whole
    return wrapper


def _call(method: str, kind: type[Message], **fields: object) -> Call[Any]:
    try:
        return Call(method, kind(**fields))
    except (TypeError, ValueError) as error:
        raise BadRequestError(f"{method} cannot take that: {str(error)[:200]}") from None


def _key(key: object) -> list[Value]:
    return [to_value(part) for part in (key if isinstance(key, list | tuple) else [key])]


def _refs(nodes: Sequence[replies.NodeKey]) -> list[dict[str, object]]:
    return [{"entity": one["entity"], "key": _key(one["key"])} for one in nodes]


def _names(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
