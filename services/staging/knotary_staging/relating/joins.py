"""Makes edges by joining nodes on equal values. An edge's ends are row numbers in the sorted node tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from knotary.model.names import fold
from knotary.tables.keys import same_key
from knotary.tables.sql import caseless as without_case
from knotary.tables.sql import commas, literal, origin, ranked, sql_type, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary.types import type_named
from knotary.v1.state_pb2 import Property, Table, Unmatched
from knotary_staging.relating.join_size import EdgeLimit
from knotary_staging.relating.joined_ends import added_up, with_values_of_members, without_repeats


@dataclass(frozen=True)
class Side:
    nodes: Table
    by: Sequence[Property]
    separator: str | None = None
    # The columns of the links that must equal `by`.
    via: Sequence[str] = ()
    # The rows of joined nodes, if the value of any of them finds its node.
    members: Table | None = None

    @property
    def many(self) -> bool:
        return bool(self.separator) or bool(type_named(self.by[0].type).item)

    @property
    def by_key(self) -> bool:
        return not self.separator and [fold(one.name) for one in self.by] == list(map(fold, self.nodes.key))


@dataclass(frozen=True)
class Join:
    start: Side
    end: Side
    links: str | None = None
    link_rows: int = 0
    properties: Sequence[Property] = field(default_factory=list)
    caseless: bool = False
    drop_loops: bool = False
    # The columns that tell links apart besides the edges' properties: the parts of their key that name no end.
    identity: Sequence[str] = ()
    # Whether extraction found the links. Those that come to have the same ends are then one edge, with their hits.
    found: bool = False

    @property
    def one_edge_each(self) -> bool:
        """Whether each link row names its ends by their keys, and so gives one edge at most."""
        return bool(self.links) and self.start.by_key and self.end.by_key and not self.caseless

    @property
    def repeated_keys(self) -> tuple[str, str]:
        """For each end, the edges' property that is sure to equal its key, if there is one."""
        return self._repeating(self.start), self._repeating(self.end)

    def _repeating(self, side: Side) -> str:
        if self.caseless or side.members or len(side.via) != 1 or not side.by_key:
            return ""
        same = (one for one in self.properties if value(one.name) == side.via[0] and one.type == side.by[0].type)
        return next((one.name for one in same), "")


def make_edges(
    bench: Workbench,
    join: Join,
    limit: EdgeLimit | None,
    *,
    counting_strays: bool = True,
    amend: Callable[[str, str], Table | None] | None = None,
) -> tuple[Table, Unmatched]:
    """`amend` is given the values of both ends, and may have a quicker way to the same edges."""
    starts, ends = (joined_values(bench, side, join.caseless) for side in (join.start, join.end))
    if limit and _most_edges(join) > limit.most:
        limit.check(bench, _edges_by_value(join, starts, ends))
    if not (amend and (table := amend(starts, ends))):
        table = save_edges(bench, edges_of(bench, join, starts, ends), join.properties, join.repeated_keys)
    if not counting_strays or (join.one_edge_each and table.rows == join.link_rows):
        return table, Unmatched()
    return table, count_strays(bench, _strays_of(join, starts, ends), of_links=bool(join.links))


def edges_of(bench: Workbench, join: Join, starts: str, ends: str) -> str:
    """A query of a join's edges, in no order, given the `joined_values` of its ends."""
    edges = _direct(join, starts, ends) if join.links is None else _through(bench, join, starts, ends)
    return f"(from {edges} where _from <> _to)" if join.drop_loops else edges


def _most_edges(join: Join) -> int:
    """A quick bound on the edges, which spares most joins their count. A key finds one node, joined or not."""
    start, end = (1 if side.by_key and not join.caseless else side.nodes.rows for side in (join.start, join.end))
    if join.links:
        return join.link_rows * start * end
    if join.start.many or join.end.many:
        return join.start.nodes.rows * join.end.nodes.rows
    # A joined node has the values of all its rows.
    starts, ends = (side.nodes.rows + (side.members.rows if side.members else 0) for side in (join.start, join.end))
    return min(start * ends, end * starts)


def _edges_by_value(join: Join, starts: str, ends: str) -> str:
    """A query of each joined `value`, and how many `edges` it makes. Nodes that share two values count for both."""
    start_parts, end_parts = ([f"v{n}" for n in range(len(side.by))] for side in (join.start, join.end))
    ours, theirs = (
        f"(select {commas(parts)}, count(*)::hugeint as nodes from {values} group by all)"
        for parts, values in ((start_parts, starts), (end_parts, ends))
    )
    if join.links:
        from_parts, to_parts = _vias(join)
        return f"""select concat_ws(', ', {commas([*from_parts, *to_parts])}) as value, sum(a.nodes * b.nodes) as edges
            from {join.links} own join {ours} a on {_equal(from_parts, "a")} join {theirs} b on {_equal(to_parts, "b")}
            group by 1"""
    parts = commas(start_parts)
    loops = f"""(select {parts}, count(*) as loops from {starts} join {ends} using (_rank, {parts})
        where {join.drop_loops} group by all)"""
    return f"""select concat_ws(', ', {parts}) as value, a.nodes * b.nodes - coalesce(loops, 0) as edges
        from {ours} a join {theirs} b using ({parts}) left join {loops} using ({parts})"""


