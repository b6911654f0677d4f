"""The rows behind an entity's nodes, where several may be one node."""

from collections.abc import Sequence
from functools import cached_property

from knotary.tables.keys import same_key
from knotary.tables.sql import commas, key_as_text, literal, ranked, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import EntityState, State, Table


def unjoined_rows(entity: EntityState) -> Table:
    """An entity's rows as they were last processed, before any correction or join."""
    return entity.resolution.rows if entity.HasField("resolution") else entity.nodes


def text_list(texts: Sequence[str]) -> str:
    return f"[{commas(map(literal, texts))}]::varchar[]"


def source_values(bench: Workbench, entity: EntityState, keys: Sequence[Sequence[str]], name: str) -> list[list[str]]:
    """For each key, what the sources give as one property to the rows of its node: each value once, as text, sorted."""
    rows, members = unjoined_rows(entity), entity.resolution.members
    asked = f"(values {commas(f'({n}, {text_list(key)})' for n, key in enumerate(keys))}) asked(n, key)"
    if members.rows:
        keyed = f"(select {key_as_text(members.key)} as key, _node from {bench.scan(members)})"
        asked = f"""(select n, coalesce(mate.key, asked.key) as key
            from {asked} left join {keyed} own using (key) left join {keyed} mate using (_node))"""
    given = f"(select {key_as_text(rows.key)} as key, {value(name)}::varchar as text from {bench.scan(rows)})"
    found = dict(
        bench.rows(
            f"select n, list(distinct text) from {asked} join {given} using (key) where text is not null group by n"
        )
    )
    return [sorted(found.get(n, [])) for n in range(len(keys))]


def member_keys(bench: Workbench, entity: EntityState) -> str:
    """Each row that shares a node: its key's columns, and that node's key as `node_0`, `node_1`, ..."""
    key, members = entity.nodes.key, entity.resolution.members
    own = commas(f"member.{value(part)}" for part in key)
    nodes = commas(f"node.{value(part)} as node_{n}" for n, part in enumerate(key))
    rows = (
        bench.scan(members)
        if members.rows
        else f"(select *, 0 as _node from {bench.entity_rows(entity.nodes)} limit 0)"
    )
    numbered = ranked(bench.entity_rows(entity.nodes))
    return f"(select {own}, {nodes} from {rows} member join {numbered} node on _node = _rank)"


def keys_of_node(bench: Workbench, entity: EntityState, is_node: str) -> list[list[str]]:
    """The keys of all rows of the node that a condition on its key picks, each part as text."""
    key, members = key_as_text(entity.nodes.key), entity.resolution.members
    rows = f"select {key} from {bench.scan(entity.nodes)} where {is_node}"
    if members.rows:
        its_node = f"(select _node from {bench.scan(members)} where {is_node})"
        rows += f" union select {key} from {bench.scan(members)} where _node = {its_node}"
    return sorted(one for (one,) in bench.rows(rows))


class Rejoining:
    """How joins differ between two states of an entity, both of which have nodes with one key.

    `joined` and `split` give a node's key's columns, and the key of the other node as `node_0`, `node_1`, ...
    """

    def __init__(self, bench: Workbench, old: EntityState, new: EntityState) -> None:
        self._bench, self._old, self._new = bench, old, new
        self._key = [value(part) for part in new.nodes.key]

    @classmethod
    def between(cls, bench: Workbench, old: EntityState, new: EntityState) -> "Rejoining | None":
        """None if neither has joined rows, or their nodes cannot be compared."""
        any_joined = old.resolution.members.rows or new.resolution.members.rows
        comparable = old.nodes.rows and new.nodes.rows and same_key(old.nodes, new.nodes)
        return cls(bench, old, new) if any_joined and comparable else None

    @cached_property
    def joined(self) -> str:
        """The old nodes whose row is now part of another."""
        return self._bench.temporary(f"from {self._absorbed(self._old, self._new)}")

    @cached_property
    def split(self) -> str:
        """The new nodes whose row was part of another, which is still there apart from them."""
        left = " and ".join(f"gone.node_{n} = now.{part}" for n, part in enumerate(self._key))
        together = " and ".join(f"gone.{part} = now.node_{n}" for n, part in enumerate(self._key))
        return self._bench.temporary(f"""select gone.* from {self._absorbed(self._new, self._old)} gone
            join {self._all_keys(self._new)} now on {left} where not ({together})""")

    @property
    def lasting(self) -> str:
        """The keys of the old nodes that have a row left, in whatever node."""
        keys = commas(f"old.node_{n} as {part}" for n, part in enumerate(self._key))
        return f"""(select {keys} from {self._all_keys(self._old)} old
            semi join {self._all_keys(self._new)} new using ({commas(self._key)}))"""

    def _absorbed(self, one: EntityState, other: EntityState) -> str:
        """The nodes of one state that the other has only as rows of its nodes."""
        key, scan = commas(self._key), self._bench.scan
        return f"""(from {member_keys(self._bench, other)}
            semi join {scan(one.nodes)} using ({key}) anti join {scan(other.nodes)} using ({key}))"""

    def _all_keys(self, entity: EntityState) -> str:
        key = commas(self._key)
        return (
            f"(from {member_keys(self._bench, entity)} union select {key}, {key} from {self._bench.scan(entity.nodes)})"
        )


def mentions_of_nodes(bench: Workbench, state: State) -> str:
    """A state's mentions, each under the key of the node that its row is now part of. There must be some."""
    mentions = bench.scan(*state.extraction.mentions)
    moved = [
        f"select {literal(name)} as entity, {key_as_text(entity.nodes.key)} as key,"
        f" [{commas(f'node_{n}::varchar' for n in range(len(entity.nodes.key)))}] as node"
        f" from {member_keys(bench, entity)}"
        for name, entity in state.entities.items()
        if entity.resolution.members.rows
    ]
    if not moved:
        return mentions
    return f"""(select mention.* replace (coalesce(node, mention.key) as key)
        from {mentions} mention left join ({" union all ".join(moved)}) using (entity, key))"""
