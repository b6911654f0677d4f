"""What a view keeps of the rows behind its joined or corrected nodes. Decisions stay out: a reason may say anything."""

from collections.abc import Sequence

from knotary.model.identity import Same
from knotary.model.names import ALL_KEYS, fold
from knotary.tables.joined_rows import text_list
from knotary.tables.keys import key_properties
from knotary.tables.sql import commas, origin, ranked, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import EntityState, Resolution, Table
from knotary_staging.views.shown_rows import with_shown_origins


def shown_resolution(
    bench: Workbench, whole: EntityState, nodes: Table, rules: Sequence[Same], passing: str
) -> Resolution:
    """The rows of the nodes that are shown. One that fails the condition `passing` gives its key and no value."""
    resolution, key = Resolution(), commas(map(value, nodes.key))
    shown = [one for one in nodes.properties if one.name != ALL_KEYS]
    keys = f"select {key} from {bench.scan(nodes)}"
    if whole.resolution.members.rows:
        numbers = bench.temporary(f"""select old._rank as _node, new._rank as _now
            from {ranked(bench.scan(whole.nodes))} old join {ranked(bench.scan(nodes))} new using ({key})""")
        columns = commas(f"{value(one.name)}, {origin(one.name)}" for one in shown)
        members = f"""select {columns}, _record, _line, _now as _node
            from {bench.scan(whole.resolution.members)} join {numbers} using (_node) order by {key}"""
        resolution.members.CopyFrom(bench.save(members, shown, nodes.key))
        keys += f" union select {key} from ({members})"
        # A rule's name tells the properties that it goes by. What rows share may be a crosswalk's, and is left out.
        names = {fold(one.name) for one in shown}
        told = ["merge", *(rule.label for rule in rules if rule.source or names.issuperset(map(fold, rule.by)))]
        links = f"""select _now as _node, key, other, rule, null::varchar as value, _record, _line
            from {bench.scan(whole.resolution.links)} join {numbers} using (_node)
            where list_contains({text_list(told)}, rule) order by all"""
        resolution.links.CopyFrom(bench.save(links))
    values = (
        f"if({one.name in nodes.key} or {passing}, {value(one.name)}, null) as {value(one.name)}" for one in shown
    )
    rows = f"""(select * replace ({commas(values)})
        from {bench.entity_rows(whole.resolution.rows)} semi join ({keys}) using ({key}))"""
    rows = with_shown_origins(rows, shown, nodes.key, layered=str(len(whole.imports) > 1))
    unknown = commas(f"null::timestamp as {name}" for name in ("_first_seen", "_last_changed", "_missing_since"))
    rows = f"select * replace (1::bigint as _records, {unknown}) from {rows} order by {key}"
    resolution.rows.CopyFrom(bench.save(rows, shown, nodes.key))
    return resolution


def linkable_rows(bench: Workbench, entity: EntityState, without: Sequence[str]) -> Table:
    """The rows that a view's documents can be linked to, each under its node's key, and without some properties."""
    nodes, members = entity.nodes, entity.resolution.members
    left_out = {ALL_KEYS, *map(fold, without)} - set(map(fold, nodes.key))
    properties = [one for one in nodes.properties if fold(one.name) not in left_out]
    if not members.rows:
        return Table(sha256=nodes.sha256, rows=nodes.rows, properties=properties, key=nodes.key)
    own = commas(value(one.name) for one in properties)
    theirs = commas(f"{'node' if one.name in nodes.key else 'member'}.{value(one.name)}" for one in properties)
    # A pattern may find any of a node's keys.
    rows = f"""select {own} from {bench.scan(nodes)}
        union select {theirs} from {bench.scan(members)} member join {ranked(bench.scan(nodes))} node on _node = _rank
        union by name select {commas(map(value, nodes.key))} from {bench.scan(members)} where {lists_keys(nodes)}"""
    return bench.save(f"from ({rows}) order by all", properties, nodes.key)


def drop_joining_values(bench: Workbench, entity: EntityState) -> None:
    """Leaves of a node's rows what reads need, once the edges are made: their keys, unless those are hidden too."""
    if not (members := entity.resolution.members).rows:
        return
    if not lists_keys(entity.nodes):
        entity.ClearField("resolution")
        entity.staged.CopyFrom(entity.nodes)
        return
    key = key_properties(members)
    rows = f"select {commas(map(value, members.key))}, _node from {bench.scan(members)}"
    members.CopyFrom(bench.save(rows, key, members.key))


def lists_keys(nodes: Table) -> bool:
    return any(one.name == ALL_KEYS for one in nodes.properties)
