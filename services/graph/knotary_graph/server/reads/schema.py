"""Describes a snapshot's entities and relationships."""

from knotary.v1.graph_pb2 import GetSchemaRequest, GetSchemaResponse
from knotary.values.messages import write_value
from knotary_graph.server.reading import GraphReading
from knotary_graph.snapshot.index.arrays import Column
from knotary_graph.snapshot.layout import naming_of, node_tables

_SAMPLES, _ROWS_TRIED, _LONGEST_SAMPLE = 3, 12, 40


def describe(reading: GraphReading, request: GetSchemaRequest) -> GetSchemaResponse:
    schema = GetSchemaResponse(digest=reading.digest.hex())
    for name, table in node_tables(reading.state).items():
        naming = naming_of(reading.state, name)
        entity = schema.entities.add(
            name=name, key=table.key, properties=table.properties, nodes=table.rows, naming=naming
        )
        if request.samples:
            for property_name, column in reading.graph.entity(name).properties.items():
                write_value(entity.samples[property_name], _samples(column, table.rows))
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


def _samples(column: Column, rows: int) -> list[object]:
    """A few different short values, from rows that are spread over the table."""
    values = map(column, range(0, rows, max(1, rows // _ROWS_TRIED)))
    short = {text: value for value in values if value not in (None, []) and len(text := str(value)) <= _LONGEST_SAMPLE}
    return list(short.values())[:_SAMPLES]
