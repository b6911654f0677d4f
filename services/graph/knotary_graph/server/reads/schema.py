"""Describes a snapshot's entities and relationships."""

from knotary.v1.graph_pb2 import GetSchemaRequest, GetSchemaResponse
from knotary_graph.server.reading import Reading
from knotary_graph.snapshot.layout import naming_of, node_tables


def describe(reading: Reading, request: GetSchemaRequest) -> GetSchemaResponse:
    schema = GetSchemaResponse(digest=reading.digest.hex())
    for name, table in node_tables(reading.state).items():
        naming = naming_of(reading.state, name)
        schema.entities.add(name=name, key=table.key, properties=table.properties, nodes=table.rows, naming=naming)
    for one in reading.state.edges:
        schema.relationships.add(
            name=one.relationship,
            label=one.label,
            from_entity=one.from_entity,
            to_entity=one.to_entity,
            properties=one.edges.properties,
            edges=one.edges.rows,
        )
    return schema
