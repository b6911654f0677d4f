"""Looks a node up by its key."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from knotary.model.names import ENGINE_KEY
from knotary.v1.graph_pb2 import Node
from knotary.v1.state_pb2 import Property
from knotary.v1.value_pb2 import Value
from knotary.values import write_value
from knotary_graph.layout import engine_key, key_properties
from knotary_graph.server.node_keys import no_such_node, typed_key
from knotary_graph.server.snapshots import Snapshot


def get_node(snapshot: Snapshot, entity: str, key: Sequence[Value]) -> Node:
    typed = typed_key(snapshot.state, entity, key)
    nodes = snapshot.state.entities[entity].nodes
    parts = key_properties(nodes)
    indexed = engine_key(nodes)
    found = snapshot.database.node(entity, indexed, _framed(parts, typed) if indexed == ENGINE_KEY else typed[0])
    if found is None:
        raise no_such_node(snapshot.number, entity, typed)

    node = Node(entity=entity, record=found["_record"], records=found["_records"])
    node.first_seen.FromDatetime(found["_first_seen"])
    node.last_changed.FromDatetime(found["_last_changed"])
    for one in nodes.properties:
        write_value(node.properties[one.name], _exact(one, found[one.name]))
    node.key.extend(node.properties[part.name] for part in parts)
    return node


def _framed(parts: Sequence[Property], typed: Sequence[object]) -> str:
    import pyarrow as pa  # Slow to import, and only needed for such keys.

    from knotary_graph.columns import engine_type, framed_key

    columns = [pa.array([value], engine_type(part.type)) for part, value in zip(parts, typed, strict=True)]
    return str(framed_key(columns)[0].as_py())


def _exact(of: Property, value: Any) -> Any:
    """A decimal has at most 15 digits, so its double gives them all back."""
    if value is None or not of.type.startswith("decimal"):
        return value
    scale = int(of.type.rstrip(")").partition(",")[2])
    return Decimal(f"{Decimal(repr(value)):.{scale}f}")