def count_strays(bench: Workbench, strays: Sequence[str], *, of_links: bool = False) -> Unmatched:
    """Counts the rows that found no partner, and stores their values.

    Each query gives their `side`, `_rank` and `value`. With `of_links`, both sides rank the same rows.
    """
    if not strays:
        return Unmatched()
    found = bench.temporary(" union all ".join(strays))
    counts = dict(bench.rows(f"select side, count(distinct _rank) from {found} group by side"))
    values = f"select side, value, count(*) as rows from {found} group by all order by all"
    unmatched = Unmatched(from_rows=counts.get("from", 0), to_rows=counts.get("to", 0), values=bench.save(values))
    if of_links and len(counts) == 2:
        unmatched.both_rows = sum(counts.values()) - bench.count(f"(select distinct _rank from {found})")
    return unmatched


def edge_columns(properties: Sequence[Property]) -> list[str]:
    return ["_from", "_to", *map(value, sorted((one.name for one in properties), key=fold)), "_record", "_line"]


def save_edges(bench: Workbench, edges: str, properties: Sequence[Property], repeated: Sequence[str] = ()) -> Table:
    # Edges are mostly integers. As differences they take a sixth of the room, and are quicker to write and read.
    return bench.keep(*bench.draft(in_stored_order(edges, properties, repeated), as_differences=True), properties)


def in_stored_order(edges: str, properties: Sequence[Property], repeated: Sequence[str] = ()) -> str:
    """A query of edges in the order that the digest reads them.

    A property that repeats an end's key cannot change that order.
    """
    columns = edge_columns(properties)
    order = commas(column for column in columns if column not in map(value, filter(None, repeated)))
    return f"select {commas(columns)} from {edges} order by {order}"


def joined_values(bench: Workbench, side: Side, caseless: bool) -> str:
    """One row for each value that a node joins on: `_rank`, `_origin`, and the parts `v0`, `v1`, ..."""
    cells = [value(one.name) for one in side.by]
    if side.many:
        items = f"string_split({cells[0]}, {literal(side.separator)})" if side.separator else cells[0]
        item = _comparable(r"nullif(regexp_replace(item, '^[\s\pZ]+|[\s\pZ]+$', '', 'g'), '')", "text", caseless)
        parts = [f"unnest(list_distinct(list_transform({items}, lambda item: {item})))"]
    else:
        parts = [_comparable(cell, one.type, caseless) for cell, one in zip(cells, side.by, strict=True)]
    source = f"coalesce({origin(side.by[0].name)}, (_record, _line)::{ORIGIN_TYPE})"
    named = commas(f"{part} as v{n}" for n, part in enumerate(parts))

    def values_of(rows: str, rank: str) -> str:
        present = _present([f"v{n}" for n in range(len(parts))])
        return f"from (select {rank} as _rank, {source} as _origin, {named} from {rows}) where {present}"

    own = values_of(ranked(bench.entity_rows(side.nodes, side.by)), "_rank")
    if not side.members:
        return bench.temporary(own)
    members = bench.scan(side.members)
    if lacking := [one for one in side.by if fold(one.name) not in {fold(its.name) for its in side.members.properties}]:
        nulls = (
            f"null::{sql_type(p.type)} as {value(p.name)}, null::{ORIGIN_TYPE} as {origin(p.name)}" for p in lacking
        )
        members = f"(select *, {commas(nulls)} from {members})"
    return with_values_of_members(bench, own, values_of(members, "_node"), len(parts))


def _comparable(cell: str, kind: str, caseless: bool) -> str:
    return without_case(cell) if caseless and type_named(kind).joins_as == "text" else cell


def _present(parts: Sequence[str]) -> str:
    return " and ".join(f"{part} is not null" for part in parts)


def _equal(parts: Sequence[str], node: str) -> str:
    return " and ".join(f"{part} = {node}.v{n}" for n, part in enumerate(parts))


