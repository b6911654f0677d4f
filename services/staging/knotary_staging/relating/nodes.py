"""Makes an entity's nodes of its staged rows, and says what readers call them."""

from knotary.model.model import Model
from knotary.model.names import fold
from knotary.tables.sql import on_key
from knotary.tables.workbench import Workbench
from knotary.v1.record_pb2 import PinnedCard
from knotary.v1.state_pb2 import EntityState, Naming, Property, StagedStanding, Table
from knotary_staging.importing.overlay import overlay, replaces_nodes
from knotary_staging.importing.row_keys import ROW_KEY


def process(bench: Workbench, card: PinnedCard, entity: EntityState) -> None:
    """Writes an entity's staged rows over its nodes, as its card says."""
    replacing = replaces_nodes(entity, card) or not entity.nodes.rows
    # Date/Time narrows what is written; it must not thin out nodes that are only being given a new shape.
    reshaped = entity.standing == StagedStanding.STAGED_STANDING_RESTAGED and entity.nodes.rows
    narrowed = card.HasField("since") and (card.clear_graph or not reshaped)
    if narrowed or not (replacing or entity.nodes == entity.staged):
        since_micros = card.since.ToMicroseconds() if narrowed else None
        nodes = Table() if replacing else entity.nodes
        entity.nodes.CopyFrom(overlay(bench, entity, nodes, entity.removed, since_micros=since_micros))
    else:
        entity.nodes.CopyFrom(entity.staged)
    entity.ClearField("removed")
    entity.ClearField("standing")
    entity.ClearField("staged_changes")


def count_unstaged(bench: Workbench, entity: EntityState) -> int:
    """The nodes that a staging Clear left without a staged row."""
    nodes = entity.nodes
    if nodes.sha256 == entity.staged.sha256 or not nodes.rows:
        return 0
    on = on_key(nodes.key)
    return bench.count(
        f"{bench.scan(nodes)} old anti join {bench.entity_rows(entity.staged, nodes.properties)} new on {on}"
    )


def describe(model: Model, name: str, nodes: Table) -> None:
    """Gives properties the model's spelling. An entity with no rows yet gets those that the model names."""
    spelling, entity = model.spelling(name), model.entities[name]
    if not nodes.properties:
        nodes.properties.extend(Property(name=one, type=entity.type_of(one)) for one in reversed(spelling.values()))
        nodes.properties.extend([] if entity.key else [ROW_KEY])
        nodes.key.extend(entity.row_key)
    for one in nodes.properties:
        one.name = spelling.get(fold(one.name), one.name)
    names = {fold(one.name): one.name for one in nodes.properties}
    nodes.key[:] = [names[fold(part)] for part in nodes.key]


def naming(model: Model, name: str, nodes: Table) -> Naming:
    entity, spelled = model.entities[name], {fold(one.name): one.name for one in nodes.properties}
    return Naming(
        name=[spelled[fold(part)] for part in entity.name if fold(part) in spelled],
        aliases=[spelled[fold(alias)] for alias in entity.aliases if fold(alias) in spelled],
        ground=entity.ground,
        context={part: spelled[fold(used)] for part, used in entity.context or () if used and fold(used) in spelled},
        extracted=next((kind for kind, called in model.extracted.items() if called == name), ""),
        location=[spelled.get(fold(used), str(used)) for _, used in entity.location or ()],
    )
