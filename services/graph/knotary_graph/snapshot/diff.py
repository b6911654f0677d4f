"""How two graphs differ, down to their values."""

from collections.abc import Sequence
from typing import Any

from knotary.model.names import fold
from knotary.tables.joined_rows import Rejoining
from knotary.tables.keys import same_key
from knotary.tables.sql import commas, on_key, ranked, value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.v1.diff_pb2 import Change, ChangeKind, GraphDiff, TableDiff
from knotary.v1.state_pb2 import EdgeState, EntityState, State, Table
from knotary.values.changes import ELLIPSIS, skip_common_start
from knotary.values.messages import write_value
from knotary_graph.snapshot.layout import node_tables

_BRIEF_CHARACTERS = 60
_BRIEF_PROPERTIES = 6
# Of a row that is added or removed a few values give the idea, but of one that changes each matters.
_BRIEF_CHANGED_PROPERTIES = 30


def diff_of(
    bench: Workbench, before: State, after: State, limit: int, offset: int = 0, *, only: str = "", brief: bool = False
) -> GraphDiff:
    """Counts what was added, changed and removed in each table, with a page of samples.

    `only` names the one entity or relationship to compare, and `brief` shortens the samples.
    """
    page, diff = f"limit {limit:d} offset {offset:d}", GraphDiff()
    old_nodes, new_nodes = node_tables(before), node_tables(after)
    for name in (name for name in new_nodes | old_nodes if only in ("", name)):
        was, now = (
            state.entities[name] if name in state.graph_entities else EntityState() for state in (before, after)
        )
        diff.nodes.extend(_nodes(bench, name, was.nodes, now.nodes, Rejoining.between(bench, was, now), page))
    old_edges, new_edges = (
        {(e.relationship, e.label, e.from_entity, e.to_entity): e for e in s.edges} for s in (before, after)
    )
    for route in (route for route in new_edges | old_edges if only in ("", route[0])):
        ends = [(old_nodes.get(name, Table()), new_nodes.get(name, Table())) for name in route[2:]]
        old, new = (edges.get(route, EdgeState()).edges for edges in (old_edges, new_edges))
        diff.edges.extend(_edges(bench, route[0], old, new, ends, page))
    for change in (change for table in (*diff.nodes, *diff.edges) for change in table.changes if brief):
        _shorten(change)
    return diff


def removed_keys(bench: Workbench, was: EntityState, now: EntityState, limit: int) -> tuple[int, list[tuple[Any, ...]]]:
    """How many nodes lost all their rows, and the first keys. After a new `key`, only the fall in their number."""
    old, new = was.nodes, now.nodes
    if new.rows and not same_key(old, new):
        return max(0, old.rows - new.rows), []
    gone = f"{bench.scan(old)} old" + (f" anti join {bench.scan(new)} new on {on_key(old.key)}" if new.rows else "")
    if rejoining := Rejoining.between(bench, was, now):
        gone = f"{bench.scan(old)} old anti join {rejoining.lasting} new on {on_key(old.key)}"
    keys = bench.temporary(f"select {_key(old, 'old')} from {gone}")
    return bench.count(keys), bench.rows(f"from {keys} order by all limit {limit:d}")


def _same_nodes(old: Table, new: Table) -> bool:
    return old.sha256 == new.sha256 and (not old.rows or same_key(old, new))


def _key(table: Table, alias: str) -> str:
    return commas(f"{alias}.{value(part)}" for part in table.key)


def _compared(old: Table, new: Table) -> tuple[list[str], list[str], list[str], str]:
    """The names of all properties, each side's columns for them, and the condition that any differs."""
    sides = [{fold(one.name): one for one in table.properties} for table in (old, new)]
    names, differences = [one.name for one in (sides[0] | sides[1]).values()], []
    olds, news = (
        [f"{alias}.{value(name)}" if fold(name) in side else "null" for name in names]
        for alias, side in zip(("old", "new"), sides, strict=True)
    )
    for name, was, now in zip(names, olds, news, strict=True):
        kinds = {type_named(side[fold(name)].type).name if fold(name) in side else None for side in sides}
        differences.append(
            f"{was} is distinct from {now}" if len(kinds) == 1 else f"({was} is not null or {now} is not null)"
        )
    return names, olds, news, " or ".join(differences)


