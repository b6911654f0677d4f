"""The calls that have one reply, as requests. Both clients, the JSON routes and the MCP tools are made from these.

A number that is 0 takes the server's default. `Which` has the options that choose the snapshot.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Generic, Literal, TypedDict, TypeVar, Unpack, get_args

import grpc
from google.protobuf.message import Message

from knotary.client import replies
from knotary.errors import BadRequestError
from knotary.v1 import (
    graph_pb2,
    ground_pb2,
    identity_pb2,
    node_pb2,
    place_pb2,
    search_pb2,
    source_pb2,
    text_pb2,
    trace_pb2,
    walk_pb2,
)
from knotary.v1.graph_pb2_grpc import GraphServiceStub
from knotary.v1.identity_pb2_grpc import IdentityServiceStub
from knotary.v1.place_pb2_grpc import PlaceServiceStub
from knotary.v1.text_pb2_grpc import TextServiceStub
from knotary.v1.value_pb2 import Value
from knotary.values.messages import to_value

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Direction = Literal["both", "outgoing", "incoming"]
Moment = str | date | datetime

_DIRECTIONS = {"both": 0, "outgoing": walk_pb2.DIRECTION_OUTGOING, "incoming": walk_pb2.DIRECTION_INCOMING}


class Which(TypedDict, total=False):
    """Which snapshot to read. With none of these, it is the one being served.

    `snapshot` is its number. `as_of` is a time at which it was being served: a date means its end, and a time without
    a zone is in UTC. `min_build` waits up to 10 s for the server to get to that build, and then raises BehindError.
    A snapshot that is no longer kept raises NotKeptError, until the job that it names has ended.
    """

    snapshot: int
    as_of: Moment
    min_build: int


@dataclass(frozen=True)
class Call(Generic[T]):
    method: str
    request: Message


def schema(*, samples: bool = False, **which: Unpack[Which]) -> Call[replies.Schema]:
    """The entities and relationships, with their properties and counts, and a few sample values if asked."""
    return _call("GetSchema", graph_pb2.GetSchemaRequest, which, samples=samples)


def get(entity: str, key: object, **which: Unpack[Which]) -> Call[replies.OneNode]:
    """The node with a key. A key of several parts is a list."""
    return _call("GetNode", node_pb2.GetNodeRequest, which, entity=entity, key=_key(key))


def batch_get(nodes: Sequence[replies.NodeKey], **which: Unpack[Which]) -> Call[replies.SomeNodes]:
    """The nodes with some keys, and which of them are missing."""
    return _call("BatchGetNodes", node_pb2.BatchGetNodesRequest, which, nodes=_refs(nodes))


def nodes(
    entities: Sequence[str] = (),
    *,
    added_after: datetime | None = None,
    limit: int = 0,
    page_token: str = "",
    **which: Unpack[Which],
) -> Call[replies.NodePage]:
    """A page of nodes, by entity and then by key."""
    return _call(
        "ListNodes",
        node_pb2.ListNodesRequest,
        which,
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
    **which: Unpack[Which],
) -> Call[replies.Hits]:
    """Nodes by the starts of words of their names and aliases, or by their key. There are no operators."""
    return _call(
        "Search",
        search_pb2.SearchRequest,
        which,
        text=text,
        entities=_names(entities),
        whole_words=whole_words,
        limit=limit,
        page_token=page_token,
    )


def search_text(
    text: str,
    *,
    after: Moment = "",
    before: Moment = "",
    sender: str = "",
    limit: int = 0,
    page_token: str = "",
    **which: Unpack[Which],
) -> Call[replies.TextHits]:
    """Passages of documents by their words, best first. A phrase in double quotes must be there.

    A date in `after` or `before` means its start. `sender` is an address, a key, or words of a name.
    """
    only = {"after": _written(after), "before": _written(before), "sender": sender}
    return _call("SearchText", text_pb2.SearchTextRequest, which, text=text, limit=limit, page_token=page_token, **only)


def read_document(key: str, *, start: int = 0, limit: int = 0, **which: Unpack[Which]) -> Call[replies.DocumentPage]:
    """A page of a document's text: `limit` characters from `start`. On the last page, `next_start` is 0."""
    return _call("ReadDocument", text_pb2.ReadDocumentRequest, which, key=key, start=start, limit=limit)


