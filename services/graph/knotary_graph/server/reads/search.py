"""Finds nodes by name."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from knotary.errors import BadRequestError
from knotary.model.names import KEY_SEPARATOR
from knotary.v1 import search_pb2 as pb
from knotary_graph.server.reading import GraphReading
from knotary_graph.server.reads.node_keys import typed_parts
from knotary_graph.server.reads.nodes import write_ref
from knotary_graph.server.reads.paging import page_token, within
from knotary_graph.snapshot.index.graph import Graph
from knotary_graph.snapshot.index.words import SIGNS, words_of

MAX_CHARACTERS = MAX_HITS = 1000
MAX_NAMES = 10_000
_DEFAULT_HITS = 20
_MAX_DEPTH = 100_000
# Among so many of the first matches of each kind, namesakes are ranked by evidence.
_RANKED = 1000


def search(reading: GraphReading, request: pb.SearchRequest, cursor: Sequence[int]) -> pb.SearchResponse:
    within("The length of the text", len(request.text), MAX_CHARACTERS)
    first = within("The number of hits before this page", cursor[0] if cursor else 0, _MAX_DEPTH)
    end = first + (within("The limit", request.limit, MAX_HITS) or _DEFAULT_HITS)
    found: dict[int, pb.MatchKind.ValueType] = {}
    for kind, nodes in _matches(reading, request, max(end + 1, _RANKED)):
        reading.check()
        for node in _namesakes_ranked(reading.graph, nodes):
            found.setdefault(node, kind)
            if len(found) > end:
                break
        if len(found) > end:
            break
    response = pb.SearchResponse()
    for node, kind in list(found.items())[first:end]:
        write_ref(reading.graph, node, response.hits.add(match=kind))
    if len(found) > end:
        response.next_page_token = page_token(request, reading.number, [end])
    return response


def resolve_names(reading: GraphReading, request: pb.ResolveNamesRequest) -> pb.ResolveNamesResponse:
    within("The number of names", len(request.names), MAX_NAMES)
    graph, response = reading.graph, pb.ResolveNamesResponse()
    positions = graph.positions([])
    for wanted, name in {_loosely(name): name for name in request.names}.items():
        reading.check()
        named = reading.names.named(" ".join(words_of(name)), positions, MAX_NAMES + 1)
        for node in dict.fromkeys([*named, *keyed(graph, name, positions)]):
            nodes, row = graph.locate(node)
            if _loosely(nodes.name_of(row)) == wanted:
                if len(response.nodes) == MAX_NAMES:
                    response.truncated = True
                    return response
                write_ref(graph, node, response.nodes.add())
    return response


def _matches(
    reading: GraphReading, request: pb.SearchRequest, most: int
) -> Iterator[tuple[pb.MatchKind.ValueType, Sequence[int]]]:
    positions, name = reading.graph.positions(request.entities), words_of(request.text)
    words = [word for word in dict.fromkeys(name) if word not in SIGNS]
    if words:
        yield pb.MATCH_KIND_NAME, reading.names.named(" ".join(name), positions, most)
    if not request.whole_words:
        yield pb.MATCH_KIND_KEY, keyed(reading.graph, request.text, positions)
    if words:
        yield pb.MATCH_KIND_WORDS, reading.names.with_words(words, positions, most, prefixes=False)
    if words and not request.whole_words:
        yield pb.MATCH_KIND_PREFIXES, reading.names.with_words(words, positions, most, prefixes=True)


def _namesakes_ranked(graph: Graph, nodes: Sequence[int]) -> Iterator[int]:
    """Nodes that come shorter names first, now with those of one name together, and the best known of them first."""
    named = ((node, _loosely(graph.name_of(node))) for node in nodes[:_RANKED])
    for _, alike in groupby(named, key=lambda one: len(one[1])):
        namesakes: dict[str, list[int]] = {}
        for node, name in alike:
            namesakes.setdefault(name, []).append(node)
        for group in namesakes.values():
            yield from graph.by_evidence(group)
    yield from nodes[_RANKED:]


def keyed(graph: Graph, text: str, positions: Sequence[int]) -> list[int]:
    """The nodes whose key is the text: as typed, in upper case or in lower case."""
    found, text = [], text.strip()
    for nodes in (graph.entities[position] for position in positions):
        for spelling in dict.fromkeys((text, text.upper(), text.lower())):
            with suppress(BadRequestError):
                parts = spelling.split(KEY_SEPARATOR, len(nodes.key) - 1)
                found.append(nodes.find(typed_parts(nodes.entity, nodes.key, parts)))
    return [node for node in found if node is not None]


def _loosely(name: str) -> str:
    return " ".join(name.casefold().split())
