"""What a state puts in the graph."""

from collections.abc import Iterable
from typing import NamedTuple

from knotary.model.names import ENGINE_KEY, fold
from knotary.pipeline.rules import fingerprint
from knotary.tables.keys import key_properties
from knotary.types import type_named
from knotary.v1.state_pb2 import EdgeState, Naming, Property, State, Table

# Raise it when the same state makes another database, so that those in a cache are made again.
LAYOUT_VERSION = 2


class Route(NamedTuple):
    """The edges of one label from one entity to another, which the engine stores together."""

    label: str
    start: str
    end: str


def node_tables(state: State) -> dict[str, Table]:
    return {name: state.entities[name].nodes for name in state.graph_entities}


def graph_totals(state: State) -> tuple[int, int]:
    """How many nodes and edges a state's graph has."""
    return sum(nodes.rows for nodes in node_tables(state).values()), sum(edges.edges.rows for edges in state.edges)


def naming_of(state: State, entity: str) -> Naming:
    return state.naming.get(entity) or Naming()


def document_entity(state: State) -> str:
    """What the snapshot calls its documents; empty if it has none."""
    return next((name for name in state.graph_entities if naming_of(state, name).extracted == "Document"), "")


def edges_by_label(state: State) -> dict[str, list[EdgeState]]:
    labels: dict[str, list[EdgeState]] = {}
    for edges in state.edges:
        labels.setdefault(edges.label, []).append(edges)
    return labels


def edges_by_route(state: State) -> dict[Route, list[EdgeState]]:
    routes: dict[Route, list[EdgeState]] = {}
    for edges in state.edges:
        routes.setdefault(Route(edges.label, edges.from_entity, edges.to_entity), []).append(edges)
    return routes


def label_properties(state: State) -> dict[str, list[Property]]:
    """What the engine holds of the edges with each label."""
    labels: dict[str, dict[str, Property]] = {edges.label: {} for edges in state.edges}
    for edges in state.edges:
        for one in edges.edges.properties:
            labels[edges.label].setdefault(fold(one.name), one)
    return {label: list(properties.values()) for label, properties in labels.items()}


def engine_key(nodes: Table) -> str:
    """The property that the engine indexes: the entity's own key where it can, so that users' lookups are quick."""
    key = key_properties(nodes)
    return key[0].name if len(key) == 1 and type_named(key[0].type).is_engine_key else ENGINE_KEY


def needs_added_key(nodes: Table) -> bool:
    """Whether the engine's key is a column that is made as the nodes are loaded."""
    return engine_key(nodes) not in (one.name for one in nodes.properties)


def graph_fingerprint(state: State) -> str:
    """A hash of a state's nodes and edges, which is equal for states that make the same database."""

    def described(table: Table) -> str:
        return table.SerializeToString(deterministic=True).hex()

    return fingerprint(
        [(name, described(nodes)) for name, nodes in node_tables(state).items()],
        [(e.label, e.from_entity, e.to_entity, e.start_key, e.end_key, described(e.edges)) for e in state.edges],
    )


def schema_fingerprint(state: State) -> str:
    """A hash of the tables and columns of a state's database, whatever their rows."""

    def columns(properties: Iterable[Property]) -> list[tuple[str, str]]:
        return [(one.name, one.type) for one in properties]

    return fingerprint(
        [(name, list(nodes.key), columns(nodes.properties)) for name, nodes in node_tables(state).items()],
        [(label, columns(properties)) for label, properties in label_properties(state).items()],
        list(edges_by_route(state)),
    )


def naming_fingerprint(state: State) -> str:
    """What an index depends on besides the graph."""
    namings = [naming_of(state, name) for name in state.graph_entities]
    return fingerprint(
        [(list(one.name), list(one.aliases), one.extracted) for one in namings],
        [table.sha256 for table in state.extraction.mentions],
    )
