"""A Parquet file for each entity and relationship. An edge names its ends by their keys."""

from collections.abc import Iterator
from pathlib import Path

from knotary.tables.sql import commas, identifier, literal, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import State
from knotary_graph.server.export.tables import edges_of, nodes_of


def parquet_files(bench: Workbench, state: State) -> Iterator[tuple[str, Path]]:
    draft, rows = bench.folder / "draft", {}

    def written(stem: str, query: str) -> tuple[str, Path]:
        bench.run(f"copy ({query}) to {literal(str(draft))} (format parquet)")
        return f"{stem}.parquet", draft

    for nodes in nodes_of(bench, state):
        rows[nodes.entity] = nodes.rows
        columns = commas(f"{field.sql} as {identifier(field.name)}" for field in nodes.fields)
        yield written(nodes.file_stem, f"select {columns} from {nodes.rows}")
    for edges in edges_of(bench, state):
        start, end = edges.described.from_entity, edges.described.to_entity
        keys = [
            f"{side}.{value(part)} as {identifier(f'{side}.{part}')}"
            for side, entity in (("_src", start), ("_dst", end))
            for part in state.entities[entity].nodes.key
        ]
        columns = commas([*keys, *(f"edge.{field.sql} as {identifier(field.name)}" for field in edges.fields)])
        joined = f"""{edges.rows} edge join {rows[start]} _src on _from = _src._row
            join {rows[end]} _dst on _to = _dst._row"""
        yield written(edges.file_stem, f"select {columns} from {joined} order by all")
