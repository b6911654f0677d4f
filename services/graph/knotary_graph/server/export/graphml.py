"""One GraphML file. A node's entity is its `_label`, as is an edge's label."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.sax.saxutils import quoteattr

from knotary.tables.sql import commas, literal
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.v1.state_pb2 import State
from knotary_graph.server.export.tables import Field, edges_of, nodes_of

_FILE = "graph.graphml"
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;", "\n": "&#10;"}
# XML has no way to write these.
_UNWRITABLE = "[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\ufffe\uffff]"
_REPLACEMENT = "\ufffd"


def graphml_files(bench: Workbench, state: State) -> Iterator[tuple[str, Path]]:
    """Writes the graph as GraphML. The one file comes in pieces, each under the same name."""
    draft, positions = (
        bench.folder / "draft",
        {entity: position for position, entity in enumerate(state.graph_entities)},
    )
    keys: dict[tuple[str, str, str], str] = {}

    def query(element: str, opening: str, label: str, fields: Sequence[Field], rows: str) -> str:
        data = []
        for field in (Field("_label", type_named("text"), literal(label)), *fields):
            key = keys.setdefault((element, field.name, field.type.graphml), f"k{len(keys)}")
            data.append(f"""'<data key="{key}">' || {_escaped(field)} || '</data>'""")
        return f"select concat({opening}, {commas(data)}, '</{element}>') from {rows}"

    queries = [
        query(
            "node", f"""'<node id="n{positions[nodes.entity]}.', _row, '">'""", nodes.entity, nodes.fields, nodes.rows
        )
        for nodes in nodes_of(bench, state)
    ]
    for edges in edges_of(bench, state):
        start, end = positions[edges.described.from_entity], positions[edges.described.to_entity]
        opening = f"""'<edge source="n{start}.', _from, '" target="n{end}.', _to, '">'"""
        queries.append(query("edge", opening, edges.described.label, edges.fields, edges.rows))

    head = ['<?xml version="1.0" encoding="UTF-8"?>', '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">']
    for (element, name, kind), key in keys.items():
        written = quoteattr(re.sub(_UNWRITABLE, _REPLACEMENT, name))
        head.append(f'<key id="{key}" for="{element}" attr.name={written} attr.type="{kind}"/>')
    draft.write_text("\n".join([*head, '<graph edgedefault="directed">\n']), encoding="utf-8")
    yield _FILE, draft
    for lines in queries:
        bench.run(f"copy ({lines}) to {literal(str(draft))} (format csv, header false, quote '', escape '')")
        yield _FILE, draft
    draft.write_text("</graph>\n</graphml>\n")
    yield _FILE, draft


def _escaped(field: Field) -> str:
    text = field.type.as_text(field.sql)
    if field.type.graphml != "string":
        return text
    for character, escape in _ESCAPES.items():
        text = f"replace({text}, chr({ord(character)}), '{escape}')"
    return f"regexp_replace({text}, {literal(_UNWRITABLE)}, '{_REPLACEMENT}', 'g')"
