"""Process: writes an entity's staged rows over its nodes."""

from knotary.model.model import Model
from knotary.model.names import fold
from knotary.tables.sql import commas, micros, on_key, value
from knotary.tables.workbench import Workbench
from knotary.v1.record_pb2 import PinnedCard
from knotary.v1.state_pb2 import EntityState, Naming, Property, Table


def process(bench: Workbench, card: PinnedCard, entity: EntityState, *, keyless: bool) -> None:
    replacing = card.clear_graph or entity.restaged or not entity.nodes.rows
    # Date/Time narrows what is written; it must not thin out nodes that are only being given a new shape.
    narrowed = card.HasField("since") and (card.clear_graph or not (entity.restaged and entity.nodes.rows))
    if narrowed or not (replacing or entity.nodes == entity.staged):
        entity.nodes.CopyFrom(_overlay(bench, card, entity, Table() if replacing else entity.nodes, keyless))
    else:
        entity.nodes.CopyFrom(entity.staged)
    entity.ClearField("removed")
    entity.restaged = False


def _overlay(bench: Workbench, card: PinnedCard, entity: EntityState, nodes: Table, keyless: bool) -> Table:
    staged = entity.staged
    known = {fold(one.name) for one in staged.properties}
    properties = [*staged.properties, *(one for one in nodes.properties if fold(one.name) not in known)]
    key = sorted((one.name for one in properties), key=fold) if keyless else list(staged.key or nodes.key)
    if not properties:
        return Table()
    on = on_key(key)
    rows, old = bench.entity_rows(staged, properties), bench.entity_rows(nodes, properties)
    written = (
        f"(from {rows} where _last_changed > {micros(card.since.ToMicroseconds())})" if card.HasField("since") else rows
    )
    staying = f"(select old.* from {old} old anti join {written} new on {on})"
    if entity.removed.rows:
        gone = f"(select old.* from {bench.entity_rows(entity.removed, properties)} old anti join {rows} new on {on})"
        staying = f"(select old.* from {staying} old anti join {gone} new on {on})"
    if written == rows and not bench.row(f"from {staying}") and staged.properties:
        return staged
    order = "" if entity.link else f" order by {commas(map(value, key))}"
    return bench.save(f"from (from {staying} union all from {written}){order}", properties, key)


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
        nodes.key.extend(entity.key)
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