def _strays_of(join: Join, starts: str, ends: str) -> list[str]:
    if join.links:
        rows, (from_parts, to_parts) = ranked(join.links), _vias(join)
        return [_strays("from", rows, from_parts, starts), _strays("to", rows, to_parts, ends)]
    parts = [f"own.v{n}" for n in range(len(join.start.by))]
    return [_node_strays("from", join.start, starts, parts, ends), _node_strays("to", join.end, ends, parts, starts)]


def _node_strays(name: str, side: Side, rows: str, parts: Sequence[str], partners: str) -> str:
    """A joined node counts by its own values, and only if none of its other rows found a partner."""
    if side.members:
        found = f"(select _rank from {rows} own semi join {partners} node on {_equal(parts, 'node')} where not _own)"
        rows = f"(from {rows} anti join {found} using (_rank) where _own)"
    return _strays(name, rows, parts, partners)


def _strays(side: str, rows: str, parts: Sequence[str], partners: str) -> str:
    return f"""
        select '{side}' as side, own._rank, concat_ws(', ', {commas(parts)}) as value
        from {rows} own anti join {partners} node on {_equal(parts, "node")} where {_present(parts)}"""


def _direct(join: Join, starts: str, ends: str) -> str:
    parts = [f"own.v{n}" for n in range(len(join.start.by))]
    # The edge comes from the value that points at a key.
    holder = "node" if [fold(p.name) for p in join.start.by] == [fold(part) for part in join.start.nodes.key] else "own"
    edges = f"""(
        select {"distinct" if join.start.many or join.end.many else ""} own._rank as _from, node._rank as _to,
            {holder}._origin.record as _record, {holder}._origin.line as _line
        from {starts} own join {ends} node on {_equal(parts, "node")})"""
    if (join.start.members or join.end.members) and all(side.many or side.members for side in (join.start, join.end)):
        edges = f"(from {edges} qualify row_number() over (partition by _from, _to order by _record, _line) = 1)"
    return edges


def _vias(join: Join) -> tuple[list[str], list[str]]:
    """For each end, the values of a link row, called `own`, that must equal the node's."""
    from_parts, to_parts = (
        [_comparable(f"own.{via}", by.type, join.caseless) for via, by in zip(side.via, side.by, strict=True)]
        for side in (join.start, join.end)
    )
    return from_parts, to_parts


def finds_both_ends(bench: Workbench, join: Join) -> str:
    """The condition that a link row, called `own`, makes an edge."""
    return " and ".join(
        f"exists (from {joined_values(bench, side, join.caseless)} node where {_equal(parts, 'node')})"
        for side, parts in zip((join.start, join.end), _vias(join), strict=True)
    )


def _through(bench: Workbench, join: Join, starts: str, ends: str) -> str:
    from_parts, to_parts = _vias(join)
    columns = ["own._record", "own._line", *(f"own.{value(one.name)}" for one in join.properties)]
    joined = [
        f"{alias}._rank in (select _node from {bench.scan(side.members)})"
        for alias, side in (("a", join.start), ("b", join.end))
        if side.members
    ]
    if joined:
        vias = [*join.start.via, *join.end.via]
        told_apart = [
            column for column in (*(value(one.name) for one in join.properties), *join.identity) if column not in vias
        ]
        columns += [
            f"{' or '.join(joined)} as _joined",
            f"row({commas(f'own.{via}' for via in vias)}) as _via",
            f"row({commas(['0', *(f'own.{column}' for column in told_apart)])}) as _values",
        ]
    edges = f"""(
        select a._rank as _from, b._rank as _to, {commas(columns)} from {join.links} own
        join {starts} a on {_equal(from_parts, "a")} join {ends} b on {_equal(to_parts, "b")})"""
    if joined:
        edges = added_up(edges, join.properties) if join.found else without_repeats(edges)
    return edges


def row_numbers(bench: Workbench, old: Table, new: Table) -> str:
    """For each node that two tables share, the number that its row `was` and is `now`."""
    return f"""(select old._rank as was, new._rank as now from {ranked(bench.scan(old))} old
        join {ranked(bench.scan(new))} new using ({commas(map(value, new.key))}))"""


def carry_edges(bench: Workbench, edges: Table, *ends: tuple[Table, Table]) -> Table:
    """Edges that are out of scope, less those that lost an end. Each end has its nodes as they were and will be."""
    if not edges.rows or all(old.sha256 == new.sha256 for old, new in ends):
        return edges
    if any(not new.rows or not same_key(old, new, in_order=False) for old, new in ends):
        return Table(properties=edges.properties)
    starts, finishes = (row_numbers(bench, old, new) for old, new in ends)
    moved = f"""(select edge.* replace (a.now as _from, b.now as _to) from {bench.scan(edges)} edge
        join {starts} a on _from = a.was join {finishes} b on _to = b.was)"""
    return save_edges(bench, moved, edges.properties)
