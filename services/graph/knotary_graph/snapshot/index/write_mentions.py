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
    """For each entity, one mention from each document: by node, then latest document first."""
    documents = state.entities[document_entity(state)].nodes
    if not documents.rows:
        return
    with Workbench.opened(store, scratch) as bench:
        mentions = mentions_of_nodes(bench, state)
        mentioned = {name for (name,) in bench.rows(f"select distinct entity from {mentions}")}
        dated = bench.temporary(f"""select row_number() over () - 1 as rank, {value("id")} as id,
            {value("date")} as day from {bench.scan(documents)}""")
        for position, (name, nodes) in enumerate(node_tables(state).items()):
            if name in mentioned and nodes.rows:
                keyed = f"(select _rank as rank, {key_as_text(nodes.key)} as key from {ranked(bench.scan(nodes))})"
                found = bench.arrow(f"""
                    select keyed.rank as node, dated.rank as document, (property = 'name')::bigint as in_name,
                        start, "end", _record as record
                    from {mentions} mention join {keyed} keyed using (key) join {dated} dated on mention.document = id
                    where entity = {literal(name)}
                    qualify row_number() over (
                        partition by keyed.rank, dated.rank order by property = 'name', start, "end", _record) = 1
                    order by keyed.rank, day desc nulls last, dated.rank""")
                yield position, found
