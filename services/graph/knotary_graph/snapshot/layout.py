"""What a state puts in the graph."""

from knotary.model.names import ENGINE_KEY, fold
from knotary.pipeline.rules import fingerprint
from knotary.tables.keys import key_properties
from knotary.v1.state_pb2 import EdgeState, Naming, Property, State, Table

# Text on edges doubles the time of a load, and the engine cannot spill it to disk.
MAX_EDGES_REPEATING_KEYS = 1_000_000
_INDEXABLE = ("text", "integer", "date", "timestamp")


def node_tables(state: State) -> dict[str, Table]:
    return {name: state.entities[name].nodes for name in state.graph_entities}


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


def label_properties(state: State) -> dict[str, list[Property]]:
    """What the engine holds of the edges with each label."""
    labels: dict[str, dict[str, Property]] = {edges.label: {} for edges in state.edges}
    absent = keys_left_out(state)
    for edges in state.edges:
        for one in edges.edges.properties:
            if fold(one.name) not in absent:
                labels[edges.label].setdefault(fold(one.name), one)
    return {label: list(properties.values()) for label, properties in labels.items()}


def keys_left_out(state: State) -> dict[str, str]:
    """The edges' properties that the engine does not hold, by folded name, and what to tell a user of each.

    One is left out of every label or of none, or a query across labels would get nulls for it instead of an error.
    """
    found, needed = {}, set()
    for edges in state.edges:
        repeated = {edges.start_key: edges.from_entity, edges.end_key: edges.to_entity}
        for one in edges.edges.properties:
            if one.name not in repeated:
                needed.add(fold(one.name))
            elif one.type == "text" and edges.edges.rows > MAX_EDGES_REPEATING_KEYS:
                entity = repeated[one.name]
                found[fold(one.name)] = (
                    f"{edges.relationship} has over {MAX_EDGES_REPEATING_KEYS:,} edges, so in Cypher they lack"
                    f" {one.name}, which repeats {entity}.{state.entities[entity].nodes.key[0]}. Read it from the"
                    " node, or list it in the relationship's `properties`."
                )
    return {name: advice for name, advice in found.items() if name not in needed}


def engine_key(nodes: Table) -> str:
    """The property that the engine indexes: the entity's own key where it can, so that users' lookups are quick."""
    key = key_properties(nodes)
    return key[0].name if len(key) == 1 and key[0].type in _INDEXABLE else ENGINE_KEY


def graph_fingerprint(state: State) -> str:
    """Equal for states that make the same database."""

    def described(table: Table) -> str:
        return table.SerializeToString(deterministic=True).hex()

    return fingerprint(
        [(name, described(nodes)) for name, nodes in node_tables(state).items()],
        [(e.label, e.from_entity, e.to_entity, e.start_key, e.end_key, described(e.edges)) for e in state.edges],
    )


def naming_fingerprint(state: State) -> str:
    """What an index depends on besides the graph."""
    namings = [naming_of(state, name) for name in state.graph_entities]
    return fingerprint(
        [(list(one.name), list(one.aliases), one.extracted) for one in namings],
        [table.sha256 for table in state.extraction.mentions],
    )