def resolve(names: Sequence[str], **which: Unpack[Which]) -> Call[replies.Resolved]:
    """The nodes that have exactly these names."""
    return _call("ResolveNames", search_pb2.ResolveNamesRequest, which, names=_names(names))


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
    **which: Unpack[Which],
) -> Call[replies.Expansion]:
    """A node with its properties, and a page of the edges around it. An edge's ends are positions in `nodes`."""
    return _call(
        "Expand",
        walk_pb2.ExpandRequest,
        which,
        entity=entity,
        key=_key(key),
        direction=_DIRECTIONS.get(direction, direction),
        labels=_names(labels),
        entities=_names(entities),
        depth=depth,
        limit=limit,
        page_token=page_token,
    )


def edges_among(nodes: Sequence[replies.NodeKey], **which: Unpack[Which]) -> Call[replies.Edges]:
    """The edges that have both ends among some nodes."""
    return _call("ListEdges", walk_pb2.ListEdgesRequest, which, nodes=_refs(nodes))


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
    **which: Unpack[Which],
) -> Call[replies.Paths]:
    """The shortest paths between two nodes."""
    return _call(
        "FindPaths",
        walk_pb2.FindPathsRequest,
        which,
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
    **which: Unpack[Which],
) -> Call[replies.Grounding]:
    """The entities, facts and passages that bear on a prompt, and a cited text of `budget` characters at most."""
    return _call(
        "Ground",
        ground_pb2.GroundRequest,
        which,
        prompt=prompt,
        budget=budget,
        facts_per_relationship=facts_per_relationship,
        passages_per_entity=passages_per_entity,
    )


def near(
    lat: float,
    lon: float,
    *,
    within_m: float | None = None,
    entities: Sequence[str] = (),
    limit: int = 0,
    **which: Unpack[Which],
) -> Call[replies.Places]:
    """The nodes near a latitude and longitude, nearest first, with their distances in metres."""
    return _call(
        "Near",
        place_pb2.NearRequest,
        which,
        lat=lat,
        lon=lon,
        within_m=within_m,
        entities=_names(entities),
        limit=limit,
    )


def trace(
    entity: str, key: object, *, relationship: str = "", to_key: object = (), **which: Unpack[Which]
) -> Call[replies.Trace]:
    """The record, file and line behind each value of a node; or, with a relationship, behind its edges to another.

    A node that has gone is traced in the last snapshot that had it.
    """
    return _call(
        "Trace",
        trace_pb2.TraceRequest,
        which,
        entity=entity,
        key=_key(key),
        relationship=relationship,
        to_key=_key(to_key),
    )


def source(
    record: int,
    *,
    line: int = 0,
    page: int = 0,
    sheet: str = "",
    member: str = "",
    around: int = 3,
    mark: str = "",
    first: int = 0,
    **which: Unpack[Which],
) -> Call[replies.Source]:
    """The lines of a record around one that an origin cites, with some words marked. It is for admins.

    With no line or page, it gives as much as fits, and `first` goes on from a reply's `next`.
    """
    place = {"line": line, "page": page, "sheet": sheet, "member": member, "first": first}
    return _call("GetSource", source_pb2.GetSourceRequest, which, record=record, around=around, mark=mark, **place)


def passage(document: str, start: int, end: int, *, around: int = 3, **which: Unpack[Which]) -> Call[replies.Source]:
    """The lines of a document's text around a span, which is marked. Each has its line and page in the file."""
    return _call(
        "GetSource", source_pb2.GetSourceRequest, which, document=document, start=start, end=end, around=around
    )


