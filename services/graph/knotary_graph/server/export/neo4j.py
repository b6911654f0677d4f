"""CSV files for `neo4j-admin database import`, and a file with its arguments."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from knotary.tables.sql import commas, identifier, literal
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import State
from knotary_graph.server.export.tables import Field, edges_of, nodes_of

# Neo4j cannot escape its array delimiter, and its usual semicolon is common in text.
_ARGUMENTS = ["--multiline-fields=true", "--array-delimiter=U+001F"]


def neo4j_files(bench: Workbench, state: State) -> Iterator[tuple[str, Path]]:
    draft, arguments = bench.folder / "draft", list(_ARGUMENTS)
    spaces = {entity: f"n{position}" for position, entity in enumerate(state.graph_entities)}

    def written(option: str, stem: str, ours: dict[str, str], fields: Sequence[Field], rows: str) -> tuple[str, Path]:
        columns = ours | {f"{field.name}:{field.type.neo4j}": field.type.for_neo4j(field.sql) for field in fields}
        selected = commas(f"{sql} as {identifier(header)}" for header, sql in columns.items())
        bench.run(f"copy (select {selected} from {rows}) to {literal(str(draft))} (format csv, header)")
        arguments.append(f"--{option}={stem}.csv")
        return f"{stem}.csv", draft

    for nodes in nodes_of(bench, state):
        ours = {f":ID({spaces[nodes.entity]})": "_row", ":LABEL": literal(nodes.entity)}
        yield written("nodes", nodes.file_stem, ours, nodes.fields, nodes.rows)
    for edges in edges_of(bench, state):
        start, end = spaces[edges.described.from_entity], spaces[edges.described.to_entity]
        ours = {f":START_ID({start})": "_from", f":END_ID({end})": "_to", ":TYPE": literal(edges.described.label)}
        yield written("relationships", edges.file_stem, ours, edges.fields, edges.rows)
    draft.write_text("".join(f"{argument}\n" for argument in arguments))
    yield "import.args", draft
