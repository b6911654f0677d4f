"""Makes a link entity's edges from the last build's, by joining only the link rows that have changed."""

from dataclasses import dataclass, replace

from knotary.tables.keys import same_key
from knotary.tables.patching import appended, replaced
from knotary.tables.sql import commas, on_key, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import RowChanges, Table
from knotary_staging.relating.joins import (
    Join,
    Side,
    edge_columns,
    edges_of,
    in_stored_order,
    joined_values,
    row_numbers,
    save_edges,
)


@dataclass(frozen=True)
class EarlierJoin:
    """The edges that the same definition gave in the last build, and what they were joined from."""

    edges: Table
    # Whether some link row found no node.
    had_strays: bool
    start: Table
    end: Table
    links: RowChanges


def amend_edges(bench: Workbench, join: Join, earlier: EarlierJoin, starts: str, ends: str) -> Table | None:
    """The table that the whole join would give, or None if only that can tell. `starts` and `ends` are its values."""
    nodes = {"_from": (earlier.start, join.start.nodes), "_to": (earlier.end, join.end.nodes)}
    if not (join.one_edge_each and earlier.edges.rows and list(earlier.edges.properties) == list(join.properties)):
        return None
    if not all(new.rows and same_key(old, new) for old, new in nodes.values()):
        return None
    moved = {end: tables for end, tables in nodes.items() if not _keep_their_numbers(bench, *tables)}
    gone = _edges_of_left(bench, join, earlier, None if moved else (starts, ends)) if earlier.links.left.rows else None
    joining = replace(join, links=_without_edges(bench, join, earlier))
    added = bench.temporary(f"from {edges_of(bench, joining, starts, ends)}")
    if not moved and (table := _patched(bench, join, earlier, gone, added)):
        return table
    kept = bench.scan(earlier.edges)
    if gone:
        same = " and ".join(f"old.{one} is not distinct from gone.{one}" for one in edge_columns(join.properties))
        kept = f"(from {kept} old anti join {gone} gone on {same})"
        if bench.count(kept) != earlier.edges.rows - bench.count(gone):  # One of those has a twin that stays.
            return None
    for end, tables in moved.items():
        numbers = row_numbers(bench, *tables)
        kept = f"(select edge.* replace (now as {end}) from {kept} edge join {numbers} on {end} = was)"
    return save_edges(bench, f"(from {kept} union all by name from {added})", join.properties, join.repeated_keys)


def _edges_of_left(bench: Workbench, join: Join, earlier: EarlierJoin, values: tuple[str, str] | None) -> str:
    """The edges that the link rows which have left gave. Today's `values` of the ends serve if no node has moved."""
    start, end = replace(join.start, nodes=earlier.start), replace(join.end, nodes=earlier.end)
    as_it_was = replace(join, start=start, end=end, links=bench.entity_rows(earlier.links.left))
    edges = edges_of(bench, as_it_was, *values or (joined_values(bench, one, caseless=False) for one in (start, end)))
    return bench.temporary(f"from {edges} where _from < {start.nodes.rows:d} and _to < {end.nodes.rows:d}")


def _patched(bench: Workbench, join: Join, earlier: EarlierJoin, gone: str | None, added: str) -> Table | None:
    """The edges without sorting them, if each that is added comes last, or each takes the place of one that is gone."""
    edges, count = earlier.edges, bench.count(added)
    if not gone:
        if bench.row(f"from {added} where _from < {earlier.start.rows:d}"):
            return None
        return appended(bench, edges, in_stored_order(added, join.properties)) if count else edges
    ends = [f"select _from, _to from {rows}" for rows in (gone, added)]
    if not count == bench.count(gone) == bench.count(f"({' intersect '.join(ends)})"):
        return None
    numbered = f"(select _from, _to, file_row_number from {bench.scan(edges)})"
    places = bench.temporary(f"from {numbered} semi join {added} using (_from, _to)")
    if bench.count(places) != count:  # Parallel edges are in the order of their values.
        return None
    old, new = (bench.temporary(f"from {rows} join {places} using (_from, _to)") for rows in (gone, added))
    return replaced(bench, edges, old, new)


def _keep_their_numbers(bench: Workbench, old: Table, new: Table) -> bool:
    """Whether every old node is still in its row, so that any new ones come after them."""
    pairs = f"{bench.scan(old)} old positional join {bench.scan(new)} new"
    return old.sha256 == new.sha256 or bench.count(f"{pairs} where {on_key(old.key)}") == old.rows


def _without_edges(bench: Workbench, join: Join, earlier: EarlierJoin) -> str:
    """The link rows that have arrived, and the strays that name a new node."""
    arrived, sides = bench.entity_rows(earlier.links.arrived), ((join.start, earlier.start), (join.end, earlier.end))
    changed = [(side, old) for side, old in sides if side.nodes.sha256 != old.sha256]
    if not (earlier.had_strays and changed):
        return arrived
    names_new = " or ".join(_names_new_node(bench, side, old) for side, old in changed)
    return f"(from {arrived} own where not ({names_new}) union all by name from {join.links} own where {names_new})"


def _names_new_node(bench: Workbench, side: Side, old: Table) -> str:
    """The condition that a link row, called `own`, names a node that the old table lacks."""
    key = list(map(value, old.key))
    new_keys = bench.temporary(
        f"select {commas(key)} from {bench.scan(side.nodes)} new anti join {bench.scan(old)} old on {on_key(old.key)}"
    )
    named = " and ".join(f"own.{via} = node.{part}" for via, part in zip(side.via, key, strict=True))
    return f"exists (from {new_keys} node where {named})"
