"""Adds the records whose documents mention a node of the model's own entities to that node's `_records`."""

from knotary.model.model import Model, Route
from knotary.tables.sql import ranked
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import State
from knotary_staging.importing.overlay import imported_nodes


def uncount_evidence(state: State) -> None:
    """Gives back the nodes as their imports left them, so that no record is ever counted twice."""
    for entity in state.entities.values():
        entity.nodes.sha256 = imported_nodes(entity)
        entity.ClearField("uncounted")


def count_evidence(bench: Workbench, model: Model, state: State) -> None:
    """Adds the mentioning records to each node, and keeps the nodes as they were in `uncounted`."""
    sightings: dict[str, list[str]] = {}
    for edges in state.edges:
        route = Route(edges.relationship, edges.label, edges.from_entity, edges.to_entity)
        if edges.edges.rows and model.definition(route) is None:
            for name, end in ((route.start, "_from"), (route.end, "_to")):
                if name in model.file.entities:
                    query = f"select {end} as _rank, _record from {bench.scan(edges.edges)}"
                    sightings.setdefault(name, []).append(query)
    for name, queries in sightings.items():
        entity = state.entities[name]
        counts = f"(select _rank, count(distinct _record) as seen from ({' union all '.join(queries)}) group by 1)"
        entity.uncounted.CopyFrom(entity.nodes)
        entity.nodes.sha256 = bench.save(f"""
            select node.* exclude (_rank) replace (_records + coalesce(seen, 0) as _records)
            from {ranked(bench.scan(entity.uncounted))} node left join {counts} using (_rank) order by _rank""").sha256
