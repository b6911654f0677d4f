"""Ties mentions to the rows of their nodes and documents."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from knotary.storage.store import Store
from knotary.tables.joined_rows import mentions_of_nodes
from knotary.tables.sql import key_as_text, literal, ranked, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import State
from knotary_graph.snapshot.layout import document_entity, node_tables


def mention_tables(store: Store, state: State, scratch: Path) -> Iterator[tuple[int, pa.Table]]:
    """For each entity, its mentions in the texts of documents: by node, then by document."""
    documents = state.entities[document_entity(state)].nodes
    if not documents.rows:
        return
    with Workbench.opened(store, scratch) as bench:
        mentions = mentions_of_nodes(bench, state)
        mentioned = {name for (name,) in bench.rows(f"select distinct entity from {mentions}")}
        numbered = bench.temporary(
            f"select row_number() over () - 1 as rank, {value('id')} as id from {bench.scan(documents)}"
        )
        for position, (name, nodes) in enumerate(node_tables(state).items()):
            if name in mentioned and nodes.rows:
                keyed = f"(select _rank as rank, {key_as_text(nodes.key)} as key from {ranked(bench.scan(nodes))})"
                found = bench.arrow(f"""
                    select distinct keyed.rank as node, numbered.rank as document, start, "end"
                    from {mentions} mention join {keyed} keyed using (key)
                    join {numbered} numbered on mention.document = id
                    where entity = {literal(name)} and property = 'text' order by all""")
                yield position, found