def diff(
    from_snapshot: int = 0,
    to_snapshot: int = 0,
    *,
    from_as_of: Moment = "",
    to_as_of: Moment = "",
    limit: int = 0,
    offset: int = 0,
) -> Call[replies.Diff]:
    """How two snapshots differ, down to their values. Each is named by its number, or by a time when it was served."""
    return _call(
        "Diff",
        graph_pb2.DiffRequest,
        {},
        from_snapshot=from_snapshot,
        to_snapshot=to_snapshot,
        from_as_of=_written(from_as_of),
        to_as_of=_written(to_as_of),
        limit=limit,
        offset=offset,
    )


def snapshots(*, before: int = 0) -> Call[replies.Snapshots]:
    """A page of snapshots, latest first."""
    return _call("ListSnapshots", graph_pb2.ListSnapshotsRequest, {}, before=before)


def views() -> Call[replies.Views]:
    """The views, with their counts and, for an admin, the names of their tokens."""
    return _call("ListViews", graph_pb2.ListViewsRequest, {})


def decisions(entity: str = "", *, limit: int = 0, after: int = 0, **which: Unpack[Which]) -> Call[replies.Decisions]:
    """A page of the merges, splits and corrections that stand, oldest first. `after` is the last `next_after`."""
    return _call("ListDecisions", identity_pb2.ListDecisionsRequest, which, entity=entity, limit=limit, after=after)


def namesakes(
    entity: str, *, limit: int = 0, page_token: str = "", **which: Unpack[Which]
) -> Call[replies.SharedNames]:
    """A page of the names that several nodes of an entity have, with those nodes. They need not be one thing."""
    request = identity_pb2.ListNamesakesRequest
    return _call("ListNamesakes", request, which, entity=entity, limit=limit, page_token=page_token)


def query_request(cypher: str, parameters: dict[str, Any] | None, which: Which) -> Message:
    values = {name: to_value(given) for name, given in (parameters or {}).items()}
    return _call("Query", graph_pb2.QueryRequest, which, cypher=cypher, parameters=values).request


def methods_on(channel: grpc.Channel | grpc.aio.Channel) -> dict[str, Any]:
    """The gRPC methods that read, by name, whichever service has them."""
    return (
        vars(GraphServiceStub(channel))
        | vars(PlaceServiceStub(channel))
        | vars(TextServiceStub(channel))
        | vars(IdentityServiceStub(channel))
    )


def parameters_of(make: Callable[..., Any]) -> list[inspect.Parameter]:
    """A call's parameters, with each option of `Which` spelled out."""
    own = list(inspect.signature(make).parameters.values())
    if not own or own[-1].kind is not inspect.Parameter.VAR_KEYWORD:
        return own
    return own[:-1] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=0 if kind is int else "", annotation=kind)
        for name, kind in Which.__annotations__.items()
    ]


def as_method(wrapper: F) -> F:
    """Lets `help` and editors show a call's own parameters on the method that wraps it."""
    signature = inspect.signature(wrapper)
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    [reply] = get_args(signature.return_annotation)
    whole = signature.replace(parameters=[own, *parameters_of(wrapper)], return_annotation=reply)
    wrapper.__dict__["__signature__"] = whole
    return wrapper


def _call(method: str, kind: type[Message], which: Which, **fields: object) -> Call[Any]:
    chosen = {name: _written(given) for name, given in which.items()}
    try:
        return Call(method, kind(**chosen, **fields))
    except (TypeError, ValueError) as error:
        raise BadRequestError(f"{method} cannot take that: {str(error)[:200]}") from None


def _written(given: object) -> object:
    return given.isoformat() if isinstance(given, date) else given


def _key(key: object) -> list[Value]:
    return [to_value(part) for part in (key if isinstance(key, list | tuple) else [key])]


def _refs(nodes: Sequence[replies.NodeKey]) -> list[dict[str, object]]:
    return [{"entity": one["entity"], "key": _key(one["key"])} for one in nodes]


def _names(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
