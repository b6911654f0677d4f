"""Lays an entity's staged rows over its nodes, to find the rows that it has once it is processed."""

from knotary.model.names import fold
from knotary.tables.sql import commas, micros, on_key, value
from knotary.tables.workbench import Workbench
from knotary.v1.record_pb2 import PinnedCard
from knotary.v1.state_pb2 import EntityState, StagedStanding, Table


def imported_nodes(entity: EntityState) -> str:
    """The hash of an entity's nodes, before the documents that mention them were counted as evidence."""
    return entity.uncounted.sha256 if entity.uncounted.rows and entity.nodes.rows else entity.nodes.sha256


def replaces_nodes(entity: EntityState, card: PinnedCard) -> bool:
    """Whether the staged rows take the place of the nodes, so that no node outlasts its row."""
    return entity.standing != StagedStanding.STAGED_STANDING_UNSPECIFIED or (card.clear_graph and card.process)


def overlay(
    bench: Workbench,
    entity: EntityState,
    nodes: Table,
    removed: Table,
    *,
    since_micros: int | None = None,
) -> Table:
    """The staged rows, or those changed since a time, with the nodes that neither they replace nor were removed."""
    staged = entity.staged
    known = {fold(one.name) for one in staged.properties}
    properties = [*staged.properties, *(one for one in nodes.properties if fold(one.name) not in known)]
    key = list(staged.key or nodes.key)
    if not properties:
        return Table()
    on = on_key(key)
    rows, old = bench.entity_rows(staged, properties), bench.entity_rows(nodes, properties)
    written = rows if since_micros is None else f"(from {rows} where _last_changed > {micros(since_micros)})"
    staying = f"(select old.* from {old} old anti join {written} new on {on})"
    if removed.rows:
        gone = f"(select old.* from {bench.scan(removed)} old anti join {rows} new on {on})"
        staying = f"(select old.* from {staying} old anti join {gone} new on {on})"
    if written == rows and not bench.row(f"from {staying}") and staged.properties:
        return staged
    order = "" if entity.link else f" order by {commas(map(value, key))}"
    return bench.save(f"from (from {staying} union all from {written}){order}", properties, key)


def linkable_rows(bench: Workbench, entity: EntityState, card: PinnedCard) -> Table:
    """The rows that documents can be linked to: the staged ones, and the nodes that outlast this build without one."""
    if not entity.nodes.rows or imported_nodes(entity) == entity.staged.sha256 or replaces_nodes(entity, card):
        return entity.staged
    return overlay(bench, entity, entity.nodes, entity.removed if card.process else Table())
