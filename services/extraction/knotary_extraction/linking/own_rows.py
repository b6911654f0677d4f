"""The rows of the model's own entities that documents can be linked to."""

from knotary.model.model import Model
from knotary.model.names import fold
from knotary.pipeline.pinned import Pinned
from knotary.tables.sql import commas, value
from knotary.tables.workbench import Workbench
from knotary.v1.record_pb2 import PinnedCard
from knotary.v1.state_pb2 import EntityState, State, Table


def own_rows(bench: Workbench, build: Pinned, model: Model, state: State) -> dict[str, Table]:
    found = [route for route in model.routes if model.definition(route) is None]
    names = sorted({name for route in found for name in (route.start, route.end)} & model.file.entities.keys())
    return {name: _linkable(bench, state.entities[name], build.card(name) or PinnedCard()) for name in names}


def _linkable(bench: Workbench, entity: EntityState, card: PinnedCard) -> Table:
    """The staged rows, and the nodes that will outlast this build without one, as after a staging Clear."""
    staged, nodes = entity.staged, entity.nodes
    if not nodes.rows or nodes.sha256 == staged.sha256 or entity.standing or (card.process and card.clear_graph):
        return staged
    known = {fold(one.name) for one in staged.properties}
    properties = [*staged.properties, *(one for one in nodes.properties if fold(one.name) not in known)]
    key = commas(map(value, nodes.key))
    staying = bench.entity_rows(nodes, properties)
    for replacing in (staged, entity.removed) if card.process else (staged,):
        staying = f"(from {staying} anti join {bench.entity_rows(replacing, properties)} using ({key}))"
    if not bench.row(f"from {staying}"):
        return staged
    both = f"from {staying} union all by name from {bench.entity_rows(staged, properties)}"
    return bench.save(f"from ({both}) order by {key}", properties, nodes.key)
