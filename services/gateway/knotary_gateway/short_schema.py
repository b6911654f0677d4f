"""The schema in few characters, for a model to read."""

import json
from collections.abc import Collection

from knotary_gateway.fitting import Reply


def short_schema(schema: Reply, only: Collection[str]) -> Reply:
    """Entities with their properties and sample values, and relationships as patterns. What is empty is only named."""
    entities = [one for one in schema["entities"] if not only or one["name"] in only]
    edges = [one for one in schema["relationships"] if not only or {one["from_entity"], one["to_entity"]} & {*only}]
    unused = {one["label"] for one in edges} - {one["label"] for one in edges if one["edges"]}
    return {name: part for name, part in schema.items() if name in ("snapshot", "worked_out")} | {
        "entities": [_entity(one) for one in entities if one["nodes"]],
        "relationships": [_pattern(one) for one in edges if one["edges"]],
        "empty": ", ".join([*(one["name"] for one in entities if not one["nodes"]), *sorted(unused)]),
    }


def _entity(entity: Reply) -> Reply:
    properties = {}
    for one in entity["properties"]:
        samples = ", ".join(json.dumps(value, ensure_ascii=False) for value in entity["samples"][one["name"]])
        properties[one["name"]] = f"{one['type']}, such as {samples}" if samples else one["type"]
    return {"name": entity["name"], "nodes": entity["nodes"], "key": ", ".join(entity["key"]), "properties": properties}


def _pattern(edges: Reply) -> str:
    properties = ", ".join(f"{one['name']}: {one['type']}" for one in edges["properties"])
    label = f"{edges['label']} {{{properties}}}" if properties else edges["label"]
    return f"(:{edges['from_entity']})-[:{label}]->(:{edges['to_entity']}), {edges['edges']} edges"
