"""Looks a subject's nodes up in a build's tables: their rows, their values, and the nodes that they are joined to."""

from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa

from knotary.errors import BadRequestError, listed
from knotary.model.names import fold
from knotary.tables.joined_rows import unjoined_rows
from knotary.tables.keys import key_properties
from knotary.tables.sql import caseless, commas, each_as_text, key_as_text, literal, ranked, value
from knotary.tables.workbench import Workbench
from knotary.types.typed_in import typed_in
from knotary.v1.state_pb2 import EdgeState, Property, State, Table

# Each part as text.
Key = tuple[str, ...]


def key_in_tables(bench: Workbench, entity: str, parts: Sequence[Property], given: Sequence[str]) -> Key:
    """A key that a person typed, as the tables spell it."""
    if len(given) != len(parts):
        raise BadRequestError(
            f"The key of {entity} is ({listed(p.name for p in parts)}): give one value for each part."
        )
    try:
        typed = [f"{typed_in(part.type, text)}::varchar" for part, text in zip(parts, given, strict=True)]
    except ValueError:
        types = listed(part.type for part in parts)
        raise BadRequestError(f"The key of {entity} is ({types}), and the one given is not.") from None
    return bench.rows(f"select {commas(typed)}")[0]


class Nodes:
    def __init__(self, bench: Workbench, state: State) -> None:
        self._bench, self.state = bench, state

    def key_parts(self, entity: str) -> list[Property]:
        return next((key_properties(table) for table in self._tables(entity) if table.key and table.properties), [])

    def properties(self, entity: str) -> dict[str, Property]:
        """By folded name."""
        return {fold(one.name): one for table in self._tables(entity) for one in table.properties}

    def has(self, entity: str, key: Key) -> bool:
        return any(self._bench.row(f"from {self._having(table, [key])}") for table in self._filled(entity))

    def with_mates(self, entity: str, keys: Collection[Key]) -> set[Key]:
        """The keys, and those of the rows that share a node with any of them."""
        members = self.state.entities[entity].resolution.members if entity in self.state.entities else Table()
        if not members.rows:
            return set(keys)
        mates = f"{self._bench.scan(members)} where _node in (select _node from {self._having(members, keys)})"
        return {*keys, *self._keys(f"select {key_as_text(members.key)} from {mates}")}

    def values(self, entity: str, keys: Collection[Key], names: Sequence[str]) -> set[tuple[str | None, ...]]:
        """What the rows with some keys have as some properties. Of a single list, each item counts."""
        found: set[tuple[str | None, ...]] = set()
        for table in self._filled(entity):
            if columns := _as_texts(table, names):
                found.update(self._bench.rows(f"select distinct {columns} from {self._having(table, keys)}"))
        return {row for row in found if any(row)}

    def earlier_values(self, entity: str, keys: Collection[Key]) -> list[tuple[Any, ...]]:
        """The values that later builds replaced, each with its folded property."""
        return self._superseded(entity, keys, "property, value", "value is not null")

    def removed_by(self, entity: str, key: Key) -> int:
        """The pin of the build that last removed a node; 0 if none did."""
        return max((pin for (pin,) in self._superseded(entity, [key], "pin", "property = ''")), default=0)

    def shared(self, entity: str, keys: Collection[Key], name: str, texts: Collection[str]) -> set[str]:
        """Those of some texts that other rows have as a property, whatever their case."""
        rows = unjoined_rows(self.state.entities[entity])
        if not (rows.rows and texts and (column := _as_texts(rows, [name]))):
            return set()
        others = f"{self._bench.scan(rows)} where {key_as_text(rows.key)} not in {self._listed(keys)}"
        asked = f"unnest([{commas(map(literal, texts))}]) asked(text)"
        held = f"(select {caseless('held')} from (select {column} as held from {others}))"
        return {text for (text,) in self._bench.rows(f"select text from {asked} where {caseless('text')} in {held}")}

    def is_unique(self, entity: str, names: Sequence[str]) -> bool:
        """Whether no two nodes have the same values of some properties."""
        nodes = self.state.entities[entity].nodes
        if not (nodes.rows and (columns := _as_texts(nodes, names))):
            return False
        whole = " and ".join(f"{value(name)} is not null" for name in names)
        rows = f"(select {columns} from {self._bench.scan(nodes)} where {whole})"
        return self._bench.count(rows) == self._bench.count(f"(select distinct * from {rows})")

    def keys_where(self, entity: str, name: str, texts: Collection[str]) -> set[Key]:
        """The keys of the rows that have one of some texts as a property, whatever its case."""
        found: set[Key] = set()
        for table in self._filled(entity) if texts else ():
            if column := _as_texts(table, [name]):
                rows = f"(select {key_as_text(table.key)} as key, {column} as held from {self._bench.scan(table)})"
                wanted = commas(literal(text.lower()) for text in texts)
                found |= self._keys(f"select key from {rows} where lower(held) in ({wanted})")
        return found

    def neighbours(self, entity: str, keys: Collection[Key], names: Collection[str]) -> dict[str, set[Key]]:
        """By entity, the nodes that some nodes are joined to, by relationships with some names or labels."""
        found: dict[str, set[Key]] = {}
        for edges in self.state.edges:
            if edges.edges.rows and (edges.relationship in names or edges.label in names):
                ends = {"_from": edges.from_entity, "_to": edges.to_entity}
                for near, far in (("_from", "_to"), ("_to", "_from")):
                    if ends[near] == entity and (reached := self._across(edges, ends, near, far, keys)):
                        found.setdefault(ends[far], set()).update(reached)
        return found

    def own_attachments(self, documents: Collection[str]) -> set[str]:
        """The documents that are nowhere but attached to some of these."""
        batches = [table for table in self.state.extraction.batches if table.rows]
        if not (batches and documents):
            return set()
        attached = f"coalesce([attached_to] in {self._listed([(one,) for one in documents])}, false)"
        query = (
            f"select id from {self._bench.scan(*batches)} where id is not null group by id having bool_and({attached})"
        )
        return {one for (one,) in self._bench.rows(query)}

    def _across(self, edges: EdgeState, ends: dict[str, str], near: str, far: str, keys: Collection[Key]) -> set[Key]:
        ours, theirs = (self.state.entities[ends[end]].nodes for end in (near, far))
        ranks = (
            f"select _rank from {ranked(self._bench.scan(ours))} where {key_as_text(ours.key)} in {self._listed(keys)}"
        )
        reached = f"select {far} from {self._bench.scan(edges.edges)} where {near} in ({ranks})"
        return self._keys(
            f"select {key_as_text(theirs.key)} from {ranked(self._bench.scan(theirs))} where _rank in ({reached})"
        )

    def _superseded(self, entity: str, keys: Collection[Key], columns: str, condition: str) -> list[tuple[Any, ...]]:
        if entity not in self.state.superseded or not (tables := self.state.superseded[entity].tables):
            return []
        rows = f"{self._bench.scan(*tables)} where key in {self._listed(keys)} and {condition}"
        return self._bench.rows(f"select distinct {columns} from {rows}")

    def _tables(self, entity: str) -> list[Table]:
        """An entity's nodes, its rows before any join or correction, and its staged rows."""
        held = self.state.entities.get(entity)
        return [held.nodes, held.resolution.rows, held.staged] if held else []

    def _filled(self, entity: str) -> list[Table]:
        return list({table.sha256: table for table in self._tables(entity) if table.rows}.values())

    def _having(self, table: Table, keys: Collection[Key]) -> str:
        return f"(from {self._bench.scan(table)} where {key_as_text(table.key)} in {self._listed(keys)})"

    def _listed(self, keys: Collection[Key]) -> str:
        return f"(from {self._bench.append(None, pa.table({'key': pa.array(list(keys), pa.list_(pa.string()))}))})"

    def _keys(self, query: str) -> set[Key]:
        return {tuple(key) for (key,) in self._bench.rows(query)}


def _as_texts(table: Table, names: Sequence[str]) -> str:
    """SQL for some properties as text. Empty if the table lacks any."""
    held = {fold(one.name): one for one in table.properties}
    if not names or not all(fold(name) in held for name in names):
        return ""
    return each_as_text(held[fold(names[0])]) if len(names) == 1 else commas(f"{value(n)}::varchar" for n in names)