def _nodes(
    bench: Workbench, name: str, old: Table, new: Table, rejoining: Rejoining | None, page: str
) -> list[TableDiff]:
    if _same_nodes(old, new):
        return []
    diff, paired = TableDiff(name=name), bool(old.rows and new.rows) and same_key(old, new)
    names, olds, news, differs = _compared(old, new)
    nulls = ["null"] * len(names)

    def sample(kind: ChangeKind.ValueType, table: Table, alias: str, rows: str, was: list[str], now: list[str]) -> int:
        key, width = _key(table, alias), len(table.key)
        for row in bench.rows(f"select {commas([key, *was, *now])} from {rows} order by {key} {page}"):
            pairs = zip(names, row[width : width + len(names)], row[width + len(names) :], strict=True)
            _add(diff, kind, row[:width], (), [pair for pair in pairs if fold(pair[0]) not in map(fold, table.key)])
        return bench.count(rows)

    if new.rows:
        rows = f"{bench.scan(new)} new" + (f" anti join {bench.scan(old)} old on {on_key(old.key)}" if paired else "")
        rows += f" anti join {rejoining.split} moved on {_is_moved('new', new)}" if rejoining else ""
        diff.added = sample(ChangeKind.CHANGE_KIND_ADDED, new, "new", rows, nulls, news)
    if paired:
        rows = f"{bench.scan(new)} new join {bench.scan(old)} old on {on_key(old.key)} where {differs}"
        diff.changed = sample(ChangeKind.CHANGE_KIND_CHANGED, new, "new", rows, olds, news)
    if old.rows:
        rows = f"{bench.scan(old)} old" + (f" anti join {bench.scan(new)} new on {on_key(old.key)}" if paired else "")
        rows += f" anti join {rejoining.joined} moved on {_is_moved('old', old)}" if rejoining else ""
        diff.removed = sample(ChangeKind.CHANGE_KIND_REMOVED, old, "old", rows, olds, nulls)
    if rejoining:
        diff.joined = _sample_moves(bench, diff, ChangeKind.CHANGE_KIND_JOINED, rejoining.joined, page)
        diff.split = _sample_moves(bench, diff, ChangeKind.CHANGE_KIND_SPLIT, rejoining.split, page)
    return [diff] if diff.added or diff.changed or diff.removed or diff.joined or diff.split else []


def _is_moved(alias: str, table: Table) -> str:
    return " and ".join(f"{alias}.{value(part)} = moved.{value(part)}" for part in table.key)


def _sample_moves(bench: Workbench, diff: TableDiff, kind: ChangeKind.ValueType, moves: str, page: str) -> int:
    """Adds a page of joins or splits, each a node's key and then the other node's, and counts them all."""
    for row in bench.rows(f"from {moves} order by all {page}"):
        _add(diff, kind, row[: len(row) // 2], (), ())
        for part in row[len(row) // 2 :]:
            write_value(diff.changes[-1].other_key.add(), part)
    return bench.count(moves)


def _edges(
    bench: Workbench, name: str, old: Table, new: Table, ends: Sequence[tuple[Table, Table]], page: str
) -> list[TableDiff]:
    if old.sha256 == new.sha256 and (not old.rows or all(_same_nodes(*pair) for pair in ends)):
        return []
    diff = TableDiff(name=name)
    names, *columns, _ = _compared(old, new)
    paired = bool(old.rows and new.rows) and all(same_key(*pair) for pair in ends)

    def keyed(side: int, *, as_text: bool) -> str:
        alias, table = ("old", "new")[side], (old, new)[side]
        starts, finishes = (ranked(bench.scan(pair[side])) for pair in ends)
        cells = (f"{cell}{'::varchar' if as_text else ''} as c{n}" for n, cell in enumerate(columns[side]))
        keys = (
            f"{end}.{value(part)} as {end}{n}"
            for end, pair in zip("ab", ends, strict=True)
            for n, part in enumerate(pair[side].key)
        )
        return f"""select {commas([*keys, *cells])} from {bench.scan(table)} {alias}
            join {starts} a on {alias}._from = a._rank join {finishes} b on {alias}._to = b._rank"""

    old_types = {fold(one.name): one.type for one in old.properties}
    retyped = paired and any(old_types.get(fold(one.name), one.type) != one.type for one in new.properties)
    for side, kind in ((1, ChangeKind.CHANGE_KIND_ADDED), (0, ChangeKind.CHANGE_KIND_REMOVED)):
        if not (old, new)[side].rows:
            continue
        rows = bench.temporary(
            keyed(side, as_text=retyped) + (f" except all {keyed(1 - side, as_text=retyped)}" if paired else "")
        )
        setattr(diff, "added" if side else "removed", bench.count(rows))
        middle = len(ends[0][side].key)
        end = middle + len(ends[1][side].key)
        for row in bench.rows(f"from {rows} order by all {page}"):
            values = [(n, None, v) if side else (n, v, None) for n, v in zip(names, row[end:], strict=True)]
            _add(diff, kind, row[:middle], row[middle:end], values)
        bench.drop(rows)
    return [diff] if diff.added or diff.removed else []


def _add(
    diff: TableDiff,
    kind: ChangeKind.ValueType,
    key: Sequence[Any],
    to_key: Sequence[Any],
    values: Sequence[tuple[str, Any, Any]],
) -> None:
    change = diff.changes.add(kind=kind)
    for field, parts in ((change.key, key), (change.to_key, to_key)):
        for part in parts:
            write_value(field.add(), part)
    for name, before, after in values:
        if before != after or type(before) is not type(after):
            entry = change.properties.add(name=name)
            write_value(entry.before, before)
            write_value(entry.after, after)


def _shorten(change: Change) -> None:
    most = _BRIEF_CHANGED_PROPERTIES if change.kind == ChangeKind.CHANGE_KIND_CHANGED else _BRIEF_PROPERTIES
    change.more_properties = len(change.properties[most:])
    del change.properties[most:]
    for one in change.properties:
        skip_common_start(one.before, one.after)
    for shown in (
        *change.key,
        *change.to_key,
        *(side for one in change.properties for side in (one.before, one.after)),
    ):
        if len(shown.text) > _BRIEF_CHARACTERS:
            shown.text = shown.text[:_BRIEF_CHARACTERS] + ELLIPSIS
        elif len(shown.list.values) > _BRIEF_PROPERTIES:
            del shown.list.values[_BRIEF_PROPERTIES:]
            shown.list.values.add(text=ELLIPSIS)
