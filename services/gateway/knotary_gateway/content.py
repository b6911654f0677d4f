"""The graph as service-content shows it: entities known by name, with a role, a location and a contact.

Documents are no entities to its callers, which put what they are given straight into a prompt.
"""

import asyncio
import json
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from typing_extensions import TypedDict

from knotary.client.awaiting import AsyncClient
from knotary.client.replies import Node, NodeRef, Schema
from knotary.errors import LimitError
from knotary.values.plain import plain

WHOLE_NAME, RELATED = 1.0, 0.6
MAX_PIECES, MAX_NODES = 500, 1000
_MAX_COMMAS_IN_NAME = 15
_PAGE_EDGES, _MAX_PAGES = 200, 5


class Entity(TypedDict):
    entity_name: str
    classification: str
    role_vector: str | None
    location_vector: str | None
    contact_vector: str | None
    module_id: str
    confidence: float
    source_doc: str | None


class Relation(TypedDict):
    src_entity_name: str
    tgt_entity_name: str
    relation_type: str


class Content:
    """Answers one request, from the snapshot that the schema is of."""

    def __init__(self, client: AsyncClient, schema: Schema, workspace: str, file_of: Callable[[int], str]) -> None:
        self._client, self._snapshot, self._workspace, self._file_of = client, schema["snapshot"], workspace, file_of
        self._naming = {
            one["name"]: one["naming"] for one in schema["entities"] if one["naming"]["extracted"] != "Document"
        }

    async def context(self, text: str, limit: int, hops: int) -> list[Entity]:
        if not (limit and (matches := await self._matches(text, limit))):
            return []
        chosen: dict[object, tuple[NodeRef, float]] = {_identity(match[0]): match for match in matches}
        level = [node for node, _ in matches]
        for _ in range(hops):
            known = len(chosen)
            for node in level:
                if len(chosen) < limit:
                    for neighbour in await self._neighbours(node, limit):
                        chosen.setdefault(_identity(neighbour), (neighbour, RELATED))
            level = [node for node, _ in list(chosen.values())[known:limit]]
        kept = list(chosen.values())[:limit]
        whole = await self._client.batch_get([node for node, _ in kept], snapshot=self._snapshot)
        return await self._entities(whole["nodes"], [confidence for _, confidence in kept])

    async def edges(self, names: str) -> list[Relation]:
        pieces = names.split(",")
        if len(pieces) > MAX_PIECES:
            raise LimitError(f"`entities` may have {MAX_PIECES} names.")
        runs = {
            (start, end): _loosely(",".join(pieces[start:end]))
            for start in range(len(pieces))
            for end in range(min(len(pieces), start + _MAX_COMMAS_IN_NAME + 1), start, -1)
        }
        resolved = await self._client.resolve(list(filter(None, dict.fromkeys(runs.values()))), snapshot=self._snapshot)
        nodes = [node for node in resolved["nodes"] if node["entity"] in self._naming]
        known, meant, taken = {_loosely(node["name"]) for node in nodes}, set(), 0
        # A name may hold commas itself, so at each piece the longest run that is a name is the one meant.
        for (start, end), name in runs.items():
            if start >= taken and name in known:
                meant.add(name)
                taken = end
        among = [node for node in nodes if _loosely(node["name"]) in meant]
        found = await self._client.edges_among(among[:MAX_NODES], snapshot=self._snapshot)
        called = [node["name"] for node in found["nodes"]]
        triples = dict.fromkeys((called[e["from_node"]], called[e["to_node"]], e["label"]) for e in found["edges"])
        return [Relation(src_entity_name=a, tgt_entity_name=b, relation_type=label) for a, b, label in triples]

    async def delta(self, since: datetime, limit: int) -> list[Entity]:
        nodes: list[Node] = []
        token = ""
        while self._naming and len(nodes) < limit:
            page = await self._client.nodes(
                list(self._naming),
                added_after=since,
                limit=min(limit - len(nodes), MAX_NODES),
                page_token=token,
                snapshot=self._snapshot,
            )
            nodes += page["nodes"]
            if not (token := page["next_page_token"]):
                break
        return await self._entities(nodes, [WHOLE_NAME] * len(nodes))

    async def _matches(self, text: str, limit: int) -> list[tuple[NodeRef, float]]:
        """The nodes that a text names, with a confidence for each.

        An event counts only by its whole name, since the everyday words of its sentence would hide the entity meant.
        """
        matches: list[tuple[NodeRef, float]] = []
        for events in (False, True):
            entities = [
                name for name, one in self._naming.items() if one["ground"] and events == (one["extracted"] == "Event")
            ]
            if entities:
                found = await self._client.search(
                    text, entities=entities, whole_words=True, limit=limit, snapshot=self._snapshot
                )
                matches += [(hit, WHOLE_NAME) for hit in found["hits"] if hit["match"] == "name"]
                matches += [(hit, RELATED) for hit in found["hits"] if hit["match"] != "name" and not events]
        return sorted(matches, key=lambda match: -match[1])[:limit]

    async def _neighbours(self, node: NodeRef, enough: int) -> Iterable[NodeRef]:
        found: dict[object, NodeRef] = {}
        token = ""
        for _ in range(_MAX_PAGES):
            page = await self._client.expand(
                node["entity"],
                node["key"],
                entities=list(self._naming),
                limit=_PAGE_EDGES,
                page_token=token,
                snapshot=self._snapshot,
            )
            found |= {_identity(one): one for one in page["nodes"][1:]}
            if len(found) >= enough or not (token := page["next_page_token"]):
                break
        # A neighbour with a name says more in a prompt than one that has only a key.
        return sorted(found.values(), key=lambda one: not self._naming[one["entity"]]["name"])

    async def _entities(self, nodes: Sequence[Node], confidences: Sequence[float]) -> list[Entity]:
        files = await asyncio.to_thread(lambda: [self._file_of(node["record"]) for node in nodes])
        return [
            Entity(
                entity_name=node["name"],
                classification=node["entity"],
                role_vector=self._part(node, "role"),
                location_vector=self._part(node, "location"),
                contact_vector=self._part(node, "contact"),
                module_id=self._workspace,
                confidence=confidence,
                source_doc=file or None,
            )
            for node, confidence, file in zip(nodes, confidences, files, strict=True)
        ]

    def _part(self, node: Node, part: str) -> str | None:
        value = plain(node["properties"].get(self._naming[node["entity"]]["context"].get(part, "")))
        items = [one for one in (value if isinstance(value, list) else [value]) if one is not None]
        return ", ".join(one if isinstance(one, str) else json.dumps(one) for one in items) or None


def _identity(node: NodeRef) -> object:
    return node["entity"], *node["key"]


def _loosely(name: str) -> str:
    return " ".join(name.casefold().split())
